from dataclasses import replace

import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis.extra.numpy import arrays

import cellwords as cw
from cellwords.painting import encoder
from cellwords.samples import synthetic_he, synthetic_ihc
from cellwords.slide.tracing import trace
from cellwords.slide.window import Window
from tests.helpers import glass


def two_tissues(seed):
    """Large negative nuclei on the left, small positive ones in the middle, and glass."""
    large = synthetic_ihc((400, 400), radius=5, positive=0, seed=seed)
    small = synthetic_ihc((400, 400), radius=3, positive=1, seed=seed)
    return np.hstack([large.image, small.image, glass((400, 200), 244)])


def stroke(column, rows=range(60, 340)):
    return [(row, column) for row in rows]


@pytest.fixture(scope="module")
def teacher():
    teacher = cw.Teacher(two_tissues(0), 0.5)
    teacher.fit({"Tumour": stroke(200), "Stroma": stroke(600)})
    return teacher


def test_two_strokes_map_the_rest_and_a_view_is_part_of_the_map(teacher):
    whole, view = teacher.map(), teacher.map(Window(100, 330, 300, 500))
    assert (whole.classes[2:-2, 2:23] == 1).mean() > 0.97  # a generated field has no nuclei near its edges
    assert (whole.classes[:, 27:48] == 2).mean() > 0.97
    assert not whole.classes[:, 55:].any()
    assert view.origin == (96, 320)
    np.testing.assert_array_equal(view.classes, whole.classes[6:19, 20:32])


def test_the_map_rescores_a_result_without_a_rerun(teacher):
    result = cw.score_ihc(two_tissues(0), 0.5, cells="all").with_regions(teacher.map().regions())
    assert result.summary["percent_positive"] < 15
    assert {row["region"]: row["percent_positive"] > 90 for row in result.region_summaries()} == {
        "Tumour": False,
        "Stroma": True,
    }


def test_a_saved_model_maps_another_slide_inside_its_drawn_regions(teacher, tmp_path):
    teacher.model.save(tmp_path / "tissue.cellwords")
    model = cw.TissueModel.of(tmp_path / "tissue.cellwords")
    assert model.identity == teacher.model.identity
    drawn = cw.Regions.choose([cw.Region(shapely.box(0, 0, 1000, 200), "Top")])
    regions = model.regions(cw.Slide([two_tissues(1)], 0.5), within=drawn)
    assert [region.name for region in regions.named] == ["Top", "Stroma"]
    large_nuclei = shapely.box(32, 32, 368, 200)
    assert regions.include.intersection(large_nuclei).area > 0.9 * large_nuclei.area
    assert not regions.include.intersects(shapely.box(0, 201, 1000, 400) | shapely.box(432, 0, 768, 200))
    with pytest.raises(cw.CellwordsError, match="taught on H-DAB, but this slide looks like H&E"):
        model.map(synthetic_he((256, 256)).image, 0.25)


def test_teaching_goes_on_from_an_earlier_model(teacher):
    further = cw.Teacher(two_tissues(1), 0.5, teacher.model)
    assert further.fit({"tumour": stroke(100)}).names == ("Tumour", "Stroma")
    assert (further.map().classes[:, 27:48] == 2).mean() > 0.97


def test_he_is_taught_too_and_tiles_leave_no_seam(monkeypatch):
    cells = synthetic_he((400, 400), pixel_size=0.5).image
    image = np.hstack([cells, np.clip(glass((400, 400)) * (0.97, 0.62, 0.8), 0, 255).astype(np.uint8)])
    teacher = cw.Teacher(image, 0.5)
    model = teacher.fit({"Tumour": stroke(200), "Stroma": stroke(600)})
    whole = teacher.map().classes
    assert (whole[:, :23] == 1).all() and (whole[:, 28:] == 2).all()
    monkeypatch.setattr(encoder, "TILE", 12)
    assert (model.map(image, 0.5).classes == whole).mean() > 0.995


def test_what_cannot_be_learnt_or_scored_is_refused(teacher):
    with pytest.raises(cw.CellwordsError, match="from two to"):
        cw.Teacher(two_tissues(0), 0.5).fit({"Tumour": stroke(200), "Stroma": []})
    whole = teacher.map()
    with pytest.raises(cw.CellwordsError, match="has no Tumour"):
        replace(whole, classes=np.full_like(whole.classes, 2)).regions()


@given(arrays(bool, (7, 9)))
def test_a_traced_area_is_valid_and_holds_the_centres_of_its_squares_alone(mask):
    area = trace(mask, 10, first=(2, 3))
    rows, columns = (np.indices(mask.shape) + 0.5) * 10
    assert area.is_valid
    np.testing.assert_array_equal(shapely.contains_xy(area, columns + 30, rows + 20), mask)
