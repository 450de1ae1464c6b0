"""The grid of a tissue microarray: finding it, putting it right, and each case's figures."""

from collections.abc import Callable
from operator import methodcaller
from typing import Any

import numpy as np
from napari.layers import Image, Points
from qtpy.QtWidgets import QMenu

from cellwords.errors import CellwordsError
from cellwords.formats.writing import write_rows
from cellwords.microarray.cases import case_summaries, read_core_map
from cellwords.microarray.finding import find_cores
from cellwords.microarray.grid import Microarray
from cellwords.plugin import camera, layers
from cellwords.plugin.drawing import rgba
from cellwords.plugin.panels import forms
from cellwords.plugin.panels.choosers import ImageHeader, limits_chooser
from cellwords.plugin.panels.tool import Controls, ToolPanel
from cellwords.plugin.regions import regions_of
from cellwords.plugin.task import Task, in_background
from cellwords.slide.regions import Regions

_GRID = "microarray"  # the key in a points layer's metadata of the grid that it was drawn from
_REGIONS = "core regions"
_PRESENT_COLOUR, _MISSING_COLOUR = "#009E73", "#D55E00"
_NAME_OFFSET = 0.9  # radii up and to the left, where the glass between the cores is
_EDGES = {
    "top": "row at the top",
    "bottom": "row at the bottom",
    "left": "column at the left",
    "right": "column at the right",
}
_TURNS = {
    "flip_rows": "Row A is at the other end",
    "flip_columns": "Column 1 is at the other end",
    "transpose": "Swap rows and columns",
}

_Change = Callable[[Microarray], Microarray]


