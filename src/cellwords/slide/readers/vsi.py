"""Olympus VSI, which the slideio library decodes."""

from functools import partial
from pathlib import Path
from typing import Any

from cellwords.arrays import Array
from cellwords.errors import CellwordsError
from cellwords.images import NEEDED
from cellwords.slide.base import LazyLevel
from cellwords.slide.readers.channels import Channel, rgb_order
from cellwords.slide.readers.refusals import CONVERT_WITH_QUPATH, needs_extra
from cellwords.slide.readers.scenes import Scene, stated_pixel
from cellwords.slide.readers.zoomed import quarterings, zoomed_levels
from cellwords.slide.window import Window

SlideioScene = Any  # the library is optional


def read_vsi(path: Path) -> list[Scene]:
    """The file itself holds only previews, one of which shows the label. The scans are in a folder beside it."""
    folder = path.with_name(f"_{path.stem}_")
    if not any(folder.glob("*/*.ets")):
        raise CellwordsError(
            f"An Olympus VSI file holds only a preview. Its scan is in the folder {folder.name}, "
            "which is missing or empty: copy that beside it."
        )
    try:
        import slideio
    except ImportError as error:
        raise needs_extra("Olympus VSI", "vsi") from error
    file = slideio.open_slide(str(path), "VSI")
    scenes = [
        Scene(partial(_levels, scene), pixel, scene.name)
        for scene in map(file.get_scene, range(file.num_scenes))
        if (pixel := stated_pixel(scene.resolution[1], scene.resolution[0], "m"))
    ]
    if not scenes:
        raise CellwordsError(f"No scan with a pixel size was found in {folder.name}. {CONVERT_WITH_QUPATH}")
    return scenes


def _levels(scene: SlideioScene) -> list[LazyLevel]:
    if scene.num_z_slices > 1 or scene.num_t_frames > 1:
        raise CellwordsError(f"{NEEDED}, but this is a stack of planes.")
    order = rgb_order(scene.num_channels, [Channel(scene.get_channel_name(n)) for n in range(scene.num_channels)])
    if scene.compression.name == "Uncompressed":  # it may be RGB or BGR, and slideio does not say which
        raise CellwordsError(f"The order of an uncompressed VSI's colours is unknown. {CONVERT_WITH_QUPATH}")

    def read(window: Window, factor: int) -> Array:
        rows, columns = window.shape
        part = window.left * factor, window.top * factor, columns * factor, rows * factor
        return scene.read_block(part, (columns, rows))[..., order]

    shape = scene.size[::-1]
    return zoomed_levels(shape, read, scene.get_channel_significant_bits(0) or None, quarterings(shape))
