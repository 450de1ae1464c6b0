"""Choosing layers, and an image's pixel size."""

from collections.abc import Callable

from napari.layers import Image, Layer, Shapes
from napari.utils.events import Event
from qtpy.QtCore import Qt, Signal
from qtpy.QtGui import QShowEvent
from qtpy.QtWidgets import QComboBox, QDoubleSpinBox, QLabel, QWidget

from cellwords.plugin import layers
from cellwords.plugin.controller import Controller
from cellwords.plugin.opening import opening
from cellwords.plugin.panels import forms
from cellwords.plugin.panels.runner import Runner
from cellwords.plugin.regions import EXACT_OUTLINES
from cellwords.plugin.views import OF_A_REVIEW
from cellwords.slide.base import PIXEL_SIZES

_SOURCES = {"file": "from the file", "layer": "from the layer", "user": "set by you", "unknown": "please enter it"}


class LayerChooser(QComboBox):
    """The viewer's layers of one type. With `no_layer`, that text is the first choice, and stands for None."""

    changed = Signal()

    def __init__(self, controller: Controller, layer_type: type[Layer], tooltip: str, no_layer: str = "") -> None:
        super().__init__(
            toolTip=tooltip,
            minimumContentsLength=8,
            focusPolicy=Qt.FocusPolicy.TabFocus,  # or after a click, the review's keys would choose among the layers
            sizeAdjustPolicy=QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon,
        )
        self._controller, self._layer_type, self._no_layer = controller, layer_type, no_layer
        self._layers: list[Layer | None] = []
        self.currentIndexChanged.connect(self.changed)
        events = controller.viewer.layers.events
        for event in (events.inserted, events.removed, events.renamed):
            event.connect(self._refill)
        forms.follow(controller.slide_changed, self._refill, self)
        self._refill()

    @property
    def layer(self) -> Layer | None:
        return self._layers[self.currentIndex()] if 0 <= self.currentIndex() < len(self._layers) else None

    def choose(self, layer: Layer | None) -> None:
        if layer in self._layers:
            self.setCurrentIndex(self._layers.index(layer))

    def _offers(self, layer: Layer) -> bool:
        return not layer.metadata.get(layers.PICTURE)

    def _preferred(self, before: Layer | None, new: list[Layer]) -> Layer | None:
        """What to choose once the layers have changed."""
        return new[-1] if new and not self._no_layer else before

    def _refill(self, event: Event | None = None) -> None:
        before, known = self.layer, self._layers
        of_type = (layer for layer in self._controller.viewer.layers if isinstance(layer, self._layer_type))
        offered = [layer for layer in of_type if self._offers(layer)]
        self._layers = [None, *offered] if self._no_layer else [*offered]
        wanted = self._preferred(before, [layer for layer in offered if layer not in known])
        self.blockSignals(True)
        self.clear()
        self.addItems([self._no_layer if layer is None else layer.name for layer in self._layers])
        self.setCurrentIndex(self._layers.index(wanted) if wanted in self._layers else 0)
        self.blockSignals(False)
        if self.layer is not before:
            self.changed.emit()


class ImageChooser(LayerChooser):
    """The image to work on. It follows the slide on the canvas, and choosing another brings that one there."""

    def __init__(self, controller: Controller) -> None:
        self._followed: Image | None = None
        super().__init__(controller, Image, "The image to work on. Choosing one brings it to the canvas.")
        self.currentIndexChanged.connect(lambda _: controller.show(self.layer))

    def _preferred(self, before: Layer | None, new: list[Layer]) -> Layer | None:
        slide, followed = self._controller.slide, self._followed
        self._followed = slide
        if slide is not followed or before not in self._layers:
            return before if before in self._layers and self._controller.slide_of(before) is slide else slide
        originals = [layer for layer in new if not layer.metadata.get(layers.NORMALISED)]
        return originals[-1] if originals else before


