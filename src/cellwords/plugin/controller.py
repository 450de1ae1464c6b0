"""What the plugin knows of one viewer: the slide that is on the canvas, each slide's layers, and the open reviews."""

from collections.abc import Callable, Iterable
from weakref import WeakValueDictionary

import napari
from napari.components import ViewerModel
from napari.layers import Image, Layer, Points, Shapes
from napari.utils.events import Event
from psygnal import Signal

from cellwords.errors import CellwordsError
from cellwords.plugin import camera
from cellwords.plugin.canvas import guard_canvas
from cellwords.plugin.layers import NORMALISED, is_slide, unwrapped
from cellwords.plugin.lines import keep_lines_thin
from cellwords.plugin.regions import layer_of
from cellwords.plugin.task import Steps, Task
from cellwords.plugin.views import Markers, ReviewView
from cellwords.progress import Progress
from cellwords.review.session import Review
from cellwords.slide.regions import Regions


class Controller:
    """Keeps one slide on the canvas at a time, so that no cell is judged on another slide's tissue.

    Every layer belongs to the slide that was on the canvas when it was added. Showing a slide hides each slide that
    would lie under or over it, with its layers. Slides that the user has laid side by side stay as they are.
    """

    slide_changed = Signal()
    view_opened = Signal(object)
    view_closed = Signal(object)

    def __init__(self, viewer: ViewerModel) -> None:
        self.viewer = viewer
        self.slide: Image | None = None
        self.views: list[ReviewView] = []
        self._slide_of: dict[Layer, Image | None] = {}
        self._hidden: set[Layer] = set()  # by us, so to be shown again with their slide
        guard_canvas(viewer)
        keep_lines_thin(viewer)
        self._adopt_open_layers()
        # napari holds a lambda strongly, so the controller lives exactly as long as its viewer.
        viewer.layers.events.inserted.connect(lambda event: self._adopt(event.value))
        viewer.layers.events.removed.connect(lambda event: self._forget(event.value))

    def slide_of(self, layer: Layer | None) -> Image | None:
        """The slide that a layer belongs to. It is None for one that was added before any slide."""
        return self._slide_of.get(unwrapped(layer))

    def layers_of(self, slide: Image) -> list[Layer]:
        return [layer for layer in self.viewer.layers if self.slide_of(layer) is slide]

    def is_on_canvas(self, layer: Layer) -> bool:
        """Whether a layer belongs to the slide on the canvas, or to none."""
        return self.slide_of(layer) in (self.slide, None)

    def add(self, layer: Layer, image: Image, *, below: Layer | None = None) -> None:
        """Add a layer that was made from an image. It belongs to that image's slide, whichever is on the canvas."""
        layers = self.viewer.layers
        self._slide_of[layer] = self.slide_of(image)
        if below in layers:
            selected = layers.selection.active
            layers.insert(layers.index(below), layer)
            layers.selection.active = selected
        else:
            layers.append(layer)

    def remove(self, layers: Iterable[Layer]) -> None:
        """Remove those of these layers that are open, with one redraw."""
        if present := [layer for layer in layers if layer in self.viewer.layers]:
            with self.viewer.layers.batched_update():
                for layer in present:
                    self.viewer.layers.remove(layer)

    def show(self, layer: Layer) -> None:
        """Put the slide that a layer belongs to on the canvas."""
        slide = self.slide_of(layer)
        if slide is None or slide is self.slide or slide not in self.viewer.layers:
            return
        earlier, self.slide = self.slide, slide
        for other in self.viewer.layers:
            self._show_or_hide(other)
        slide.visible = True
        if earlier is not None:
            camera.fit(self.viewer, slide)
        self.slide_changed.emit()

    def view_on(self, image: Image | None, analysis: str) -> ReviewView | None:
        """The open review of an image layer by the analysis with this name."""
        matching = (view for view in self.views if view.image is unwrapped(image) and view.analysis.name == analysis)
        return next(matching, None)

    def show_review(self, review: Review, image: Image, spare: Markers | None = None) -> Steps[Points]:
        """Put a review's layers in place of any earlier ones, and return its points layer."""
        if earlier := self.view_on(image, review.result.analysis.name):
            earlier.save()
            self._close(earlier)
            self.remove(earlier.layers)
        if not image.metadata.get(NORMALISED):
            self._slide_of[image] = image  # such as colour planes, which napari does not call RGB
        self.show(image)
        self._slide_of |= {layer: self.slide_of(image) for layer in spare or () if layer in self.viewer.layers}
        view = ReviewView(self.viewer, image, review, self.add, spare)
        try:
            yield from view.appear()
        except GeneratorExit:  # stopped with only some of the layers added
            view.close()
            self.remove(view.layers)
            raise
        self.views.append(view)
        self.view_opened.emit(view)
        return view.points

    def close_slide(self, slide: Image, *, keep_markers: bool = False) -> Steps[Markers | None]:
        """Remove a slide and its layers, once its reviews are saved. Empty markers can stay for `show_review`."""
        views = [view for view in self.views if self.slide_of(view.image) is slide]
        for view in views:
            view.save()
        for view in views:
            self._close(view)
        spare = views[0].markers if views and keep_markers else None
        if spare:
            spare.clear()
            self._slide_of |= {layer: None for layer in spare if layer in self.viewer.layers}
            yield
        self.remove(reversed(self.layers_of(slide)))
        return spare

    def use_regions(
        self, make_regions: Callable[[], Regions], name: str, image: Image, *, visible: bool = True
    ) -> Task[tuple[Regions, Shapes | None], bool]:
        """Add regions as a layer, and have the image's open reviews score them. It tells whether there were any."""

        def work(progress: Progress) -> tuple[Regions, Shapes | None]:
            progress("Making the regions", 0, 0)
            regions = make_regions()
            regions.searched()  # which it remembers
            return regions, layer_of(regions, name, image)

        def show(made: tuple[Regions, Shapes | None]) -> Steps[bool]:
            regions, layer = made
            if layer is not None:
                self.remove(earlier for earlier in self.layers_of(image) if earlier.name == name)
                layer.visible = visible
                self.add(layer, image)
                yield
            views = [view for view in self.views if view.image is image]
            for view in views:
                view.review.change_regions(regions)
            return bool(views)

        return Task(work, show, (image,))

    def _close(self, view: ReviewView) -> None:
        self.views.remove(view)
        view.close()
        self.view_closed.emit(view)

    def _adopt_open_layers(self) -> None:
        """Each layer belongs to the nearest slide below it. The topmost slide in sight stays on the canvas."""
        slide = None
        for layer in self.viewer.layers:
            slide = layer if is_slide(layer) else slide
            self._slide_of[layer] = slide
            layer.events.visible.connect(self._visibility_changed)
        if in_sight := [layer for layer in self.viewer.layers if is_slide(layer) and layer.visible]:
            self.show(in_sight[-1])

    def _adopt(self, layer: Layer) -> None:
        layer.events.visible.connect(self._visibility_changed)
        if is_slide(layer):
            self._slide_of[layer] = layer
            if not layer.units[-1].dimensionless:
                self.viewer.canvas.overlays.scale_bar.visible = True
            self.show(layer)
        else:
            self._slide_of.setdefault(layer, self.slide)
            self._show_or_hide(layer)

    def _forget(self, layer: Layer) -> None:
        layer.events.visible.disconnect(self._visibility_changed)
        self._slide_of.pop(layer, None)
        self._hidden.discard(layer)
        for view in list(self.views):
            if layer is view.image or layer is view.points:
                self._close(view)
        if layer is not self.slide:
            return
        if others := [other for other in self.viewer.layers if self.slide_of(other) is other]:
            self.show(others[-1])
        else:
            self.slide = None
            self.slide_changed.emit()

    def _show_or_hide(self, layer: Layer) -> None:
        own_slide = self.slide_of(layer)
        if self.is_on_canvas(layer):
            if layer in self._hidden:
                self._hidden.remove(layer)
                layer.visible = True
        elif layer.visible and self.slide is not None and _overlap(own_slide, self.slide):
            layer.visible = False
            self._hidden.add(layer)

    def _visibility_changed(self, event: Event) -> None:
        """Opening the eye of another slide's layer goes to that slide."""
        if event.source.visible:
            self.show(event.source)


