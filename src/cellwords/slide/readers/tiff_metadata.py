"""What a TIFF file says of its images, in OME-XML, in ImageJ's or Aperio's description, or in its tags."""

import re
from collections.abc import Sequence
from itertools import zip_longest
from typing import NamedTuple
from xml.etree.ElementTree import Element

from defusedxml import ElementTree
from tifffile import RESUNIT, TiffFile, TiffPage, TiffPageSeries

from cellwords.records import Record
from cellwords.slide.readers.channels import Channel
from cellwords.slide.readers.scenes import PixelSize, micrometres_in, stated_pixel

_TAG_UNITS: dict[int, str] = {
    RESUNIT.INCH: "in",
    RESUNIT.CENTIMETER: "cm",
    RESUNIT.MILLIMETER: "mm",
    RESUNIT.MICROMETER: "µm",
}
_DESCRIBED_AS = re.compile(r"^\s*(label|macro|thumbnail|overview)\b", re.IGNORECASE | re.MULTILINE)
_APERIO_PIXEL = re.compile(r"\|\s*MPP\s*=\s*(\d+[.,]\d+)")


class Described(NamedTuple):
    name: str = ""
    pixel: PixelSize | None = None
    channels: tuple[Channel, ...] = ()
    bits: int | None = None
    colour_profile: bytes | None = None


def describe(file: TiffFile) -> list[Described]:
    """One description for each of the file's series."""
    images = ElementTree.fromstring(file.ome_metadata).findall("{*}Image") if file.is_ome else []
    descriptions = []
    for number, series in enumerate(file.series):
        if series.kind == "ome":
            described = _from_ome(_ome_image(images, file.series, number), series.keyframe)
        else:
            described = _from_page(file, series)
        descriptions.append(described._replace(colour_profile=series.keyframe.tags.valueof("InterColorProfile")))
    return descriptions


def tag_pixel(page: TiffPage, unit: str | None = None) -> PixelSize | None:
    """From the resolution tags, which count pixels to the unit."""
    across, down = page.resolution
    return stated_pixel(1 / down, 1 / across, unit or _TAG_UNITS.get(page.resolutionunit)) if across and down else None


def _ome_image(images: list[Element], series: Sequence[TiffPageSeries], number: int) -> Element:
    """An image whose pixels are in no file has no series, and then the numbers differ."""
    if len(images) == len(series):
        return images[number]
    return next(image for image in images if image.get("Name", "") == series[number].name)


def _from_ome(image: Element, page: TiffPage) -> Described:
    pixels = image.findall("{*}Pixels")[0]
    height, width = (
        float(pixels.get(f"PhysicalSize{axis}", 0)) * (micrometres_in(pixels.get(f"PhysicalSize{axis}Unit", "µm")) or 0)
        for axis in "YX"
    )
    channels = tuple(map(_ome_channel, pixels.iterfind("{*}Channel")))
    bits = int(pixels.get("SignificantBits", 0)) or None
    return Described(image.get("Name", ""), stated_pixel(height, width) or tag_pixel(page), channels, bits)


def _ome_channel(node: Element) -> Channel:
    rgba = int(node.get("Color", -1)) & 0xFFFFFFFF  # stored as a signed integer
    methods = [node.get(name, "") for name in ("IlluminationType", "ContrastMethod")]
    dye = f"the fluorophore {node.get('Fluor')}" if node.get("Fluor") else ""
    return Channel(node.get("Name", ""), f"{rgba >> 8:06x}", dye or " ".join(methods).strip())


def _from_page(file: TiffFile, series: TiffPageSeries) -> Described:
    page = series.keyframe
    described_as = _DESCRIBED_AS.search(page.description) if len(file.series) > 1 else None
    name = described_as[1] if described_as else series.name
    if page.is_reduced and not page.is_tiled and not all(other.keyframe.is_reduced for other in file.series):
        name = "thumbnail"
    if file.is_imagej:  # it keeps the unit in its description, and the numbers in the tags
        metadata = file.imagej_metadata or {}
        return Described(name, tag_pixel(page, str(metadata.get("unit", ""))), _imagej_channels(metadata))
    if aperio := _APERIO_PIXEL.search(page.description):
        size = aperio[1].replace(",", ".")
        return Described(name, stated_pixel(size, size))
    return Described(name, tag_pixel(page), _akoya_channels(page))


def _imagej_channels(metadata: Record) -> tuple[Channel, ...]:
    """A composite image gives each channel a label, and a look-up table that ends in its colour."""
    if metadata.get("channels", 1) == 1:
        return ()
    colours = [bytes(table[:, -1]).hex() for table in metadata.get("LUTs", ())]
    return tuple(Channel(*pair) for pair in zip_longest(metadata.get("Labels", ()), colours, fillvalue=""))


def _akoya_channels(page: TiffPage) -> tuple[Channel, ...]:
    """QPTIFF stores bright-field as RGB, and fluorescence as a grey page for each dye."""
    is_fluorescence = page.is_qpi and page.samplesperpixel == 1
    return (Channel(method="a fluorescence band"),) if is_fluorescence else ()
