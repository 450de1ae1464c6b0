name: napari-cellwords
display_name: Cell Words
visibility: public
categories: [Annotation, Image Processing, Measurement, Segmentation, IO]
contributions:
  commands:
    - id: napari-cellwords.mitoses
      title: Count mitoses
      python_name: cellwords.plugin.panels.guided:MitosisPanel
    - id: napari-cellwords.ihc
      title: Score IHC
      python_name: cellwords.plugin.panels.guided:IhcPanel
    - id: napari-cellwords.study
      title: Review a study
      python_name: cellwords.plugin.panels.study:StudyPanel
    - id: napari-cellwords.paint
      title: Paint to teach tumour regions
      python_name: cellwords.plugin.panels.painting:PaintPanel
    - id: napari-cellwords.microarray
      title: Find the cores of a tissue microarray
      python_name: cellwords.plugin.panels.microarray:MicroarrayPanel
    - id: napari-cellwords.normalise
      title: Normalise colour
      python_name: cellwords.plugin.panels.colour_tools:NormalisePanel
    - id: napari-cellwords.compare
      title: Compare normalisers
      python_name: cellwords.plugin.panels.colour_tools:ComparePanel
    - id: napari-cellwords.candidates
      title: Extract mitosis candidates
      python_name: cellwords.plugin.panels.mitosis_tools:CandidatesPanel
    - id: napari-cellwords.train
      title: Train Cell Words
      python_name: cellwords.plugin.panels.mitosis_tools:TrainingPanel
    - id: napari-cellwords.read
      title: Open a slide, annotations or a review
      python_name: cellwords.plugin.contributions:get_reader
    - id: napari-cellwords.write_points
      title: Save points
      python_name: cellwords.plugin.contributions:write_points
    - id: napari-cellwords.real_ihc
      title: IHC (real, for normalising)
      python_name: cellwords.plugin.contributions:real_ihc
    - id: napari-cellwords.synthetic_he
      title: Synthetic H&E with known mitoses
      python_name: cellwords.plugin.contributions:synthetic_he
    - id: napari-cellwords.synthetic_he_slide
      title: Synthetic H&E slide, large enough for a mitotic score
      python_name: cellwords.plugin.contributions:synthetic_he_slide
    - id: napari-cellwords.synthetic_ihc
      title: Synthetic nuclear IHC with a known score
      python_name: cellwords.plugin.contributions:synthetic_ihc
  widgets:
    - command: napari-cellwords.mitoses
      display_name: Mitoses
      tabify: true
    - command: napari-cellwords.ihc
      display_name: IHC
      tabify: true
    - command: napari-cellwords.study
      display_name: Study
      default_dock_area: bottom
    - command: napari-cellwords.paint
      display_name: Paint to teach
      tabify: true
    - command: napari-cellwords.microarray
      display_name: Tissue microarray
      tabify: true
    - command: napari-cellwords.normalise
      display_name: Normalise colour
      tabify: true
    - command: napari-cellwords.compare
      display_name: Compare normalisers
      tabify: true
    - command: napari-cellwords.candidates
      display_name: Extract candidates
      tabify: true
    - command: napari-cellwords.train
      display_name: Train Cell Words
      tabify: true
  menus:
    napari/layers/classify:
      - command: napari-cellwords.mitoses
    napari/layers/measure:
      - command: napari-cellwords.ihc
    napari/layers/filter:
      - command: napari-cellwords.normalise
      - command: napari-cellwords.compare
    napari/layers/segment:
      - command: napari-cellwords.paint
      - command: napari-cellwords.microarray
      - command: napari-cellwords.candidates
    napari/layers/annotate:
      - command: napari-cellwords.train
  readers:
    - command: napari-cellwords.read
      # Only what we read better than napari does, since it asks the user whenever two readers claim a file.
      # The panels' Open button takes the rest.
      filename_patterns:
        - "*.tif"
        - "*.tiff"
        - "*.btf"
        - "*.qptiff"
        - "*.svs"
        - "*.ndpi"
        - "*.mrxs"
        - "*.dcm"
        - "*.scn"
        - "*.bif"
        - "*.vms"
        - "*.vmu"
        - "*.svslide"
        - "*.czi"
        - "*.vsi"
        - "*.geojson"
        - "*.geojson.gz"
        - "*.ndpa"
        - "*.xml"
        - "*.mitoses.csv"
        - "*.nuclei.csv"
        - "*.decisions.csv"
        - "*.cwresult"
        - "*.cwreview"
  writers:
    - command: napari-cellwords.write_points
      display_name: Cell Words points
      layer_types: [points]
      filename_extensions: [.csv, .geojson]
  sample_data:
    - command: napari-cellwords.real_ihc
      key: real_ihc
      display_name: IHC (real, for normalising)
    - command: napari-cellwords.synthetic_he
      key: synthetic_he
      display_name: Synthetic H&E with known mitoses
    - command: napari-cellwords.synthetic_he_slide
      key: synthetic_he_slide
      display_name: Synthetic H&E slide for a mitotic score
    - command: napari-cellwords.synthetic_ihc
      key: synthetic_ihc
      display_name: Synthetic nuclear IHC with a known score
