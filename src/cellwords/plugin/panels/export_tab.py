"""The Export tab."""

from collections.abc import Callable
from pathlib import Path

from qtpy.QtWidgets import QApplication, QPushButton, QWidget

from cellwords import suffixes
from cellwords.errors import CellwordsError
from cellwords.formats.writing import write_rows
from cellwords.plugin.panels import forms
from cellwords.plugin.panels.runner import Runner
from cellwords.plugin.task import in_background
from cellwords.plugin.views import ReviewView
from cellwords.report import exports
from cellwords.report.pages import write_report
from cellwords.review.script import as_script
from cellwords.review.session import Review


class ExportTab(QWidget):
    def __init__(self, runner: Runner) -> None:
        super().__init__()
        self._runner = runner
        self.view: ReviewView | None = None
        self.model_files: dict[str, Path] = {}  # by hash, where a model is stored
        self.saved_in = forms.text_label()
        self.buttons = {
            "review": self._saver(
                "Save review…",
                "Regions, results, decisions and settings in one file. Drop it on napari to go on.",
                suffixes.REVIEW,
                _save_review,
            ),
            "report": self._saver("Report…", "One HTML page that needs no network.", ".html", _write_report),
            "table": self._saver(
                "Table of cells…",
                "CSV of the cells, with x and y in full-resolution pixels.",
                ".csv",
                lambda review, path: exports.export_table(review.result, path),
            ),
            "regions": self._saver(
                "Table of regions…",
                "CSV with the figures of each region, piece of tissue or core.",
                ".regions.csv",
                _write_regions,
            ),
            "decisions": self._saver(
                "My decisions…",
                "CSV of the cells that you decided, rejected ones too.",
                ".decisions.csv",
                lambda review, path: exports.export_decisions(review.result, path),
            ),
            "geojson": self._saver(
                "GeoJSON for QuPath…",
                "Regions, outlines, classes and measurements.",
                ".geojson",
                lambda review, path: exports.export_geojson(review.result, path),
            ),
            "model": self._saver(
                "Save model…",
                "The model as it now is, for other slides and for --model.",
                suffixes.MODEL,
                self._save_model,
            ),
            "script": forms.button(
                "Copy as script", "Copy the console lines and the command that repeat this run.", self._copy_script
            ),
        }
        forms.column(*self.buttons.values(), self.saved_in, None, into=self)

    def refresh(self) -> None:
        self.setEnabled(self.view is not None)
        if self.view is None:
            self.saved_in.setText("")
        elif self.view.review.is_saved and self.view.review.path:
            self.saved_in.setText(f"Each change is saved to {self.view.review.path.name}. Save review makes a copy.")
        else:
            self.saved_in.setText(
                "Until you save the review, your decisions are kept in your user data folder, and return "
                "when you run on this image again."
            )

    def _saver(self, text: str, tooltip: str, suffix: str, write: Callable[[Review, Path], object]) -> QPushButton:
        def saved(path: Path) -> str:
            self.refresh()
            return f"Saved {path.name}."

        def save() -> None:
            assert self.view
            review, source = self.view.review, self.view.result.source
            folder = Path(source.path).parent if source.path else Path()
            suggestion = folder / f"{source.name}.{self.view.analysis.table}{suffix}"
            if path := forms.ask_where(self, text.rstrip("…"), str(suggestion)):
                self._runner.start(lambda: in_background(lambda _: write(review, path)), lambda _: saved(path))

        return forms.button(text, tooltip, save)

    def _save_model(self, review: Review, path: Path) -> None:
        if review.model is None:
            raise CellwordsError("This result's model is not at hand. Learn from your corrections, or run again.")
        review.model.save(path)
        self.model_files[review.model.identity.hash] = path

    def _copy_script(self) -> None:
        assert self.view
        review = self.view.review
        model_file = self.model_files.get(review.result.model.hash)
        if model_file is None and not review.uses_shipped_model:
            self._runner.say("Save the model first, so that the script can name its file.", error=True)
            return
        image = f"viewer.layers[{self.view.image.name!r}].data"
        QApplication.clipboard().setText(as_script(review.result, str(model_file) if model_file else None, image))
        self._runner.say("Copied. The script repeats the run, without your decisions.")


def _save_review(review: Review, path: Path) -> None:
    """A review that has a file keeps it, and gets a copy. A study would otherwise miss every later decision."""
    keeps_its_file = review.is_saved and not review.save_error
    if keeps_its_file and review.path and path.resolve() != review.path.resolve():
        review.result.save(path)
    else:
        review.save(path)


def _write_report(review: Review, path: Path) -> None:
    write_report(review.result, review.slide, path)


def _write_regions(review: Review, path: Path) -> None:
    rows = review.result.region_summaries()
    if not rows:
        raise CellwordsError("This result has no named regions, and only one piece of tissue.")
    write_rows(path, rows)
