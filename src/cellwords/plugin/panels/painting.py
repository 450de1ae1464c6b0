"""Paint to teach: a few strokes of tumour and of other tissue become regions."""

import math
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import napari
import numpy as np
from napari.layers import Image, Labels
from napari.utils.events import Event
from qtpy.QtCore import QTimer
from qtpy.QtWidgets import QButtonGroup, QPushButton

from cellwords import suffixes
from cellwords.arrays import Array
from cellwords.errors import CellwordsError
from cellwords.formats.geojson import region_features, write_geojson
from cellwords.painting.model import TissueModel
from cellwords.painting.teacher import Teacher
from cellwords.painting.tissue_map import TissueMap
from cellwords.plugin import camera, layers
from cellwords.plugin.overlays import label_colours
from cellwords.plugin.panels import forms
from cellwords.plugin.panels.choosers import ImageHeader, limits_chooser
from cellwords.plugin.panels.tool import Controls, ToolPanel
from cellwords.plugin.regions import regions_of
from cellwords.plugin.task import Task, in_background
from cellwords.progress import Progress
from cellwords.slide.base import Slide

# Each class's label in the layers is its place here, from 1.
COLOURS = {"Tumour": "#D55E00", "Stroma": "#009E73", "In situ": "#F0E442", "Normal": "#0072B2", "Other": "#56B4E9"}

_NAMES = list(COLOURS)
_REGIONS = "painted regions"
_FINEST_STROKE_UM, _MOST_STROKE_CELLS = 4.0, 4096  # the strokes' layer is coarse, so that it fits a whole slide
_BRUSH_UM = 30.0
_BRUSH_HELP = "Hold Space to move the view. [ and ] change the brush's size."
_PAUSE_MS = 250  # after a stroke, before the map follows


@dataclass
class _Lesson:
    """What has been taught on one image."""

    image: Image
    strokes: Labels
    step: int  # the image's pixels in a cell of `strokes`
    slide: Slide
    teacher: Teacher | None = None
    model: TissueModel | None = None
    map: TissueMap | None = None
    map_layer: Labels | None = None
    is_whole_slide: bool = False

    def begin(self, progress: Progress) -> Teacher:
        """The teacher, which at first takes a moment to find the slide's tissue."""
        self.teacher = self.teacher or Teacher(self.slide, progress=progress)
        return self.teacher

    def painted_points(self) -> dict[str, Array]:
        """The (row, column) on the image of each painted cell, by class."""
        cells = np.argwhere(self.strokes.data)
        labels = self.strokes.data[tuple(cells.T)]
        centres = np.minimum((cells + 0.5) * self.step - 0.5, np.subtract(self.slide.shape, 1))
        return {name: centres[labels == label] for label, name in enumerate(_NAMES, 1) if (labels == label).any()}


