"""The Export tab."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from qtpy.QtWidgets import QApplication, QWidget

from cellwords import suffixes
from cellwords.errors import CellwordsError
from cellwords.plugin.panels import forms
from cellwords.plugin.panels.runner import Runner
from cellwords.plugin.task import Task
from cellwords.plugin.views import ReviewView
from cellwords.report import exports
from cellwords.report.pages import write_report
from cellwords.review.script import as_script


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
                self._save_review,
            ),
            "report": self._saver(
                "Report…",
                "One HTML page that needs no network.",
                ".html",
                lambda r, path: write_report(r.result, r.slide, path),
            ),
            "table": self._saver(
                "Table…",
                "CSV of the cells, with x and y in full-resolution pixels.",
                ".csv",
                lambda r, path: exports.export_table(r.result, path),
            ),
            "decisions": self._saver(
                "My decisions…",
                "CSV of the cells that you decided, rejected ones too.",
                ".decisions.csv",
                lambda r, path: exports.export_decisions(r.result, path),
            ),
            "geojson": self._saver(
                "GeoJSON for QuPath…",
                "Outlines, classes and measurements.",
                ".geojson",
                lambda r, path: exports.export_geojson(r.result, path),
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
        elif self.view.review.is_saved:
            self.saved_in.setText(f"Each change is saved to {self.view.review.path and self.view.review.path.name}.")
        else:
            self.saved_in.setText(
                "Until you save the review, your decisions are kept in your user data folder, and return "
                "when you run on this image again."
            )

    def _saver(self, text: str, tooltip: str, suffix: str, write: Callable[[Any, Path], Any]) -> QWidget:
        def saved(path: Path) -> str:
            self.refresh()
            return f"Saved {path.name}."

        def save() -> None:
            assert self.view
            review, source = self.view.review, self.view.review.result.source
            folder = Path(source.path).parent if source.path else Path()
            if path := forms.ask_where(
                self, text.rstrip("…"), str(folder / f"{source.name}.{review.result.TABLE}{suffix}")
            ):
                self._runner.start(lambda: Task(lambda _: write(review, path), lambda _: path), saved)

        return forms.button(text, tooltip, save)

    @staticmethod
    def _save_review(review: Any, path: Path) -> None:
        review.save(path)

    def _save_model(self, review: Any, path: Path) -> None:
        if review.model is None:
            raise CellwordsError("This result's model is not at hand. Learn from your corrections, or run again.")
        review.model.save(path)
        self.model_files[review.model.identity.hash] = path

    def _copy_script(self) -> None:
        assert self.view
        review = self.view.review
        path = self.model_files.get(review.result.model.hash)
        if path is None and not review.uses_shipped_model:
            self._runner.say("Save the model first, so that the script can name its file.", error=True)
            return
        QApplication.clipboard().setText(
            as_script(review.result, str(path) if path else None, f"viewer.layers[{self.view.image.name!r}].data")
        )
        self._runner.say("Copied. The script repeats the run, without your decisions.")
