import struct
import zlib

import imagecodecs
import numpy as np
import pytest
import tifffile
import zarr
from PIL import Image

import cellwords as cw
from cellwords.colour.settings import METHODS
from cellwords.formats.slide_writing import write_ome_tiff
from cellwords.images import as_rgb
from tests.helpers import save_image, save_slide

RGB = cw.samples.synthetic_ihc((96, 130)).image
RGBA = np.dstack([RGB, np.full(RGB.shape[:2], 255, np.uint8)])
JOBS = {
    "normalize": cw.normalize,
    "stress": cw.stress,
    "rssfca": lambda image: cw.rssfca(image).labels,
    "score": lambda image: cw.score_ihc(image, 0.5).points,
    "detect": lambda image: cw.extract_candidates(image, 0.5),
}
SAME = {
    "rgba": RGBA,
    "uint16": RGB.astype(np.uint16) * 257,
    "float": RGB / 255,
    "float to 255": RGB.astype(np.float32),
    "int64": RGB.astype(np.int64),
    "channels first": np.moveaxis(RGB, -1, 0),
    "tczyx": np.moveaxis(RGB, -1, 0)[None, :, None],
    "strided": RGB.repeat(2, axis=1)[:, ::2],
}
REFUSED = {
    "greyscale": RGB[..., 0],
    "stack": np.stack([RGB] * 5),
    "NaN": np.where(RGB.min() == RGB, np.nan, RGB / 255),
    "range from .* to 4000": RGB.astype(np.uint16) * 16,
    "empty": RGB[:0],
    "int8": RGB.astype(np.int8),
}


@pytest.mark.parametrize("job", JOBS)
def test_every_form_of_an_array_gives_the_same_result_and_is_left_unchanged(job):
    expected = JOBS[job](RGB)
    for image in SAME.values():
        image = image.view()
        image.flags.writeable = False
        np.testing.assert_array_equal(JOBS[job](image), expected)


@pytest.mark.parametrize("job", JOBS)
@pytest.mark.parametrize("cause", REFUSED)
def test_what_is_not_an_rgb_image_is_refused_by_name(job, cause):
    with pytest.raises(cw.CellwordsError, match=cause):
        JOBS[job](REFUSED[cause])


@pytest.mark.parametrize("job", ["normalize", "score", "detect"])
def test_grey_and_fluorescence_stored_as_rgb_are_refused(job):
    with pytest.raises(cw.CellwordsError, match="greyscale"):
        JOBS[job](RGB[..., [0, 0, 0]])
    with pytest.raises(cw.CellwordsError, match="fluorescence"):
        JOBS[job](((255 - RGB[..., :1]) * (0, 0.2, 1)).astype(np.uint8))


@pytest.mark.parametrize("shape", [(1, 1), (1, 50), (40, 1), (3, 3), (9, 11)])
def test_tiny_images_give_a_result(shape):
    image = RGB[30 : 30 + shape[0], 30 : 30 + shape[1]]
    for method in METHODS:
        assert cw.normalize(image, method=method).shape == image.shape
    assert cw.score_ihc(image, 0.5, "er").summary["allred_total"] is None
    assert cw.detect_mitoses(image, 0.25).summary["nottingham_score"] is None


def test_transparent_is_glass():
    clear = RGBA.copy()
    clear[:10] = 0
    assert (as_rgb(clear)[:10] == 255).all()


@pytest.mark.parametrize(
    ("name", "save", "tolerance"),
    [
        ("alpha.png", lambda path: Image.fromarray(RGBA).save(path), 0),
        ("deep.png", lambda path: path.write_bytes(imagecodecs.png_encode(SAME["uint16"])), 0),
        ("palette.png", lambda path: Image.fromarray(RGB).quantize().save(path), 2),
        ("palette.tif", lambda path: Image.fromarray(RGB).quantize().save(path), 2),
        ("cmyk.jpg", lambda path: Image.fromarray(RGB).convert("CMYK").save(path, quality=98), 2),
        ("really a png.JPG", lambda path: Image.fromarray(RGB).save(path, "PNG"), 0),
        ("planar.tif", lambda path: tifffile.imwrite(path, SAME["channels first"], photometric="rgb"), 0),
        ("float.tif", lambda path: tifffile.imwrite(path, SAME["float"], photometric="rgb"), 0),
    ],
)
def test_files_as_people_save_them(tmp_path, name, save, tolerance):
    save(tmp_path / name)
    slide = cw.open_slide(tmp_path / name)
    assert np.abs(slide.levels[0][:] - RGB.astype(float)).mean() <= tolerance
    assert slide.pixel_size is None


@pytest.mark.parametrize(("dpi", "expected"), [(72, None), (96, None), (300, None), (101_600, 0.25)])
def test_a_printing_resolution_is_not_a_pixel_size(tmp_path, dpi, expected):
    tifffile.imwrite(tmp_path / "a.tif", RGB, resolution=(dpi, dpi), resolutionunit="inch")
    assert cw.open_slide(tmp_path / "a.tif").pixel_size == expected


