"""The panels that normalise colour and compare the normalisers."""

from collections.abc import Callable
from pathlib import Path

from napari.layers import Image, Points
from qtpy.QtWidgets import QCheckBox

from cellwords import suffixes
from cellwords.colour.normalizer import Normalizer
from cellwords.colour.settings import METHODS, ColourSettings
from cellwords.errors import CellwordsError
from cellwords.formats.slide_writing import save_image
from cellwords.plugin import colouring, layers
from cellwords.plugin.panels import forms
from cellwords.plugin.panels.choosers import AnnotationChooser, ImageChooser, LayerChooser
from cellwords.plugin.panels.settings_form import SettingsForm
from cellwords.plugin.panels.tool import Controls, ToolPanel
from cellwords.plugin.pictures import show_colour_cubes
from cellwords.plugin.task import Task, in_background
from cellwords.slide.workers import Workers

_TITLES = {
    "qssim": "QSSIM",
    "colour_distance": "distance",
    "cnacd_accuracy": "CNACD",
    "cnacd_neighbourhood": "CNACD, 11 px",
}


class ColourPanel(ToolPanel):
    def image_and_target(self) -> dict[str, forms.Control]:
        self.form, self.image = SettingsForm(ColourSettings), ImageChooser(self.controller)
        self.target_layer = LayerChooser(
            self.controller, Image, "The layer whose colours to take.", "built-in reference"
        )
        self.target_file = forms.file_chooser("An image or a saved target, in place of the choice above.")
        return {"Image": self.image, "Target": self.target_layer, "Or a file": self.target_file}

    @property
    def target(self) -> colouring.Target:
        return forms.chosen(self.target_file) or self.target_layer.layer


class NormalisePanel(ColourPanel):
    def controls(self) -> Controls:
        rows = self.image_and_target() | self.form.rows("method")
        self.stretched = QCheckBox("Stretched image", toolTip="Also add the image after STRESS.")
        self.each_stain = QCheckBox("Each stain", toolTip="Also add each stain on its own.")
        self.run_button = forms.button("Normalise", "Add the normalised image as a new layer.", self.run)
        self.export_button = forms.button(
            "Export…", "Write the normalised image as a pyramidal OME-TIFF, with its pixel size.", self.export
        )
        self.save_button = forms.button("Save target…", "Store the target's colours for reuse.", self.save_target)
        expert = forms.folded("Expert settings", forms.labelled(self.form.rows_without(["method"])))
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
        def prepare(path: Path) -> Task[None, None]:
            make_slide, fitted = layers.slide_reader(self.image.layer), self._fitter()
            if (source := layers.path_of(self.image.layer)) and path.resolve() == source.resolve():
                raise CellwordsError("That would overwrite the image itself. Choose another name.")
            return in_background(
                lambda progress: save_image(fitted().transform(make_slide()), path, Workers(), progress)
            )

        if path := forms.ask_where(self, "Export", "normalised.ome.tif"):
            self.runner.start(lambda: prepare(path), lambda _: f"Saved {path.name}.")

    def save_target(self) -> None:
        def prepare(path: Path) -> Task[None, None]:
            fitted = self._fitter()
            return in_background(lambda _: fitted().save(path))

        if path := forms.ask_where(self, "Save target", f"target{suffixes.TARGET}"):
            self.runner.start(lambda: prepare(path), lambda _: f"Saved {path.name}.")

    def _fitter(self) -> Callable[[], Normalizer]:
        """Read the controls now, and fit the target later on any thread."""
        make_target, normalizer = colouring.target_reader(self.target), Normalizer(**self.form.values())
        return lambda: normalizer.fit(make_target())


class ComparePanel(ColourPanel):
    def controls(self) -> Controls:
        rows = self.image_and_target()
        self.points = AnnotationChooser(
            self.controller, Points, "Nuclei classed positive and negative, for CNACD's accuracy.", "none"
        )
        self.run_button = forms.button("Compare", "Every method side by side. On a slide, the visible area.", self.run)
        self.search_button = forms.button(
            "Grid search", "Rank settings of the ihc method: sparsity, clusters and gamma.", lambda: self.run(True)
        )
        self.cubes_button = forms.button(
            "3-D histograms", "Open the compared images' colour histograms, to turn with the mouse.", self.show_cubes
        )
        self.table = forms.table(
            "QSSIM: structure kept, up to 1. Distance: to the target's colours, in ΔE. CNACD: share of nuclei "
            "classed right."
        )
        expert = forms.folded("Expert settings", forms.labelled(self.form.rows_without(["method"])))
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
            layer.metadata[colouring.METHOD]: layer.data
            for layer in self.viewer.layers
            if layer.metadata.get(colouring.METHOD) in ("original", *METHODS)
        }
        if pictures:
            self.cubes = show_colour_cubes(pictures)
        else:
            self.runner.say("Compare first.", error=True)

    def _fill(self, rows: colouring.Table) -> None:
        names = [name for name, value in rows[0].items() if value is not None]
        cells = [[forms.cell(row[name]) for name in names] for row in rows]
        forms.fill(self.table, cells, [_TITLES.get(name, name) for name in names])
