"""Opening slides, annotations and reviews in a viewer."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from napari.components import ViewerModel
from napari.layers import Image, Layer, Points
from qtpy.QtWidgets import QFileDialog

from cellwords import suffixes
from cellwords.errors import CellwordsError
from cellwords.formats.atomic import PathLike
from cellwords.plugin import camera, layers, regions
from cellwords.plugin.annotations import annotation_layers
from cellwords.plugin.controller import Controller, controller_of
from cellwords.plugin.docking import dock
from cellwords.plugin.preparing import prepared
from cellwords.plugin.task import Steps, Task, at_once
from cellwords.plugin.views import Markers
from cellwords.review.identity import is_image_of
from cellwords.review.session import Review
from cellwords.slide.base import Slide
from cellwords.slide.opening import open_scenes, open_slide

_OpenImages = dict[Image, Callable[[], Slide]]


class LoadedReview(NamedTuple):
    """A review that is ready to show: its slide's layer data has been read too."""

    review: Review
    image: layers.LayerData


class _FoundReview(NamedTuple):
    """A review, with the open layer that shows its slide or else a new one. It has neither if the slide has moved."""

    review: Review
    open_image: Image | None
    loaded: LoadedReview | None


def open_path(path: Path, viewer: ViewerModel | None = None, observer: str | None = None) -> None:
    """Open any file that the product reads, also those that napari's own File menu leaves to other readers."""
    opening(path, viewer, observer).run()


def opening(path: Path, viewer: ViewerModel | None, observer: str | None = None) -> Task[Any, None]:
    """Read a file, and then add its layers. A result comes with its panel."""
    controller = controller_of(viewer)

    def add_layers(read: list[layers.LayerData]) -> Steps[None]:
        for layer_data in read:
            controller.viewer.add_layer(Layer.create(*layer_data))
            yield

    def show_with_panel(found: _FoundReview) -> Steps[None]:
        if found.review.slide is None:
            moved, _ = QFileDialog.getOpenFileName(None, f"Where is the slide of {path.name}?", str(path.parent))
            if moved:
                found = _find_review(path, open_slide(moved), observer, {})
        yield from _show_found(found, controller)
        dock(controller.viewer, found.review.result.analysis.title)

    if path.suffix.lower() not in (suffixes.RESULT, suffixes.REVIEW):
        return Task(lambda _: layers_in(path, controller.viewer), add_layers)
    open_images = _open_images(controller.viewer)
    return Task(lambda _: _find_review(path, None, observer, open_images), show_with_panel)


def layers_in(path: Path, viewer: ViewerModel | None) -> list[layers.LayerData]:
    """The layers of an annotation file, or an image for each scene of a slide. It may run on any thread."""
    if path.name.lower().endswith(suffixes.ANNOTATIONS):
        return annotation_layers(path, viewer)
    return [layers.slide_layer(scene, scene.name) for scene in open_scenes(path)]


def open_review(
    path: PathLike, *, slide: Slide | None = None, observer: str | None = None, viewer: ViewerModel | None = None
) -> Points:
    """Open a saved review, or a command's result, over its slide.

    Parameters
    ----------
    path : str or path
        A `.cwreview` or `.cwresult` file.
    slide : Slide, optional
        By default it is looked for among the open layers, where it was, and in the folders around the file.
    observer : str, optional
        Whose review of a result to open, where several people review it.
    viewer : napari.Viewer, optional
        By default, the current one.

    Returns
    -------
    napari.layers.Points
        The result's cells. `review_of` gives the review behind them.
    """
    controller = controller_of(viewer)
    return at_once(_show_found(_find_review(path, slide, observer, _open_images(controller.viewer)), controller))


def load(review: Review) -> LoadedReview:
    """The slow half of showing a review with its slide. It may run on any thread."""
    source = review.result.source
    if review.slide is None:
        raise CellwordsError(
            f"The image of {source.name} ({source.file_name or 'never saved'}) was not found. Open it first."
        )
    slide = replace(review.slide, pixel_size=source.pixel_size, pixel_size_source=source.pixel_size_source)
    return LoadedReview(prepared(review), layers.slide_layer(slide, source.name))


def show_loaded(loaded: LoadedReview, controller: Controller, spare: Markers | None = None) -> Steps[Points]:
    image, open_layers = Layer.create(*loaded.image), controller.viewer.layers
    places = [open_layers.index(layer) for layer in spare or () if layer in open_layers]
    open_layers.insert(min(places, default=len(open_layers)), image)
    camera.fit(controller.viewer, image)
    yield
    return (yield from _show_over(loaded.review, image, controller, spare))


def _show_over(review: Review, image: Image, controller: Controller, spare: Markers | None = None) -> Steps[Points]:
    """Show a review with the regions that it was made with, so that they can be changed or used again."""
    if drawn := regions.layer_of(review.result.tissue.regions, f"{image.name} regions", image):
        controller.add(drawn, image, below=spare.unlisted if spare else None)
        yield
    return (yield from controller.show_review(review, image, spare))


def _open_images(viewer: ViewerModel) -> _OpenImages:
    images = (layer for layer in viewer.layers if isinstance(layer, Image) and layer.rgb)
    return {image: layers.slide_reader(image) for image in images}


def _find_review(path: PathLike, slide: Slide | None, observer: str | None, open_images: _OpenImages) -> _FoundReview:
    """Read a review. If an open layer has its pixels, it reads from that. This may run on any thread."""
    review = Review.open(path, slide, observer)
    source = review.result.source
    for image, make_slide in open_images.items():
        if layers.shape_of(image) != source.shape:
            continue
        on_canvas = make_slide().with_pixel_size(source.pixel_size)
        if is_image_of(review.result, on_canvas):
            review.slide = on_canvas
            return _FoundReview(prepared(review), image, None)
    return _FoundReview(review, None, None if review.slide is None else load(review))


def _show_found(found: _FoundReview, controller: Controller) -> Steps[Points]:
    if found.open_image is not None and found.open_image in controller.viewer.layers:
        return _show_over(found.review, found.open_image, controller)
    return show_loaded(found.loaded or load(found.review), controller)
