"""Where a slide has tissue, and which of it can be trusted."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import shapely

from cellwords.arrays import Array
from cellwords.errors import CellwordsError
from cellwords.slide.quality import Cause, Flaw
from cellwords.slide.regions import Regions
from cellwords.slide.window import Window, tiles

MAP_SQUARE_UM = 16.0  # the side of one square of the map

# What a square is to an analysis. The numbers are stored in results.
OUTSIDE = 0  # glass, or outside the regions
NEAR = 1  # searched, but not counted as area
TISSUE = 2  # searched, and counted as area
LEFT_OUT = 3  # tissue that the quality map marks

MOST_LEFT_OUT = 1 / 3  # with more of the tissue left out, the rest cannot stand for it
_CAUSES = {Flaw.BLUR: Cause.OUT_OF_FOCUS, Flaw.FADING: Cause.FADED, Flaw.CLIPPING: Cause.OVEREXPOSED}
_SAMPLE_WINDOWS = 24


@dataclass(frozen=True)
class Tissue:
    """A map of a slide in squares of `MAP_SQUARE_UM`.

    Attributes
    ----------
    squares
        For each square, OUTSIDE, NEAR, TISSUE or LEFT_OUT.
    pixel_size, shape
        Those of the slide at full resolution.
    regions
        The regions to which `squares` is cut.
    flaws
        The quality map: a `Flaw` for each square of the whole slide.
    slide_causes
        Reasons to withhold the scores of any region, such as a wrong stain.
    pieces
        For each square of the whole slide, the number of its nearest piece of tissue, from 0.
    is_painted
        Whether the user has corrected the `flaws`.
    """

    squares: Array
    pixel_size: float
    shape: tuple[int, int]
    regions: Regions
    flaws: Array = field(default_factory=lambda: np.zeros((0, 0), np.uint8))
    slide_causes: tuple[Cause, ...] = ()
    pieces: Array = field(default_factory=lambda: np.zeros((0, 0), np.uint16))
    is_painted: bool = False

    def __post_init__(self) -> None:
        if not self.flaws.size:
            object.__setattr__(self, "flaws", np.zeros(self.squares.shape, np.uint8))
        if not self.pieces.size:
            object.__setattr__(self, "pieces", np.zeros(self.squares.shape, np.uint16))

    @property
    def step(self) -> float:
        """Full-resolution pixels along a square."""
        return MAP_SQUARE_UM / self.pixel_size

    def contains(self, points: Array) -> Array:
        """Which (row, column) points lie on or near sound tissue, and in the regions."""
        return is_searched(self.at(points)) & self.regions.contains(points)

    def at(self, points: Array) -> Array:
        """The value in `squares` under each (row, column) point."""
        return self.squares[self.square_of(points)]

    def square_of(self, points: Array) -> tuple[Array, Array]:
        """The row and the column of the square under each point."""
        last = np.array(self.squares.shape) - 1
        rows, columns = np.clip((points + 0.5) // self.step, 0, last).astype(int).T
        return rows, columns

    def within(self, regions: Regions, *, may_be_empty: bool = False) -> Tissue:
        """The part in some regions. Unless it `may_be_empty`, regions that hold no tissue are an error.

        A square stays area if its centre is in the regions, and is still searched if any part of it may be.
        """
        if regions.include is None and regions.exclude is None:
            return replace(self, regions=regions)
        places = np.nonzero(self.squares)
        values = self.squares[places]
        centres = (np.column_stack(places) + 0.5) * self.step - 0.5
        inside = regions.contains(centres)
        on_edge = ~inside & is_searched(values)
        on_edge[on_edge] = regions.grown(self.step).contains(centres[on_edge])
        if not may_be_empty and not (values[inside] >= TISSUE).any():
            self._refuse_unless_on_tissue(regions)
        squares = np.zeros_like(self.squares)
        squares[places] = np.where(inside, values, np.where(on_edge, NEAR, OUTSIDE))
        return replace(self, squares=squares, regions=regions)

    def _refuse_unless_on_tissue(self, regions: Regions) -> None:
        """Regions that hold the centre of no square of tissue may still lie on one, if they are very small."""
        hint = "Are they this image's, in its full-resolution pixels, as x, y?"
        if regions.include is None:
            if (self.squares >= TISSUE).any():
                raise CellwordsError(f"The excluded regions leave no tissue. {hint}")
            return
        if not regions.include.intersects(shapely.box(0, 0, *self.shape[::-1])):
            raise CellwordsError(f"The regions lie outside the image. {hint}")
        inner_points = shapely.get_coordinates(shapely.point_on_surface(shapely.get_parts(regions.include)))[:, ::-1]
        if not ((self.at(inner_points) >= TISSUE) & regions.contains(inner_points)).any():
            raise CellwordsError(f"The regions hold no tissue. {hint}")

    def windows(self, shape: tuple[int, int], spacing: float, side: int) -> list[Window]:
        """The tiles, of a grid with `spacing` µm pixels, that have work in them."""
        searched = is_searched(self.squares)

        def has_work(window: Window) -> bool:
            top, left, bottom, right = (int(edge * (spacing / MAP_SQUARE_UM)) for edge in window)
            return bool(searched[top : bottom + 1, left : right + 1].any())

        return [window for window in tiles(shape, side) if has_work(window)]

    def sample_windows(self, shape: tuple[int, int], spacing: float, side: int = 384) -> list[Window]:
        """Tiles spread over the tissue for a fit; all of a field."""
        if shape[0] * shape[1] <= _SAMPLE_WINDOWS * side * side:
            return [Window.of(shape)]
        windows = self.windows(shape, spacing, side)
        return [windows[n] for n in np.random.default_rng(0).permutation(len(windows))[:_SAMPLE_WINDOWS]]

    @cached_property
    def patches(self) -> tuple[Array, Array]:
        """The (row, column) centre and the area in mm² of each square of sound tissue, cut at the image's edge."""
        corners = np.argwhere(self.squares == TISSUE).astype(np.float32) * np.float32(self.step)
        sides = np.minimum(np.array(self.shape, np.float32) - corners, np.float32(self.step))
        return corners + sides / 2 - 0.5, sides.prod(axis=1) * np.float32((self.pixel_size / 1000) ** 2)

    @property
    def area(self) -> float:
        """Of sound tissue, in mm²."""
        return float(self.patches[1].sum(dtype=float))

    @cached_property
    def left_out(self) -> dict[Flaw, float]:
        """The share of the tissue in the regions that each flaw takes, largest first."""
        counts = np.bincount(self.flaws[self.squares == LEFT_OUT])
        total = np.count_nonzero(self.squares >= TISSUE)
        commonest_first = np.argsort(-counts, kind="stable").tolist()
        return {Flaw(code): float(counts[code] / total) for code in commonest_first if counts[code]}

    @property
    def left_out_share(self) -> float:
        """The share of the tissue in the regions that the quality map marks."""
        return float(sum(self.left_out.values()))

    @property
    def causes(self) -> tuple[Cause, ...]:
        """Every reason to withhold the scores of these regions. There are none for a sound slide."""
        if self.left_out_share <= MOST_LEFT_OUT or {Cause.WRONG_STAIN, Cause.NOT_TISSUE} & set(self.slide_causes):
            return self.slide_causes
        commonest = next(iter(self.left_out))
        return (*self.slide_causes, _CAUSES.get(commonest, Cause.TOO_LITTLE_LEFT))

    def with_marks(self, marked: Array, flaw: Flaw) -> Tissue:
        """This map with a flaw in those of the `marked` squares that are searched."""
        marked = marked & is_searched(self.squares)
        squares = np.where(marked, np.where(self.squares == TISSUE, LEFT_OUT, OUTSIDE), self.squares)
        return replace(self, squares=squares.astype(np.uint8), flaws=np.where(marked, np.uint8(flaw), self.flaws))

    def with_causes(self, *causes: Cause) -> Tissue:
        """This map with further reasons to withhold the slide's scores."""
        return replace(self, slide_causes=tuple(dict.fromkeys([*self.slide_causes, *causes])))

    def verdict(self, score_anyway: bool = False) -> str:
        """The text of a summary's `quality` column."""
        if not self.causes:
            return "ok"
        return ("overruled: " if score_anyway else "") + "; ".join(self.causes)


def is_searched(squares: Array) -> Array:
    """Which of these values of `Tissue.squares` an analysis looks at."""
    return (squares == NEAR) | (squares == TISSUE)
