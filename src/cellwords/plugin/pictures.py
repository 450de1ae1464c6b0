"""Pictures that are shown beside the tissue, or in a viewer of their own."""

import math
from itertools import combinations

import napari
import numpy as np
from napari.components import ViewerModel
from napari.layers import Image

from cellwords.arrays import Array
from cellwords.metrics.colours import colour_histogram
from cellwords.plugin.layers import PICTURE
from cellwords.plugin.task import Steps
from cellwords.stain.density import spread_sample

_CELL_WITH_GAPS = 1.15, 1.03  # a picture's place in the grid, over its height and width; captions need more room
_GAP = 0.03  # between the tissue and the grid, as a share of the tissue's width
_CAPTION_ROOM = 0.07
_FILL = 0.95

_CUBE_SIDE, _CUBE_SPACING, _CUBES_IN_A_ROW = 255, 330, 4
_SAMPLED_PIXELS = 100_000


def add_beside(viewer: ViewerModel, pictures: dict[str, Array], columns: int) -> Steps[list[Image]]:
    """Lay pictures in a grid to the right of all that is open, where they cover nothing, and return their layers."""
    (top, left), (bottom, right) = viewer.layers.extent.world[:, -2:]
    grid_shape = np.array([math.ceil(len(pictures) / columns), columns])
    cell = np.max([picture.shape[:2] for picture in pictures.values()], axis=0) * _CELL_WITH_GAPS
    scale = (bottom - top) / (cell[0] * grid_shape[0])  # so that the grid is as tall as the tissue
    cell, origin = cell * scale, np.array([top, right + _GAP * (right - left)])
    style = {"rgb": True, "scale": (scale, scale), "interpolation2d": "linear"}
    if len(viewer.layers):
        style["units"] = viewer.layers[0].units[-2:]
    added = []
    for number, (name, picture) in enumerate(pictures.items()):
        corner = origin + cell * divmod(number, columns)
        added.append(viewer.add_image(picture, name=name, translate=corner, metadata={PICTURE: True}, **style))
        yield
    size = cell * grid_shape
    viewer.scene.camera.center = tuple(origin + size / 2 - (_CAPTION_ROOM * cell[0], 0))
    viewer.scene.camera.zoom = _FILL * min(viewer.canvas.size / size)
    return added


def show_colour_cubes(pictures: dict[str, Array]) -> napari.Viewer:
    """Open a second viewer with each picture's 3-D colour histogram, to be turned with the mouse."""
    viewer = napari.Viewer(title="Colour histograms", ndisplay=3)
    places = _CUBE_SPACING * np.array([(0, *divmod(number, _CUBES_IN_A_ROW)) for number in range(len(pictures))])
    edges = np.concatenate([_cube_edges(place) for place in places])
    viewer.add_vectors(edges, name="RGB cubes", edge_color="grey", edge_width=1.5, vector_style="line")
    above_middle = _CUBE_SIDE * np.array([0.5, -0.1, 0.5])
    names = {"string": list(pictures), "color": "white", "size": 11}
    viewer.add_points(places + above_middle, name="names", size=0, text=names)
    for place, (name, picture) in zip(places, pictures.items(), strict=True):
        colours, shares = colour_histogram(spread_sample(picture, _SAMPLED_PIXELS))
        diameters = 4 + 70 * np.cbrt(shares)  # a ball's volume follows its colour's share
        style = {"face_color": colours / 255, "border_width": 0, "shading": "spherical"}
        viewer.add_points(colours, name=name, translate=place, size=diameters, **style)
    viewer.reset_view()
    return viewer


def _cube_edges(place: Array) -> Array:
    """Each of a cube's twelve edges as its start and its direction."""
    corners = _CUBE_SIDE * np.array(list(np.ndindex(2, 2, 2)))
    pairs = [(start, end) for start, end in combinations(corners, 2) if np.count_nonzero(end - start) == 1]
    return np.array([(place + start, end - start) for start, end in pairs])