def test_a_pixel_size_is_never_guessed_and_must_suit_the_model():
    for analyse in (cw.detect_mitoses, cw.score_ihc, cw.extract_candidates):
        for size, cause in (
            (None, "--pixel-size"),
            (2, "too coarse"),
            (-1, "not plausible"),
            (float("nan"), "not plausible"),
        ):
            with pytest.raises(cw.CellwordsError, match=cause):
                analyse(RGB, pixel_size=size)


def test_a_pyramid_opens_lazily_with_its_pixel_size_and_exports_whole(tmp_path):
    image = np.tile(RGB, (12, 9, 1))
    slide = cw.open_slide(save_slide(tmp_path / "a.ome.tif", image, 0.5))
    assert (slide.pixel_size, slide.pixel_size_source, len(slide.levels)) == (0.5, "file", 3)
    assert cw.open_slide(tmp_path / "a.ome.tif", 0.3).pixel_size_source == "user"
    write_ome_tiff(tmp_path / "b.ome.tif", slide)
    np.testing.assert_array_equal(tifffile.imread(tmp_path / "b.ome.tif"), image)
    again = cw.open_slide(tmp_path / "b.ome.tif")
    assert (again.pixel_size, [level.shape for level in again.levels]) == (0.5, [level.shape for level in slide.levels])


def test_an_svs_gives_its_pixel_size_and_never_its_label(tmp_path):
    image, label = np.tile(RGB, (6, 6, 1)), np.full((300, 300, 3), (255, 0, 255), np.uint8)
    with tifffile.TiffWriter(tmp_path / "a.svs") as file:
        file.write(image, tile=(256, 256), description="Aperio Image Library\n780x576|MPP = 0.499", metadata=None)
        file.write(image[::4, ::4], description="Aperio Image Library\nthumbnail", metadata=None)
        file.write(label, description="Aperio Image Library\nlabel 300x300", subfiletype=1, metadata=None)
    slide = cw.open_slide(tmp_path / "a.svs")
    assert (slide.pixel_size, len(slide.levels)) == (0.499, 1)
    np.testing.assert_array_equal(slide.levels[0][100:300, 20:700], image[100:300, 20:700])


def test_ome_zarr(tmp_path):
    group = zarr.open_group(tmp_path / "a.ome.zarr", mode="w")
    group["0"] = SAME["tczyx"]
    axes = [{"name": name, "unit": "nanometer"} for name in "tczyx"]
    scale = [{"type": "scale", "scale": [1, 1, 1, 250, 250]}]
    group.attrs["ome"] = {
        "multiscales": [{"axes": axes, "datasets": [{"path": "0", "coordinateTransformations": scale}]}]
    }
    slide = cw.open_slide(tmp_path / "a.ome.zarr")
    assert slide.pixel_size == 0.25
    np.testing.assert_array_equal(slide.levels[0][5:50, 7:], RGB[5:50, 7:])


@pytest.mark.parametrize("name", ["a.png", "a.jpg", "a.tif"])
def test_a_cut_file_is_refused(tmp_path, name):
    whole = save_image(tmp_path / name, RGB).read_bytes()
    (tmp_path / name).write_bytes(whole[: len(whole) * 2 // 3])
    with pytest.raises(cw.CellwordsError, match=f"{name} cannot be read"):
        cw.open_slide(tmp_path / name)


def test_a_header_that_claims_a_huge_image_is_refused(tmp_path):
    data = bytearray(save_image(tmp_path / "a.png", RGB).read_bytes())
    data[16:24] = struct.pack(">II", 90_000, 90_000)
    data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
    (tmp_path / "a.png").write_bytes(data)
    tifffile.imwrite(tmp_path / "a.tif", RGB, tile=(16, 16), metadata=None)
    with tifffile.TiffFile(tmp_path / "a.tif", mode="r+") as file:
        for tag in ("ImageWidth", "ImageLength"):
            file.pages[0].tags[tag].overwrite(2_000_000)
    for name in ("a.png", "a.tif"):
        with pytest.raises(cw.CellwordsError, match="limit"):
            cw.open_slide(tmp_path / name)


def test_real_slides(real_data):
    svs, crop = (
        cw.open_slide(real_data / "slides" / name) for name in ("CMU-1-Small-Region.svs", "CMU-1-crop.ome.zarr")
    )
    assert (svs.shape, svs.pixel_size, crop.pixel_size) == ((2967, 2220), 0.499, 0.499)
    assert np.abs(crop.levels[0][:200, :200] - svs.levels[0][1024:1224, 1024:1224].astype(float)).mean() < 2
    assert cw.open_slide(real_data / "slides" / "tcga-jp2k-no-mpp.svs").pixel_size is None
    assert cw.open_slide(real_data / "slides" / "sm_image.dcm").levels[0][:].shape == (50, 50, 3)
    with pytest.raises(cw.CellwordsError, match="int8"):
        cw.open_slide(real_data / "slides" / "multi-channel.ome.tif")
