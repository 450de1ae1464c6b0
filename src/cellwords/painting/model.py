"""What was taught by painting: an encoder, and words for each class of tissue."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np
from scipy.ndimage import gaussian_filter

from cellwords.analysis.model import StoredModel
from cellwords.arrays import Array
from cellwords.dictionary.words import Words
from cellwords.errors import CellwordsError
from cellwords.formats.atomic import PathLike
from cellwords.formats.contents import Contents
from cellwords.painting.encoder import HALO, SQUARE_UM, Encoder, Section
from cellwords.painting.tissue_map import TissueMap
from cellwords.progress import Progress, silent
from cellwords.slide.opening import ImageLike, as_slide
from cellwords.slide.regions import Regions
from cellwords.slide.window import Window
from cellwords.slide.workers import Workers
from cellwords.stain.density import unit
from cellwords.stain.model import STAIN_NAMES

_SMOOTHING = 0.7  # squares
_SAY_OF_GLASS = 0.001  # so that the rim of a piece takes the class of the tissue beside it
_ARRAYS = "centre", "scale", "samples", "labels"


@dataclass(frozen=True, repr=False, eq=False)
class TissueModel(StoredModel):
    """Tells apart the kinds of tissue that were painted. `Teacher.fit` makes one, and `--tissue-model` takes its file.

    Attributes
    ----------
    names : tuple of str
        The classes.
    encoder : Encoder
        The network that describes the tissue, and the stains that it is for.
    words : Words
        A dictionary for features less `centre` and over `scale`.
    samples, labels : ndarray
        Features of painted squares, and their indices in `names`, from which teaching can go on. They hold no pixels.
    """

    FORMAT = "tissue model"

    names: tuple[str, ...]
    encoder: Encoder
    words: Words
    centre: Array
    scale: Array
    samples: Array
    labels: Array
    name: str = "painted tissue"

    def __repr__(self) -> str:
        return f"TissueModel({self.names}, for {STAIN_NAMES[self.encoder.stains]})"

    def map(
        self,
        image: ImageLike,
        pixel_size: float | None = None,
        *,
        workers: int | None = None,
        progress: Progress = silent,
    ) -> TissueMap:
        """Map the tissue of a slide.

        Parameters
        ----------
        image : Slide, path-like or array_like
            In the stains that the model was taught on.
        pixel_size : float, optional
            In µm, if the image does not state it.
        workers : int, optional
            The number of threads. By default, one for each core.
        progress : callable, optional
            Called with a stage's name, the steps done and their total.

        Returns
        -------
        TissueMap
        """
        pool = Workers(workers)
        section = Section.of(as_slide(image, pixel_size), pool, progress)
        self.check_stains(section)
        return self.map_squares(
            section, section.squares_of(None), partial(section.features, self.encoder), pool, progress
        )

    def regions(
        self,
        image: ImageLike,
        within: Regions | None = None,
        classes: Sequence[str] | None = None,
        *,
        workers: int | None = None,
        progress: Progress = silent,
    ) -> Regions:
        """The regions of a slide's map. See `map` and `TissueMap.regions`."""
        return self.map(image, workers=workers, progress=progress).regions(classes, within)

    def check_stains(self, section: Section) -> None:
        if section.stains != self.encoder.stains:
            raise CellwordsError(
                f"The tissue model was taught on {STAIN_NAMES[self.encoder.stains]}, "
                f"but this slide looks like {STAIN_NAMES[section.stains]}."
            )

    def map_squares(
        self,
        section: Section,
        squares: Window,
        features_of: Callable[[Window], Array],
        workers: Workers,
        progress: Progress,
    ) -> TissueMap:
        """Map a window of squares, given a way to get each tile's features."""
        tiles = section.tiles_with_tissue(squares)
        classes = np.zeros(squares.shape, np.uint8)

        def classes_of(tile: Window) -> Array:
            return self._classes_of(features_of(tile), section.solid_round(tile))

        mapped = workers.map(classes_of, tiles, "Mapping the tissue", progress)
        for tile, tile_classes in zip(tiles, mapped, strict=True):
            shared = tile.overlap(squares)
            classes[shared.inside(squares).slices] = tile_classes[shared.inside(tile).slices]
        classes[~section.is_tissue[squares.slices]] = 0
        return TissueMap(classes, self.names, section.step, (squares.top * section.step, squares.left * section.step))

    def _classes_of(self, features: Array, is_solid: Array) -> Array:
        """For each square of a tile, from 1, the class whose words best rebuild it and its neighbours."""
        rows, columns, width = features.shape
        residuals = self.words.residuals(standardised(features.reshape(-1, width), self.centre, self.scale))
        votes = residuals.reshape(rows, columns, -1) * np.where(is_solid, 1, _SAY_OF_GLASS)[..., None]
        smooth = gaussian_filter(votes, _SMOOTHING, radius=HALO, axes=(0, 1))
        return smooth[HALO:-HALO, HALO:-HALO].argmin(axis=2) + 1

    def _encoder(self) -> str:
        return hashlib.sha256(self.encoder.network).hexdigest()[:16]

    def contents(self) -> Contents:
        record = {
            "name": self.name,
            "names": self.names,
            "stains": self.encoder.stains,
            "spacing": self.encoder.spacing,
            "gamma": self.words.gamma,
        }
        arrays = {name: getattr(self, name) for name in _ARRAYS}
        arrays |= {"network": np.frombuffer(self.encoder.network, np.uint8)}
        return Contents(self.FORMAT, record, arrays | {"atoms": self.words.atoms, "owner": self.words.owner})

    @classmethod
    def from_contents(cls, contents: Contents) -> Self:
        _, record, arrays = contents
        words = Words(arrays["atoms"], arrays["owner"], record["gamma"])
        words.check(len(arrays["centre"]) + 1, len(record["names"]))
        if record["stains"] not in STAIN_NAMES or not SQUARE_UM / 32 <= record["spacing"] <= SQUARE_UM:
            raise ValueError("its stains or its spacing are not known")
        encoder = Encoder(arrays["network"].tobytes(), record["spacing"], record["stains"])
        learnt = {name: arrays[name] for name in _ARRAYS}
        return cls(tuple(record["names"]), encoder, words, name=record["name"], **learnt)

    @classmethod
    def of(cls, model: StoredModel | PathLike | None) -> Self:
        """A model, or the one in a file. None is shipped."""
        if model is None:
            raise CellwordsError("No tissue model is shipped. Paint one, and give its file.")
        return super().of(model)


def standardised(features: Array, centre: Array, scale: Array) -> Array:
    """Unit vectors for the words. A last entry of 1 keeps apart x and -x, which a dictionary would confuse."""
    vectors = np.ones((len(features), len(centre) + 1), np.float32)
    vectors[:, :-1] = (features.astype(np.float32) - centre) / scale
    return unit(vectors)
