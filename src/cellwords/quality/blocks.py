"""What two small networks make of a few cellular blocks of a slide.

One says by how many doublings the cells are too large for the stated pixel size. The other tells IHC with a red or
purple chromogen from H&E.
"""

import numpy as np

from cellwords.arrays import Array
from cellwords.networks.runtime import run, shipped_network
from cellwords.quality.reading import SquareReader
from cellwords.slide.base import Slide
from cellwords.slide.quality import Cause
from cellwords.slide.tissue import MAP_SQUARE_UM
from cellwords.slide.window import Window
from cellwords.stain.density import USUAL_WHITE
from cellwords.stain.matching import rebalance
from cellwords.stain.model import Stains

SCALE_NETWORK, CHROMOGEN_NETWORK = "scale.onnx", "chromogen.onnx"

_LARGEST_BLOCK, _SMALLEST_BLOCK = 8, 4  # squares along a block
_FEWEST_BLOCKS, _MOST_BLOCKS = 4, 12
_CELLULAR = 0.08  # the mean of the squares' darkest densities in red light, in a block that has enough nuclei
# Limits in doublings. The network is less sure of IHC and of a glimpse, and a scanner's own word weighs more still.
_MOST_OFF, _MOST_OFF_IF_UNSURE, _MOST_OFF_FROM_FILE = 0.7, 1.2, 1.5
_GLIMPSE_BLOCKS = 2
_CHROMOGEN_FROM = 0.5  # a logit


def block_causes(slide: Slide, stains: Stains, white: Array, cellularity: Array, sound: Array) -> list[Cause]:
    """Judged on blocks of the `sound` tissue, from the more cellular half of it."""
    blocks = _cellular_blocks(slide, cellularity, sound)
    if not blocks:
        return []
    reader = SquareReader(slide)
    images = rebalance(white, USUAL_WHITE)(np.stack([reader.read(block, samples=1)[0] for block in blocks]))
    if abs(_verdict(SCALE_NETWORK, images)) > _most_off(slide, stains, len(blocks)):
        return [Cause.WRONG_PIXEL_SIZE]
    if stains == "he" and _verdict(CHROMOGEN_NETWORK, images) > _CHROMOGEN_FROM:
        return [Cause.WRONG_STAIN]
    return []


def _verdict(network: str, images: Array) -> float:
    return float(np.median(run(shipped_network(network), images)[0]))


def _most_off(slide: Slide, stains: Stains, blocks: int) -> float:
    if slide.pixel_size_source == "file":
        return _MOST_OFF_FROM_FILE
    return _MOST_OFF if stains == "he" and blocks > _GLIMPSE_BLOCKS else _MOST_OFF_IF_UNSURE


def _cellular_blocks(slide: Slide, cellularity: Array, sound: Array) -> list[Window]:
    side = min(_LARGEST_BLOCK, *(int(length * slide.known_pixel_size / MAP_SQUARE_UM) for length in slide.shape))
    if side < _SMALLEST_BLOCK:
        return []
    rows, columns = (length // side for length in sound.shape)

    def by_block(squares: Array) -> Array:
        return squares[: rows * side, : columns * side].reshape(rows, side, columns, side).mean(axis=(1, 3))

    darkness = by_block(cellularity.astype(np.float32)) * (by_block(sound) > 0.9)
    ranked = np.argsort(-darkness, axis=None, kind="stable")[: np.count_nonzero(darkness > _CELLULAR)]
    ranked = ranked[: max(len(ranked) // 2, _FEWEST_BLOCKS)]
    places = (divmod(number, columns) for number in ranked[:: len(ranked) // _MOST_BLOCKS + 1].tolist())
    return [Window(0, 0, side, side).moved(row * side, column * side) for row, column in places]