class PaintPanel(ToolPanel):
    def __init__(self, napari_viewer: napari.Viewer) -> None:
        super().__init__(napari_viewer)
        self._lessons: list[_Lesson] = []
        self._after_stroke = QTimer(self, singleShot=True, interval=_PAUSE_MS, timeout=self._follow_strokes)

    def controls(self) -> Controls:
        self.header = ImageHeader(self.controller, self.runner)
        self.within = limits_chooser(self.controller, _REGIONS)
        self.brushes = {name: self._brush(name) for name in _NAMES}
        self.brushes["Erase"] = forms.button("Erase", "Rub out a stroke.", lambda: self.paint(None))
        self._one_at_a_time = QButtonGroup(self)
        for brush in self.brushes.values():
            brush.setCheckable(True)
            self._one_at_a_time.addButton(brush)
        brushes = list(self.brushes.values())
        self.run_button = forms.button(
            "Map the view", "Map what the canvas shows.", lambda: self.map(whole_slide=False)
        )
        self.slide_button = forms.button("Map the slide", "Map all the tissue.", lambda: self.map(whole_slide=True))
        self.use_button = forms.button(
            "Use as regions", "Score the tumour of the slide's map, in the Mitoses and IHC panels.", self.use_as_regions
        )
        self.save_button = forms.button("Save model…", "For --tissue-model, to map other slides.", self._save_model)
        self.export_button = forms.button("GeoJSON for QuPath…", "The map as classed regions.", self._export)
        self.always_usable = forms.row(*brushes[:3]), forms.row(*brushes[3:])
        return (
            self.header,
            forms.text_label("1. Choose a class, and paint a few strokes of it. Paint tumour and at least one other."),
            *self.always_usable,
            forms.text_label("2. The map follows each stroke. Paint where it is wrong, then map the slide."),
            forms.row(self.run_button, self.slide_button),
            forms.text_label("3. Use the map. To touch it up first, select its layer and then a class."),
            forms.labelled({"Within": self.within}),
            self.use_button,
            forms.row(self.save_button, self.export_button),
            None,
        )

    def _brush(self, name: str) -> QPushButton:
        brush = forms.button(name, f"Paint strokes of {name.lower()} tissue.", lambda: self.paint(name))
        colour = COLOURS[name]
        chosen = f"QPushButton:checked {{background: {colour}; color: black}}"
        brush.setStyleSheet(f"QPushButton {{border-left: 8px solid {colour}}} {chosen}")
        return brush

    def paint(self, name: str | None) -> None:
        """Take up the brush of a class, or for None the eraser."""
        with self.runner.plain_errors():
            lesson, selection = self._lesson(), self.viewer.layers.selection
            is_touching_up = lesson.is_whole_slide and selection.active is lesson.map_layer
            layer = selection.active = selection.active if is_touching_up else lesson.strokes
            layer.mode = "paint" if name else "erase"
            if name:
                layer.selected_label = _NAMES.index(name) + 1
            self.runner.say(_BRUSH_HELP)
            if lesson.teacher is None:  # it can look the slide over while the first strokes are painted
                self.runner.start(lambda: Task(lesson.begin, lambda _: None, (lesson.image,)), lambda _: _BRUSH_HELP)

    def _lesson(self) -> _Lesson:
        """The lesson on the chosen image, which is begun if there is none."""
        image, open_layers = self.header.layer, self.viewer.layers
        self._lessons = [each for each in self._lessons if each.strokes in open_layers and each.image in open_layers]
        if lesson := next((each for each in self._lessons if each.image is image), None):
            return lesson
        slide = layers.slide_reader(image)()
        step = math.ceil(max(_FINEST_STROKE_UM / slide.known_pixel_size, max(slide.shape) / _MOST_STROKE_CELLS))
        empty = np.zeros([math.ceil(side / step) for side in slide.shape], np.uint8)
        strokes = _labels(empty, "strokes", 0.9, layers.coarse_placement(image, step))
        strokes.brush_size = max(round(_BRUSH_UM / (step * slide.known_pixel_size)), 1)
        strokes.events.paint.connect(self._stroke_ended)
        self.controller.add(strokes, image)
        self._lessons.append(_Lesson(image, strokes, step, slide))
        return self._lessons[-1]

    def _stroke_ended(self, event: Event) -> None:
        self._after_stroke.start()

    def _follow_strokes(self) -> None:
        if self.runner.busy:
            self._after_stroke.start()
        elif any(each.image is self.header.layer and len(each.painted_points()) > 1 for each in self._lessons):
            self.map(whole_slide=False)

    def map(self, *, whole_slide: bool) -> None:
        def prepare() -> Task[tuple[TissueModel, TissueMap], str]:
            self._after_stroke.stop()  # this map takes in every stroke so far, and no map of the view must replace it
            lesson = self._lesson()
            points, in_view = lesson.painted_points(), camera.visible_window(self.viewer, lesson.image)

            def work(progress: Progress) -> tuple[TissueModel, TissueMap]:
                teacher = lesson.begin(progress)
                model = teacher.fit(points, progress)
                window = None if whole_slide else teacher.quick_window(in_view)
                return model, teacher.map(window, progress=progress)

            def show(made: tuple[TissueModel, TissueMap]) -> str:
                lesson.model, lesson.map, lesson.is_whole_slide = *made, whole_slide
                self._draw_map(lesson, made[1])
                return "The slide is mapped." if whole_slide else "The view is mapped."

            return Task(work, show, (lesson.image, lesson.strokes))

        self.runner.start(prepare, lambda message: message)

    def _draw_map(self, lesson: _Lesson, tissue_map: TissueMap) -> None:
        own_labels = np.array([0, *(_NAMES.index(name) + 1 for name in tissue_map.names)], np.uint8)
        data = own_labels[tissue_map.classes]
        placement = layers.coarse_placement(lesson.image, tissue_map.step, tissue_map.origin)
        if lesson.map_layer is None or lesson.map_layer not in self.viewer.layers:
            lesson.map_layer = _labels(data, "tissue map", 0.3, placement)
            lesson.map_layer.brush_size = max(round(_BRUSH_UM / (tissue_map.step * lesson.slide.known_pixel_size)), 1)
            self.controller.add(lesson.map_layer, lesson.image, below=lesson.strokes)
        else:
            lesson.map_layer.data, lesson.map_layer.visible = data, True
            lesson.map_layer.scale, lesson.map_layer.affine = placement["scale"], placement["affine"]

    def _slide_map(self) -> tuple[_Lesson, TissueMap]:
        """The map of the whole slide, with whatever the user has painted on it."""
        lesson = self._lesson()
        if lesson.map is None or lesson.map_layer is None or not lesson.is_whole_slide:
            raise CellwordsError("Map the slide first.")
        painted = np.minimum(lesson.map_layer.data, len(_NAMES))
        return lesson, replace(lesson.map, classes=painted, names=tuple(_NAMES))

    def use_as_regions(self) -> None:
        def prepare() -> Task[Any, bool]:
            lesson, tissue_map = self._slide_map()
            within = regions_of(self.within.layer, None, lesson.image)
            lesson.strokes.mode = "pan_zoom"
            make_regions = partial(tissue_map.regions, within=within)
            # The map shows the regions exactly, where their outlines would be simplified.
            return self.controller.use_regions(make_regions, _REGIONS, lesson.image, visible=False)

        def outcome(has_rescored: bool) -> str:
            return "The open result now scores the tumour." if has_rescored else "Now run the Mitoses or IHC panel."

        self.runner.start(prepare, outcome)

    def _save_model(self) -> None:
        with self.runner.plain_errors():
            if (model := self._lesson().model) is None:
                raise CellwordsError("Paint strokes of two classes first.")
            if path := forms.ask_where(self, "Save model", f"tissue{suffixes.MODEL}"):
                self.runner.start(lambda: in_background(lambda _: model.save(path)), lambda _: f"Saved {path.name}.")

    def _export(self) -> None:
        with self.runner.plain_errors():
            lesson, tissue_map = self._slide_map()
            if path := forms.ask_where(self, "GeoJSON for QuPath", f"{lesson.image.name}.geojson"):
                task = in_background(
                    lambda _: write_geojson(path, region_features(tissue_map.regions()), lesson.slide.origin)
                )
                self.runner.start(lambda: task, lambda _: f"Saved {path.name}.")


def _labels(data: Array, name: str, opacity: float, placement: layers.LayerOptions) -> Labels:
    colormap = label_colours(dict(enumerate(COLOURS.values(), 1)))
    features = {"index": range(1, len(_NAMES) + 1), "class": _NAMES}
    return Labels(data, name=name, colormap=colormap, features=features, opacity=opacity, **placement)
