"""The panels that extract candidates and train a mitosis model."""

from napari.layers import Points, Shapes
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QCheckBox

from cellwords import suffixes
from cellwords.errors import CellwordsError, UnknownClassError
from cellwords.mitosis.classes import CLASSES
from cellwords.mitosis.model import MitosisModel
from cellwords.mitosis.settings import TrainingSettings
from cellwords.plugin import training
from cellwords.plugin.panels import forms
from cellwords.plugin.panels.choosers import AnnotationChooser, ImageHeader, pixel_size_box
from cellwords.plugin.panels.dialogs import ask_meaning
from cellwords.plugin.panels.settings_form import SettingsForm
from cellwords.plugin.panels.tool import Controls, ToolPanel
from cellwords.plugin.task import Task

_MODELS = f"*{suffixes.MODEL}"


class CandidatesPanel(ToolPanel):
    def controls(self) -> Controls:
        self.header = ImageHeader(self.controller, self.runner)
        self.model = forms.file_chooser("Whose candidates to show. Leave it empty for the shipped model's.", _MODELS)
        self.run_button = forms.button(
            "Extract candidates", "Add a points layer of every cell that the model would look at.", self.run
        )
        return self.header, forms.labelled({"Model": self.model}), self.run_button, None

    def run(self) -> None:
        self.runner.start(
            lambda: training.extract_candidates(self.header.layer, model=forms.chosen(self.model), viewer=self.viewer),
            lambda layer: f"{len(layer.data):,} candidates.",
        )


class TrainingPanel(ToolPanel):
    def controls(self) -> Controls:
        self.header, self.form = ImageHeader(self.controller, self.runner), SettingsForm(TrainingSettings)
        self.points = AnnotationChooser(
            self.controller, Points, "The marked cells: mitoses, unless the layer has a class feature."
        )
        self.folder = forms.file_chooser("Images with point files beside them, or a study's reviews.", mode="d")
        self.folder_pixel_size = pixel_size_box()
        self.complete = QCheckBox("Every mitosis is marked", toolTip="Lets unmarked candidates serve as negatives.")
        self.region = AnnotationChooser(self.controller, Shapes, "Where every mitosis is marked.", "the whole image")
        self.out = forms.file_chooser("Where the model is saved.", _MODELS, "w")
        self.start = forms.file_chooser("The model to start from. Leave it empty for the shipped one.", _MODELS)
        self.run_button = forms.button("Train", "Learn the words, and show them with the training curves.", self.run)
        self._meanings: dict[str, str] = {}  # of the user's own names for classes
        self.runner.refused.connect(self._ask_about_class, Qt.ConnectionType.QueuedConnection)
        sources = {"Points": self.points, "Or a folder": self.folder, "Its pixel size": self.folder_pixel_size}
        rest = {"": self.complete, "within": self.region, **self.form.rows("preset"), "Save as": self.out}
        expert = forms.labelled({"Start from": self.start, **self.form.rows_without(["preset"])})
        return (
            self.header,
            forms.labelled(sources | rest),
            self.run_button,
            forms.folded("Expert settings", expert),
            None,
        )

    def _ask_about_class(self, error: Exception) -> None:
        if isinstance(error, UnknownClassError) and (meaning := ask_meaning(self, error.label, CLASSES)):
            self._train(self._meanings | {error.label: meaning})

    def run(self) -> None:
        self._train({})

    def _train(self, meanings: dict[str, str]) -> None:
        self._meanings = meanings

        def prepare() -> Task[training.Trained, MitosisModel]:
            out, folder = forms.chosen(self.out), forms.chosen(self.folder)
            if out is None:
                raise CellwordsError("Choose where to save the model.")
            out = out if out.suffix == suffixes.MODEL else out.with_name(out.name + suffixes.MODEL)
            is_complete = self.complete.isChecked()
            complete_in = self.region.layer if is_complete and not folder else None
            return training.train_model(
                folder or self.header.layer,
                None if folder else self.points.layer,
                (self.folder_pixel_size.value() or None) if folder else None,
                fully_labelled=is_complete if complete_in is None else complete_in,
                model=forms.chosen(self.start),
                class_map=meanings,
                out=out,
                viewer=self.viewer,
                **self.form.values(),
            )

        self.runner.start(
            prepare,
            lambda model: f"Saved. {model.accuracy} To use it, choose it in the Mitoses panel's expert settings.",
        )
