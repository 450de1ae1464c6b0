"""The smaller panels: candidates, training, normalising and comparing."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import napari
from napari.layers import Points, Shapes
from qtpy.QtWidgets import QCheckBox, QTableWidget, QTableWidgetItem, QWidget

from cellwords import suffixes
from cellwords.batch.jobs import save_slide
from cellwords.colour.normalizer import Normalizer
from cellwords.colour.settings import METHODS, ColourSettings
from cellwords.errors import CellwordsError
from cellwords.mitosis.settings import TrainingSettings
from cellwords.plugin import analysing, colouring, layers, teaching
from cellwords.plugin.panels import forms
from cellwords.plugin.panels.choosers import ImageHeader, LayerChooser, image_chooser, pixel_size_box
from cellwords.plugin.panels.guided import scrolling
from cellwords.plugin.panels.runner import Runner
from cellwords.plugin.task import Task
from cellwords.slide.workers import Workers

_MODELS = f"*{suffixes.MODEL}"


class ToolPanel(QWidget):
    def __init__(self, napari_viewer: napari.Viewer) -> None:
        super().__init__()
        self.viewer = layers.viewer_of(None, napari_viewer)
        self.runner = Runner(self.viewer)
        body = forms.column(*self.controls())
        self.runner.busy_changed.connect(body.setDisabled)
        forms.column(scrolling(body), self.runner, into=self)
        self.setMinimumWidth(340)
        self.setContentsMargins(2, 0, 6, 0)

    def controls(self) -> Sequence[Any]:
        raise NotImplementedError


class CandidatesPanel(ToolPanel):
    def controls(self) -> Sequence[Any]:
        self.header = ImageHeader(self.viewer)
        self.model = forms.file_chooser("Whose candidates to show. Leave it empty for the shipped model's.", _MODELS)
        self.run_button = forms.button(
            "Extract candidates", "Add a points layer of every cell that the model would look at.", self.run
        )
        return self.header, forms.labelled({"Model": self.model}), self.run_button, None

    def run(self) -> None:
        self.runner.start(
            lambda: analysing.extract_candidates(self.header.layer, model=forms.chosen(self.model), viewer=self.viewer),
            lambda layer: f"{len(layer.data):,} candidates.",
        )


class TrainingPanel(ToolPanel):
    def controls(self) -> Sequence[Any]:
        self.header, self.form = ImageHeader(self.viewer), forms.SettingsForm(TrainingSettings)
        self.points = LayerChooser(
            self.viewer, Points, "The marked cells: mitoses, unless the layer has a class feature."
        )
        self.folder = forms.file_chooser("Images with point files beside them, in place of the layers above.", mode="d")
        self.folder_pixel_size = pixel_size_box()
        self.complete = QCheckBox("Every mitosis is marked", toolTip="Lets unmarked candidates serve as negatives.")
        self.region = LayerChooser(self.viewer, Shapes, "Where every mitosis is marked.", "the whole image")
        self.out = forms.file_chooser("Where the model is saved.", _MODELS, "w")
        self.start = forms.file_chooser("The model to start from. Leave it empty for the shipped one.", _MODELS)
        self.run_button = forms.button("Train", "Learn the words, and show them with the training curves.", self.run)
        sources = {"Points": self.points, "Or a folder": self.folder, "Its pixel size": self.folder_pixel_size}
        rest = {"": self.complete, "within": self.region, **self.form.rows("preset"), "Save as": self.out}
        expert = forms.labelled({"Start from": self.start, **self.form.rows(without=["preset"])})
        return (
            self.header,
            forms.labelled(sources | rest),
            self.run_button,
            forms.folded("Expert settings", expert),
            None,
        )

    def run(self) -> None:
        def prepare() -> Task:
            out, folder = forms.chosen(self.out), forms.chosen(self.folder)
            if out is None:
                raise CellwordsError("Choose where to save the model.")
            out = out if out.suffix == suffixes.MODEL else out.with_name(out.name + suffixes.MODEL)
            region = None if folder else self.region.layer
            complete = self.complete.isChecked() and (True if region is None else region)
            data = (
                (folder, None, self.folder_pixel_size.value() or None)
                if folder
                else (self.header.layer, self.points.layer)
            )
            return teaching.train_model(
                *data,
                fully_labelled=complete,
                model=forms.chosen(self.start),
                out=out,
                viewer=self.viewer,
                **self.form.values(),
            )

        self.runner.start(
            prepare,
            lambda model: f"Saved. {model.accuracy} To use it, choose it in the Mitoses panel's expert settings.",
        )


class ColourPanel(ToolPanel):
    def image_and_target(self) -> dict[str, Any]:
        self.form, self.image = forms.SettingsForm(ColourSettings), image_chooser(self.viewer)
        self.target_layer = image_chooser(self.viewer, "The layer whose colours to take.", "built-in reference")
        self.target_file = forms.file_chooser("An image or a saved target, in place of the choice above.")
        return {"Image": self.image, "Target": self.target_layer, "Or a file": self.target_file}

    @property
    def target(self) -> Any:
        return forms.chosen(self.target_file) or self.target_layer.layer


class NormalisePanel(ColourPanel):
    def controls(self) -> Sequence[Any]:
        rows = self.image_and_target() | self.form.rows("method")
        self.stretched = QCheckBox("Stretched image", toolTip="Also add the image after STRESS.")
        self.each_stain = QCheckBox("Each stain", toolTip="Also add each stain on its own.")
        self.run_button = forms.button("Normalise", "Add the normalised image as a new layer.", self.run)
        self.export_button = forms.button(
            "Export…", "Write the normalised image as a pyramidal OME-TIFF, with its pixel size.", self.export
        )
        self.save_button = forms.button("Save target…", "Store the target's colours for reuse.", self.save_target)
        expert = forms.folded("Expert settings", forms.labelled(self.form.rows(without=["method"])))
        return (
            forms.labelled(rows),
            forms.row(self.stretched, self.each_stain),
            self.run_button,
            forms.row(self.export_button, self.save_button),
            expert,
            None,
        )

    def run(self) -> None:
        extras = {
            "stretched": self.stretched.isChecked(),
            "each_stain": self.each_stain.isChecked(),
            "viewer": self.viewer,
        }
        self.runner.start(lambda: colouring.normalize(self.image.layer, self.target, **extras, **self.form.values()))

    def export(self) -> None:
        def prepare(path: Path) -> Task:
            make_slide, fitted = layers.slide_reader(self.image.layer), self._fitter()
            if (source := layers.path_of(self.image.layer)) and path.resolve() == source.resolve():
                raise CellwordsError("That would overwrite the image itself. Choose another name.")
            return Task(lambda progress: save_slide(fitted().transform(make_slide()), path, Workers(), progress), str)

        if path := forms.ask_where(self, "Export", "normalised.ome.tif"):
            self.runner.start(lambda: prepare(path), lambda _: f"Saved {path.name}.")

    def save_target(self) -> None:
        def prepare() -> Task:
            fitted = self._fitter()
            return Task(lambda _: fitted().save(path), str)

        if path := forms.ask_where(self, "Save target", f"target{suffixes.TARGET}"):
            self.runner.start(prepare, lambda _: f"Saved {path.name}.")

    def _fitter(self) -> Any:
        make_target, normalizer = colouring.target_reader(self.target), Normalizer(**self.form.values())
        return lambda: normalizer.fit(make_target())


class ComparePanel(ColourPanel):
    def controls(self) -> Sequence[Any]:
        rows = self.image_and_target()
        self.points = LayerChooser(
            self.viewer, Points, "Nuclei classed positive and negative, for CNACD's accuracy.", "none"
        )
        self.run_button = forms.button("Compare", "Every method side by side. On a slide, the visible area.", self.run)
        self.search_button = forms.button(
            "Grid search", "Rank settings of the ihc method: sparsity, clusters and gamma.", lambda: self.run(True)
        )
        self.cubes_button = forms.button(
            "3-D histograms", "Open the compared images' colour histograms, to turn with the mouse.", self.show_cubes
        )
        self.table = QTableWidget(
            toolTip="QSSIM: structure kept, up to 1. Distance: to the target's colours, in ΔE. CNACD: share "
            "of nuclei classed right."
        )
        self.table.setEditTriggers(QTableWidget.EditTrigger.NoEditTriggers)
        self.table.verticalHeader().hide()
        expert = forms.folded("Expert settings", forms.labelled(self.form.rows(without=["method"])))
        return (
            forms.labelled(rows | {"Nuclei": self.points}),
            forms.row(self.run_button, self.search_button, self.cubes_button),
            self.table,
            expert,
        )

    def run(self, search: bool = False) -> None:
        settings = {name: value for name, value in self.form.values().items() if name != "method"}
        self.runner.start(
            lambda: colouring.compare_normalizers(
                self.image.layer, self.target, self.points.layer, search=search, viewer=self.viewer, **settings
            ),
            self._fill,
        )

    def show_cubes(self) -> None:
        pictures = {
            layer.metadata["method"]: layer.data
            for layer in self.viewer.layers
            if layer.metadata.get("method") in ("original", *METHODS)
        }
        if pictures:
            self.cubes = colouring.show_colour_cubes(pictures)
        else:
            self.runner.say("Compare first.", error=True)

    def _fill(self, rows: Sequence[Mapping[str, Any]]) -> None:
        titles = {
            "qssim": "QSSIM",
            "colour_distance": "distance",
            "cnacd_accuracy": "CNACD",
            "cnacd_neighbourhood": "CNACD, 11 px",
        }
        names = [name for name, value in rows[0].items() if value is not None]
        self.table.setRowCount(len(rows))
        self.table.setColumnCount(len(names))
        self.table.setHorizontalHeaderLabels([titles.get(name, name) for name in names])
        for n, row in enumerate(rows):
            for m, name in enumerate(names):
                self.table.setItem(
                    n, m, QTableWidgetItem(f"{row[name]:.3g}" if isinstance(row[name], float) else str(row[name]))
                )
        self.table.resizeColumnsToContents()
