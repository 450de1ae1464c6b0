import os
from pathlib import Path

import pytest
from hypothesis import settings
from typer.testing import CliRunner

import cellwords as cw
from cellwords.cli.main import app

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def he():
    return cw.samples.synthetic_he((768, 1024), mitoses=6, seed=1)


@pytest.fixture(scope="session")
def ihc():
    return cw.samples.synthetic_ihc((448, 640), seed=1)


@pytest.fixture(scope="session")
def mitoses(he):
    return cw.detect_mitoses(he.image, he.pixel_size)


@pytest.fixture(scope="session")
def nuclei(ihc):
    return cw.score_ihc(ihc.image, ihc.pixel_size, "er")


@pytest.fixture(scope="session")
def real_data():
    folder = Path(os.environ.get("CELLWORDS_DATA", Path(__file__).parents[2] / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip("the real images cannot be redistributed; set CELLWORDS_DATA to their folder")
    return folder


@pytest.fixture
def command():
    def run(*arguments, status=0):
        outcome = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
        assert outcome.exit_code == status, outcome.output
        return outcome.output

    return run
