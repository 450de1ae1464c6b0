"""Annotations land on the tissue that they were drawn on, whatever their program measures from."""

import gzip
import json

import imagecodecs
import numpy as np
import pytest
import tifffile

import cellwords as cw
from cellwords.formats.folders import labelled_images, regions_for
from cellwords.formats.geojson import qupath_feature
from cellwords.formats.reading import read_regions
from cellwords.report.exports import export_geojson
from tests.files.scanner_files import QUARTER_MICRON, save_leica
from tests.helpers import ANY_SLIDE, drawn, glass, save_geojson, save_image

OFFSET = cw.Slide([glass()], 0.25, origin=(200, 500))


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.geojson", json.dumps(drawn("Tumor", 30, 10, 50, 30)).encode()),
        ("a.geojson.gz", gzip.compress(json.dumps([drawn("Tumor", 30, 10, 50, 30)]).encode())),
        ("a.tsv", "Image\tClassification\tCentroid X µm\tCentroid Y µm\na\tTumor\t10\t5\n".encode()),
        ("a.txt", "Name\tClass\tCentroid X µm\tCentroid Y µm\n\tTumor\t10\t5\n".encode("cp1252")),
        ("a.csv", b"Class,Centroid X px,Centroid Y px\nTumor,40,20\n"),
        ("points.tsv", b"x\ty\tclass\tname\tcolor\n40\t20\tTumor\t\t-3670016\n"),
        ("ours.csv", b"x,y,class\n540,220,Tumor\n"),
    ],
)
def test_qupath_counts_from_the_corner_of_the_scanned_area(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    found = cw.read_annotations(tmp_path / name, slide=OFFSET)
    assert (found.points.tolist(), found.labels.tolist()) == ([[220, 540]], ["Tumor"])


def test_a_projects_table_gives_the_rows_of_one_image(tmp_path):
    (tmp_path / "all.csv").write_text("Image,Centroid X px,Centroid Y px\na.svs,1,2\nb.svs,3,4\n")
    assert cw.read_annotations(tmp_path / "all.csv", image="b.svs").points.tolist() == [[4, 3]]
    with pytest.raises(cw.CellwordsError, match="2 images"):
        cw.read_annotations(tmp_path / "all.csv")


def test_an_export_is_in_qupaths_frame(tmp_path, he):
    slide = cw.open_slide(save_leica(tmp_path / "a.scn", he.image, (128, 256)))
    result = cw.detect_mitoses(slide)
    export_geojson(result, tmp_path / "a.geojson")
    as_qupath_sees_it = cw.read_annotations(tmp_path / "a.geojson").points
    assert len(as_qupath_sees_it) >= 3
    np.testing.assert_allclose(as_qupath_sees_it + (128, 256), result.points, atol=0.05)


def test_a_point_with_no_class_has_no_classification():
    assert "classification" not in qupath_feature({}, "annotation", "", "#000000", {})["properties"]


def imagescope_region(region_type, corners, negative=0, text=""):
    vertices = "".join(f'<Vertex X="{x}" Y="{y}"/>' for x, y in corners)
    return (
        f'<Region Type="{region_type}" NegativeROA="{negative}" Text="{text}"><Vertices>{vertices}</Vertices></Region>'
    )


def test_imagescope_has_rectangles_ellipses_and_a_negative_pen(tmp_path):
    square = np.array([(0, 0), (100, 0), (100, 100), (0, 100)])
    tumour = [
        imagescope_region(1, square, text="Core A"),
        imagescope_region(0, square / 2 + 20, negative=1),
        imagescope_region(0, square / 10 + 30, text="Island"),
        imagescope_region(2, [(200, 0), (280, 40)]),
        imagescope_region(4, [(0, 0), (500, 500)]),
    ]
    layers = {"Tumor": "".join(tumour), "": imagescope_region(0, square + 900, text="Control")}
    xml = "".join(f'<Annotation Name="{name}"><Regions>{each}</Regions></Annotation>' for name, each in layers.items())
    (tmp_path / "a.xml").write_text(f"<Annotations>{xml}</Annotations>")
    areas = {region.name: region.area.area for region in read_regions(tmp_path / "a.xml", ANY_SLIDE).scored}
    assert areas == pytest.approx({"Core A": 7500, "Island": 100, "Tumor": np.pi * 40 * 20}, rel=0.001)
    assert read_regions(tmp_path / "a.xml", ANY_SLIDE).others[0].class_name == "Control"


def test_ndpa_measures_from_the_centre_of_the_glass(tmp_path):
    """The image is 100 by 75 µm, and its centre lies 1 mm to the right of the glass's and 2 mm above."""
    hamamatsu = [(65420, "I", 1, 1), (65421, "f", 1, 40), (65422, "i", 1, 10**6), (65423, "i", 1, -2 * 10**6)]
    options = {"shape": (300, 400, 3), "dtype": "u1", "compression": "jpeg", "rowsperstrip": 300, "metadata": None}
    jpeg = iter([imagecodecs.jpeg8_encode(glass())])
    tifffile.imwrite(tmp_path / "a.ndpi", jpeg, extratags=[*hamamatsu, (65424, "i", 1, 0)], **options, **QUARTER_MICRON)
    corners = "".join(f"<point><x>{x}</x><y>{y}</y></point>" for x, y in [(950e3, -2e6), (1e6, -2e6), (1e6, -1975e3)])
    shapes = {
        "mitosis": '<annotation type="pin"><x>1010000</x><y>-2005000</y></annotation>',
        "Control": '<annotation type="circle"><x>1000000</x><y>-2000000</y><radius>2500</radius></annotation>',
        "Tumor": f'<annotation type="freehand"><closed>1</closed><pointlist>{corners}</pointlist></annotation>',
        "line": f'<annotation type="freehand"><closed>0</closed><pointlist>{corners}</pointlist></annotation>',
    }
    states = "".join(f"<ndpviewstate><title>{title}</title>{xml}</ndpviewstate>" for title, xml in shapes.items())
    (tmp_path / "a.ndpi.ndpa").write_text(f"<annotations>{states}</annotations>")
    found = cw.read_annotations(tmp_path / "a.ndpi.ndpa")
    np.testing.assert_allclose(found.points[:2], [(130, 240), (150, 200)])
    regions = regions_for(cw.open_slide(tmp_path / "a.ndpi"), tmp_path)
    assert (len(found), regions.scored[0].area.bounds) == (3, (0, 150, 200, 250))
    with pytest.raises(cw.CellwordsError, match="Hamamatsu"):
        cw.read_annotations(tmp_path / "a.ndpi.ndpa", slide=OFFSET)


def test_regions_of_a_file_with_several_scenes_must_name_theirs(tmp_path):
    slide = cw.Slide([glass()], path=tmp_path / "a.czi", scene=2, name="a scene 2")
    for place in (save_geojson(tmp_path / "a.geojson", drawn("", 0, 0, 5, 5)), tmp_path):
        with pytest.raises(cw.CellwordsError, match="several scenes"):
            regions_for(slide, None, place)
    save_geojson(tmp_path / "a scene 2.geojson", drawn("", 0, 0, 9, 9))
    assert regions_for(slide, tmp_path).include.area == 81


def test_tupac_has_rows_first_and_a_folder_for_each_case(tmp_path):
    for case in ("01", "02"):
        save_image(tmp_path / "images" / case / "01.tif", glass())
        (tmp_path / "truth" / case).mkdir(parents=True)
        (tmp_path / "truth" / case / "01.csv").write_text(f"{case},350,0.9\n")
    images = labelled_images(tmp_path / "images", "yx", tmp_path / "truth")
    assert [image.annotations.points.tolist() for image in images] == [[[1, 350]], [[2, 350]]]


def test_midog_lists_images_that_it_does_not_label_and_cells_that_the_edge_cuts(tmp_path):
    entries = [{"id": n, "file_name": f"{n}.tiff", "width": 400, "height": 300} for n in (1, 2)]
    boxes = [{"bbox": box, "category_id": 1, "image_id": 1} for box in ([-30, 10, 20, 60], [380, 280, 430, 330])]
    document = {"images": entries, "categories": [{"id": 1, "name": "mitotic figure"}], "annotations": boxes}
    (tmp_path / "all.json").write_text(json.dumps(document))
    for number in (1, 2, 3):
        save_image(tmp_path / f"{number}.tiff", glass())
    (only,) = labelled_images(tmp_path, labels=tmp_path / "all.json")
    assert only.annotations.points.tolist() == [[35, 0], [299, 399]]


@pytest.mark.parametrize("text", ["x,y\n1,2\n", "x,y,class\n1,2,mitosis\n", "1,2,0.8\n"])
def test_a_not_mitosis_file_holds_no_mitoses(tmp_path, text):
    (tmp_path / "a_not_mitosis.csv").write_text(text)
    assert cw.read_annotations(tmp_path / "a_not_mitosis.csv").labels.tolist() == ["not mitosis"]
