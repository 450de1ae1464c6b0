import cv2
import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

import cellwords as cw
from cellwords.microarray.cases import case_summaries, read_core_map
from cellwords.microarray.finding import find_cores
from cellwords.microarray.grid import Microarray
from cellwords.microarray.lattice import arrange
from cellwords.microarray.names import name_of
from cellwords.samples import synthetic_ihc
from tests.helpers import glass, stained


def lay_out(cores, shape, pitch, *, missing=(), tilt=0.0, shift=0.0, gap_after=99, colour=238, seed=0):
    """Round cores on a grid, and the true centre of each by its name."""
    rng, angle = np.random.default_rng(seed), np.radians(tilt)
    rotation = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    places = np.array(list(np.ndindex(shape)), float)
    places[:, 1] += 0.5 * (places[:, 1] > gap_after)
    centres = (places + rng.uniform(-shift, shift, places.shape)) * pitch @ rotation
    centres = np.rint(centres - centres.min(axis=0) + pitch).astype(int)
    image, truth = glass(centres.max(axis=0) + pitch, colour), {}
    for number, (place, centre) in enumerate(zip(np.ndindex(shape), centres, strict=True)):
        if name_of(*place) not in missing:
            core = cores[number % len(cores)]
            rows, columns = np.indices(core.shape[:2]) - len(core) // 2
            disc = np.hypot(rows, columns) < len(core) / 2
            image[centre[0] + rows[disc], centre[1] + columns[disc]] = core[disc]
            truth[name_of(*place)] = centre
    return image, truth


def assert_found(grid, truth, shape, within):
    assert grid.shape == shape
    found = {core.name: core.centre for core in grid.cores if core.present}
    assert found.keys() == truth.keys()
    assert max(np.hypot(*(found[name] - truth[name])) for name in truth) < within


PLAIN = stained(np.full((76, 76), 0.3), np.zeros((76, 76)))  # 0.6 mm at 8 µm
ROW_C = [f"C{number}" for number in range(1, 9)]


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"tilt": -12, "shift": 0.12, "missing": ["A1", "A2", "D4", "F8"]},
        {"tilt": 3, "shift": 0.1, "missing": ROW_C},
        {"tilt": 2, "shift": 0.1, "gap_after": 3},
        {"pitch": 80},
    ],
)
def test_cores_get_their_names_in_an_untidy_grid(options):
    image, truth = lay_out([PLAIN], (6, 8), **{"pitch": 120} | options)
    assert_found(find_cores(image, 8), truth, (6, 8), within=6)


@given(st.integers(0, 1000), st.floats(-15, 15), st.floats(1, 2))
def test_shifted_centres_keep_their_places_with_a_fifth_of_them_missing(seed, tilt, row_spacing):
    rng, angle = np.random.default_rng(seed), np.radians(tilt)
    places = rng.permutation(list(np.ndindex(8, 10)))[:64]
    rotation = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    _, occupants = arrange(60 * (places * (row_spacing, 1) + rng.uniform(-0.15, 0.15, (64, 2))) @ rotation)
    assert occupants[tuple(places.T)].tolist() == list(range(64))


def test_torn_cores_crumbs_and_a_control_do_not_change_the_names():
    torn, half = PLAIN.copy(), PLAIN.copy()
    torn[:, 33:43] = half[:42] = 238
    image, truth = lay_out([PLAIN, PLAIN, torn, PLAIN, half], (4, 6), 120, shift=0.08, missing=["B2"])
    image = np.hstack([image, glass((len(image), 400))])
    image[100:400, -350:-50] = image[20:26, 20:26] = PLAIN[0, 0]
    assert_found(find_cores(image, 8), truth, (4, 6), within=30)


def test_a_hundred_real_cores(real_data):
    paths = sorted((real_data / "ihc" / "cores").glob("*.jpg"))
    cores = [cv2.resize(cv2.imread(str(path))[..., ::-1], (178, 178), interpolation=cv2.INTER_AREA) for path in paths]
    cores = [np.rot90(core * (238 / np.median(core[:8, :8], axis=(0, 1))), turn) for turn in range(4) for core in cores]
    missing = ["A1", "B7", "B8", "E5", "H2", "J11", "J10", "C11", "F1", "G6"]
    image, truth = lay_out(np.clip(cores, 0, 255), (10, 11), 250, missing=missing, tilt=4, shift=0.14)
    assert len(truth) == 100
    assert_found(find_cores(image, 4), truth, (10, 11), within=20)


