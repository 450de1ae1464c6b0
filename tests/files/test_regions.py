import json
import tracemalloc

import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

import cellwords as cw
from cellwords.formats.container import read_header
from cellwords.formats.folders import regions_for
from cellwords.formats.reading import read_regions
from cellwords.report.exports import export_geojson
from cellwords.slide.margins import with_margin
from cellwords.slide.region_classes import UnclearRegions
from cellwords.slide.regions import Region, Regions
from tests.helpers import ANY_SLIDE, drawn, save_geojson


def in_a_row(*classes):
    return [Region(shapely.box(20 * n, 0, 20 * n + 10, 10), class_name=name) for n, name in enumerate(classes)]


def scored_of(regions, count):
    return np.flatnonzero(regions.contains(np.array([(5, 20 * n + 5) for n in range(count)]))).tolist()


@pytest.mark.parametrize(
    ("classes", "scored"),
    [
        (["Tumor", "Control", "Stroma", "DCIS", "Necrosis", "", "Lesion", "Region*"], [0]),
        (["tumour", "TUMOR 2", "Invasive carcinoma", "Tumor: Positive", "malignant"], [0, 1, 2, 3, 4]),
        (["Tumor", "Tumor stroma", "non-tumor", "Ductal carcinoma in situ", "Tumor: Necrosis", "Tumor bed"], [0]),
        (["", "Region*", "Positive control", "Fold*"], [0, 1]),
        (["Lesion", "lesion", "Ignore*"], [0, 1]),
    ],
)
def test_which_classes_are_scored(classes, scored):
    assert scored_of(Regions.choose(in_a_row(*classes)), len(classes)) == scored


@pytest.mark.parametrize("name", ["Ignore*", "Artefact*", "Exclusion", "exclude"])
def test_an_ignored_class_alone_is_cut_from_the_whole_slide(name):
    assert scored_of(Regions.choose(in_a_row(name)), 2) == [1]


@pytest.mark.parametrize("classes", [["Control"], ["Stroma", "DCIS"], ["A", "B"], ["Lesion", ""], ["Lesion", "Stroma"]])
def test_where_it_is_unclear_the_user_chooses(classes):
    with pytest.raises(UnclearRegions, match="--region-class") as raised:
        Regions.choose(in_a_row(*classes))
    assert len(raised.value.classes) == len(classes)
    chosen = Regions.choose(in_a_row(*classes), [classes[0].upper()])
    assert (scored_of(chosen, 2), chosen.description) == ([0], f"{classes[0]} (1 region)")
    with pytest.raises(UnclearRegions, match="No region has"):
        Regions.choose(in_a_row(*classes), ["misspelt"])


def test_other_tissue_is_cut_from_a_tumour_but_does_not_swallow_it():
    boxes = {"Stroma": (0, 0, 100, 100), "Tumor": (10, 10, 50, 50), "Necrosis": (20, 20, 30, 30)}
    regions = Regions.choose(Region(shapely.box(*box), class_name=name) for name, box in boxes.items())
    assert regions.include.area == 1600 - 100
    assert regions.searched().include.area == 100**2
    assert regions.names_at(np.array([(5, 5), (15, 15), (25, 25), (500, 5)])).tolist() == [*boxes, ""]


def test_names_are_kept_and_made_unique_and_a_name_can_stand_for_a_class():
    names = ["", "", "Tumor 1", "Control", "A"]
    areas = in_a_row("Tumor", "Tumor", "Tumor", "", "Tumor")
    regions = Regions.choose(Region(each.area, name, each.class_name) for each, name in zip(areas, names, strict=True))
    assert list(regions.by_name()) == ["Tumor 2", "Tumor 3", "Tumor 1", "A", "Control"]
    assert scored_of(regions.only("Control"), 5) == [3]
    assert Regions.from_record(json.loads(json.dumps(regions.to_record()))) == regions
    assert list(regions.clipped(shapely.box(0, 0, 40, 10)).by_name()) == ["Tumor 2", "Tumor 3"]


@given(st.integers(0, 1000), st.floats(2, 60))
def test_a_margin_holds_the_exact_buffer(seed, margin):
    rng = np.random.default_rng(seed)
    discs = shapely.buffer(shapely.points(rng.uniform(0, 400, (9, 2))), rng.uniform(0.2, 120, 9))
    area = shapely.union_all(discs[:6]).difference(shapely.union_all(discs[6:]))
    assert area.buffer(margin).difference(with_margin(area, margin)).area == 0
    assert with_margin(area, margin).difference(area.buffer(2 * margin + 3)).area == 0
    assert with_margin(area, -margin).difference(area.buffer(-margin)).area == 0


def test_an_outline_traced_from_a_mask_scores_like_its_rectangle(ihc):
    steps = np.linspace(20, 420, 200_000)
    ragged = np.column_stack([steps, 300 + np.arange(len(steps)) % 2 * 0.01])
    outline = np.vstack([ragged, [(420, 20), (20, 20)]])
    plain = cw.score_ihc(ihc.image, ihc.pixel_size, regions=Regions.of([outline[[0, -3, -2, -1]]]))
    tracemalloc.start()
    grown = Regions.of([outline]).grown(32)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 100 << 20
    assert shapely.get_num_coordinates(grown.include) < 1000
    traced = cw.score_ihc(ihc.image, ihc.pixel_size, regions=Regions.of([outline]))
    np.testing.assert_array_equal(traced.points, plain.points)


@pytest.mark.parametrize(
    "boxes", [[], [("Tumor", 0, 0, 500, 768), ("Control", 600, 0, 900, 700), ("Fold*", 9, 9, 90, 90)]]
)
def test_our_export_gives_back_the_regions_and_not_the_hotspot_or_cells(tmp_path, he, boxes):
    regions = (
        read_regions(save_geojson(tmp_path / "a.geojson", *(drawn(*box) for box in boxes)), ANY_SLIDE)
        if boxes
        else Regions()
    )
    result = cw.detect_mitoses(he.image, he.pixel_size, regions=regions, hotspot_mm2=0.01)
    export_geojson(result, tmp_path / "out.geojson")
    assert '"Hotspot"' in (tmp_path / "out.geojson").read_text()
    assert read_regions(tmp_path / "out.geojson", ANY_SLIDE) == regions


def test_outlines_do_not_weigh_on_the_head_of_a_result(tmp_path, nuclei):
    regions = Regions.choose([cw.Region(shapely.Point(200, 200).buffer(150, quad_segs=2000), "A", "Tumor")])
    nuclei.with_regions(regions).save(tmp_path / "a.cwresult")
    assert cw.load_result(tmp_path / "a.cwresult").tissue.regions == regions
    assert len(str(read_header(tmp_path / "a.cwresult"))) < 10_000


def test_a_hotspot_that_the_user_drew_is_a_region(tmp_path):
    assert (
        read_regions(save_geojson(tmp_path / "a.geojson", drawn("Hotspot", 0, 0, 10, 20)), ANY_SLIDE).include.area
        == 200
    )


def test_every_area_of_an_exclusion_file_is_cut_out(tmp_path, ihc):
    include = save_geojson(tmp_path / "in.geojson", drawn("Tumor", 0, 0, 100, 100))
    exclude = save_geojson(tmp_path / "out.geojson", drawn("A", 0, 0, 10, 10), drawn("B", 20, 0, 30, 10))
    assert regions_for(cw.Slide([ihc.image]), include, exclude).exclude.area == 200
