"""The notebook runs, the citation file names this release, and the public functions are documented."""

import inspect
import re
from pathlib import Path

import nbformat
import pytest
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


@pytest.mark.parametrize("name", [name for name in cw.__all__ if inspect.isfunction(getattr(cw, name))])
def test_a_public_function_documents_its_parameters_and_what_it_returns(name):
    function = getattr(cw, name)
    text, signature = inspect.getdoc(function), inspect.signature(function)
    documented = re.findall(r"\w+", " ".join(re.findall(r"^([*\w, ]+?)(?: :.*)?$", text, re.MULTILINE)))
    assert set(signature.parameters) <= set(documented)
    assert "Returns\n" in text or signature.return_annotation in (None, "None")
