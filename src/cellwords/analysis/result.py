"""A result: what the model found, the settings that read it, and the user's decisions, kept apart."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

import cellwords
from cellwords.analysis.cells import REJECTED, Cells, Labelled, place_decisions
from cellwords.analysis.classes import CellClass, Classes
from cellwords.analysis.decisions import Decisions
from cellwords.analysis.description import Analysis
from cellwords.analysis.flags import FLAG_CLEARED, FLAG_SET, flag_probabilities
from cellwords.analysis.found import Found
from cellwords.analysis.histogram import Histogram
from cellwords.analysis.parts import reaches_beyond, summarise_parts
from cellwords.analysis.pieces import CORE_CLASS, choose_pieces, piece_name, piece_regions, scored_pieces
from cellwords.analysis.review_record import ReviewRecord
from cellwords.analysis.source import ModelIdentity, Source
from cellwords.arrays import Array
from cellwords.errors import CellwordsError
from cellwords.formats.atomic import PathLike
from cellwords.formats.contents import Contents
from cellwords.formats.reading import check_inside
from cellwords.records import Record
from cellwords.slide.hotspot import Hotspot
from cellwords.slide.opening import ImageLike, as_slide
from cellwords.slide.quality import Cause, QualitySettings
from cellwords.slide.regions import Regions
from cellwords.slide.tissue import Tissue

if TYPE_CHECKING:
    import pandas as pd

Summary = Record
Headlines = list[tuple[str, str]]

FLAGGED_FROM = 0.5
_RING_RADIUS_UM, _RING_CORNERS = 6.0, 16


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Result[S: QualitySettings](ABC):
    """What an analysis gives. It is immutable: each change makes a new result that shares the arrays.

    Attributes
    ----------
    points : ndarray of shape (n, 2)
        The (row, column) of each listed cell, in full-resolution pixels.
    table : pandas.DataFrame
        A row for each listed cell.
    summary : dict
        The counts and scores.
    settings : Settings
        What turns the model's values into classes and scores.
    found : Found
        Every candidate, whatever its class.
    tissue : Tissue
        The tissue that is scored, with its regions.
    searched : Tissue or None
        The tissue that the model ran on, if that is more.
    decisions, flag_decisions : Decisions
        The classes that the user gave, and the cells whose flag they set or cleared.
    """

    analysis: ClassVar[Analysis]
    SAME_CELL_UM: ClassVar[float]  # a decision this near a candidate is about that candidate

    source: Source
    model: ModelIdentity
    settings: S
    tissue: Tissue
    found: Found
    model_classes: tuple[str, ...]  # those that the model tells apart, in its own order
    own_classes: tuple[CellClass, ...] = ()  # the user's or the model's, beside the analysis's
    searched: Tissue | None = None
    outside_regions: Array | None = None  # a mask of the candidates, which `with_regions` keeps
    decisions: Decisions = field(default_factory=Decisions)
    flag_decisions: Decisions = field(default_factory=Decisions)
    hotspot_centre: tuple[float, float] | None = None
    signed_off: bool = False
    review: ReviewRecord = field(default_factory=ReviewRecord)
    made_by: str = cellwords.__version__  # the release that found the cells

    # What each analysis must supply.

    @abstractmethod
    def _calls(self) -> Array:
        """The model's class for each candidate, as a code of `classes`."""

    @abstractmethod
    def _figures(self) -> Summary:
        """The analysis's own part of the summary, with its `notes`."""

    @abstractmethod
    def headlines(self) -> Headlines:
        """The figures that matter, as pairs of a name and a text."""

    # What an analysis may supply.

    def _settled(self, cells: Cells) -> Cells:
        """Apply whatever else follows from the decisions."""
        return cells

    def _columns(self, rows: Array) -> dict[str, Array]:
        """The table's columns after x and y."""
        return {"class": self.cells.names_of(rows), **self.provenance(rows)}

    @cached_property
    def listed(self) -> Array:
        """The rows of `cells` that the table lists."""
        return np.flatnonzero(self.cells.classes != REJECTED).astype(np.int32)

    @cached_property
    def near_misses(self) -> Array:
        """The rows of candidates that the model turned down, but that are worth a look."""
        return np.empty(0, np.intp)

    @cached_property
    def hotspot(self) -> Hotspot | None:
        """The busiest disc, or the one at `hotspot_centre`."""
        return None

    def strengths(self, rows: Array) -> Array:
        """The value by which each of these cells was called; NaN for one that the user added."""
        return self.values(self.analysis.strength, rows)

    @property
    def named_cut_offs(self) -> dict[str, float]:
        """The strength from which a cell has each class, lowest first."""
        return {}

    def with_cut_offs(self, cut_offs: Mapping[str, float]) -> Self:
        """The same finds under other `named_cut_offs`."""
        return self.with_settings(**cut_offs)

    def histogram(self) -> Histogram | None:
        """How the strengths are spread."""
        return None

    def density(self) -> tuple[Array, float] | None:
        """A map of counted cells per mm², and the side of its squares in µm."""
        return None

    def outlines(self, rows: Array) -> Array:
        """The (row, column) corners of these cells, of shape (n, corners, 2)."""
        angles = np.linspace(0, 2 * np.pi, _RING_CORNERS, endpoint=False)
        ring = np.column_stack([np.sin(angles), np.cos(angles)]) * _RING_RADIUS_UM / self.source.pixel_size
        return self.cells.points[rows, None] + ring

    def rescored(self, model: Any) -> Self:
        """The stored features, called by another model with the same encoder."""
        raise CellwordsError("This result cannot be scored by another model. Run the analysis again.")

    # The cells.

    @cached_property
    def classes(self) -> Classes:
        """Every class that a cell of this result can have."""
        return self.analysis.classes.including(self.own_classes)

    @cached_property
    def labelled(self) -> Labelled:
        """The decisions inside the regions, with their cells' rows and the declared names of their classes."""
        placed = place_decisions(self.decisions, self.found, self._same_cell_radius, self.tissue.regions)
        return placed._replace(labels=self.classes.mapped(placed.labels))

    @cached_property
    def cells(self) -> Cells:
        """Each candidate and added cell, with its class after the user's decisions."""
        calls = self._calls().astype(np.int16, copy=False)
        return self._settled(Cells.of(self.found, calls, self.outside_regions, self.labelled, self.classes))

    @property
    def points(self) -> Array:
        """The (row, column) of each listed cell, in full-resolution pixels."""
        return self.cells.points[self.listed]

    def is_added(self, rows: Array) -> Array:
        """Which of these cells the user added."""
        return rows >= len(self.found)

    def values(self, name: str, rows: Array) -> Array:
        """A column of `found` for these cells; NaN for those that the user added."""
        values = np.full(len(rows), np.nan, np.float32)
        measured = ~self.is_added(rows)
        values[measured] = self.found.columns[name][rows[measured]]
        return values

    def flag_values(self, rows: Array) -> Array:
        """The probability that each of these cells has the analysis's flag: 0 or 1 where the user has said."""
        return flag_probabilities(self, rows, self._same_cell_radius)

    @property
    def _same_cell_radius(self) -> float:
        return self.SAME_CELL_UM / self.source.pixel_size

    # Tables and figures.

    def blocks(self, rows: Array | None = None, size: int = 20_000) -> Iterator[dict[str, Array]]:
        """The table, some rows at a time."""
        rows = self.listed if rows is None else rows
        for start in range(0, max(len(rows), 1), size):
            part = rows[start : start + size]
            y, x = self.cells.points[part].astype(float).round(2).T
            block = {"x": x, "y": y, **self._columns(part)}
            if self.tissue.regions.named or self.pieces:
                block["region"] = self.region_names(part)
            yield block

    def provenance(self, rows: Array) -> dict[str, Array]:
        """Columns that say who decided each class, and what the model had said."""
        names = np.array(self.cells.names)
        measured = ~self.is_added(rows)
        model_class = np.full(len(rows), "", names.dtype)
        model_class[measured] = names[self.cells.calls[rows[measured]]]
        return {"decided_by": np.where(self.cells.decided[rows], "user", "model"), "model_class": model_class}

    @property
    def table(self) -> pd.DataFrame:
        """One row for each listed cell, with x and y in full-resolution pixels."""
        import pandas as pd

        return pd.DataFrame(next(self.blocks(size=max(len(self.listed), 1))))

    @property
    def is_partial(self) -> bool:
        """Whether it holds only the cells that an unfinished run had found."""
        return Cause.UNFINISHED in self.tissue.slide_causes

    @property
    def withheld(self) -> str:
        """Why no score is given, in sentences. It is empty for a sound slide."""
        return "" if self.settings.score_anyway else " ".join(cause.advice for cause in self.tissue.causes)

    @cached_property
    def summary(self) -> Summary:
        """The counts and scores. One that cannot be given is None, and `notes` says why."""
        return {
            **self._figures(),
            "quality": self.tissue.verdict(self.settings.score_anyway),
            "left_out_percent": round(100 * self.tissue.left_out_share, 1),
            "regions": self.tissue.regions.description,
            "tissue_mm2": round(self.tissue.area, 4),
            "user_decisions": len(self.labelled.rows),
            "pixel_size": self.source.pixel_size,
            "model": self.model.name,
            "model_hash": self.model.hash,
        }

    def __repr__(self) -> str:
        shown = ", ".join(f"{name}={value!r}" for name, value in self.summary.items() if value not in (None, ""))
        return f"{type(self).__name__}({shown})"

    # Regions.

    @cached_property
    def pieces(self) -> dict[str, Regions]:
        """The separate pieces of tissue that the score pools, by name. There are none if it has only one."""
        if not scored_pieces(self.tissue):
            return {}
        return piece_regions(self.searched or self.tissue, self.tissue.regions)

    @property
    def pools_cores(self) -> bool:
        """Whether the score pools several cores of a tissue microarray."""
        return sum(region.class_name == CORE_CLASS for region in self.tissue.regions.scored) > 1

    def pieces_at(self, rows: Array) -> Array:
        """The number of the piece of tissue on which each of these cells lies."""
        return self.tissue.pieces[self.tissue.square_of(self.cells.points[rows])]

    def named_regions(self) -> dict[str, Regions]:
        """The parts of the slide that have figures of their own, by name: the regions, and then the pieces."""
        drawn = self.tissue.regions.by_name()
        return drawn | {name: piece for name, piece in self.pieces.items() if name not in drawn}

    def region_names(self, rows: Array) -> Array:
        """The name of the region in which each of these cells lies; or with no regions, of its piece of tissue."""
        if self.tissue.regions.named:
            return self.tissue.regions.names_at(self.cells.points[rows])
        numbers, places = np.unique(self.pieces_at(rows), return_inverse=True)
        return np.array([piece_name(number) for number in numbers.tolist()], str)[places]

    def for_region(self, name: str) -> Self:
        """This result for one of `named_regions` alone.

        Parameters
        ----------
        name : str
            As in `region_summaries`.

        Returns
        -------
        Result
        """
        regions = self.named_regions()
        if name not in regions:
            raise CellwordsError(f"No region is named {name}. The regions are: {', '.join(regions) or 'none'}.")
        return self.for_regions(regions[name])

    def for_regions(self, regions: Regions) -> Self:
        """This result for some part of what was searched. Unlike `with_regions`, it keeps the user's sign-off."""
        part = self._cut_to(regions, may_be_empty=True)
        # The user's sign-off holds for the cells that they were shown, which are the scored ones.
        is_scored = not (self._outside & ~part._outside).any()
        return replace(part, signed_off=self.signed_off and is_scored)

    def region_summaries(self) -> list[Summary]:
        """A summary for each named region, after its name, class and place, and whether the slide's score has it."""
        return [dict(summary) for summary in self._region_summaries]

    @cached_property
    def _region_summaries(self) -> list[Summary]:
        return summarise_parts(self)

    def _cut_to(self, regions: Regions, *, may_be_empty: bool) -> Self:
        searched = self.searched or self.tissue
        return replace(
            self,
            searched=searched,
            tissue=searched.within(regions, may_be_empty=may_be_empty),
            outside_regions=~regions.contains(self.found.points),
            hotspot_centre=None,
            signed_off=False,
            review=replace(self.review, discs=()),
        )

    @property
    def _outside(self) -> Array:
        return np.zeros(len(self.found), bool) if self.outside_regions is None else self.outside_regions

    # Changes, each of which gives a new result.

    def with_settings(self, **changes: Any) -> Self:
        """The same finds under other settings, such as a threshold. Nothing is recomputed from pixels.

        Parameters
        ----------
        **changes
            Fields of `settings`.

        Returns
        -------
        Result
        """
        return replace(self, settings=self.settings.updated(**changes), signed_off=False)

    def with_regions(self, regions: Regions) -> Self:
        """The same finds, scored in other regions of the tissue that was searched.

        Parameters
        ----------
        regions : Regions
            They must lie inside the area that was analysed.

        Returns
        -------
        Result
        """
        if reaches_beyond(regions.searched(), (self.searched or self.tissue).regions, self.source.shape):
            raise CellwordsError("These regions reach beyond the area that was analysed. Run the analysis again.")
        return self._cut_to(regions, may_be_empty=False)

    def with_pieces(self, names: Collection[str]) -> Self:
        """The same finds, with only these of the `pieces` in the score. The others keep their own figures."""
        return self.with_regions(choose_pieces(self.searched or self.tissue, self.tissue.regions, names))

    def with_class(self, name: str, counts: bool, colour: str = "") -> Self:
        """With a class of the user's own, which `counts` or does not."""
        return replace(self, own_classes=(*self.own_classes, self.classes.declared(name, counts, colour)))

    def decide(self, points: ArrayLike, label: str) -> Self:
        """Give a class to the cells at some points. Where there is none, a cell is added.

        Parameters
        ----------
        points : array_like of shape (2,) or (n, 2)
            As (row, column), in full-resolution pixels.
        label : str
            One of `classes`, in any case.

        Returns
        -------
        Result
        """
        if not label.strip():
            raise CellwordsError("A class needs a name.")
        return replace(self, decisions=self._placing(self.decisions, points, self.classes.named(label).name))

    def with_flag(self, points: ArrayLike, is_set: bool) -> Self:
        """Set or clear the analysis's flag, such as "atypical", on the cells at (row, column) points."""
        if self.analysis.flag is None:
            raise CellwordsError(f"The {self.analysis.table} of this analysis have no flag.")
        label = FLAG_SET if is_set else FLAG_CLEARED
        return replace(self, flag_decisions=self._placing(self.flag_decisions, points, label))

    def _placing(self, decisions: Decisions, points: ArrayLike, label: str) -> Decisions:
        clicks = np.asarray(points, np.float32).reshape(-1, 2)
        check_inside(clicks, self.source.shape, "the decision")
        return decisions.with_label(clicks, label, self.found.tree, self._same_cell_radius)

    # Storing.

    def save(self, path: PathLike) -> None:
        """Store everything in one file, which `load_result` and napari open.

        Parameters
        ----------
        path : path-like
            A ``.cwresult`` file.
        """
        from cellwords.analysis.overview import save_with_overview

        save_with_overview(self, path)

    def write_report(self, path: PathLike, image: ImageLike | None = None) -> None:
        """Write the page that the commands write.

        Parameters
        ----------
        path : path-like
            An HTML file.
        image : array_like, Slide or path-like, optional
            For the pictures, if the image was not a file or is no longer where it was.
        """
        slide = None if image is None else as_slide(image, self.source.pixel_size)
        cellwords.report.write_report(self, slide, path)

    def write_geojson(self, path: PathLike) -> None:
        """Write the regions, the hotspot and the cells for QuPath.

        Parameters
        ----------
        path : path-like
            A ``.geojson`` file.
        """
        cellwords.report.export_geojson(self, path)

    def _repr_html_(self) -> str:
        return cellwords.report.as_html(self)

    def contents(self) -> Contents:
        from cellwords.analysis.storing import to_contents

        return to_contents(self)


AnyResult = Result[Any]
