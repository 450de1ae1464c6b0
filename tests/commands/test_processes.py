"""The command as real processes: killed midway, and on a dask cluster on this machine."""

import subprocess
import sys
import time

import numpy as np
import pandas as pd
import pytest
import tifffile
from distributed import Client

import cellwords as cw
from tests.helpers import save_image, save_slide


def wait_until(condition):
    deadline = time.monotonic() + 180
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


@pytest.fixture
def start():
    processes = []

    def run(*arguments):
        processes.append(subprocess.Popen([sys.executable, "-m", *map(str, arguments)], stderr=subprocess.DEVNULL))
        return processes[-1]

    yield run
    for process in processes:
        process.kill()
        process.wait()


def test_a_rerun_after_a_kill_finishes_the_rest(tmp_path, start, command, ihc):
    for number in range(12):
        save_image(tmp_path / "in" / f"{number:02}.png", ihc.image)
    arguments = "score", tmp_path / "in", "--pixel-size", 0.5, "--out", tmp_path / "out"
    process = start("cellwords", *arguments)
    wait_until((tmp_path / "out" / "02.nuclei.csv").exists)
    process.kill()
    process.wait()
    first = (tmp_path / "out" / "00.nuclei.csv").stat().st_mtime_ns
    command(*arguments)
    assert (tmp_path / "out" / "00.nuclei.csv").stat().st_mtime_ns == first
    assert [len(pd.read_csv(table)) for table in (tmp_path / "out").glob("*.nuclei.csv")] == [len(ihc.points)] * 12


def test_a_cluster_that_loses_a_worker_gives_identical_results(tmp_path, start, command, he, ihc):
    loopback, contact = ("--host", "127.0.0.1", "--no-dashboard"), tmp_path / "scheduler.json"
    start(
        "distributed.cli.dask_scheduler",
        *loopback,
        "--port",
        0,
        "--dashboard-address",
        "127.0.0.1:0",
        "--scheduler-file",
        contact,
    )
    options = (
        *loopback,
        "--dashboard-address",
        "127.0.0.1:0",
        "--nthreads",
        1,
        "--no-nanny",
        "--scheduler-file",
        contact,
    )
    workers = [start("distributed.cli.dask_worker", *options) for _ in range(2)]
    with Client(scheduler_file=contact, set_as_default=False, timeout=120) as client:
        client.wait_for_workers(2, timeout=120)
        address = client.scheduler.address

    slide = cw.open_slide(save_slide(tmp_path / "ihc.ome.tif", np.tile(ihc.image, (6, 4, 1)), 0.5))

    def kill_one(stage, done, total):
        if stage == "Finding nuclei" and done == 2:
            assert total > 6
            workers[0].kill()

    remote = cw.score_ihc(slide, scheduler=address, progress=kill_one)
    assert workers[0].poll() is not None
    assert remote.contents().digest() == cw.score_ihc(slide).contents().digest()

    path = save_slide(tmp_path / "he.ome.tif", np.tile(he.image, (2, 2, 1)), 0.25)
    for folder, where in (("here", ()), ("there", ("--scheduler", address))):
        command("detect", path, "--out", tmp_path / folder, *where)
        command("normalize", path, "--out", tmp_path / folder, *where)
    assert (tmp_path / "here" / "he.mitoses.csv").read_text() == (tmp_path / "there" / "he.mitoses.csv").read_text()
    np.testing.assert_array_equal(*(tifffile.imread(tmp_path / folder / "he.ome.tif") for folder in ("here", "there")))


@pytest.mark.parametrize(
    "code",
    [
        "import cellwords",
        "from cellwords.cli.main import app; app(['--help'], standalone_mode=False)",
        "from cellwords.plugin.contributions import get_reader; get_reader('a.svs')",
    ],
)
def test_starting_imports_no_heavy_library(code):
    listing = subprocess.run(
        [sys.executable, "-c", f"{code}; import sys; print(*sys.modules)"], capture_output=True, text=True, check=True
    )
    assert not {"numpy", "numba", "cv2", "onnxruntime", "sklearn", "napari"} & set(
        listing.stdout.splitlines()[-1].split()
    )
