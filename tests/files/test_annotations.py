import csv
import json
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import cellwords as cw
from cellwords.formats.folders import labelled_images
from cellwords.formats.reading import check_inside, read_regions
from cellwords.formats.writing import write_csv
from cellwords.mitosis.classes import canonical
from tests.helpers import ANY_SLIDE, glass, save_image

POINTS = [[20.5, 1010], [40, 30.25]]
ASAP = """<ASAP_Annotations><Annotations>
<Annotation Type="Dot" PartOfGroup="mitosis"><Coordinates>
<Coordinate Order="0" X="1010" Y="20,5"/></Coordinates></Annotation>
<Annotation Type="Rectangle" PartOfGroup="None"><Coordinates>
<Coordinate Order="0" X="30" Y="30"/><Coordinate Order="2" X="30.5" Y="50"/>
<Coordinate Order="1" X="30.5" Y="30"/><Coordinate Order="3" X="30" Y="50"/>
</Coordinates></Annotation></Annotations></ASAP_Annotations>"""
BOX = "<object><name>a</name><bndbox><xmin>{}</xmin><ymin>{}</ymin><xmax>{}</xmax><ymax>{}</ymax></bndbox></object>"


def boxes(category, *each):
    notes = [{"bbox": box, "category_id": 1, "image_id": 7} for box in each]
    images = [{"id": 7, "file_name": "a.tiff"}, {"id": 8, "file_name": "b.tiff"}]
    return json.dumps({"images": images, "categories": [{"id": 1, "name": category}], "annotations": notes})


FILES = {
    "clean.csv": "x,y\n1010,20.5\n30.25,40\n",
    "swapped.csv": "Y,X\r\n20.5,1010\r\n\r\n40,30.25\r\n,\r\n",
    "german.csv": "\ufeffMitosen, Fall 3\n\nNr;X (px);Y (px);Notiz\n1;1010;20,5;a, b\n2;30,25;40;\n",
    "quoted.csv": '"x","y"\n"1010","20,5"\n"30,25","40"\n',
    "tabs.tsv": "Centroid X px\tCentroid Y px\n1010\t20.5\n30.25\t40\n",
    "napari.csv": "index,axis-0,axis-1\n0.0,20.5,1010.0\n1.0,40.0,30.25\n",
    "atypia_mitosis.csv": "1010,20.5,1.0\n30.25,40,0.65\n",
    "mitos2012.csv": "1010,20,1010,21,1009,20,1009,21,1011,20,1011,21\n" + "30,40," * 6 + "31,40,31,40\n",
    "points.geojson": json.dumps(
        [{"type": "Feature", "geometry": {"type": "MultiPoint", "coordinates": [[1010, 20.5], [30.25, 40]]}}]
    ),
    "midog.json": boxes("mitotic figure", [1000, 10, 1020, 31], [30, 30, 30.5, 50]),
    "coco.json": boxes("cell", [1000, 10, 20, 21], [30, 30, 0.5, 20]),
    "asap.xml": ASAP,
    "voc.xml": f"<annotation>{BOX.format(1000, 10, 1020, 31)}{BOX.format(30, 30, 30.5, 50)}</annotation>",
}


def read(folder, name, text, **options):
    (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return cw.read_annotations(folder / name, **options)


@pytest.mark.parametrize("name", FILES)
def test_every_format_gives_the_same_points(tmp_path, name):
    np.testing.assert_allclose(read(tmp_path, name, FILES[name], image="a.png").points, POINTS)


@pytest.mark.parametrize("text", ["", "\n\n", "x,y\n", "\ufeffx;y;class\r\n"])
def test_an_empty_table_has_no_points(tmp_path, text):
    assert read(tmp_path, "a.csv", text).points.shape == (0, 2)


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.csv", "10,20\n30,40\n", "--order"),
        ("a.csv", "x;y\n1.234;20\n", "Line 2 has 1.234.*thousands"),
        ("a.csv", "x,y\n10,5,20,5\n", "Line 2 has more values"),
        ("a.csv", "x,y\n10,\n", "Line 2"),
        ("a.csv", "x,y\n10,nan\n", "Line 2"),
        ("a.csv", "x,y\n#DIV/0!,5\n", "Line 2"),
        ("a.json", boxes("cell", [10, 10, 50, 50]).replace(', {"id": 8, "file_name": "b.tiff"}', ""), "corners"),
        ("a.csv", "Centroid X µm,Centroid Y µm\n1,2\n", "slide is needed"),
        ("a.csv", "x (µm),y (µm)\n1,2\n", "in pixels"),
        ("a.csv", "cell,x,y\na,1,2\nb,3,4\nTotal,4,6\n", "Line 4 has 'Total'"),
        ("01.csv", "10,20,0.9\n", "--order"),
        ("a.csv", "x,y\n1,2\n".encode("utf-16"), "UTF-8"),
        ("a.json", FILES["midog.json"], "labels 2 images"),
        ("a.json", "[" * 100_000, "nested"),
        ("a.xml", "<a>" * 1000 + "</a>" * 1000, "nested"),
        ("a.xml", '<!DOCTYPE a [<!ENTITY b "c">]><annotation>&b;</annotation>', "Entities"),
    ],
    ids=lambda value: repr(value)[:24],
)
def test_what_is_ambiguous_or_hostile_gets_a_message(tmp_path, name, text, cause):
    with pytest.raises(cw.CellwordsError, match=cause):
        read(tmp_path, name, text)


