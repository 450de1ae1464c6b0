"""The same picture, as scanners and converters store it."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import cv2
import imagecodecs
import numpy as np
import openslide
import pytest
import tifffile
import zarr
from PIL import Image

import cellwords as cw
from cellwords.formats.listing import list_slides
from cellwords.formats.slide_writing import save_image, suffix_for
from cellwords.slide.opening import as_slide, is_slide, open_scenes
from cellwords.slide.readers.tiled import TileCache, TiledImage
from cellwords.slide.window import Window, tiles
from tests.files.scanner_files import (
    LABEL,
    QUARTER_MICRON,
    reduced,
    save_czi,
    save_dicom,
    save_leica,
    save_qptiff,
    save_vsi,
)
from tests.helpers import save_slide

RGB = cw.samples.synthetic_ihc((300, 420)).image
OTHER = cw.samples.synthetic_ihc((280, 260), seed=2).image
PLANES = np.moveaxis(RGB, -1, 0)
TWELVE_BITS = np.rint(RGB * (4095 / 255)).astype(np.uint16)
RAMPS = [np.outer(primary, range(256)).astype(np.uint8) for primary in np.eye(3)]
TILED = {"tile": (128, 128)}
OME_SIZE = {"PhysicalSizeX": 0.25, "PhysicalSizeY": 0.25}


def difference(level, image):
    return np.abs(level[:].astype(int) - image).mean()


def channels(*names, **more):
    return {"ome": True, "photometric": "minisblack", "metadata": {"axes": "CYX", "Channel": {"Name": names, **more}}}


@pytest.mark.parametrize(
    ("pixels", "options", "tolerance"),
    [
        (RGB.astype(np.int16) * 128 + 64, {"photometric": "rgb"}, 0.5),
        (PLANES[::-1], channels("Blue channel", "Green channel", "Red channel"), 0),
        (PLANES[::-1], {"imagej": True, "metadata": {"axes": "CYX", "LUTs": RAMPS[::-1]}}, 0),
        (RGB, {"rowsperstrip": 7, "compression": "lzw"}, 0),
        (RGB, {"compression": "jpeg", "compressionargs": {"level": 98}, **TILED}, 2),
        (RGB, {"compression": "jpeg2000", **TILED}, 0),
        (PLANES, {"photometric": "rgb", "planarconfig": "separate", **TILED}, 0),
        (RGB.astype(">u2") * 257, {"byteorder": ">", "photometric": "rgb", **TILED}, 0),
        (TWELVE_BITS, {"photometric": "rgb", "ome": True, "metadata": {"SignificantBits": 12}}, 0),
        (TWELVE_BITS, {"photometric": "rgb", "extratags": [(281, "H", 3, (4095,) * 3)]}, 0),
        (np.dstack([RGB, 0 * RGB[..., 0]]), {"photometric": "rgb", "extrasamples": ["unspecified"]}, 0),
        (np.array(Image.fromarray(RGB).convert("CMYK")), {"photometric": "separated", **TILED}, 0),
        (np.array(Image.fromarray(RGB).convert("YCbCr")), {"photometric": "ycbcr", "subsampling": (1, 1)}, 1.5),
        (PLANES, channels("0", "1", "2") | TILED, 0),
        (PLANES[::-1], channels("Blue", "Green", "Red"), 0),
        (PLANES[::-1], channels("a", "b", "c", Color=[65535, 16711935, -16776961]), 0),
        (PLANES, {"imagej": True, "photometric": "minisblack", "metadata": {"axes": "CYX", "mode": "composite"}}, 0),
    ],
)
def test_a_tiffs_colour_model_and_depth_come_from_the_file(tmp_path, pixels, options, tolerance):
    tifffile.imwrite(tmp_path / "a.tif", pixels, **options)
    assert difference(cw.open_slide(tmp_path / "a.tif").levels[0], RGB) <= tolerance


@pytest.mark.parametrize(
    ("pixels", "options", "cause"),
    [
        (PLANES, {"photometric": "minisblack"}, "stack"),
        (PLANES, {"photometric": "minisblack", "ome": True, "metadata": {"axes": "ZYX"}}, "stack"),
        (PLANES, {"imagej": True, "metadata": {"axes": "CYX", "Labels": ["DAPI", "a", "b"]}}, "fluorescence"),
        (PLANES, channels("DAPI", "CK", "CD8"), "fluorescence"),
        (PLANES[[0, 1, 2, 0]], channels(*"1234"), "4 channels"),
        (RGB[..., 0], TILED, "greyscale"),
        (RGB, {"photometric": "cielab"}, "CIELAB"),
        (TWELVE_BITS, {"photometric": "rgb"}, "white is unknown"),
    ],
)
def test_a_tiff_that_is_not_bright_field_rgb_is_refused(tmp_path, pixels, options, cause):
    tifffile.imwrite(tmp_path / "a.tif", pixels, **options)
    with pytest.raises(cw.CellwordsError, match=cause):
        cw.open_slide(tmp_path / "a.tif")
    assert not is_slide(tmp_path / "a.tif")


@pytest.mark.parametrize("name", ["a.png", "a.tif"])
def test_a_picture_in_another_rgb_space_is_converted_and_a_scanners_own_values_are_not(tmp_path, name):
    def read_back(pixels, profile):
        Image.fromarray(pixels).save(tmp_path / name, icc_profile=profile)
        return cw.open_slide(tmp_path / name)

    srgb, adobe = imagecodecs.cms_profile("srgb"), imagecodecs.cms_profile("adobergb")
    encoded = imagecodecs.cms_transform(RGB, srgb, adobe, colorspace="rgb", outcolorspace="rgb")
    slide = read_back(encoded, adobe)
    assert difference(slide.levels[0], RGB) < 0.5 < difference(slide.unconverted, RGB)
    for left_alone in (srgb, adobe.replace(b"mntr", b"scnr"), b"damaged"):
        assert difference(read_back(encoded, left_alone).levels[0], encoded) == 0


def test_white_is_judged_from_all_of_an_image():
    deep = np.zeros((2600, 2600, 3), np.uint16)
    deep[-300:, -420:] = RGB.astype(np.uint16) * 257
    np.testing.assert_array_equal(as_slide(zarr.array(deep)).levels[0][-300:, -420:], RGB)


@pytest.mark.parametrize(
    "options",
    [
        *({"imagej": True, "resolution": (4, 4), "metadata": {"unit": unit}} for unit in ("\\u00B5m", "microns", "um")),
        {"imagej": True, "resolution": (40_000, 40_000), "metadata": {"unit": "cm"}},
        {"ome": True, **QUARTER_MICRON},
        {"ome": True, "metadata": {f"PhysicalSize{a}{b}": v for a in "XY" for b, v in (("", 25e-6), ("Unit", "cm"))}},
        {"description": "Aperio Image Library\n420x300 |AppMag = 40|MPP = 0.2500", "metadata": None},
    ],
)
def test_the_pixel_size_as_programs_write_it(tmp_path, options):
    tifffile.imwrite(tmp_path / "a.tif", RGB, **options)
    assert cw.open_slide(tmp_path / "a.tif").pixel_size == pytest.approx(0.25)


def test_neighbouring_windows_decode_each_tile_once():
    decoded = []

    def decode(row, column):
        decoded.append((row, column))
        return RGB[row * 64 :, column * 48 :][:64, :48]

    image = TiledImage((64, 48), decode)
    for window in (tile.grown(9).clipped(RGB.shape) for tile in tiles(RGB.shape, 100)):
        np.testing.assert_array_equal(image.read(window), RGB[window.slices])
    assert len(decoded) == len(set(decoded)) == 5 * 9


def test_the_cache_drops_what_was_used_longest_ago():
    cache, decoded = TileCache(capacity=20), []
    for key in "abacab":
        cache.get(key, lambda key=key: decoded.append(key) or np.zeros(10, np.uint8))
    assert decoded == list("abcb")


def test_threads_read_one_pyramid(tmp_path):
    image = np.tile(RGB, (4, 3, 1))
    level = cw.open_slide(save_slide(tmp_path / "a.ome.tif", image, 0.25)).levels[0]
    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(lambda w: np.array_equal(level[w.slices], image[w.slices]), tiles(image.shape, 150)))


@pytest.mark.parametrize("kind", ["dicom", "tiff", "tiff with sizes", "ome"])
def test_levels_that_are_padded_to_whole_tiles_keep_their_scale(tmp_path, kind):
    image, path = np.full((1700, 1700, 3), 245, np.uint8), tmp_path / "a.tif"
    image[1300:1600, 1200:1620] = RGB
    levels = {step: reduced(image, step, 256 if step > 1 else 1) for step in (1, 2, 4, 8, 16)}
    with tifffile.TiffWriter(path, ome=kind == "ome") as file:
        for step, level in levels.items():
            options = {"subifds": 4, "metadata": OME_SIZE} if (kind, step) == ("ome", 1) else {"metadata": None}
            size = {"resolution": (40_000 / step,) * 2, "resolutionunit": 3} if kind == "tiff with sizes" else {}
            file.write(level, subfiletype=int(step > 1), tile=(256, 256), **options, **size)
            if kind == "dicom" and step < 16:  # OpenSlide refuses two levels of one size
                path = save_dicom(tmp_path / "series" / f"{step}.dcm", level, 0.25 * step)
    slide = cw.open_slide(path)
    assert len(slide.levels) >= 3
    for step in (2, 4, 8, 16):
        tissue = Window(1300 // step, 1200 // step, 1600 // step, 1620 // step).slices
        assert difference(slide.reduced(step)[tissue], reduced(image, step)[tissue]) < 6


@pytest.mark.parametrize("names", [("label image", "Scan 1", "macro", "Scan 2"), ("a", "b", "c", "d")])
def test_every_scene_opens_and_no_label_or_macro_does(tmp_path, names):
    path, macro = tmp_path / "both.ome.tif", LABEL.repeat(3, 0).repeat(3, 1)
    sizes = {}, OME_SIZE, {"PhysicalSizeX": 8, "PhysicalSizeY": 8}, OME_SIZE
    with tifffile.TiffWriter(path) as file:
        for pixels, name, size in zip((LABEL, RGB, macro, OTHER), names, sizes, strict=True):
            file.write(pixels, metadata={"Name": name, **size}, **TILED)
    first, second = open_scenes(path)
    assert (difference(first.levels[0], RGB), difference(second.levels[0], OTHER)) == (0, 0)
    assert [file.name for file in list_slides([tmp_path])] == ["both scene 1", "both scene 2"]
    assert pickle.loads(pickle.dumps(second)).shape == OTHER.shape[:2]
    with pytest.raises(cw.CellwordsError, match="2 scenes"):
        cw.open_slide(path)


def test_a_pyramid_that_was_flattened_into_series_is_one_scene(tmp_path):
    with tifffile.TiffWriter(tmp_path / "a.ome.tif") as file:
        file.write(RGB, metadata=OME_SIZE, **TILED)
        file.write(reduced(RGB, 2), metadata={"PhysicalSizeX": 0.5, "PhysicalSizeY": 0.5}, **TILED)
        file.write(reduced(RGB, 4), **TILED)
    assert [level.shape[0] for level in cw.open_slide(tmp_path / "a.ome.tif").levels] == [300, 150, 75]


@pytest.mark.parametrize("name", ["a.ome.tif", "a.tif"])
@pytest.mark.parametrize(("smaller", "scenes"), [(reduced(RGB, 2), 1), (OTHER[:150, :210], 2)])
def test_an_image_of_half_the_size_is_a_level_only_if_it_shows_the_same(tmp_path, name, smaller, scenes):
    with tifffile.TiffWriter(tmp_path / name) as file:
        for pixels in (RGB, smaller):
            file.write(pixels, metadata={} if "ome" in name else None, compression="jpeg", **TILED)
    assert [len(scene.levels) for scene in open_scenes(tmp_path / name)] == [[2], [1, 1]][scenes - 1]


@pytest.mark.parametrize("name", ["Slide Label", "barcode", "label.jpg", "a [macro]", "a - Overview_01 (RGB)"])
def test_a_label_is_known_by_its_name_though_it_has_the_scans_pixel_size(tmp_path, name):
    with tifffile.TiffWriter(tmp_path / "a.ome.tif") as file:
        file.write(LABEL, metadata={"Name": name, **OME_SIZE}, **TILED)
        file.write(RGB, metadata={"Name": "macro_metastasis.vsi - 20x", **OME_SIZE}, **TILED)
    assert difference(cw.open_slide(tmp_path / "a.ome.tif").levels[0], RGB) == 0


def test_an_svs_with_no_mpp_has_the_pixel_size_of_its_tags(tmp_path):
    tifffile.imwrite(
        tmp_path / "a.svs", RGB, description="Aperio Image Library", metadata=None, **TILED, **QUARTER_MICRON
    )
    assert cw.open_slide(tmp_path / "a.svs").pixel_size == pytest.approx(0.25)


def test_a_plain_tiff_with_a_thumbnail_first_and_a_label_last_is_one_scene(tmp_path):
    with tifffile.TiffWriter(tmp_path / "a.tif") as file:
        file.write(LABEL[:50, :90], subfiletype=1, metadata=None, **QUARTER_MICRON)
        file.write(RGB, metadata=None, **TILED, **QUARTER_MICRON)
        file.write(LABEL, description="Label", metadata=None, **TILED, **QUARTER_MICRON)
    assert difference(cw.open_slide(tmp_path / "a.tif").levels[0], RGB) == 0


def test_qptiff(tmp_path):
    slide = cw.open_slide(save_qptiff(tmp_path / "a.qptiff", [RGB]))
    assert (slide.pixel_size, len(slide.levels), difference(slide.levels[0], RGB)) == (0.25, 2, 0)
    with pytest.raises(cw.CellwordsError, match="fluorescence"):
        cw.open_slide(save_qptiff(tmp_path / "b.qptiff", list(PLANES)))


def test_czi(tmp_path):
    large = np.tile(RGB, (4, 3, 1))
    large[:700, 700:] = 255  # not scanned
    first, second = open_scenes(save_czi(tmp_path / "a.czi", [large, OTHER], steps=(1, 2, 4)))
    assert (first.pixel_size, difference(first.levels[0], large), difference(second.levels[0], OTHER)) == (0.25, 0, 0)
    assert difference(first.levels[2], reduced(large, 4)) < 1
    deep = cw.open_slide(save_czi(tmp_path / "deep.czi", [RGB.astype(np.uint16) * 257]))
    assert difference(deep.levels[0], RGB) == 0
    with pytest.raises(cw.CellwordsError, match="fluorescence"):
        cw.open_slide(save_czi(tmp_path / "b.czi", [list(PLANES)]))


def test_vsi(tmp_path):
    pytest.importorskip("slideio")
    large = np.tile(RGB, (4, 3, 1))
    slide = cw.open_slide(save_vsi(tmp_path / "a.vsi", [("Overview", LABEL, 1.7), ("40x", large, 0.25)]))
    assert slide.pixel_size == pytest.approx(0.25)
    assert difference(slide.levels[0], large) < 2
    assert difference(slide.levels[1], reduced(large, 4)) < 4


@pytest.mark.parametrize(
    ("name", "cause"), [("a.vsi", "only a preview.*_a_"), ("a.isyntax", "Philips.*Export"), ("a.new", "unknown")]
)
def test_a_preview_is_never_taken_for_the_slide(tmp_path, name, cause):
    tifffile.imwrite(tmp_path / name, LABEL, metadata=None)
    with pytest.raises(cw.CellwordsError, match=cause):
        cw.open_slide(tmp_path / name, 0.25)


def test_a_scan_with_an_offset_has_an_origin(tmp_path):
    slide = cw.open_slide(save_leica(tmp_path / "a.scn", RGB, (200, 500)))
    assert (slide.origin, difference(slide.levels[0][200:500, 500:920], RGB)) == ((200, 500), 0)


def save_zarr(path, pixels, axes, name="", **more):
    group = zarr.open_group(path, mode="w")
    group["0"] = pixels
    scale = {"type": "scale", "scale": [0.25 if axis in "xy" else 1 for axis in axes]}
    listed = [{"name": axis, "unit": "micrometer"} for axis in axes]
    image = {"name": name, "axes": listed, "datasets": [{"path": "0", "coordinateTransformations": [scale]}]}
    group.attrs["ome"] = {"multiscales": [image], **more}
    return path


def test_ome_zarr_goes_by_its_axes_and_channels(tmp_path):
    with pytest.raises(cw.CellwordsError, match="stack"):
        cw.open_slide(save_zarr(tmp_path / "stack.zarr", PLANES, "zyx"))
    shown = [{"color": colour, "window": {"max": 4095}} for colour in ("0000FF", "00FF00", "FF0000")]
    path = save_zarr(tmp_path / "a.zarr", TWELVE_BITS.T[::-1], "cxy", omero={"channels": shown})
    assert difference(cw.open_slide(path).levels[0], RGB) == 0


@pytest.mark.parametrize("output", ["physical", {"name": "physical"}])
def test_the_pixel_size_in_ome_zarr_0_6(tmp_path, output):
    group = zarr.open_group(save_zarr(tmp_path / "a.zarr", PLANES, "cyx"))
    axes = [{"name": "c", "type": "channel"}, *({"name": axis, "type": "space", "unit": "nanometer"} for axis in "yx")]
    steps = [{"type": "scale", "scale": [1, 250, 250]}, {"type": "translation", "translation": [0, 9, 9]}]
    dataset = {
        "path": "0",
        "coordinateTransformations": [{"type": "sequence", "transformations": steps, "output": output}],
    }
    image = {"coordinateSystems": [{"name": "physical", "axes": axes}], "datasets": [dataset]}
    group.attrs["ome"] = {"version": "0.6", "multiscales": [image]}
    assert cw.open_slide(tmp_path / "a.zarr").pixel_size == 0.25


def test_the_series_of_bioformats2raw_are_scenes(tmp_path):
    zarr.open_group(tmp_path / "a.zarr", mode="w").attrs["ome"] = {"bioformats2raw.layout": 3}
    for number, (name, image) in enumerate({"macro image": LABEL, "20x": RGB, "20x_02": OTHER}.items()):
        save_zarr(tmp_path / "a.zarr" / str(number), np.moveaxis(image, -1, 0), "cyx", name)
    assert [slide.shape for slide in open_scenes(tmp_path / "a.zarr")] == [RGB.shape[:2], OTHER.shape[:2]]


def test_a_folder_lists_each_slide_once_and_no_part_of_one(tmp_path):
    for number, case in enumerate(("case 1", "case 2")):
        for name, pixels, role in (("0", LABEL, "LABEL"), ("1.dcm", RGB[::2, ::2], "VOLUME"), ("2", RGB, "VOLUME")):
            save_dicom(tmp_path / case / name, pixels, 0.25 * 300 / len(pixels), f"2.25.{number}", role)
    files = "a.mrxs a/Data0000.dat a/x.jpg b.vsi _b_/stack1/frame_t.ets c.isyntax c_label.jpg d.jpg e.png notes.txt"
    for name in [*(f"more/{name}" for name in files.split()), "more/masks/e.png", "more/deeper/f.svs"]:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "more" / "g.vms").write_text("[Virtual Microscope Specimen]\nImageFile=d.jpg\n")
    listed = list_slides([tmp_path, tmp_path / "case 1" / "1.dcm"])
    assert [file.name for file in listed] == ["case 1", "case 2", *"abcegf"]
    assert (
        difference(listed[0].open().levels[0], RGB)
        == difference(cw.open_slide(tmp_path / "case 2").levels[0], RGB)
        == 0
    )


def test_a_picture_beside_the_folders_hides_no_slide_in_them(tmp_path):
    Image.fromarray(RGB).save(tmp_path / "plan.png")
    tifffile.imwrite(tmp_path / "unknown.scan", RGB)
    for folder in ("case", "results"):
        (tmp_path / folder).mkdir()
        save_slide(tmp_path / folder / f"{folder}.ome.tif", RGB, 0.5)
    tifffile.imwrite(tmp_path / "case" / "mask.tif", RGB[..., 0], **TILED)
    (tmp_path / "results" / "normalize-summary.csv").touch()
    assert [file.name for file in list_slides([tmp_path])] == ["plan", "unknown", "case"]


def test_the_parts_of_slides_that_a_shell_names_are_no_slides(tmp_path):
    for name in ("a.mrxs", "a/Data0000.dat", "a_label.jpg", "b.vsi", "_b_/stack1/frame_t.ets"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    assert [file.name for file in list_slides(sorted(tmp_path.iterdir()))] == ["a", "b"]


@pytest.mark.parametrize(("compression", "tolerance"), [("lossless", 0), ("jpeg", 3)])
def test_openslide_and_tifffile_see_an_exported_slides_levels_and_scale(tmp_path, compression, tolerance):
    image, path = cv2.resize(RGB, (2100, 1100)), tmp_path / "a.ome.tif"
    save_image(cw.Slide([image], 0.25), path, compression=compression)
    theirs = openslide.OpenSlide(path)
    assert theirs.level_dimensions == ((2100, 1100), (525, 275))
    assert float(theirs.properties["openslide.mpp-x"]) == 0.25
    assert difference(np.asarray(theirs.read_region((0, 0), 0, (2100, 1100)))[..., :3], image) <= tolerance
    assert difference(tifffile.imread(path, level=1), reduced(image, 4)) <= tolerance + 0.5
    assert (len(cw.open_slide(path).levels), is_slide(path)) == (2, True)


@pytest.mark.parametrize(("pixel_size", "suffix"), [(0.25, ".tif"), (None, ".png")])
def test_a_saved_field_keeps_its_pixel_size(tmp_path, pixel_size, suffix):
    field = cw.Slide([RGB], pixel_size)
    assert suffix_for(field) == suffix
    save_image(field, tmp_path / f"a{suffix}")
    again = cw.open_slide(tmp_path / f"a{suffix}")
    assert (again.pixel_size, difference(again.levels[0], RGB)) == (pixel_size, 0)


@pytest.mark.parametrize("name", ["CMU-1-Small-Region.svs", "tcga-jp2k-no-mpp.svs"])
def test_an_svs_has_the_pixels_that_openslide_gives(real_data, name):
    theirs = openslide.OpenSlide(real_data / "slides" / name).read_region((900, 1000), 0, (700, 500))
    ours = cw.open_slide(real_data / "slides" / name).levels[0][1000:1500, 900:1600]
    np.testing.assert_array_equal(ours, np.asarray(theirs)[..., :3])
