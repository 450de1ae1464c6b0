"""Zeiss CZI, which Zeiss's own library decodes. The label and the preview are attachments, which it never reads."""

from functools import partial
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element

import numpy as np
from defusedxml import ElementTree

from cellwords.arrays import Array
from cellwords.errors import CellwordsError
from cellwords.images import NEEDED
from cellwords.slide.base import LazyLevel
from cellwords.slide.readers.channels import Channel, rgb_order
from cellwords.slide.readers.refusals import needs_extra
from cellwords.slide.readers.scenes import Scene, stated_pixel
from cellwords.slide.readers.zoomed import zoomed_levels
from cellwords.slide.window import Window

CziReader = Any  # the library is optional
Box = tuple[int, int, int, int]  # left, top, width and height, on the microscope's stage

_CACHE_BYTES = 128 << 20
_WHITE = 1.0, 1.0, 1.0


def read_czi(path: Path) -> list[Scene]:
    try:
        from pylibCZIrw import czi
    except ImportError as error:
        raise needs_extra("Zeiss CZI", "czi") from error
    file = czi.CziReader(str(path), cache_options=czi.CacheOptions(max_memory_usage=_CACHE_BYTES))
    metadata = ElementTree.fromstring(file.raw_metadata)
    height, width = (metadata.findtext(f".//Scaling/Items/Distance[@Id='{axis}']/Value") for axis in "YX")
    boxes = file.scenes_bounding_rectangle_no_pyramid or {None: file.total_bounding_rectangle_no_pyramid}
    pixel = stated_pixel(height, width, "m")
    return [Scene(partial(_levels, file, metadata, scene, box), pixel) for scene, box in sorted(boxes.items())]


def _levels(file: CziReader, metadata: Element, scene: int | None, box: Box) -> list[LazyLevel]:
    left, top, width, height = box
    channels = _colour_channels(file, metadata)
    bits = int(metadata.findtext(".//Information/Image/ComponentBitCount", "0")) or None

    def read(window: Window, factor: int) -> Array:
        rows, columns = window.shape
        part = left + window.left * factor, top + window.top * factor, columns * factor, rows * factor
        planes = [
            file.read(part, {"C": channel}, scene, zoom=1 / factor, background_pixel=_WHITE) for channel in channels
        ]
        values = planes[0][..., ::-1] if len(planes) == 1 else np.concatenate(planes, axis=-1)  # colour is stored BGR
        if bits and values.dtype.kind == "u":  # what was not scanned is filled with the largest value of the type
            return np.minimum(values, min(2**bits - 1, np.iinfo(values.dtype).max))
        return values

    return zoomed_levels((height, width), read, bits)


def _colour_channels(file: CziReader, metadata: Element) -> list[int]:
    """The one channel that is in colour, or the three grey ones that are red, green and blue."""
    if any(stop - start > 1 for axis, (start, stop) in file.total_bounding_box.items() if axis not in "XYC"):
        raise CellwordsError(f"{NEEDED}, but this is a stack of planes.")
    numbers = sorted(file.pixel_types)
    in_colour = [file.pixel_types[number].startswith("Bgr") for number in numbers]
    if in_colour == [True]:
        return numbers
    if len(numbers) == 1 or any(in_colour):
        raise CellwordsError(f"{NEEDED}, but this is {'greyscale' if len(numbers) == 1 else 'a multi-channel image'}.")
    described = [
        Channel(node.get("Name", ""), node.findtext("Color", "")[-6:], node.findtext("ContrastMethod", ""))
        for node in metadata.iterfind(".//Information/Image/Dimensions/Channels/Channel")
    ]
    return [numbers[index] for index in rgb_order(len(numbers), described)]
