"""Between napari's layers and the product's slides and points."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from napari.layers import Image, Layer, Points
from numpy.typing import ArrayLike

from cellwords import suffixes
from cellwords.arrays import Array
from cellwords.errors import CellwordsError
from cellwords.formats.annotation import Annotations
from cellwords.slide.base import PIXEL_SIZES, Slide, pyramid
from cellwords.slide.opening import as_slide, open_slide

FIELD_SIDE = 4200  # pixels; the layers of a larger image are lazy
_SQUARE_TOLERANCE = 0.02  # how far a pixel's height and width may differ

# Keys of a layer's metadata.
PICTURE = "picture"  # a plot or a map of ours, which is never analysed
NORMALISED = "normalised"  # made from another image's pixels
FILE_FACTS = "slide"  # the name, scene, origin and stage of the slide that the layer shows
STORED_PIXELS = "stored pixels"  # the pixels shown and those in the file, where a colour profile lies between them

LayerOptions = dict[str, Any]
"""Keywords for one of napari's layer classes."""
LayerData = tuple[Any, LayerOptions, str]
"""A layer as napari's readers give it: its data, its options and its type."""


def unwrapped[T](value: T) -> T:
    """The object behind the proxy that napari hands to plugins, so that it can be compared and used as a key."""
    return getattr(value, "__wrapped__", value)


def is_slide(layer: Layer) -> bool:
    """Whether a layer shows tissue of its own, and not something made from another layer."""
    is_derived = layer.metadata.get(PICTURE) or layer.metadata.get(NORMALISED)
    return isinstance(layer, Image) and layer.rgb and not is_derived


def shape_of(image: Image) -> tuple[int, int]:
    """The rows and columns at full resolution."""
    rows, columns = image.level_shapes[0][-2:]
    return int(rows), int(columns)


def path_of(layer: Image) -> Path | None:
    path = layer.metadata.get("path") or layer.source.path
    return Path(path) if path else None


def pixel_size_of(layer: Image) -> tuple[float | None, str]:
    """The pixel size in µm and where it is from. A scale with no unit is not one."""
    for key in ("pixel_size", "mpp"):
        size = layer.metadata.get(key)
        if isinstance(size, int | float) and size > 0:
            return float(size), "user"
    unit = layer.units[-1]
    has_length_unit = not unit.dimensionless and unit.is_compatible_with("um")
    if size := _size_from_scale(layer) if has_length_unit else _size_from_file(layer):
        return size, "file" if path_of(layer) else "layer"
    return None, "unknown"


def _size_from_scale(layer: Image) -> float | None:
    microns_per_unit = (1 * layer.units[-1]).to("um").magnitude
    height, width = np.linalg.norm(to_world(layer)[:2, :2], axis=0) * microns_per_unit
    is_square = abs(height / width - 1) < _SQUARE_TOLERANCE
    return round(float(width), 8) if is_square and PIXEL_SIZES[0] <= width <= PIXEL_SIZES[1] else None


def _size_from_file(layer: Image) -> float | None:
    """napari's own reader drops the pixel size, so ours reads the header again."""
    path, may_state_it = path_of(layer), suffixes.VENDOR + suffixes.TIFF + suffixes.ZARR
    if path is None or path.suffix.lower() not in may_state_it or layer.source.reader_plugin != "napari":
        return None
    try:
        slide = open_slide(path)
    except CellwordsError:
        return None
    return slide.pixel_size if slide.shape == shape_of(layer) else None


def slide_reader(layer: Image | None, pixel_size: float | None = None) -> Callable[[], Slide]:
    """Take what is needed from an image layer now, and return a function that makes its slide on any thread."""
    if layer is None:
        raise CellwordsError("Choose an image layer first.")
    if not isinstance(layer, Image):
        raise CellwordsError(f"An image layer is needed, not {type(layer).__name__}.")
    data = list(layer.data) if layer.multiscale else layer.data
    size, source = pixel_size_of(layer)
    facts: dict[str, Any] = {"pixel_size_source": source}
    if path := path_of(layer):
        facts |= {"path": path, "name": suffixes.scene_name(path.name, None), **layer.metadata.get(FILE_FACTS, {})}
    shown, stored = layer.metadata.get(STORED_PIXELS, (None, None))
    if shown is (data[0] if layer.multiscale else data):  # a review knows its slide by the file's own pixels
        facts["unconverted"] = stored
    file_of_other_reader = path if layer.source.reader_plugin == "napari" else None

    def make_slide() -> Slide:
        slide = replace(as_slide(data, size), **facts)
        return _as_we_read_it(slide, file_of_other_reader).with_pixel_size(pixel_size)

    return make_slide


