"""Learning kinds of tissue from strokes on one slide, quickly enough to follow the brush."""

import math
from collections.abc import Mapping
from functools import lru_cache, partial

import numpy as np
from numpy.typing import ArrayLike

from cellwords.arrays import Array
from cellwords.dictionary.classifier import CellWordsClassifier
from cellwords.errors import CellwordsError
from cellwords.formats.atomic import PathLike
from cellwords.formats.reading import check_inside
from cellwords.painting.encoder import HALO, SQUARE_UM, TILE, Encoder, Section, shipped_encoder
from cellwords.painting.model import TissueModel, standardised
from cellwords.painting.tissue_map import TissueMap
from cellwords.progress import Progress, silent
from cellwords.slide.opening import ImageLike, as_slide
from cellwords.slide.window import Window
from cellwords.slide.workers import Workers

_TILES_KEPT = 128  # about 250 MB
_QUICK_PIXELS = 3e6  # of the network's input, which one core describes in about a second
_MOST_SAMPLES = 1500  # of each class on each slide
_MOST_CLASSES = 32
_MOST_ATOMS, _SAMPLES_TO_AN_ATOM = 16, 6
_SPARSITY, _ROUNDS = 0.1, 5
_SPREAD = 0.3  # the length of standardised features. With more, the words fit the strokes too closely.


