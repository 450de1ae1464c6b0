"""Zeiss CZI, whose subblocks czifile decodes. The label and the preview are attachments, which are never read."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from pathlib import Path
from typing import cast
from xml.etree.ElementTree import Element

import numpy as np
from czifile import CziDirectoryEntryDV as Subblock
from czifile import CziFile, CziSubBlockSegmentData
from defusedxml import ElementTree

from cellwords.arrays import Array
from cellwords.errors import CellwordsError
from cellwords.images import NEEDED
from cellwords.slide.base import LazyLevel
from cellwords.slide.readers.channels import Channel, rgb_order
from cellwords.slide.readers.scenes import Scene, stated_pixel
from cellwords.slide.readers.zoomed import zoomed_levels
from cellwords.slide.window import Window

_CACHED_SUBBLOCKS = 12
_PLANE_AXES = "XYCS"  # czifile's S is the samples of a pixel


def read_czi(path: Path) -> list[Scene]:
    file = CziFile(path)
    metadata = ElementTree.fromstring(file.metadata() or "<ImageDocument/>")
    height, width = (metadata.findtext(f".//Scaling/Items/Distance[@Id='{axis}']/Value") for axis in "YX")
    scenes = defaultdict(list)
    for subblock in sorted(file.subblock_directory, key=lambda subblock: subblock.mosaic_index):  # later ones overlie
        scenes[subblock.scene_index].append(subblock)

    @lru_cache(_CACHED_SUBBLOCKS)
    def decode(subblock: Subblock) -> Array:
        values = cast(CziSubBlockSegmentData, subblock.read_segment_data(file)).data()
        return values.reshape(values.shape[-3:])

    pixel = stated_pixel(height, width, "m")
    scanned = [scenes[number] for number in sorted(scenes) if 1 in map(_downsampling, scenes[number])]
    return [Scene(partial(_levels, subblocks, decode, metadata), pixel) for subblocks in scanned]


def _levels(subblocks: Sequence[Subblock], decode: Callable[[Subblock], Array], metadata: Element) -> list[LazyLevel]:
    channels = _colour_channels(subblocks, metadata)
    bits = int(metadata.findtext(".//Information/Image/ComponentBitCount", "0")) or None
    dtype = np.dtype(subblocks[0].pixel_type.dtype)
    white = min(2 ** (bits or 64) - 1, np.iinfo(dtype).max) if dtype.kind == "u" else 1.0
    factors = np.array([_downsampling(subblock) for subblock in subblocks])
    starts = np.array([_down_across(subblock, subblock.start) for subblock in subblocks])
    stops = np.array([_down_across(subblock, subblock.stop) for subblock in subblocks])
    origin, end = starts[factors == 1].min(axis=0), stops[factors == 1].max(axis=0)
    starts, stops = (starts - origin) / factors[:, None], (stops - origin) / factors[:, None]

    def read(window: Window, factor: int) -> Array:
        image = np.full((*window.shape, 3), white, dtype)  # what was not scanned is glass
        touches = (starts < (window.bottom, window.right)).all(axis=1) & (stops > window.origin).all(axis=1)
        for number in np.flatnonzero(touches & (factors == factor)).tolist():
            values = decode(subblocks[number])
            place = Window.of(values.shape).moved(*np.rint(starts[number]).astype(int).tolist())
            shared = window.overlap(place)
            if min(shared.shape) > 0:
                colours = channels[_channel(subblocks[number])]
                image[*shared.inside(window).slices, colours] = values[shared.inside(place).slices]
        return image

    height, width = (end - origin).tolist()
    areas = np.bincount(factors, (stops - starts).prod(axis=1) * factors**2)
    # A sliver at the edge can have a downsampling of its own, through rounding. It is no level.
    return zoomed_levels((height, width), read, bits, np.flatnonzero(areas > areas[1] / 2).tolist())


def _down_across(subblock: Subblock, values: Sequence[int]) -> tuple[int, int]:
    return values[subblock.dims.index("Y")], values[subblock.dims.index("X")]


def _downsampling(subblock: Subblock) -> int:
    covered, stored = (max(_down_across(subblock, shape)) for shape in (subblock.shape, subblock.stored_shape))
    return max(round(covered / stored), 1)


def _channel(subblock: Subblock) -> int:
    return subblock.start[subblock.dims.index("C")] if "C" in subblock.dims else 0


def _colour_channels(subblocks: Sequence[Subblock], metadata: Element) -> dict[int, slice]:
    """Which of red, green and blue each channel holds. There is one in colour, or three grey ones."""
    places = {place for subblock in subblocks for place in zip(subblock.dims, subblock.start, strict=True)}
    if max(Counter(axis for axis, _ in places if axis not in _PLANE_AXES).values(), default=1) > 1:
        raise CellwordsError(f"{NEEDED}, but this is a stack of planes.")
    samples = {_channel(subblock): subblock.pixel_type.samples for subblock in subblocks}
    numbers = sorted(samples)
    if list(samples.values()) == [3]:
        return {numbers[0]: slice(0, 3)}
    if len(numbers) == 1 or max(samples.values()) > 1:
        kind = "greyscale" if list(samples.values()) == [1] else "a multi-channel image"
        raise CellwordsError(f"{NEEDED}, but this is {kind}.")
    described = [
        Channel(node.get("Name", ""), node.findtext("Color", "")[-6:], node.findtext("ContrastMethod", ""))
        for node in metadata.iterfind(".//Information/Image/Dimensions/Channels/Channel")
    ]
    order = rgb_order(len(numbers), described)
    return {numbers[index]: slice(colour, colour + 1) for colour, index in enumerate(order)}
