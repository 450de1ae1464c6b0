"""Reading points and regions from any kind of annotation file, into a slide's own pixels."""

import gzip
import json
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from cellwords import suffixes
from cellwords.arrays import Array
from cellwords.errors import CellwordsError
from cellwords.formats.annotation import Annotations, Frame
from cellwords.formats.atomic import PathLike
from cellwords.formats.boxes import NotLabelled, parse_boxes
from cellwords.formats.geojson import DECIDED_BY, parse_geojson
from cellwords.formats.point_tables import parse_table
from cellwords.formats.sheets import plain_name
from cellwords.formats.xml_annotations import parse_xml
from cellwords.slide.base import Slide
from cellwords.slide.opening import as_slide
from cellwords.slide.regions import Region, Regions

LARGEST_FILE = 200 << 20

_MITOSIS_FILE = re.compile(r".*_mitosis\.\w+", re.IGNORECASE)  # as MITOS-ATYPIA-14 names its tables
_NOT_MITOSIS_FILE = re.compile(r"(.*[_ -])?no[tn][_ -]mitos[ie]s(\.\w+){1,2}", re.IGNORECASE)


def read_annotations(
    path: PathLike, *, order: str | None = None, image: str | None = None, slide: Slide | PathLike | None = None
) -> Annotations:
    """Read the points and areas in an annotation file.

    Parameters
    ----------
    path : str or Path
        A table, GeoJSON (gzipped or not), MIDOG or COCO JSON, or the XML of ASAP, Pascal VOC, ImageScope or NDP.view.
    order : {"xy", "yx"}, optional
        The order of the coordinates, for a table with no header.
    image : str, optional
        The image's file name, for a file that labels several images. The default is that of `slide`.
    slide : Slide, str or Path, optional
        The slide that was annotated. It is needed for coordinates in µm or nm, and for QuPath's files of an MRXS or
        Leica slide, since QuPath counts pixels from the corner of the scanned area.

    Returns
    -------
    Annotations
        In the slide's full-resolution pixels.

    Raises
    ------
    CellwordsError
        If the file is damaged or ambiguous.
    """
    path = Path(path)
    if order not in (None, "xy", "yx"):
        raise CellwordsError(f"The order must be xy or yx, not {order}.")
    slide_path = slide.path if isinstance(slide, Slide) else slide
    if image is None and slide_path:
        image = Path(slide_path).name
    try:
        found, frame = _parse(path, order, image)
        found = _composed(found if frame is Frame.PIXELS else _of_image(found, image))
        if _NOT_MITOSIS_FILE.fullmatch(path.name):
            found = _as_look_alikes(found)
        return _in_pixels(found, frame, slide or _slide_beside(path))
    except NotLabelled as error:
        raise NotLabelled(f"{path.name} cannot be used. {error}") from error
    except RecursionError as error:
        raise CellwordsError(f"{path.name} cannot be read. It is nested too deeply.") from error
    except (KeyError, TypeError, IndexError, AttributeError) as error:
        message = f"{path.name} cannot be read. It lacks a part that its format requires: {error}"
        raise CellwordsError(message) from error
    except Exception as error:  # json, XML and shapely each have errors of their own
        raise CellwordsError(f"{path.name} cannot be read. {error}") from error


def read_regions(path: PathLike, slide: Slide | PathLike, classes: Sequence[str] | None = None) -> Regions:
    """Read the regions in an annotation file, and choose those that are scored.

    Parameters
    ----------
    path : str or Path
        Any file that `read_annotations` reads.
    slide : Slide, str or Path
        The slide that the regions were drawn on. Where a file's coordinates lie depends on it.
    classes : sequence of str, optional
        The classes to score, or the names of regions. By default `Regions.choose` takes the tumour.

    Returns
    -------
    Regions
        To pass to an analysis as `regions`.

    Raises
    ------
    CellwordsError
        If the file holds no region, or it is unclear which classes are meant.
    """
    return Regions.choose(read_drawn(path, slide), classes)


def read_drawn(path: PathLike, slide: Slide | PathLike | None = None) -> list[Region]:
    """Every region in a file. Only our own export of a whole slide may have none."""
    found = read_annotations(path, slide=slide)
    drawn = found.regions()
    is_our_export = DECIDED_BY in found.columns and found.is_detection.all()
    if not drawn and not is_our_export:
        raise CellwordsError(f"{Path(path).name} holds no area that was drawn: no polygon, rectangle or ellipse.")
    return drawn