@pytest.mark.parametrize("image", [glass(), stained(np.full((300, 400), 0.3), np.zeros((300, 400)))])
def test_a_slide_that_is_no_array_is_refused(image):
    with pytest.raises(cw.CellwordsError, match="no grid of cores"):
        find_cores(np.pad(image, ((50, 50), (50, 50), (0, 0)), constant_values=238), 8)


def test_the_grid_is_put_right_and_stored(tmp_path):
    grid = Microarray.from_corners((100, 100), (100, 500), (300, 500), (2, 3), radius=120)
    wider = grid.with_margins(top=1, right=-1).with_core("b-02", centre=(110, 290), radius=50)
    assert [(core.name, core.centre, core.present) for core in wider.cores[1:4]] == [
        ("A2", (-100, 300), False),
        ("B1", (100, 100), True),
        ("B2", (110, 290), True),
    ]
    turned = grid.turned(flip_columns=True, transpose=True)
    assert (turned.shape, turned.cores[0].centre, turned.cores[1].centre) == ((3, 2), (100, 500), (300, 500))
    areas = [region.area for region in grid.regions().scored]
    assert sum(shapely.area(areas)) == pytest.approx(shapely.union_all(areas).area)

    wider.save(tmp_path / "grid.csv")
    assert Microarray.load(tmp_path / "grid.csv") == wider
    (tmp_path / "grid.csv").write_text("core,x,y,radius\nA1,5,five,3\n")
    with pytest.raises(cw.CellwordsError, match=r"Row 2 of grid\.csv"):
        Microarray.load(tmp_path / "grid.csv")


@pytest.mark.parametrize(
    "text",
    [
        "core,case\nA1,007\nA2,NA\nB1,007\nB2,\n",
        "\ufeffSlide;Core;Case\r\nx.svs;a01;007\r\ny.svs;A1;9\r\nx;A-2;NA\r\nx;B1;007\r\nx;B2;\r\n;;\r\n",
        ",1,2\nA,007,NA\nB,007\n",
    ],
)
def test_a_map_is_read_as_a_list_or_as_a_sheet(tmp_path, text):
    (tmp_path / "map.csv").write_text(text, "utf-8")
    assert read_core_map(tmp_path / "map.csv", "x") == {"A1": "007", "A2": "NA", "B1": "007", "B2": ""}


def test_a_map_that_could_give_a_case_the_wrong_core_is_refused(tmp_path):
    for text, cause in (("core,case\nA1,1\nA1,2\n", "both 1 and 2"), ("p1,p2\np3,p4\n", "needs the columns")):
        (tmp_path / "map.csv").write_text(text)
        with pytest.raises(cw.CellwordsError, match=cause):
            read_core_map(tmp_path / "map.csv")
    with pytest.raises(cw.CellwordsError, match="map has 3 rows"):
        Microarray.from_corners((0, 0), (0, 9), (9, 9), (2, 2), 3).check_names(["A1", "C2"])


def test_each_core_and_case_gets_its_own_figures():
    cores = [synthetic_ihc((300, 300), positive=share, seed=2).image for share in (0, 1, 0, 1)]
    image, _ = lay_out(cores, (2, 2), 400, missing=["B2"], colour=244)
    result = cw.score_ihc(image, 0.5, "er", regions=find_cores(image, 0.5).regions(), fewest_nuclei=20)
    rows = {row["region"]: row for row in result.region_summaries()}
    assert {name: row["percent_positive"] for name, row in rows.items()} == {"A1": 0, "A2": 100, "B1": 0}
    assert result.summary["asco_cap"] == "indeterminate"

    first, second, lost = case_summaries(result, {"A1": "p", "A2": "q", "B1": "p", "B2": "r"})
    assert (first["cores"], first["nuclei"]) == ("A1 B1", rows["A1"]["nuclei"] + rows["B1"]["nuclei"])
    assert (first["allred_total"], second["asco_cap"], lost["cores"]) == (0, "positive", "")