class AnnotationChooser(LayerChooser):
    """Points or shapes of the slide on the canvas. Each slide keeps its own choice, so none inherits another's.

    A new layer that `takes_up` accepts is chosen at once.
    """

    def __init__(
        self,
        controller: Controller,
        layer_type: type[Layer],
        tooltip: str,
        no_layer: str = "",
        takes_up: Callable[[Layer], bool] = lambda _: False,
    ) -> None:
        self._takes_up, self._slide = takes_up, controller.slide
        self._choices: dict[Image | None, Layer | None] = {}
        super().__init__(controller, layer_type, tooltip, no_layer)

    def _offers(self, layer: Layer) -> bool:
        is_ours = isinstance(layer, Shapes) and layer.metadata.get(OF_A_REVIEW)
        return super()._offers(layer) and not is_ours and self._controller.is_on_canvas(layer)

    def _preferred(self, before: Layer | None, new: list[Layer]) -> Layer | None:
        left, self._slide = self._slide, self._controller.slide
        if left is not self._slide:
            open_layers = self._controller.viewer.layers
            self._choices = {
                slide: layer for slide, layer in (self._choices | {left: before}).items() if slide in open_layers
            }
            if self._slide in self._choices:
                return self._choices[self._slide]
            before = None
        taken_up = [layer for layer in new if self._takes_up(layer)]
        return taken_up[-1] if taken_up else super()._preferred(before, new)


def limits_chooser(controller: Controller, own_layer: str) -> AnnotationChooser:
    """The drawn regions that limit a tool's own, so that a control or an excluded area stays out."""

    def takes_up(layer: Layer) -> bool:
        return EXACT_OUTLINES in layer.metadata and not layer.name.startswith((own_layer, "exclude"))

    tooltip = "Regions that you drew or opened. Only what they score is scored."
    return AnnotationChooser(controller, Shapes, tooltip, "all tissue", takes_up)


def pixel_size_box() -> QDoubleSpinBox:
    """A box whose 0 reads as unknown."""
    tooltip = "The width of a full-resolution pixel, in µm. A 40× scan has about 0.25, a 20× one about 0.5."
    box = QDoubleSpinBox(
        decimals=4, maximum=PIXEL_SIZES[1], singleStep=0.01, suffix=" µm", specialValueText="unknown", toolTip=tooltip
    )
    box.setKeyboardTracking(False)
    return box


class ImageHeader(QWidget):
    """The image, and its pixel size with where that is from. An entered size is kept in the layer's metadata."""

    def __init__(self, controller: Controller, runner: Runner) -> None:
        super().__init__()
        self._viewer, self._runner = controller.viewer, runner
        self.chooser, self.pixel_size, self.source = ImageChooser(controller), pixel_size_box(), QLabel()
        self.open_button = forms.button("Open…", "Open a slide, regions, marked cells or a review.", self._open)
        image_row = forms.row(self.chooser, self.open_button, grow=self.chooser)
        size_row = forms.row(self.pixel_size, self.source)
        forms.column(forms.labelled({"Image": image_row, "Pixel size": size_row}), into=self)
        self.chooser.changed.connect(self.refresh)
        self.pixel_size.valueChanged.connect(self._entered)
        self.refresh()

    @property
    def layer(self) -> Image | None:
        self.pixel_size.interpretText()  # a size that is typed but not yet entered counts
        return self.chooser.layer

    def showEvent(self, event: QShowEvent) -> None:
        self.refresh()  # another panel may have set the size

    def refresh(self) -> None:
        layer = self.chooser.layer
        size, source = (None, "") if layer is None else layers.pixel_size_of(layer)
        self.pixel_size.blockSignals(True)
        self.pixel_size.setValue(size or 0)
        self.pixel_size.blockSignals(False)
        self.source.setText(_SOURCES.get(source, "open an image"))

    def _entered(self, size: float) -> None:
        if (layer := self.chooser.layer) is not None:
            layer.metadata["pixel_size"] = size
            if size:
                self._viewer.canvas.overlays.scale_bar.visible = False  # it would still show the file's size
            self.refresh()

    def _open(self) -> None:
        if path := forms.ask_file(self, "Open a slide, annotations or a review"):
            # A dialog cannot pick a folder as well as files, so any file in an OME-Zarr stands for it.
            store = next((folder for folder in path.parents if folder.suffix.lower() == ".zarr"), None)
            self._runner.start_or_do(lambda: opening(store or path, self._viewer))
