"""What the pathologist adds to a case, and the case's figures."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from qtpy.QtCore import QUrl
from qtpy.QtGui import QDesktopServices
from qtpy.QtWidgets import QWidget

from cellwords.plugin.panels import forms
from cellwords.plugin.panels.runner import Runner
from cellwords.plugin.panels.settings_form import SettingsForm
from cellwords.plugin.task import Task, in_background
from cellwords.study.assessments import CaseAssessment
from cellwords.study.study import Study


class CaseForm(QWidget):
    """Each change is saved at once."""

    def __init__(self, runner: Runner, finish_saving: Callable[[], None]) -> None:
        super().__init__(enabled=False)
        self._runner = runner
        self._study: Study | None = None
        self._case = ""
        self.form = SettingsForm(CaseAssessment)
        self._finish_saving = finish_saving
        self.figures = forms.text_label(style="font-weight: bold")
        self.report_button = forms.button("Case report", "Write a page that prints well, and show it.", self._report)
        outcome = forms.scrolling(self.figures)
        forms.row(
            forms.scrolling(forms.labelled(self.form.rows_without())),
            forms.column(outcome, self.report_button, grow=outcome),
            into=self,
        )
        for name, control in self.form.controls.items():
            control.changed.connect(lambda _, name=name: self._entered(name))
        self.form.controls["comment"].native.returnPressed.connect(self.setFocus)  # keys go to the review again

    def show_case(self, study: Study | None, case: str) -> None:
        self._study, self._case = study, case
        self.setEnabled(bool(study and case))
        with self._runner.plain_errors():
            self.form.show(study.assessment(case) if study and case else CaseAssessment())
        self.refresh()

    def refresh(self) -> None:
        self.figures.setText("Open a slide of the case first.")
        if self._study and self._case:
            with self._runner.plain_errors():
                self._finish_saving()  # since the figures are read from the saved reviews
                lines = [("Case", self._case), *self._study.case_headlines(self._case)]
                self.figures.setText("\n".join(f"{name}: {value}" for name, value in lines))

    def _entered(self, name: str) -> None:
        if self._study:
            with self._runner.plain_errors():
                self._study.assess(self._case, **{name: self.form.values()[name]})
            if name != "comment":
                self.refresh()

    def _report(self) -> None:
        def show(path: Path) -> str:
            QDesktopServices.openUrl(QUrl.fromLocalFile(str(path)))
            return f"Wrote {path}."

        def prepare(study: Study, case: str) -> Task[Path, Path]:
            self._finish_saving()
            return in_background(lambda _: study.write_case_report(case))

        if self._study:
            self._runner.start(partial(prepare, self._study, self._case), show)
