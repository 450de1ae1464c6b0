"""Annotation files as layers, and points layers as files."""

from contextlib import suppress
from pathlib import Path
from typing import Any

import napari
import numpy as np
import pandas as pd
import shapely
from napari.layers import Image, Points

from cellwords.arrays import Array
from cellwords.formats.reading import check_inside, read_annotations
from cellwords.formats.writing import qupath_feature, write_csv, write_geojson
from cellwords.plugin import layers
from cellwords.report.palette import colour_of, rgb_of

_LARGEST_CELL = 200**2  # pixels; a larger area is a region


def image_in_use(viewer: Any) -> Image | None:
    """The selected RGB image, or else the topmost one that is not a picture of ours."""
    images = (
        [
            layer
            for layer in viewer.layers
            if isinstance(layer, Image) and layer.rgb and not layer.metadata.get("picture")
        ]
        if viewer
        else []
    )
    return next((layer for layer in images if layer in viewer.layers.selection), images[-1] if images else None)


def points_options(labels: Array, columns: dict[str, Array], size: float) -> dict[str, Any]:
    """Rings in their class's colour. A point added by hand gets the first class and no measurements."""
    features = pd.DataFrame(columns, index=range(len(labels)))
    for name in features:
        with suppress(ValueError):
            features[name] = pd.to_numeric(features[name]).astype(float)
    defaults: dict[str, Any] = {name: np.nan if column.dtype.kind == "f" else "" for name, column in features.items()}
    colours: Any = colour_of("mitosis")
    if (labels != "").any():
        features["class"] = classes = pd.Categorical(labels)
        defaults["class"] = labels[0]
        colours = np.array([rgb_of(name) for name in classes.categories])[classes.codes] / 255
    style = {"size": size, "face_color": "transparent", "border_color": colours, "border_width": 0.12}
    return style | ({"features": features, "feature_defaults": defaults} if defaults else {})


def annotation_layers(path: Path) -> list[tuple[Any, ...]]:
    """Cells as points and regions as shapes, laid on the image in use."""
    image = image_in_use(napari.current_viewer())
    image_path = None if image is None else layers.path_of(image)
    found = read_annotations(path, image=image_path.name if image_path else None)
    place = {} if image is None else layers.placement(image)
    large = np.nan_to_num(shapely.area(found.areas)) > _LARGEST_CELL
    cells = found.select(~large)
    made: list[tuple[Any, ...]] = []
    if image is not None:
        check_inside(cells.points, tuple(image.level_shapes[0][-2:]), image.name)
    if large.any():
        outlines = [_outline(polygon) for polygon in shapely.get_parts(found.areas[large]) if polygon.area]
        style = {
            "shape_type": "polygon",
            "face_color": "transparent",
            "edge_color": colour_of("hotspot"),
            "edge_width": 8,
        }
        made.append((outlines, {"name": f"{path.stem} regions", **style, **place}, "shapes"))
    if len(cells) or not made:
        made.append(
            (cells.points, {"name": path.stem, **points_options(cells.labels, cells.columns, 40), **place}, "points")
        )
    return made


def _outline(polygon: Any) -> Array:
    """One (row, column) path round a polygon, with a seam out to each hole and back."""
    outer, *holes = (
        shapely.get_coordinates(ring)[:, ::-1] for ring in shapely.get_rings(shapely.orient_polygons(polygon))
    )
    return np.concatenate([outer, *(np.vstack([hole, outer[:1]]) for hole in holes)])[:-1]


def save_points(path: Path, data: Array, attributes: dict[str, Any]) -> None:
    """Write x and y in the pixels of the image in use; with none open, in the layer's own."""
    if attributes["name"].endswith("(in view)"):
        # napari would take a ValueError to mean that this is not the writer, and hide the message.
        raise OSError("This layer holds only the cells in view. Use the panel's Export tab to write them all.")
    points, image = np.asarray(data, float)[:, -2:], image_in_use(napari.current_viewer())
    if image is not None:
        own = Points(
            ndim=np.shape(data)[1], **{key: attributes[key] for key in layers.placement(image) if key in attributes}
        )
        if not any(
            np.allclose(layers.to_world(own), layers.to_world(other))
            for other in napari.current_viewer().layers
            if isinstance(other, Image)
        ):
            points = layers.on_image(points, own, image)
    features = pd.DataFrame(attributes.get("features", {}), index=range(len(points))).drop(
        columns=["x", "y"], errors="ignore"
    )
    if path.suffix.lower() != ".geojson":
        columns = {
            str(name): column.to_numpy() if column.dtype.kind == "f" else column.astype(object).fillna("").to_numpy()
            for name, column in features.items()
        }
        write_csv(path, [{"x": points[:, 1], "y": points[:, 0], **columns}])
        return
    numbers, classes = (
        features.select_dtypes("number"),
        features.get("class", pd.Series([""] * len(points))).astype(object).fillna("").astype(str),
    )
    write_geojson(
        path,
        (
            qupath_feature(
                {"type": "Point", "coordinates": point[::-1].tolist()},
                "annotation",
                name,
                colour_of(name),
                numbers.iloc[n].astype(float).to_dict(),
            )
            for n, (point, name) in enumerate(zip(points, classes, strict=True))
        ),
    )
