"""The notebook runs, and the citation file names this release."""

from pathlib import Path

import nbformat
import yaml
from nbclient import NotebookClient

import cellwords as cw

ROOT = Path(__file__).parents[2]


def test_the_notebook_runs_and_shows_what_it_says(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))
    notebook = nbformat.read(ROOT / "docs" / "notebook.ipynb", as_version=4)
    checks = """
assert len(review.result.points) == len(mitoses.points) - 1 >= 4
assert nuclei.summary["quality"] == "ok" and 22 < nuclei.summary["percent_positive"] < 38
"""
    notebook.cells.append(nbformat.v4.new_code_cell(checks))
    NotebookClient(notebook, timeout=300, resources={"metadata": {"path": tmp_path}}).execute()
    assert any("image/png" in output.get("data", ()) for cell in notebook.cells for output in cell.get("outputs", ()))


def test_the_citation_file_has_this_version():
    assert yaml.safe_load((ROOT / "CITATION.cff").read_text("utf-8"))["version"] == cw.__version__