def test_bare_columns_take_an_order_and_stray_points_name_it(tmp_path):
    assert read(tmp_path, "a.csv", "20.5,1010\n40,30.25", order="yx").points.tolist() == POINTS
    with pytest.raises(cw.CellwordsError, match=r"outside.*swapped.*--order"):
        check_inside(np.array(POINTS), (1100, 100), "a.png")


def test_regions_from_qupath_and_from_napari(tmp_path):
    ring = [[0, 0], [100, 0], [100, 50], [0, 50], [0, 0]]
    hole = (np.array(ring) / 10 + 5).tolist()
    features = [
        {"type": "Feature", "geometry": {"type": "Polygon", "coordinates": rings}, "properties": properties}
        for rings, properties in (([ring, hole], {"name": "UT"}), ([hole], {"classification": {"name": "Ignore*"}}))
    ]
    (tmp_path / "a.geojson").write_text(json.dumps({"type": "FeatureCollection", "features": features}))
    regions = read_regions(tmp_path / "a.geojson", ANY_SLIDE)
    assert (regions.include.area, regions.exclude.area, regions.scored[0].name) == (4950, 50, "UT")
    rows = "".join(f"0,ellipse,{n},{y},{x}\n" for n, (x, y) in enumerate(ring[:4]))
    shapes = read(tmp_path, "a.csv", "index,shape-type,vertex-index,axis-0,axis-1\n" + rows)
    assert shapes.areas[0].area == pytest.approx(np.pi * 50 * 25, rel=0.001)
    np.testing.assert_allclose(shapes.points, [(25, 50)])


def test_a_folder_joins_mitoses_and_look_alikes_and_passes_over_unlabelled_images(tmp_path):
    for name in ("a [1]", "b"):
        save_image(tmp_path / f"{name}.png", glass())
    (tmp_path / "a [1]_mitosis.csv").write_text("1,2,0.8\n")
    (tmp_path / "a [1]_not_mitosis.csv").write_text("3,4,0.2\n")
    (only,) = labelled_images(tmp_path)
    assert only.annotations.labels.tolist() == ["mitosis", "not mitosis"]


def test_text_that_a_spreadsheet_would_run_stays_text_and_reads_back(tmp_path):
    labels = np.array(["=1+1", "@a", "-2", 'é, "b"'])
    write_csv(tmp_path / "a.csv", [{"x": np.full(4, -0.25), "y": np.arange(4.0), "class": labels}])
    rows = list(csv.DictReader((tmp_path / "a.csv").open(encoding="utf-8")))
    assert [row["class"][0] for row in rows] == ["'", "'", "'", "é"]
    assert rows[0]["x"] == "-0.25"
    assert cw.read_annotations(tmp_path / "a.csv").labels.tolist() == labels.tolist()


@settings(max_examples=600, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.sampled_from(list(FILES)),
    st.lists(
        st.tuples(st.floats(0, 1), st.integers(0, 9), st.text('0123456789.,;-e"[]{}<>/\n xy', max_size=5)), max_size=4
    ),
)
def test_damaged_files_give_finite_points_or_our_error(tmp_path, name, edits):
    text = FILES[name]
    for place, cut, insert in edits:
        start = int(place * len(text))
        text = text[:start] + insert + text[start + cut :]
    with suppress(cw.CellwordsError):
        found = read(tmp_path, name, text, image="a.png")
        assert np.isfinite(found.points).all()
        assert found.points.shape == (len(found.labels), 2)


def test_real_annotation_files(real_data):
    expected = {
        "qupath05.geojson": 3,
        "asap_CMU-1_classification.xml": 5,
        "asap_CMU-1_detection.xml": 24,
        "tupac16/01/01.csv": 3,
    }
    for name, count in expected.items():
        assert len(cw.read_annotations(real_data / "annotations" / name, order="yx")) == count
    midog = cw.read_annotations(real_data / "annotations" / "midogpp_trimmed.json", image="001.tiff")
    assert (midog.points[0].tolist(), canonical(midog.labels[0])) == ([371, 4361], "not mitosis")
