"""Between napari's layers and the product's slides, points and regions."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import napari
import numpy as np
from napari.layers import Image, Layer, Points, Shapes

from cellwords import suffixes
from cellwords.arrays import Array
from cellwords.errors import CellwordsError
from cellwords.formats.annotation import Annotations, napari_shape
from cellwords.plugin.canvas import guard_canvas
from cellwords.plugin.task import Steps
from cellwords.slide.base import PIXEL_SIZES, Slide, pyramid
from cellwords.slide.opening import as_slide, open_slide
from cellwords.slide.regions import Regions
from cellwords.slide.window import Window

FIELD_SIDE = 4200  # pixels; the layers of a larger image are lazy


def unwrapped(value: Any) -> Any:
    """The object behind the proxy that napari hands to plugins, so that it can be compared and used as a key."""
    return getattr(value, "__wrapped__", value)


def viewer_of(layer: Any, viewer: Any = None) -> Any:
    viewer = unwrapped(viewer) if viewer is not None else napari.current_viewer()
    if viewer is None or (layer is not None and layer not in viewer.layers):
        raise CellwordsError("The layer is not in the current viewer. Add it there, or pass viewer=.")
    guard_canvas(viewer)
    return viewer


def path_of(layer: Image) -> Path | None:
    path = layer.metadata.get("path") or layer.source.path
    return Path(path) if path else None


def pixel_size_of(layer: Image) -> tuple[float | None, str]:
    """The pixel size in µm and where it is from. A scale with no unit is not one."""
    for key in ("pixel_size", "mpp"):
        if isinstance(size := layer.metadata.get(key), int | float) and size > 0:
            return float(size), "user"
    unit, path = layer.units[-1], path_of(layer)
    if not unit.dimensionless and unit.is_compatible_with("um"):
        height, width = np.linalg.norm(to_world(layer)[:2, :2], axis=0) * (1 * unit).to("um").magnitude
        if abs(height / width - 1) < 0.02 and PIXEL_SIZES[0] <= width <= PIXEL_SIZES[1]:
            return round(float(width), 8), "file" if path else "layer"
    elif path and path.suffix.lower() in suffixes.VENDOR + suffixes.TIFF and layer.source.reader_plugin == "napari":
        try:  # napari's own reader drops the pixel size
            slide = open_slide(path)
        except CellwordsError:
            return None, "unknown"
        if slide.shape == tuple(layer.level_shapes[0][-2:]):
            return slide.pixel_size, slide.pixel_size_source
    return None, "unknown"


def slide_reader(layer: Any, pixel_size: float | None = None) -> Any:
    """Take what is needed from an image layer now, and return a function that makes its slide on any thread."""
    if not isinstance(layer, Image):
        raise CellwordsError(
            "Choose an image layer first."
            if layer is None
            else f"An image layer is needed, not {type(layer).__name__}."
        )
    data, path = list(layer.data) if layer.multiscale else layer.data, path_of(layer)
    size, source = pixel_size_of(layer)

    def make() -> Slide:
        slide = replace(as_slide(data, size), pixel_size_source=source, path=path)
        return slide.with_pixel_size(pixel_size)

    return make


def slide_layer(slide: Slide, name: str) -> tuple[Any, dict[str, Any], str]:
    """A slide as napari layer data, in µm where its pixel size is known."""
    levels = pyramid(slide) if max(slide.shape) > FIELD_SIDE else [slide.levels[0][:]]
    options = {
        "name": name,
        "rgb": True,
        "multiscale": len(levels) > 1,
        "contrast_limits": (0, 255),
        "interpolation2d": "linear",
    }
    if slide.pixel_size:
        options |= {"scale": (slide.pixel_size,) * 2, "units": ("um", "um")}
    return (
        levels if len(levels) > 1 else levels[0],
        options | {"metadata": {"path": str(slide.path)} if slide.path else {}},
        "image",
    )


def placement(layer: Layer) -> dict[str, Any]:
    """The transforms and units that lay a new 2D layer exactly on this one."""
    return {
        "scale": layer.scale[-2:],
        "translate": layer.translate[-2:],
        "rotate": layer.rotate[-2:, -2:],
        "shear": layer.shear[-1:] if layer.shear.ndim == 1 else layer.shear[-2:, -2:],
        "affine": layer.affine.affine_matrix[-3:, -3:],
        "units": layer.units[-2:],
    }


def to_world(layer: Layer) -> Array:
    """The 3×3 matrix from a layer's last two axes to the world's."""
    origin, down, across = (
        np.array(layer.data_to_world([0] * (layer.ndim - 2) + at))[-2:] for at in ([0, 0], [1, 0], [0, 1])
    )
    return np.vstack([np.column_stack([down - origin, across - origin, origin]), [0, 0, 1]])


def on_image(points: Any, layer: Layer | None, image: Layer) -> Array:
    """Points of `layer`, or of the world for None, in the image's full-resolution pixels."""
    matrix = np.linalg.inv(to_world(image)) @ (np.eye(3) if layer is None else to_world(layer))
    return np.asarray(points, float)[..., -2:] @ matrix[:2, :2].T + matrix[:2, 2]