class MicroarrayPanel(ToolPanel):
    def controls(self) -> Controls:
        self.header = ImageHeader(self.controller, self.runner)
        self.within = limits_chooser(self.controller, _REGIONS)
        self.run_button = forms.button("Find the cores", "Find the grid, and name its cores from A1.", self.run)
        self.missing_button = forms.button(
            "Missing or present", "Switch whether the selected cores are there.", self._switch_presence
        )
        self.grid_button = forms.button("Rows and columns", "Add or drop an edge, or name from another corner.")
        self.grid_button.setMenu(self._grid_menu())
        self.use_button = forms.button("Use as regions", "Give each core its own figures.", self.use_as_regions)
        self.core_map = forms.file_chooser(
            "A CSV file with the columns core and case, or laid out as the grid.", "*.csv"
        )
        self.cases_button = forms.button("Table of cases…", "Each case's cores, pooled.", self._write_cases)
        save = forms.button("Save grid…", "A table of the cores, which the commands take too.", self._save)
        load = forms.button("Open grid…", "A grid that you saved, or that a command wrote.", self._load)
        return (
            self.header,
            forms.row(self.run_button, load),
            forms.text_label("Check that A1 is where your map has it. Drag any ring that is off its core."),
            forms.row(self.missing_button, self.grid_button),
            forms.labelled({"Within": self.within}),
            forms.row(self.use_button, save),
            forms.text_label("Once the slide is scored in the Mitoses or IHC panel, its Regions tab lists the cores."),
            forms.labelled({"Map to cases": self.core_map}),
            self.cases_button,
            None,
        )

    def _grid_menu(self) -> QMenu:
        menu = QMenu(self)

        def offer(text: str, change: _Change) -> None:
            menu.addAction(text, lambda: self.change(change))

        for verb, number in (("Add a", 1), ("Drop the", -1)):
            for edge, words in _EDGES.items():
                offer(f"{verb} {words}", methodcaller("with_margins", **{edge: number}))
            menu.addSeparator()
        for turn, text in _TURNS.items():
            offer(text, methodcaller("turned", **{turn: True}))
        return menu

    def run(self) -> None:
        def prepare() -> Task[Microarray, str]:
            image = self.header.layer
            make_slide = layers.slide_reader(image)

            def show(grid: Microarray) -> str:
                camera.fit(self.viewer, image)
                return self._draw(grid, image)

            return Task(lambda progress: find_cores(make_slide(), progress=progress), show, (image,))

        self.runner.start(prepare, lambda message: message)

    def change(self, change: _Change) -> None:
        with self.runner.plain_errors():
            self.runner.say(self._draw(change(self.grid()), self.header.layer))

    def grid(self) -> Microarray:
        """The grid as the user has left it. A core whose ring was deleted is missing."""
        layer = self._layer(self.header.layer)
        if layer is None:
            raise CellwordsError("Find the cores first.")
        grid: Microarray = layer.metadata[_GRID]
        names = layers.text_feature(layer, "core").tolist()
        for core in grid.cores:
            if core.name not in names:
                grid = grid.with_core(core.name, present=False)
            else:
                ring = names.index(core.name)
                grid = grid.with_core(core.name, centre=layer.data[ring], radius=float(layer.size[ring]) / 2)
        return grid

    def _layer(self, image: Image | None) -> Points | None:
        own = self.controller.layers_of(self.controller.slide_of(image))
        return next((layer for layer in own if _GRID in layer.metadata), None)

    def _draw(self, grid: Microarray, image: Image) -> str:
        is_present = np.array([core.present for core in grid.cores])
        beside_the_core = np.full(2, -_NAME_OFFSET * np.median([core.radius for core in grid.cores]))
        layer = Points(
            [core.centre for core in grid.cores],
            name="cores",
            size=[2 * core.radius for core in grid.cores],
            features={"core": [core.name for core in grid.cores]},
            feature_defaults={"core": ""},
            text={"string": "{core}", "color": "black", "size": 10, "translation": beside_the_core},
            face_color="transparent",
            border_color=rgba([_MISSING_COLOUR, _PRESENT_COLOUR])[is_present.astype(int)],
            border_width=0.04,
            metadata={_GRID: grid, layers.PICTURE: True},
            **layers.placement(image),
        )
        self.controller.remove([self._layer(image)])
        self.controller.add(layer, image)
        layer.mode = "select"
        rows, columns = grid.shape
        return f"{rows} rows of {columns} cores. Missing, in orange: {np.count_nonzero(~is_present)}."

    def _switch_presence(self) -> None:
        def switched(grid: Microarray) -> Microarray:
            layer = self._layer(self.header.layer)
            selected = layers.text_feature(layer, "core")[list(layer.selected_data)] if layer else ()
            if not len(selected):
                raise CellwordsError("Click a core's ring first.")
            for core in grid.cores:
                if core.name in selected:
                    grid = grid.with_core(core.name, present=not core.present)
            return grid

        self.change(switched)

    def _regions(self) -> Regions:
        return self.grid().regions(regions_of(self.within.layer, None, self.header.layer))

    def use_as_regions(self) -> None:
        def prepare() -> Task[Any, bool]:
            regions = self._regions()
            return self.controller.use_regions(lambda: regions, _REGIONS, self.header.layer)

        def outcome(has_rescored: bool) -> str:
            return "The open result now has each core." if has_rescored else "Now run the Mitoses or IHC panel."

        self.runner.start(prepare, outcome)

    def _save(self) -> None:
        with self.runner.plain_errors():
            grid = self.grid()
            if path := forms.ask_where(self, "Save grid", f"{self.header.chooser.currentText()}.cores.csv"):
                grid.save(path)
                self.runner.say(f"Saved {path.name}.")

    def _load(self) -> None:
        with self.runner.plain_errors():
            if (image := self.header.layer) is None:
                raise CellwordsError("Choose an image layer first.")
            if path := forms.ask_file(self, "Open grid", "*.csv"):
                self.runner.say(self._draw(Microarray.load(path), image))

    def _write_cases(self) -> None:
        with self.runner.plain_errors():
            grid, image, map_file = self.grid(), self.header.layer, forms.chosen(self.core_map)
            if map_file is None:
                raise CellwordsError("Choose the map from cores to cases.")
            results = [view.result for view in self.controller.views if view.image is image]
            if not results or results[-1].tissue.regions.include != self._regions().include:
                raise CellwordsError("Use the grid as regions, and score the slide, first.")
            result = results[-1]
            core_map = read_core_map(map_file, result.source.name)
            grid.check_names(core_map)
            if path := forms.ask_where(self, "Table of cases", f"{result.source.name}.cases.csv"):
                task = in_background(lambda _: write_rows(path, case_summaries(result, core_map)))
                self.runner.start(lambda: task, lambda _: f"Saved {path.name}.")
