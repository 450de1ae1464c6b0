"""The drawn regions: their names, their classes, and which of them are scored."""

from napari.layers import Image, Shapes
from napari.utils.events import Event
from qtpy.QtCore import QTimer
from qtpy.QtWidgets import QTableWidgetItem, QWidget

from cellwords.plugin import layers, regions
from cellwords.plugin.panels import forms
from cellwords.slide.regions import Region

_NAME, _CLASS = 0, 1
_HEIGHT = 120


class RegionTable(QWidget):
    """Shows what the rule for classes makes of a shapes layer, and lets the user say otherwise."""

    def __init__(self) -> None:
        super().__init__()
        self.table = forms.table(
            "Ticked regions make up the slide's score. Double-click a name or a class to change it, such as to "
            "Tumor, Control, Stroma or Ignore*.",
            ("Scored region", "Class"),
        )
        self.table.setFixedHeight(_HEIGHT)
        self.table.itemChanged.connect(self._edited)
        forms.column(self.table, into=self)
        self._layer: Shapes | None = None
        self._image: Image | None = None
        self._drawn: list[Region] = []
        self._shapes: list[list[int]] = []  # the numbers of each region's shapes in the layer
        self._soon = QTimer(self, singleShot=True, interval=0, timeout=self.refresh)
        self.hide()

    def show_layer(self, layer: Shapes | None, image: Image | None) -> None:
        if self._layer is not None:
            self._layer.events.data.disconnect(self._shapes_changed)
        self._layer, self._image = layer, image
        if layer is not None:
            layer.events.data.connect(self._shapes_changed)
        self.refresh()

    def _shapes_changed(self, event: Event) -> None:
        if event.action in ("added", "changed", "removed"):
            self._soon.start()  # napari gives a new shape its features after this event

    def refresh(self) -> None:
        self._drawn, scored = [], []
        if self._layer is not None and self._image is not None and len(self._layer.data):
            drawn = regions.drawn_in(self._layer, self._image)
            self._shapes = [numbers for _, numbers in drawn]
            self._drawn = regions.with_unique_names([region for region, _ in drawn])
            scored = regions.scored_names(self._drawn, self._layer.metadata.get(regions.SCORED)) or []
        rows = [
            (
                forms.cell(region.name, editable=True, ticked=region.name in scored),
                forms.cell(region.class_name, editable=True),
            )
            for region in self._drawn
        ]
        forms.fill(self.table, rows)
        self.setVisible(bool(rows))

    def _edited(self, item: QTableWidgetItem) -> None:
        layer = self._layer
        assert layer is not None
        name_cells = [self.table.item(number, _NAME) for number in range(len(self._drawn))]
        was_renamed = item.column() == _NAME and item.text() != self._drawn[item.row()].name
        if item.column() == _CLASS:
            layer.metadata.pop(regions.SCORED, None)  # the classes decide again
            self._write(layer, "class", item.row(), item.text().strip())
        elif was_renamed and regions.SCORED not in layer.metadata:
            self._write(layer, "name", item.row(), item.text().strip())
        else:
            for number, name in enumerate(name_cells):  # so that the choice outlives the renumbering of regions
                self._write(layer, "name", number, name.text().strip())
            layer.metadata[regions.SCORED] = [name.text().strip() for name in name_cells if forms.is_ticked(name)]
        self._soon.start()

    def _write(self, layer: Shapes, feature: str, region: int, text: str) -> None:
        values = layers.text_feature(layer, feature).astype(object)
        values[self._shapes[region]] = text
        defaults = layer.feature_defaults.iloc[0].to_dict() if len(layer.feature_defaults) else {}
        layer.features = layer.features.assign(**{feature: values})
        layer.feature_defaults = {feature: ""} | defaults
        if feature == "class":
            colours = layer.edge_color
            colours[self._shapes[region]] = regions.colours_of([text])
            layer.edge_color = colours
