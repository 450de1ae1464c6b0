site_name: napari-cellwords
site_description: Count mitoses in H&E, and normalise and score IHC, on fields and whole slides.
site_dir: build/site
use_directory_urls: false
strict: true

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: material
  font: false
  features: [navigation.sections, content.code.copy]

hooks: [scripts/site_pages.py]

markdown_extensions:
  - pymdownx.superfences
  - toc: { permalink: true }

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            docstring_style: numpy
            # The parameters of a settings class are its fields, which have no signature to be checked against.
            docstring_options: { warn_unknown_params: false, warn_missing_types: false }
            show_root_heading: true
            show_root_full_path: false
            show_source: false
            show_bases: false
            members_order: source
            filters: ["!^_"]

nav:
  - Home: index.md
  - Start:
      - first-slide.md
      - first-study.md
      - qupath.md
      - glossary.md
  - Tasks:
      - mitoses.md
      - ihc.md
      - regions.md
      - normalising.md
      - quality.md
      - training.md
      - commands.md
      - studies.md
      - api.md
  - Reference:
      - reference/python.md
      - reference/commands.md
      - formats.md
      - methods.md
      - colour-methods.md
      - accuracy.md
      - nucleus-model.md
      - speed.md
  - The project:
      - contributing.md
      - architecture.md
      - changelog.md
      - licence.md
      - model-terms.md
