"""Installing as a stranger would: into a new environment outside the checkout, with no Qt and no display."""

import os
import shutil
import stat
import subprocess
import sys
import tomllib
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
CHECK = """
import importlib.util, sys
import cellwords as cw, npe2

assert sys.prefix in cw.__file__ and not importlib.util.find_spec("PyQt6")
manager = npe2.PluginManager.instance()
manager.discover()
assert manager.get_manifest("napari-cellwords").contributions.widgets
he, ihc = cw.samples.synthetic_he((512, 512), mitoses=4), cw.samples.synthetic_ihc((400, 400))
assert len(cw.detect_mitoses(he.image, pixel_size=0.25).points) >= 3
assert cw.score_ihc(ihc.image, pixel_size=0.5, marker="er").summary["allred_total"] == 6
from PIL import Image
Image.fromarray(ihc.image).save("field.png")

import numpy as np, zarr
large = np.tile(ihc.image, (6, 2, 1))
for compression in ("lossless", "jpeg"):
    cw.save_image(cw.Slide([large], 0.5), "pyramid.ome.tif", compression=compression)
    pyramid = cw.open_slide("pyramid.ome.tif")
    assert len(pyramid.levels) == 2 and np.abs(pyramid.levels[0][:] - large.astype(int)).mean() < 4
group = zarr.open_group("a.ome.zarr", mode="w")
group["0"] = ihc.image
group.attrs["multiscales"] = [{"axes": ["y", "x", "c"], "datasets": [{"path": "0"}]}]
assert np.array_equal(cw.open_slide("a.ome.zarr").levels[0][:], ihc.image)
assert cw.normalize(ihc.image).shape == ihc.image.shape
"""


def run(*words, **options):
    done = subprocess.run(list(map(str, words)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr


def uv(*words):
    run(sys.executable, "-m", "uv", "--quiet", "--system-certs", *words)


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """The working tree, as a repository of its own."""
    folder = tmp_path_factory.mktemp("repository")
    shutil.copytree(ROOT / "src", folder / "src", ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, folder)
    for words in ("init", "add .", "-c user.name=test -c user.email=test@example.invalid commit -m copy"):
        run("git", *words.split(), cwd=folder)
    return folder


@pytest.mark.parametrize(("source", "versions"), [("wheel", "newest"), ("git", "oldest")])
def test_a_clean_read_only_install_runs_both_jobs(tmp_path, repository, source, versions):
    """With the newest libraries, and with the oldest that the package claims to work with."""
    requirement = f"git+{repository.as_uri()}"
    if source == "wheel":
        uv("build", "--wheel", "--python", sys.executable, "--out-dir", tmp_path, repository)
        (requirement,) = tmp_path.glob("*.whl")
        assert any(name.endswith("licenses/LICENSE") for name in zipfile.ZipFile(requirement).namelist())
    uv("venv", "--python", sys.executable, tmp_path / "env")
    oldest = ["--resolution", "lowest-direct", *PROJECT["dependencies"]] if versions == "oldest" else []
    uv("pip", "install", "--python", tmp_path / "env", requirement, *oldest)
    (package,) = (tmp_path / "env").glob("**/site-packages/cellwords")
    # A file where each cache folder would go stops the administrator too, whom permissions do not.
    for folder in [package, *filter(Path.is_dir, package.rglob("*"))]:
        (folder / "__pycache__").touch(stat.S_IREAD)
    hidden = ("DISPLAY", "WAYLAND_DISPLAY", "PYTHONPATH", "NUMBA_CACHE_DIR")
    environment = {name: value for name, value in os.environ.items() if name not in hidden}
    options = {"cwd": tmp_path, "env": environment | {"XDG_CACHE_HOME": str(tmp_path / "cache")}}
    programs = tmp_path / "env" / ("Scripts" if os.name == "nt" else "bin")
    run(programs / "python", "-c", CHECK, **options)
    run(programs / "cellwords", "score", "field.png", "--pixel-size", "0.5", "--out", "out", **options)
    assert (tmp_path / "out" / "field.nuclei.html").stat().st_size > 10_000
    run(programs / "cellwords", "score", "pyramid.ome.tif", "--geojson", "--out", "out", **options)
    assert (tmp_path / "out" / "pyramid.nuclei.geojson").stat().st_size > 10_000
