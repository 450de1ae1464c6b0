"""The manual's examples run, and its links lead somewhere."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import napari
import numpy as np
import pytest
import shapely

import cellwords as cw
from tests.helpers import save_image, save_labelled, save_slide

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text("utf-8"), re.DOTALL)


@pytest.fixture
def files_that_the_manual_names(tmp_path, monkeypatch):
    he, ihc = cw.samples.synthetic_he((512, 512), mitoses=6), cw.samples.synthetic_ihc((400, 400))
    for folder, field in (("he", he), ("ihc", ihc)):
        (tmp_path / folder).mkdir()
        save_slide(tmp_path / folder / "case1.ome.tif", field.image, field.pixel_size)
    save_labelled(tmp_path / "marked", "a", he)
    save_labelled(tmp_path / "marked", "b", cw.samples.synthetic_he((512, 512), mitoses=6, seed=2))
    save_labelled(tmp_path / "marked-ihc", "a", ihc)
    save_image(tmp_path / "target.png", np.flip(ihc.image, 0))
    (tmp_path / "tumour.geojson").write_text(shapely.to_geojson(shapely.box(0, 0, 350, 350)))
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    "page", [page for page in PAGES if blocks(page, "python") or blocks(page, "sh")], ids=lambda page: page.name
)
def test_examples_run(page, files_that_the_manual_names, command, qapp):
    names = {"cw": cw}
    for block in blocks(page, "python"):
        if "viewer" in block and "viewer" not in names:
            names["viewer"] = napari.Viewer(show=False)
        exec(block, names)
    napari.Viewer.close_all()
    for line in "".join(blocks(page, "sh")).splitlines():
        if line.startswith("cellwords ") and not re.search("gui|--scheduler", line):
            command(*shlex.split(line, comments=True)[1:])


def test_links_lead_to_files_and_the_readme_lists_every_page():
    for page in PAGES:
        for target in re.findall(r"\]\((?!http)([^)#]+)", page.read_text("utf-8")):
            assert (page.parent / target).exists(), f"{page.name}: {target}"
    assert all(f"docs/{page.name}" in PAGES[0].read_text("utf-8") for page in PAGES[1:])


def test_the_demo_writes_pictures_and_tables(tmp_path):
    printed = subprocess.run(
        [sys.executable, ROOT / "scripts" / "show_demo.py", "--out", tmp_path],
        capture_output=True,
        text=True,
        check=True,
    )
    assert "Allred 4 + 2 = 6" in printed.stdout
    assert {"synthetic-he.mitoses.csv", "synthetic-ihc.nuclei.png", "real-ihc.before-and-after.png"} <= {
        file.name for file in tmp_path.iterdir()
    }
