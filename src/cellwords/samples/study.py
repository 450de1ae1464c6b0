"""A small generated study: two cases, each with an H&E, an ER and a Ki-67 slide."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from cellwords.arrays import Array
from cellwords.errors import CellwordsError
from cellwords.formats.atomic import PathLike, write_text
from cellwords.formats.slide_writing import write_ome_tiff
from cellwords.progress import Progress, silent, track
from cellwords.samples.synthetic import synthetic_he, synthetic_ihc
from cellwords.slide.base import Slide

PIXEL_SIZE = 0.5  # µm
MANIFEST = "manifest.csv"

_TILE = 512  # pixels
_HE_TILES = 7, 8  # rows and columns, which give 2.6 mm² of tissue
_IHC_TILES = 3, 3
_VARIETY = 4  # different fields of each kind in a slide
_GLASS = 244
_TISSUE_REACH = 0.95  # the oval of tissue, as a share of the slide's width and height


def synthetic_he_slide(mitoses: int = 20, seed: int = 0) -> Slide:
    """An oval of H&E tumour that is large enough for a mitotic score, with `mitoses` (up to 24) near its middle."""
    rng = np.random.default_rng(seed)
    quiet = [_he_field(0, seed * 100 + n) for n in range(_VARIETY)]
    dividing = [_he_field(1, seed * 100 + _VARIETY + n) for n in range(_VARIETY)]
    places = np.array(list(np.ndindex(_HE_TILES)))
    from_middle = np.linalg.norm(places - places.mean(axis=0), axis=1)
    central = np.argsort(from_middle, kind="stable")[:mitoses]
    fields = [(dividing if n in central else quiet)[rng.integers(_VARIETY)] for n in range(len(places))]
    return _section(fields, _HE_TILES, rng)


def synthetic_ihc_slide(positive: float = 0.4, dab: float = 0.5, seed: int = 0) -> Slide:
    """A round core of about 1,500 nuclei, a share `positive` of them with DAB of density `dab`."""
    rng = np.random.default_rng(seed)
    kinds = [
        synthetic_ihc((_TILE, _TILE), positive=positive, dab=dab, pixel_size=PIXEL_SIZE, seed=seed * 100 + n).image
        for n in range(_VARIETY)
    ]
    return _section([kinds[rng.integers(_VARIETY)] for _ in np.ndindex(_IHC_TILES)], _IHC_TILES, rng)


_SLIDES: dict[tuple[str, str], Callable[[], Slide]] = {
    ("case1", "he"): partial(synthetic_he_slide, mitoses=20, seed=1),
    ("case1", "er"): partial(synthetic_ihc_slide, positive=0.05, dab=0.3, seed=2),
    ("case1", "ki67"): partial(synthetic_ihc_slide, positive=0.45, dab=0.7, seed=3),
    ("case2", "he"): partial(synthetic_he_slide, mitoses=4, seed=4),
    ("case2", "er"): partial(synthetic_ihc_slide, positive=0.9, dab=0.7, seed=5),
    ("case2", "ki67"): partial(synthetic_ihc_slide, positive=0.15, dab=0.7, seed=6),
}


def write_sample_study(folder: PathLike, progress: Progress = silent) -> Path:
    """Write six generated slides and the manifest that lists them.

    Parameters
    ----------
    folder
        A new or empty folder.
    progress
        Called with (stage, done, total).

    Returns
    -------
    Path
        The manifest, which `cellwords run` takes.
    """
    folder = Path(folder)
    if folder.exists() and any(folder.iterdir()):
        raise CellwordsError(f"{folder} is not empty. Name a new folder, so that nothing is overwritten.")
    folder.mkdir(parents=True, exist_ok=True)
    lines = ["slide,case,stain"]
    for case, stain in track(list(_SLIDES), "Drawing the slides", progress):
        name = f"{case}-{stain}.ome.tif"
        write_ome_tiff(folder / name, _SLIDES[case, stain]())
        lines.append(f"{name},{case},{stain}")
    write_text(folder / MANIFEST, "\n".join(lines) + "\n")
    return folder / MANIFEST


def _he_field(mitoses: int, seed: int) -> Array:
    """Drawn at twice the resolution, which chromosomes need."""
    field = synthetic_he((2 * _TILE, 2 * _TILE), mitoses=mitoses, pixel_size=PIXEL_SIZE / 2, seed=seed)
    return cv2.resize(field.image, (_TILE, _TILE), interpolation=cv2.INTER_AREA)


def _section(fields: Sequence[Array], grid: tuple[int, int], rng: np.random.Generator) -> Slide:
    """Fields, turned at random and laid in a grid, cut to an oval on bare glass."""
    turned = [np.rot90(field, int(rng.integers(4))) for field in fields]
    columns = grid[1]
    image = np.vstack([np.hstack(turned[start : start + columns]) for start in range(0, len(turned), columns)])
    down, across = (np.linspace(-1, 1, side, dtype=np.float32) for side in image.shape[:2])
    image[np.hypot(down[:, None], across) > _TISSUE_REACH] = _GLASS
    return Slide([image], PIXEL_SIZE, "file")