def marks_of(layer: Points, image: Layer) -> Annotations:
    """A points layer's points on an image, with the classes in its `class` feature."""
    if not isinstance(layer, Points):
        raise CellwordsError(
            "Choose a points layer first."
            if layer is None
            else f"A points layer is needed, not {type(layer).__name__}."
        )
    classes = layer.features["class"].astype(object).fillna("").to_numpy(str) if "class" in layer.features else ""
    return Annotations.of_points(on_image(layer.data, layer, image), classes)


def areas_of(layer: Shapes | None, image: Layer) -> list[Any]:
    if layer is None:
        return []
    return [
        napari_shape(kind, on_image(corners, layer, image))
        for kind, corners in zip(layer.shape_type, layer.data, strict=True)
    ]


def regions_of(include: Shapes | None, exclude: Shapes | None, image: Layer) -> Regions:
    if include is not None and not len(include.data):
        raise CellwordsError(f"The layer {include.name!r} has no shape yet. Draw one, or choose the whole image.")
    return Regions.of(areas_of(include, image), areas_of(exclude, image))


def visible_window(viewer: Any, image: Layer) -> Window:
    """The full-resolution pixels round what the canvas shows; they may reach past the image."""
    camera = viewer.scene.camera
    half = np.array(viewer.canvas.size) / (2 * camera.zoom)
    corners = on_image(np.array(camera.center[-2:]) + half * [(-1, -1), (-1, 1), (1, -1), (1, 1)], None, image)
    return Window(
        *np.floor(corners.min(axis=0)).astype(int).tolist(), *np.ceil(corners.max(axis=0)).astype(int).tolist()
    )


def add_beside(viewer: Any, pictures: dict[str, Array], columns: int) -> Steps:
    """Lay pictures in a grid to the right of all that is open, where they cover nothing, and return their layers."""
    (top, left), (bottom, right) = viewer.layers.extent.world[:, -2:]
    cell = np.max([picture.shape[:2] for picture in pictures.values()], axis=0) * (1.15, 1.03)
    scale = (bottom - top) / (cell[0] * np.ceil(len(pictures) / columns))
    units = {"units": viewer.layers[0].units[-2:]} if len(viewer.layers) else {}
    style = {"rgb": True, "scale": (scale, scale), "interpolation2d": "linear", **units}
    added = []
    for n, (name, picture) in enumerate(pictures.items()):
        corner = (top, right + 0.03 * (right - left)) + cell * scale * divmod(n, columns)
        added.append(viewer.add_image(picture, name=name, translate=corner, metadata={"picture": True}, **style))
        yield
    size = cell * scale * (np.ceil(len(pictures) / columns), columns)
    viewer.scene.camera.center = tuple(added[0].translate + size / 2 - (0.07 * cell[0] * scale, 0))
    viewer.scene.camera.zoom = 0.95 * min(viewer.canvas.size / size)
    return added
