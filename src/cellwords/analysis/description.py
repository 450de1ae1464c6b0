"""The description of an analysis: all that the review, the report, the cohort, the panels and the command know of it.

A description is light to import, so that `cellwords --help` is quick. It imports its model and result when asked.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, ClassVar, Literal, NamedTuple

from cellwords.analysis.classes import Classes
from cellwords.errors import CellwordsError
from cellwords.progress import Progress
from cellwords.records import Record
from cellwords.settings import Settings

if TYPE_CHECKING:
    from cellwords.analysis.guidance import Guidance
    from cellwords.analysis.model import StoredModel
    from cellwords.analysis.result import AnyResult
    from cellwords.slide.base import Slide
    from cellwords.slide.opening import ImageLike


class CellFlag(NamedTuple):
    """A second attribute of a counted cell, such as being atypical. The model gives its probability.

    The user's `key` switches it, and a cell of the class `implied_by` always has it.
    """

    name: str
    key: str
    implied_by: str = ""


class Learnt(NamedTuple):
    """The model after learning, which is the same object if it could not be bettered, and what changed in words."""

    model: StoredModel
    account: str


def phrases(summary: Mapping[str, object], **patterns: str) -> str:
    """Each figure that a summary gives, put into its pattern, with semicolons between them."""
    return "; ".join(
        pattern.format(summary[name]) for name, pattern in patterns.items() if summary.get(name) is not None
    )


class Analysis(ABC):
    """Subclass it once for each analysis, and give an instance to `cellwords.analyses.register`."""

    name: ClassVar[str]
    """Names the summary of a cohort: NAME-summary.csv."""
    title: ClassVar[str]
    """A word or two for a panel."""
    heading: ClassVar[str]
    """What a report is of."""
    table: ClassVar[str]
    """What the cells are called, and so a slide's files: SLIDE.TABLE.csv."""
    command: ClassVar[str]
    help: ClassVar[str]
    function: ClassVar[str]
    """The name in `cellwords` of the function that runs it."""
    result_format: ClassVar[str]
    """The name of its results' stored format."""

    settings: ClassVar[type[Settings]]
    main_settings: ClassVar[tuple[str, ...]] = ()
    """Those that a panel shows without being asked."""
    stains: ClassVar[Mapping[str, Mapping[str, object]]]
    """The stains of a manifest that it takes, each with the settings that it implies."""

    classes: ClassVar[Classes]
    added_class: ClassVar[str]
    """The class of a cell that the user adds by a click, or accepts though the model had not."""
    flag: ClassVar[CellFlag | None] = None
    marker: ClassVar[Literal["ring", "outline"]] = "ring"
    marker_radius_um: ClassVar[float] = 9.0
    strength: ClassVar[str] = "score"
    """The name of the value by which a cell is called."""
    reviews_early: ClassVar[bool] = False
    """Whether `run` takes `on_partial`, so that a review can start while it goes on."""

    index_columns: ClassVar[tuple[str, ...]]
    """The headline figures of the summary, for lists of slides."""
    category_columns: ClassVar[tuple[str, ...]] = ()
    """Figures on which observers agree or not, as measured by kappa."""
    measure_columns: ClassVar[tuple[str, ...]] = ()
    """Figures on which observers agree more or less, as measured by the intraclass correlation."""
    highest_score: ClassVar[int | None] = None
    """If its main figure is a score that waits for review: the highest, which no other slide of a case can raise."""

    @property
    @abstractmethod
    def model(self) -> type[StoredModel]: ...

    @property
    @abstractmethod
    def result(self) -> type[AnyResult]: ...

    @abstractmethod
    def run(self, image: ImageLike, pixel_size: float | None = None, **options: Any) -> AnyResult:
        """Analyse an image. The options are its settings, and `model`, `regions`, `workers`, `scheduler`,
        `progress`, `on_tile` and `checkpoint`.
        """

    def learn(self, result: Any, model: Any, slide: Slide | None, progress: Progress) -> Learnt:
        """Retrain a model on the decisions of a result."""
        raise CellwordsError(f"{self.title} cannot learn from corrections.")

    def guide(self, result: Any) -> Guidance:
        """What the reviewer should decide next. Unless an analysis knows better, that is every listed cell."""
        from cellwords.analysis.guidance import through_every_cell

        return through_every_cell(result)

    def in_brief(self, summary: Record) -> str:
        """A slide's figures in a few words for a worklist, the verdict first."""
        return "; ".join(f"{name} {summary[name]}" for name in self.index_columns if summary.get(name) is not None)

    def case_columns(self, stain: str) -> dict[str, str]:
        """The columns that a slide of this stain fills in cases.csv, each with its name in the summary.

        The first is the main figure: of several such slides, the one where it is highest stands for the case.
        """
        return {f"{stain}_{column}": column for column in self.index_columns}

    def methods(self, result: Any) -> str:
        """How the figures were made, in sentences that a paper can quote."""
        return ""

    def __repr__(self) -> str:
        return f"<analysis {self.name!r}>"
