"""Choosing layers, and an image's pixel size."""

from collections.abc import Callable
from typing import Any

from napari.layers import Image
from qtpy.QtCore import Signal
from qtpy.QtWidgets import QComboBox, QDoubleSpinBox, QLabel, QWidget

from cellwords.plugin.layers import pixel_size_of
from cellwords.plugin.panels.forms import column, labelled, row
from cellwords.slide.base import PIXEL_SIZES

_SOURCES = {"file": "from the file", "layer": "from the layer", "user": "set by you", "unknown": "please enter it"}


class LayerChooser(QComboBox):
    """The viewer's layers of one type. With `nothing`, that is the first choice; without, a new image is taken up."""

    changed = Signal()

    def __init__(
        self,
        viewer: Any,
        kind: type,
        tooltip: str,
        nothing: str | None = None,
        accepts: Callable[[Any], bool] = lambda _: True,
    ) -> None:
        super().__init__(
            toolTip=tooltip,
            minimumContentsLength=8,
            sizeAdjustPolicy=QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon,
        )
        self._viewer, self._kind, self._nothing, self._accepts = viewer, kind, nothing, accepts
        self._layers: list[Any] = []
        self.currentIndexChanged.connect(self.changed)
        for event in (viewer.layers.events.inserted, viewer.layers.events.removed, viewer.layers.events.renamed):
            event.connect(self._refill)
        self._refill()

    @property
    def layer(self) -> Any:
        return self._layers[self.currentIndex()] if 0 <= self.currentIndex() < len(self._layers) else None

    def choose(self, layer: Any) -> None:
        if layer in self._layers:
            self.setCurrentIndex(self._layers.index(layer))

    def _refill(self, event: Any = None) -> None:
        before, known = self.layer, self._layers
        found: list[Any] = [
            layer for layer in self._viewer.layers if isinstance(layer, self._kind) and self._accepts(layer)
        ]
        self._layers = [None] * bool(self._nothing) + found
        fresh = [
            layer
            for layer in found
            if layer not in known and not self._nothing and not layer.metadata.get("normalised")
        ]
        wanted = fresh[-1] if fresh else before
        self.blockSignals(True)
        self.clear()
        self.addItems([self._nothing if layer is None else layer.name for layer in self._layers])
        self.setCurrentIndex(self._layers.index(wanted) if wanted in self._layers else 0)
        self.blockSignals(False)
        if self.layer is not before:
            self.changed.emit()


def image_chooser(viewer: Any, tooltip: str = "The image to work on.", nothing: str | None = None) -> LayerChooser:
    return LayerChooser(viewer, Image, tooltip, nothing, lambda layer: not layer.metadata.get("picture"))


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

    def __init__(self, viewer: Any) -> None:
        super().__init__()
        self._viewer = viewer
        self.chooser, self.pixel_size, self.source = image_chooser(viewer), pixel_size_box(), QLabel()
        column(labelled({"Image": self.chooser, "Pixel size": row(self.pixel_size, self.source)}), into=self)
        self.chooser.changed.connect(self.refresh)
        self.pixel_size.valueChanged.connect(self._entered)
        self.refresh()

    @property
    def layer(self) -> Any:
        self.pixel_size.interpretText()
        return self.chooser.layer

    def showEvent(self, event: Any) -> None:
        self.refresh()  # another panel may have set the size

    def refresh(self) -> None:
        layer = self.chooser.layer
        size, source = (None, "") if layer is None else pixel_size_of(layer)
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