class Teacher:
    """Paint to teach: learn the kinds of tissue on a slide from a few strokes.

    It keeps the features of what it has seen, so each further stroke costs little.

    Parameters
    ----------
    image : Slide, path-like or array_like
        In H&E or IHC.
    pixel_size : float, optional
        In µm, if the image does not state it.
    model : TissueModel or path-like, optional
        What was taught on other slides, to which the strokes on this one add.
    workers : int, optional
        The number of threads. By default, one for each core.
    progress : callable, optional
        Follows the first look at the slide.

    Attributes
    ----------
    model : TissueModel or None
        That of the last `fit`.

    Examples
    --------
    >>> from cellwords.samples import synthetic_ihc
    >>> image = np.hstack([synthetic_ihc((256, 256), radius=radius).image for radius in (5, 2.5)])
    >>> teacher = Teacher(image, pixel_size=0.5)
    >>> rows = range(20, 236)
    >>> model = teacher.fit({"Tumour": [(row, 120) for row in rows], "Stroma": [(row, 380) for row in rows]})
    >>> teacher.map().regions().description
    'Tumour (1 region)'
    """

    def __init__(
        self,
        image: ImageLike,
        pixel_size: float | None = None,
        model: TissueModel | PathLike | None = None,
        *,
        workers: int | None = None,
        progress: Progress = silent,
    ) -> None:
        self._workers = Workers(workers)
        self._section = Section.of(as_slide(image, pixel_size), self._workers, progress)
        self.model = self._earlier = None if model is None else TissueModel.of(model)
        if self._earlier is not None:
            self._earlier.check_stains(self._section)
        self._encoder = self._earlier.encoder if self._earlier else shipped_encoder(self._section.stains)
        self._features = lru_cache(_TILES_KEPT)(partial(self._section.features, self._encoder))
        self._painted: dict[tuple[int, int], Array] = {}  # the features of each square that was ever painted

    def fit(self, strokes: Mapping[str, ArrayLike], progress: Progress = silent) -> TissueModel:
        """Learn from all of the strokes on this slide.

        Parameters
        ----------
        strokes : mapping
            For each class's name, the (row, column) of painted points in full-resolution pixels.
            Name the tissue that is to be scored "Tumour".
        progress : callable, optional
            Called with a stage's name, the steps done and their total.

        Returns
        -------
        TissueModel
        """
        earlier = self._earlier
        examples = (
            {name: earlier.samples[earlier.labels == n] for n, name in enumerate(earlier.names)} if earlier else {}
        )
        for spelling, points in strokes.items():
            if len(squares := self._squares_under(points)):
                name = next((known for known in examples if known.casefold() == spelling.casefold()), spelling)
                samples = self._samples_at(squares, progress)
                examples[name] = np.concatenate([examples[name], samples]) if name in examples else samples
        if not 2 <= len(examples) <= _MOST_CLASSES or not all(name.strip() for name in examples):
            raise CellwordsError(f"Paint from two to {_MOST_CLASSES} named classes: the tumour, and anything else.")
        self.model = _learn(examples, self._encoder)
        return self.model

    def map(self, window: Window | None = None, progress: Progress = silent) -> TissueMap:
        """Map a `window` of (top, left, bottom, right) in full-resolution pixels; by default, the whole slide."""
        if self.model is None:
            raise CellwordsError("Paint some strokes, and fit them, before asking for a map.")
        squares = self._section.squares_of(window)
        return self.model.map_squares(self._section, squares, self._features, self._workers, progress)

    def quick_window(self, view: Window) -> Window:
        """The middle of a view, as much as can be mapped within about two seconds."""
        top, left, bottom, right = Window(*view).clipped(self._section.slide.shape)
        height, width = max(bottom - top, 0), max(right - left, 0)
        most = _QUICK_PIXELS * (self._encoder.spacing * self._section.step / SQUARE_UM) ** 2
        cut = (1 - min(math.sqrt(most / max(height * width, 1)), 1)) / 2
        down, across = int(cut * height), int(cut * width)
        return Window(top + down, left + across, bottom - down, right - across)

    def _squares_under(self, points: ArrayLike) -> Array:
        """The (row, column) of the painted squares; an even spread of them if there are very many."""
        painted = np.asarray(points, float).reshape(-1, 2)
        check_inside(painted, self._section.slide.shape, "the strokes")
        shape = self._section.is_tissue.shape
        rows, columns = (painted // self._section.step).astype(int).T
        numbers = np.unique(np.ravel_multi_index((rows, columns), shape, mode="clip"))
        return np.column_stack(np.unravel_index(numbers[:: len(numbers) // _MOST_SAMPLES + 1], shape))

    def _samples_at(self, squares: Array, progress: Progress) -> Array:
        places = [(row, column) for row, column in squares.tolist()]
        new = np.array([place for place in places if place not in self._painted], int).reshape(-1, 2)
        corners = {(row, column) for row, column in (new // TILE * TILE).tolist()}
        tiles = [tile for tile in self._section.tiles if tile.origin in corners]
        described = self._workers.map(self._features, tiles, "Reading the strokes", progress)
        for tile, features in zip(tiles, described, strict=True):
            for row, column in new[tile.contains(new)].tolist():
                self._painted[row, column] = features[row - tile.top + HALO, column - tile.left + HALO].copy()
        return np.array([self._painted[place] for place in places])


def _learn(examples: Mapping[str, Array], encoder: Encoder) -> TissueModel:
    counts = [len(samples) for samples in examples.values()]
    samples, labels = np.concatenate(list(examples.values())), np.repeat(np.arange(len(counts), dtype=np.uint8), counts)

    # Each class weighs the same in the standardising, however much of it was painted.
    weights = 1 / np.take(counts, labels)
    centre = np.average(samples, axis=0, weights=weights)
    deviation = np.sqrt(np.average((samples - centre) ** 2, axis=0, weights=weights))
    scale = (deviation + 0.1 * deviation.mean() + 1e-6) * math.sqrt(len(centre)) / _SPREAD
    centre, scale = centre.astype(np.float32), scale.astype(np.float32)

    atoms = int(np.clip(min(counts) // _SAMPLES_TO_AN_ATOM, 1, _MOST_ATOMS))
    classifier = CellWordsClassifier(
        atoms, lam=_SPARSITY, gamma=_SPARSITY, validation_fraction=0, max_iter=_ROUNDS, random_state=0
    )
    classifier.fit(standardised(samples, centre, scale), labels)
    return TissueModel(tuple(examples), encoder, classifier.words_, centre, scale, samples, labels)