def _as_we_read_it(slide: Slide, path: Path | None) -> Slide:
    """napari's own reader ignores a colour profile. Unless the pixels were edited, the command's reading is used."""
    if path is None or not isinstance(slide.levels[0], np.ndarray):
        return slide
    try:
        ours = open_slide(path)
    except CellwordsError:
        return slide
    if ours.unconverted is None or not np.array_equal(ours.unconverted, slide.levels[0]):
        return slide
    return replace(slide, levels=ours.levels, unconverted=ours.unconverted)


def slide_layer(slide: Slide, name: str) -> LayerData:
    """A slide as napari layer data, in µm where its pixel size is known."""
    levels = pyramid(slide) if max(slide.shape) > FIELD_SIDE else [slide.levels[0][:]]
    is_multiscale = len(levels) > 1
    if is_multiscale and len(levels) == len(slide.levels):
        levels[-1][:]  # decoded into the reader's cache now, since napari asks for it on the UI thread
    options: LayerOptions = {
        "name": name,
        "rgb": True,
        "multiscale": is_multiscale,
        "contrast_limits": (0, 255),
        "interpolation2d": "linear",
        "metadata": {},
    }
    if slide.path:
        facts = {name: getattr(slide, name) for name in ("name", "scene", "origin", "stage")}
        options["metadata"] = {"path": str(slide.path), FILE_FACTS: facts}
    if slide.unconverted is not None:
        options["metadata"][STORED_PIXELS] = levels[0], slide.unconverted
    if slide.pixel_size:
        options |= {"scale": (slide.pixel_size,) * 2, "units": ("um", "um")}
    if slide.pixel_size_source == "user":
        options["metadata"]["pixel_size"] = slide.pixel_size
    return levels if is_multiscale else levels[0], options, "image"


def placement(layer: Layer) -> LayerOptions:
    """The transforms and units that lay a new 2D layer exactly on this one."""
    return {
        "scale": layer.scale[-2:],
        "translate": layer.translate[-2:],
        "rotate": layer.rotate[-2:, -2:],
        "shear": layer.shear[-1:] if layer.shear.ndim == 1 else layer.shear[-2:, -2:],
        "affine": layer.affine.affine_matrix[-3:, -3:],
        "units": layer.units[-2:],
    }


def coarse_placement(image: Image, step: float, origin: tuple[float, float] = (0, 0)) -> LayerOptions:
    """The same for a map in which each cell covers `step` by `step` of the image's pixels, from `origin` on."""
    first_row, first_column = np.add(origin, (step - 1) / 2)
    cells_to_pixels = np.array([[step, 0, first_row], [0, step, first_column], [0, 0, 1]])
    matrix = to_world(image) @ cells_to_pixels
    scale = np.linalg.norm(matrix[:2, :2], axis=0)  # apart from the affine, since napari sizes its brush by it
    return {"scale": scale, "affine": matrix / (*scale, 1), "units": image.units[-2:]}


def to_world(layer: Layer) -> Array:
    """The 3×3 matrix from a layer's last two axes to the world's."""
    leading = [0] * (layer.ndim - 2)
    origin, down, across = (np.array(layer.data_to_world(leading + at))[-2:] for at in ([0, 0], [1, 0], [0, 1]))
    return np.vstack([np.column_stack([down - origin, across - origin, origin]), [0, 0, 1]])


def on_image(points: ArrayLike, layer: Layer | None, image: Layer) -> Array:
    """Points of `layer`, or of the world for None, in the image's full-resolution pixels."""
    matrix = np.linalg.inv(to_world(image)) @ (np.eye(3) if layer is None else to_world(layer))
    return np.asarray(points, float)[..., -2:] @ matrix[:2, :2].T + matrix[:2, 2]


def text_feature(layer: Layer, name: str) -> Array:
    """A feature of each point or shape, as text. It is empty where the layer has none."""
    if name not in layer.features:
        return np.full(len(layer.data), "")
    return layer.features[name].astype(object).fillna("").to_numpy(str)


def annotations_of(layer: Points | None, image: Layer) -> Annotations:
    """A points layer's points on an image, with the classes in its `class` feature."""
    if layer is None:
        raise CellwordsError("Choose a points layer first.")
    if not isinstance(layer, Points):
        raise CellwordsError(f"A points layer is needed, not {type(layer).__name__}.")
    return Annotations.of_points(on_image(layer.data, layer, image), text_feature(layer, "class"))