def check_inside(points: Array, shape: tuple[int, int], name: str) -> None:
    """Refuse (row, column) points that lie outside an image."""

    def outside(at: Array) -> Array:
        return np.logical_not(((at >= -1) & (at <= shape)).all(axis=1))

    stray = outside(points)
    if not stray.any():
        return
    row, column = points[np.argmax(stray)]
    if outside(points[:, ::-1]).any():
        cure = "Points must be in full-resolution pixels; check their order (--order)."
    else:
        cure = "They would fit with x and y swapped: check the header, or order (--order)."
    raise CellwordsError(
        f"{stray.sum()} of the points of {name} lie outside its {shape[1]}×{shape[0]} pixels, such as "
        f"x={column:g}, y={row:g}. {cure}"
    )


def _parse(path: Path, order: str | None, image: str | None) -> tuple[Annotations, Frame]:
    suffix = suffixes.suffix_of(path.name)
    with gzip.open(path) if suffix.endswith(".gz") else path.open("rb") as file:
        data = file.read(LARGEST_FILE + 1)
    if len(data) > LARGEST_FILE:
        raise ValueError(f"It is larger than the limit of {LARGEST_FILE >> 20} MB.")
    if suffix in suffixes.JSON or suffix == ".gz":
        document = json.loads(data)
        if isinstance(document, dict) and "annotations" in document:
            return parse_boxes(document, image), Frame.PIXELS
        return parse_geojson(document), Frame.QUPATH_PIXELS
    if suffix in suffixes.XML:
        return parse_xml(data)
    confidence_order = "xy" if _MITOSIS_FILE.fullmatch(path.name) else None
    return parse_table(data.decode("utf-8-sig", "replace"), order, confidence_order)


def _of_image(found: Annotations, image: str | None) -> Annotations:
    """A table that QuPath exports from a project has the rows of all its images."""
    images = found.columns.get("image", np.array([]))
    count = len(np.unique(images))
    if count < 2:
        return found
    if image not in images.tolist():
        error = ValueError if image is None else NotLabelled
        raise error(f"It has the rows of {count} images, and {image or 'the one wanted'} is not named in it.")
    return found.select(images == image)


def _composed(found: Annotations) -> Annotations:
    """An accent may be stored with its letter or after it. Either way it is the same class, or the same name."""

    def plain(texts: Array) -> Array:
        distinct, places = np.unique(texts, return_inverse=True)
        return np.array([plain_name(text) for text in distinct], str)[places]

    return replace(found, labels=plain(found.labels), names=plain(found.names))


def _as_look_alikes(found: Annotations) -> Annotations:
    """The file's name overrules whatever classes it holds."""
    return replace(found, labels=np.full(len(found), "not mitosis"))


def _slide_beside(path: Path) -> Path | None:
    """NDP.view keeps `case.ndpi.ndpa` beside `case.ndpi`."""
    slide = path.with_suffix("")
    return slide if path.suffix.lower() == ".ndpa" and slide.is_file() else None


def _in_pixels(found: Annotations, frame: Frame, source: Slide | PathLike | None) -> Annotations:
    needs_slide = frame in (Frame.QUPATH_MICROMETRES, Frame.STAGE_NANOMETRES)
    if frame is Frame.PIXELS or not (needs_slide or _may_have_origin(source)):
        return found
    if source is None:
        raise ValueError("Its coordinates are lengths, so the slide is needed to put them in pixels. Give slide.")
    slide = as_slide(source)
    if frame is Frame.STAGE_NANOMETRES:
        if slide.stage is None:
            raise ValueError("It measures from the centre of the glass, which only the original Hamamatsu slide gives.")
        corner, pixel = np.array(slide.stage.corner), np.array(slide.stage.pixel)
        return found.transformed(1 / pixel, -corner / pixel)
    if frame is Frame.IMAGESCOPE_PIXELS and any(slide.origin):
        raise ValueError("ImageScope lays this kind of slide out in its own way. Draw the regions in QuPath or napari.")
    scale = 1 / slide.known_pixel_size if frame is Frame.QUPATH_MICROMETRES else 1
    return found.transformed(scale, slide.origin[::-1])


def _may_have_origin(source: Slide | PathLike | None) -> bool:
    if isinstance(source, Slide):
        return any(source.origin)
    return source is not None and Path(source).suffix.lower() in suffixes.OPENSLIDE
