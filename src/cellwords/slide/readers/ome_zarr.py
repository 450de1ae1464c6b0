"""OME-Zarr, from version 0.1 to 0.6, with one image or with the series that bioformats2raw writes."""

import math
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import zarr
from defusedxml import ElementTree

from cellwords.arrays import Array
from cellwords.errors import CellwordsError
from cellwords.images import Layout
from cellwords.records import Record
from cellwords.slide.base import LazyLevel
from cellwords.slide.readers.arrays import lazy_levels
from cellwords.slide.readers.channels import Channel, rgb_order
from cellwords.slide.readers.levels import StoredLevel, unpadded
from cellwords.slide.readers.scenes import PixelSize, Scene, micrometres_in, stated_pixel
from cellwords.slide.readers.tiled import TiledImage
from cellwords.slide.window import Window

_FIRST_AXES = "tczyx"  # of every image, before version 0.3
_LARGEST_CACHED_CHUNK = 2048**2


def read_ome_zarr(path: Path) -> list[Scene]:
    root = zarr.open_group(path, mode="r")
    if "multiscales" in _attributes(root):
        return [_scene(root)]
    if "plate" in _attributes(root):
        raise CellwordsError("It is a screening plate, not a slide.")
    numbered = sorted((int(key), group) for key, group in root.groups() if key.isdigit())
    names = _series_names(path)
    scenes = [_scene(group, names.get(number)) for number, group in numbered if "multiscales" in _attributes(group)]
    if not scenes:
        raise CellwordsError("The folder is Zarr, but not OME-Zarr: it lists no multiscale image.")
    return scenes


def _attributes(group: zarr.Group) -> Record:
    attributes: Record = dict(group.attrs)
    return attributes.get("ome", attributes)


def _series_names(path: Path) -> dict[int, str]:
    metadata = path / "OME" / "METADATA.ome.xml"
    images = ElementTree.parse(metadata).findall("{*}Image") if metadata.is_file() else []
    return {number: image.get("Name", "") for number, image in enumerate(images)}


def _scene(group: zarr.Group, series_name: str | None = None) -> Scene:
    attributes = _attributes(group)
    image = attributes["multiscales"][0]
    datasets = image["datasets"]
    axes = _axes(image, datasets[0].get("coordinateTransformations", []))
    letters = "".join(map(_letter, axes))
    shown = attributes.get("omero", {}).get("channels", [])

    def open_levels() -> list[LazyLevel]:
        arrays: list[Any] = [group[dataset["path"]] for dataset in datasets]
        layout = Layout.named(letters, arrays[0].shape)
        channels = [Channel(str(each.get("label", "")), str(each.get("color", ""))) for each in shown]
        order = rgb_order(arrays[0].shape[layout.channels], channels)
        levels = lazy_levels(arrays, layout, order, _stated_bits(shown))
        widths = [_scale(dataset.get("coordinateTransformations", []), layout.columns) for dataset in datasets]
        return unpadded(
            [
                StoredLevel(
                    _cached(level, (array.chunks[layout.rows], array.chunks[layout.columns])), width / widths[0]
                )
                for level, array, width in zip(levels, arrays, widths, strict=True)
            ]
        )

    # Writers name a lone image after its file, so only a series's name says that it is a label.
    name = "" if series_name is None and not group.path else series_name or image.get("name", "")
    return Scene(open_levels, _pixel(image, letters), name, is_pyramid=len(datasets) > 1)


def _axes(image: Record, steps: list[Record]) -> list[Record]:
    """The axes that some transformations lead to. From version 0.6 they belong to named coordinate systems."""
    if "coordinateSystems" not in image:
        return [{"name": axis} if isinstance(axis, str) else axis for axis in image.get("axes", _FIRST_AXES)]
    systems = {system["name"]: system["axes"] for system in image["coordinateSystems"]}
    output = steps[-1].get("output") if steps else None
    return systems.get(output.get("name") if isinstance(output, dict) else output, next(iter(systems.values())))


def _letter(axis: Record) -> str:
    name = axis["name"].upper()
    if axis.get("type") == "channel" or name in ("C", "CHANNEL", "RGB"):
        return "C"
    return name if name in ("X", "Y", "Z", "T") else "Q"


def _pixel(image: Record, letters: str) -> PixelSize | None:
    own = image["datasets"][0].get("coordinateTransformations", [])
    shared = image.get("coordinateTransformations", [])
    # Before version 0.6 the shared steps all follow. From it, each leads to another system, which may have the units.
    routes = [own, *([*own, step] for step in shared)] if "coordinateSystems" in image else [[*own, *shared]]
    for steps in routes:
        axes = _axes(image, steps)
        if "Y" in letters and "X" in letters and len(axes) == len(letters):
            height, width = (
                _scale(steps, axis) * (micrometres_in(axes[axis].get("unit")) or 0) for axis in map(letters.index, "YX")
            )
            if pixel := stated_pixel(height, width):
                return pixel
    return None


def _scale(steps: Iterable[Record], axis: int) -> float:
    return math.prod(step["scale"][axis] for step in _flattened(steps) if "scale" in step)


def _flattened(steps: Iterable[Record]) -> Iterator[Record]:
    for step in steps:
        yield from _flattened(step["transformations"]) if step.get("type") == "sequence" else [step]


def _stated_bits(shown: list[Record]) -> int | None:
    """From the range that viewers are told the channels can have."""
    largest = int(max((each.get("window", {}).get("max", 0) for each in shown), default=0))
    return largest.bit_length() if largest >= 255 and largest == 2 ** largest.bit_length() - 1 else None


def _cached(level: LazyLevel, chunk_shape: tuple[int, int]) -> LazyLevel:
    """The level, with each chunk decoded once for neighbouring windows."""
    if math.prod(chunk_shape) > _LARGEST_CACHED_CHUNK:
        return level
    height, width = (side * math.ceil(512 / side) for side in chunk_shape)  # zarr is slow to ask for little

    def decode(row: int, column: int) -> Array:
        return level.read(Window(0, 0, height, width).moved(row * height, column * width).clipped(level.shape))

    return LazyLevel(level.shape, TiledImage((height, width), decode).read)
