"""A third analysis gets a command, a review and a report from its description alone."""

import csv
import json
from dataclasses import dataclass

import numpy as np
import pytest
from skimage.measure import label, regionprops
from typer.testing import CliRunner

import cellwords as cw
from cellwords import analyses
from cellwords.analysis.classes import CellClass, Classes
from cellwords.analysis.description import Analysis
from cellwords.analysis.found import Found
from cellwords.analysis.model import StoredModel
from cellwords.analysis.source import Source
from cellwords.cli.main import build_app
from cellwords.formats.contents import Contents
from cellwords.slide.quality import QualitySettings
from cellwords.slide.tissue import TISSUE, Tissue
from tests.helpers import save_image


class SpotSettings(QualitySettings):
    least_area: int = 10


class SpotModel(StoredModel):
    FORMAT, name = "spot model", "spots"

    @classmethod
    def of(cls, model):
        return cls()

    def contents(self):
        return Contents(self.FORMAT, {}, {})

    @classmethod
    def from_contents(cls, contents):
        return cls()

    def _encoder(self):
        return "none"


class Spots(Analysis):
    name = table = command = function = "spots"
    title = heading = help = "Dark spots"
    result_format = "spot result"
    settings, model = SpotSettings, SpotModel
    stains = {"ink": {}}  # noqa: RUF012
    classes = Classes(CellClass("dust", counts=False), CellClass("spot", counts=True, colour="#123456"))
    added_class, strength, index_columns = "spot", "area", ("spots",)
    result = property(lambda self: SpotResult)

    def run(self, image, pixel_size=None, *, model, least_area, **options):
        spots = regionprops(label(image.levels[0][:][..., 0] < 128))
        points = np.array([spot.centroid for spot in spots], np.float32)
        return SpotResult(
            source=Source.of(image),
            model=model.identity,
            settings=SpotSettings(least_area=least_area),
            tissue=Tissue(np.full((7, 7), TISSUE, np.uint8), image.pixel_size, image.shape, cw.Regions()),
            found=Found(points, {"area": np.array([spot.area for spot in spots])}, {}, {}),
            model_classes=("spot",),
        )


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class SpotResult(cw.Result):
    analysis = Spots()
    SAME_CELL_UM = 3.0

    def _calls(self):
        return self.found.columns["area"] >= self.settings.least_area

    def _figures(self):
        return {"spots": len(self.listed), "notes": ""}

    def headlines(self):
        return [("Spots seen", str(len(self.listed)))]


@pytest.fixture
def spots():
    analyses.register(SpotResult.analysis)
    yield
    analyses.unregister(SpotResult.analysis)


def test_a_third_analysis_gets_a_command_a_review_and_a_report(tmp_path, spots):
    image = np.full((100, 100, 3), 255, np.uint8)
    image[10:15, 10:15] = image[50:55, 70:75] = image[80:83, 20:23] = image[90, 90] = 0
    path, out = save_image(tmp_path / "a.png", image), tmp_path / "out"
    words = ["spots", str(path), "--pixel-size", "1", "--least-area", "5", "--geojson", "--out", str(out)]
    outcome = CliRunner().invoke(build_app(), words, catch_exceptions=False)
    assert outcome.exit_code == 0, outcome.output

    (row,) = csv.DictReader((out / "spots-summary.csv").read_text().splitlines())
    assert (row["spots"], row["quality"]) == ("3", "ok")
    page = (out / "a.spots.html").read_text()
    assert "<th>Spots seen</th><td>3</td>" in page
    assert "#123456" in page
    assert len(json.loads((out / "a.spots.geojson").read_text())["features"]) == 3

    review = cw.Review.open(out / "a.spots.cwresult")
    review.decide([(12, 12)], "Dust")
    assert cw.load_result(review.save(out / "a.spots.cwreview")).summary["spots"] == 2


@pytest.mark.parametrize("spelling", ["Positive", " POSITIVE ", "pos"])
def test_a_known_class_matches_in_any_case(nuclei, spelling):
    decided = nuclei.decide(nuclei.points[:20], spelling)
    assert decided.summary == nuclei.decide(nuclei.points[:20], "positive").summary


@pytest.mark.parametrize(("name", "change"), [("Mitotic_Figure", 0), ("false mitosis", -1), ("Non-mitotic", -1)])
def test_aliases_count_as_their_classes_do(mitoses, name, change):
    assert len(mitoses.decide(mitoses.points[:1], name).points) == len(mitoses.points) + change


@pytest.mark.parametrize("name", ["likely mitosis", "Mitose", "mitosis?"])
def test_an_unknown_class_is_refused_until_it_is_declared(tmp_path, mitoses, name):
    with pytest.raises(cw.UnknownClassError, match="declare_class"):
        mitoses.decide(mitoses.points[:1], name)
    for counts in (True, False):
        mitoses.with_class(name, counts).decide(mitoses.points[:1], name.upper()).save(tmp_path / "a")
        assert len(cw.load_result(tmp_path / "a").points) == len(mitoses.points) - (not counts)


def test_a_known_class_cannot_be_declared_to_mean_the_opposite(mitoses):
    with pytest.raises(cw.CellwordsError, match="already means"):
        mitoses.with_class("Mitosis", counts=False)


def test_a_flag_is_set_and_cleared_apart_from_the_class(mitoses):
    flagged = mitoses.with_flag(mitoses.points[:2], True).with_flag(mitoses.points[1:2] + 1, False)
    assert flagged.table["atypical"][:2].tolist() == [1, 0]
    assert (len(flagged.flag_decisions), flagged.summary["user_decisions"]) == (2, 0)
