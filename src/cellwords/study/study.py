"""A folder of results as a study: its worklist, its cases and its final tables."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from cellwords.batch.cohort import run_cohort
from cellwords.errors import CellwordsError
from cellwords.formats.atomic import PathLike
from cellwords.formats.listing import list_images
from cellwords.progress import Progress, silent
from cellwords.records import Record
from cellwords.review.files import load_model
from cellwords.review.places import observer_folder, observers_of
from cellwords.review.session import Review
from cellwords.study import assessments
from cellwords.study.assessments import CaseAssessment
from cellwords.study.case_report import case_report_path, write_case_report
from cellwords.study.cases import Case
from cellwords.study.collecting import cases_of, collect
from cellwords.study.figures import REVIEWED, SlideFigures
from cellwords.study.manifest import ManifestRow, read_manifest, stain_named, tasks_for
from cellwords.study.shelf import UNNAMED, Shelf, SlideRecord, natural_key
from cellwords.study.worklist import Entry


class Study:
    """The results in a folder, with their reviews and cases.

    Parameters
    ----------
    folder : path-like
        Where ``cellwords run``, ``detect`` or ``score`` wrote, or where `run` is to write.
    observer : str, optional
        Who is reviewing. Each observer has their own reviews and entries, and does not see the others'.

    Examples
    --------
    >>> study = Study("results", observer="AB")  # doctest: +SKIP
    >>> for entry in study.worklist():  # doctest: +SKIP
    ...     print(entry.name, entry.status, entry.headline)
    >>> study.collect()["cases"]  # doctest: +SKIP
    """

    def __init__(self, folder: PathLike, observer: str | None = None) -> None:
        self.folder = Path(folder).absolute()
        if self.folder.is_file():
            raise CellwordsError(f"{folder} is a file. A study is a folder of results.")
        self._own_folder = observer_folder(self.folder, observer)
        self.observer = self._own_folder.name if observer else None
        self._shelf = Shelf(self.folder)

    def __repr__(self) -> str:
        return f"Study({str(self.folder)!r}, observer={self.observer!r})"

    # Analysing.

    def run(
        self,
        manifest: PathLike,
        *,
        pixel_size: float | None = None,
        models: Iterable[PathLike] = (),
        progress: Progress = silent,
        **settings: Any,
    ) -> list[Record]:
        """Analyse the slides of a manifest, as ``cellwords run`` does. Those that are finished are skipped.

        Parameters
        ----------
        manifest : path-like
            A table with the columns slide, case and stain, and optionally pixel_size, regions and scene.
        pixel_size : float, optional
            In µm, where neither a row nor its file gives it.
        models : iterable of path-like, optional
            Model files, each in place of the shipped one of its analysis.
        progress : callable, optional
            Called with (stage, done, total).
        **settings
            Fields of `MitosisSettings` and `IhcSettings`.

        Returns
        -------
        list of dict
            A summary for each slide. One that failed has an `error`.
        """
        rows = read_manifest(Path(manifest))
        tasks = tasks_for(rows, models=map(load_model, models), settings=settings, pixel_size=pixel_size)
        protected = [Path(manifest), *(row.regions for row in rows if row.regions)]
        return run_cohort(tasks, self.folder, protected=protected, progress=progress)

    def analyse(
        self,
        inputs: Iterable[PathLike],
        stain: str,
        *,
        case: str = "",
        pixel_size: float | None = None,
        progress: Progress = silent,
        **settings: Any,
    ) -> list[Record]:
        """Add slides of one stain to the study.

        Parameters
        ----------
        inputs : iterable of path-like
            Slides, or folders of them.
        stain : {"he", "er", "pr", "ki67"}
            Decides the analysis.
        case : str, optional
            The case of them all. Without it, each is a case by itself.
        pixel_size : float, optional
            In µm, for the slides that state none.
        progress : callable, optional
            Called with (stage, done, total).
        **settings
            Those of the analysis.

        Returns
        -------
        list of dict
            A summary for each slide. One that failed has an `error`.
        """
        paths = [inputs] if isinstance(inputs, str | Path) else inputs
        rows = [ManifestRow(Path(path), case, stain_named(stain)) for path in paths]
        return run_cohort(tasks_for(rows, settings=settings, pixel_size=pixel_size), self.folder, progress=progress)

    def new_slides(self) -> list[Path]:
        """The slides in the study's own folder that have not been analysed."""
        try:
            images = list_images([self.folder])
        except CellwordsError:
            return []
        known = {slide.slide_path for slide in self._own_slides() if slide.result_path}
        new = [image for image in images if image.resolve() not in known and image not in known]
        return sorted(new, key=lambda image: natural_key(str(image)))

    # Reviewing.

    def worklist(self) -> list[Entry]:
        """List the slides, case by case in natural order, as this observer has them. No result is opened.

        Returns
        -------
        list of Entry
        """
        return [Entry.of(slide) for slide in self._own_slides()]

    def open(self, entry: Entry | str) -> Review:
        """Open this observer's review of a slide. Each change to it is saved.

        Parameters
        ----------
        entry : Entry or str
            From `worklist`, or its name.

        Returns
        -------
        Review
        """
        entry = self._entry_named(entry) if isinstance(entry, str) else entry
        if entry.result_path is None:
            raise CellwordsError(f"{entry.name} has no result. {entry.error}")
        return Review.open(entry.result_path, observer=self.observer)

    def next_after(self, entry: Entry | None = None) -> Entry | None:
        """The next slide that awaits review, going round to the start; None if no other does."""
        entries = [each for each in self.worklist() if each.result_path]
        paths = [each.result_path for each in entries]
        if entry is not None and entry.result_path in paths:
            place = paths.index(entry.result_path)
            entries = entries[place + 1 :] + entries[:place]
        return next((each for each in entries if each.status != REVIEWED), None)

    def observers(self) -> list[str]:
        """The names of those who have reviewed anything."""
        return observers_of(self.folder)

    # Cases.

    def cases(self) -> list[str]:
        """The cases' names, in natural order."""
        return sorted({name for slide in self._own_slides() for name in slide.cases}, key=natural_key)

    def assessment(self, case: str) -> CaseAssessment:
        """What this observer has entered for a case."""
        entered = assessments.read_assessment(self._own_folder, case)
        return entered.assessment if entered else CaseAssessment()

    def assess(self, case: str, **changes: Any) -> CaseAssessment:
        """Enter what is judged by eye, and save it.

        Parameters
        ----------
        case : str
            One of `cases`.
        **changes
            Fields of `CaseAssessment`, such as ``tubules=2``. The others keep their values.

        Returns
        -------
        CaseAssessment
        """
        self._slides_of(case)
        assessment = self.assessment(case).updated(**changes)
        assessments.write_assessment(self._own_folder, case, assessment)
        return assessment

    def case_row(self, case: str) -> Record:
        """A case's figures under the names of cases.csv, as this observer has them."""
        return self._own_case(case).row

    def case_headlines(self, case: str) -> list[tuple[str, str]]:
        """A case's grade and figures, as pairs of a name and a text."""
        return self._own_case(case).headlines()

    def write_case_report(self, case: str, path: PathLike | None = None) -> Path:
        """Write a page that prints on one sheet, with a case's figures as this observer has them.

        Parameters
        ----------
        case : str
            One of `cases`.
        path : path-like, optional
            The default is ``cases/CASE.html``, in the observer's folder if there is one.

        Returns
        -------
        pathlib.Path
        """
        path = Path(path or case_report_path(self._own_folder, case))
        write_case_report(self._own_case(case), path)
        return path

    # The final tables.

    def collect(self, *, reports: bool = False, progress: Progress = silent) -> dict[str, Path]:
        """Write the study's tables, from the results and every observer's reviews.

        Parameters
        ----------
        reports : bool, default False
            Also write each case's report, into the folder ``cases``.
        progress : callable, optional
            Called with (stage, done, total).

        Returns
        -------
        dict
            The paths of "slides", "regions" and "cases"; and, once observers have given their names, of
            "observers" and "agreement".
        """
        return collect(self._shelf, progress, reports=reports)

    def _own_slides(self) -> list[SlideRecord]:
        return self._shelf.slides([self.observer or UNNAMED])

    def _slides_of(self, case: str) -> list[SlideRecord]:
        slides = self._shelf.slides([self.observer or UNNAMED], case)
        if not slides:
            raise CellwordsError(f"The study has no case {case!r}.")
        return slides

    def _own_case(self, name: str) -> Case:
        cases = cases_of(map(SlideFigures.of, self._slides_of(name)), [self.observer or UNNAMED], self._shelf)
        return next(case for case in cases if case.name == name)

    def _entry_named(self, name: str) -> Entry:
        matches = [entry for entry in self.worklist() if entry.name == name]
        if len(matches) != 1:
            raise CellwordsError(f"The study has {len(matches) or 'no'} slides named {name!r}. Choose from worklist().")
        return matches[0]
