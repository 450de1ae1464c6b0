"""Annotation files as layers, and points layers as files."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
from napari.components import ViewerModel
from napari.layers import Image, Points

from cellwords.analyses import all_analyses
from cellwords.arrays import Array
from cellwords.formats.geojson import qupath_feature, write_geojson
from cellwords.formats.reading import check_inside, read_annotations
from cellwords.formats.writing import write_csv
from cellwords.plugin import layers
from cellwords.plugin.drawing import IN_VIEW, rgba
from cellwords.plugin.regions import regions_layer
from cellwords.records import Record

_RING_PIXELS = 40
_USUAL_PIXEL_SIZE = 0.25  # µm; where none is known, only to tell a cell's outline from a region's
_UNCLASSED_COLOUR = "#F0E442"


def image_in_use(viewer: ViewerModel | None) -> Image | None:
    """The selected RGB image, or else the topmost one. Hidden images and our own pictures come last."""
    if viewer is None:
        return None
    images = [layer for layer in viewer.layers if isinstance(layer, Image) and layer.rgb]
    tissue = [layer for layer in images if not layer.metadata.get(layers.PICTURE)]
    return max(reversed(tissue), key=lambda layer: (layer.visible, layer in viewer.layers.selection), default=None)


def class_colour(name: str) -> str:
    """The colour that an analysis declares for a class with this name, or else a spare one."""
    if not name:
        return _UNCLASSED_COLOUR
    class_lists = [analysis.classes for analysis in all_analyses()]
    exact = (declared.colour for classes in class_lists for declared in classes if declared.name == name.casefold())
    return next(exact, class_lists[0].colour_of(name))


def points_options(labels: Array, columns: dict[str, Array], size: float) -> layers.LayerOptions:
    """Rings in their class's colour. A point added by hand gets the first class and no measurements."""
    features = pd.DataFrame(columns, index=range(len(labels)))
    for name in features:
        with suppress(ValueError):
            features[name] = pd.to_numeric(features[name]).astype(float)
    defaults = {name: np.nan if column.dtype.kind == "f" else "" for name, column in features.items()}
    options = {"size": size, "face_color": "transparent", "border_color": _UNCLASSED_COLOUR, "border_width": 0.12}
    if (labels != "").any():
        features["class"] = classes = pd.Categorical(labels)
        defaults["class"] = labels[0]
        options["border_color"] = rgba([class_colour(name) for name in classes.categories])[classes.codes]
    return options | ({"features": features, "feature_defaults": defaults} if defaults else {})


def annotation_layers(path: Path, viewer: ViewerModel | None) -> list[layers.LayerData]:
    """Cells as points and regions as named shapes, laid on the image in use."""
    image = image_in_use(viewer)
    slide = None if image is None else layers.slide_reader(image)()
    found = read_annotations(path, image=slide.path.name if slide and slide.path else None, slide=slide)
    cells, drawn = found.split((slide.pixel_size if slide else None) or _USUAL_PIXEL_SIZE)
    if image is not None:
        check_inside(cells.points, layers.shape_of(image), image.name)
    made = [regions_layer(drawn, f"{path.stem} regions", image)] if drawn else []
    if len(cells) or not drawn:
        options = {"name": path.stem, **points_options(cells.labels, cells.columns, _RING_PIXELS)}
        made.append((cells.points, options | ({} if image is None else layers.placement(image)), "points"))
    return made


def save_points(path: Path, data: Array, options: layers.LayerOptions, viewer: ViewerModel | None) -> None:
    """Write x and y in the pixels of the image in use; with none open, in the layer's own."""
    if options["name"].endswith(IN_VIEW):
        # napari would take a ValueError to mean that this is not the writer, and hide the message.
        raise OSError("This layer holds only the cells in view. Use the panel's Export tab to write them all.")
    points = _in_image_pixels(np.asarray(data, float), options, viewer)
    features = pd.DataFrame(options.get("features", {}), index=range(len(points)))
    features = features.drop(columns=["x", "y"], errors="ignore")
    if path.suffix.lower() == ".geojson":
        image = image_in_use(viewer)
        origin = (0, 0) if image is None else layers.slide_reader(image)().origin
        write_geojson(path, _qupath_points(points, features), origin)
    else:
        columns = {str(name): _plain_values(column) for name, column in features.items()}
        write_csv(path, [{"x": points[:, 1], "y": points[:, 0], **columns}])


def _in_image_pixels(points: Array, options: layers.LayerOptions, viewer: ViewerModel | None) -> Array:
    """Points that were placed on some image keep their values. Others are taken to the image in use."""
    image = image_in_use(viewer)
    if viewer is None or image is None:
        return points[:, -2:]
    stand_in = Points(ndim=points.shape[1], **{key: options[key] for key in layers.placement(image) if key in options})
    images = [layer for layer in viewer.layers if isinstance(layer, Image)]
    if any(np.allclose(layers.to_world(stand_in), layers.to_world(other)) for other in images):
        return points[:, -2:]
    return layers.on_image(points, stand_in, image)


def _plain_values(column: pd.Series) -> Array:
    return column.to_numpy() if column.dtype.kind == "f" else column.astype(object).fillna("").to_numpy()


def _qupath_points(points: Array, features: pd.DataFrame) -> Iterator[Record]:
    classes = _plain_values(features["class"]).astype(str) if "class" in features else [""] * len(points)
    numbers = features.select_dtypes("number").astype(float)
    for number, ((row, column), name) in enumerate(zip(points.tolist(), classes, strict=True)):
        point = {"type": "Point", "coordinates": [column, row]}
        yield qupath_feature(point, "annotation", name, class_colour(name), numbers.iloc[number].to_dict())
