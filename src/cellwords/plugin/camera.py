"""What the canvas shows of an image, and moving it there."""

import numpy as np
from napari.components import ViewerModel
from napari.layers import Image, Layer
from numpy.typing import ArrayLike

from cellwords.plugin.layers import on_image, shape_of, to_world
from cellwords.slide.window import Window

_CORNERS = np.array([(-1, -1), (-1, 1), (1, -1), (1, 1)])
_FILL = 0.95  # of the canvas, when something is fitted to it


def visible_window(viewer: ViewerModel, image: Image) -> Window:
    """The full-resolution pixels round what the canvas shows; they may reach past the image."""
    camera = viewer.scene.camera
    half_size = np.array(viewer.canvas.size) / (2 * camera.zoom)
    corners = on_image(np.array(camera.center[-2:]) + half_size * _CORNERS, None, image)
    top, left = np.floor(corners.min(axis=0)).astype(int).tolist()
    bottom, right = np.ceil(corners.max(axis=0)).astype(int).tolist()
    return Window(top, left, bottom, right)


def magnification(viewer: ViewerModel, layer: Layer) -> float:
    """How many pixels of the screen one of the layer's spans."""
    return float(viewer.scene.camera.zoom * np.linalg.norm(to_world(layer)[:2, 0]))


def centre_on(viewer: ViewerModel, image: Image, point: ArrayLike, widest: float = np.inf) -> None:
    """Centre a (row, column), and zoom in until the canvas's shorter side spans at most `widest` pixels."""
    camera, wanted = viewer.scene.camera, min(viewer.canvas.size) / widest
    camera.center = tuple((to_world(image) @ np.append(point, 1))[:2])
    camera.zoom *= max(wanted / magnification(viewer, image), 1)


def fit(viewer: ViewerModel, image: Image, window: Window | None = None) -> None:
    """Fill the canvas with an image, or a window of it. napari's own reset also makes room for hidden slides."""
    top, left, bottom, right = window or Window.of(shape_of(image))
    corners = np.array([(row, column, 1) for row in (top, bottom) for column in (left, right)])
    in_world = (corners @ to_world(image).T)[:, :2]
    camera = viewer.scene.camera
    camera.zoom = _FILL * min(viewer.canvas.size / np.ptp(in_world, axis=0))
    camera.center = tuple(in_world.mean(axis=0))
