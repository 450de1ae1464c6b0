"""A result's pictures that lie over the tissue: outlines, the density map and the quality map."""

import math
from collections.abc import Callable

import cv2
import numpy as np
from napari.layers import Image, Labels
from napari.utils import DirectLabelColormap

from cellwords.analysis.result import AnyResult
from cellwords.arrays import Array
from cellwords.plugin import layers
from cellwords.slide.base import LazyLevel
from cellwords.slide.quality import FLAW_COLOURS
from cellwords.slide.window import Window

_LARGEST_CELL_UM = 40.0
_BOLD_TO_UM = 0.3
_OUTLINED_TO_UM = 1.1  # µm a pixel; on coarser levels an outline would fill its nucleus, so a dot stands for it
_DOTTED_TO_UM = 4.5  # and on coarser ones still, dots would cover the tissue
_SMALLEST_LEVEL = 512  # pixels
_FRACTION_BITS = 2  # OpenCV draws at quarter pixels
_BRUSH_CELLS = 12


def outline_layer(current: Callable[[], AnyResult], image: Image) -> Labels:
    """Each listed cell's outline, with its class as the label. It is drawn from `current()` where it is looked at."""
    halvings = max(math.ceil(math.log2(max(current().source.shape) / _SMALLEST_LEVEL)), 0)
    levels = [_outline_level(current, 2**halving) for halving in range(halvings + 1)]
    layer = Labels(
        levels if halvings else levels[0],
        name=f"{image.name} outlines",
        multiscale=bool(halvings),
        colormap=class_colours(current()),
        opacity=1,
        cache=False,
        **layers.placement(image),
    )
    layer.editable = False
    return layer


def class_colours(result: AnyResult) -> DirectLabelColormap:
    colours = {code: result.classes.colour_of(name) for code, name in enumerate(result.cells.names)}
    return label_colours(colours)


def label_colours(colours: dict[int, str]) -> DirectLabelColormap:
    return DirectLabelColormap(color_dict=colours | dict.fromkeys([0, None], "transparent"))


def _outline_level(current: Callable[[], AnyResult], step: int) -> LazyLevel:
    shape = tuple(math.ceil(side / step) for side in current().source.shape)
    return LazyLevel(shape, lambda window: _draw_outlines(current(), window, step), np.uint8)


def _draw_outlines(result: AnyResult, window: Window, step: int) -> Array:
    picture = np.zeros(window.shape, np.uint8)
    microns = step * result.source.pixel_size
    if microns > _DOTTED_TO_UM:
        return picture
    in_pixels = Window(*(edge * step for edge in window))
    rows = result.listed[in_pixels.grown(round(_LARGEST_CELL_UM / result.source.pixel_size)).contains(result.points)]
    classes = result.cells.classes[rows]
    if microns > _OUTLINED_TO_UM:
        inside = in_pixels.contains(result.cells.points[rows])
        dots = (result.cells.points[rows[inside]] // step).astype(int) - window.origin
        picture[tuple(dots.T)] = classes[inside]
        return picture
    corners = (result.outlines(rows) + 0.5) / step - 0.5 - window.origin
    xy = np.rint(corners[..., ::-1] * 2**_FRACTION_BITS).astype(np.int32)
    thickness = 2 if microns <= _BOLD_TO_UM else 1
    for code in np.unique(classes).tolist():
        cv2.polylines(picture, list(xy[classes == code]), True, code, thickness, shift=_FRACTION_BITS)
    return picture


def density_layer(density: Array, cell_um: float, result: AnyResult, image: Image) -> Image:
    """A heat map of the listed cells."""
    return Image(
        density,
        name=f"{result.analysis.table} per mm²",
        colormap="viridis",
        opacity=0.5,
        interpolation2d="linear",
        contrast_limits=(0, max(density.max(), 1)),
        metadata={layers.PICTURE: True},
        **layers.coarse_placement(image, cell_um / result.source.pixel_size),
    )


def quality_layer(result: AnyResult, image: Image) -> Labels:
    """What the quality map leaves out, in each flaw's colour. The user may erase it or paint more."""
    layer = Labels(
        result.tissue.flaws.copy(),
        name="left out",
        colormap=label_colours({int(flaw): colour for flaw, colour in FLAW_COLOURS.items()}),
        features={"index": list(map(int, FLAW_COLOURS)), "flaw": [flaw.label for flaw in FLAW_COLOURS]},
        opacity=0.45,
        **layers.coarse_placement(image, result.tissue.step),
    )
    layer.brush_size = _BRUSH_CELLS
    return layer