def _overlap(first: Image, second: Image) -> bool:
    (first_low, first_high), (second_low, second_high) = (layer.extent.world[:, -2:] for layer in (first, second))
    return bool(((first_low <= second_high) & (second_low <= first_high)).all())


_controllers: WeakValueDictionary[int, Controller] = WeakValueDictionary()  # by the id of the viewer


def controller_of(viewer: ViewerModel | None = None, layer: Layer | None = None) -> Controller:
    """The controller of a viewer, by default the current one. If a layer is given, it must be in that viewer."""
    viewer = napari.current_viewer() if viewer is None else unwrapped(viewer)
    if viewer is None:
        raise CellwordsError("No napari viewer is open. Open one, or pass viewer=.")
    if layer is not None and layer not in viewer.layers:
        raise CellwordsError("The layer is not in the current viewer. Add it there, or pass viewer=.")
    controller = _controllers.get(id(viewer))
    if controller is None:
        controller = _controllers[id(viewer)] = Controller(viewer)
    return controller


def review_of(layer: Layer) -> Review:
    """Get the review behind a result's layer.

    Parameters
    ----------
    layer : napari.layers.Layer
        Any layer of the result, or the image that was analysed.

    Returns
    -------
    Review
        Its `result` has the table and the scores, and its layers follow each change to it.
    """
    for controller in _controllers.values():
        for view in controller.views:
            if unwrapped(layer) in (view.image, *view.layers):
                return view.review
    raise CellwordsError("This layer shows no mitosis or IHC result.")
