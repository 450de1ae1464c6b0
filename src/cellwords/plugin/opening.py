"""Opening slides, annotations and reviews in a viewer."""

from pathlib import Path
from typing import NamedTuple

from napari.components import ViewerModel
from napari.layers import Image, Layer, Points
from qtpy.QtWidgets import QFileDialog

from cellwords import suffixes
from cellwords.errors import CellwordsError
from cellwords.formats.atomic import PathLike
from cellwords.plugin import camera, layers, regions
from cellwords.plugin.analysing import prepared
from cellwords.plugin.annotations import annotation_layers
from cellwords.plugin.controller import Controller, controller_of
from cellwords.plugin.docking import dock
from cellwords.plugin.task import Steps, at_once
from cellwords.plugin.views import Markers
from cellwords.review.identity import is_image_of
from cellwords.review.session import Review
from cellwords.slide.base import Slide
from cellwords.slide.opening import open_scenes, open_slide


class SlideNotFoundError(CellwordsError):
    """A review's slide has moved out of reach."""


class LoadedReview(NamedTuple):
    """A review that is ready to show: its slide's layer data has been read too."""

    review: Review
    image: layers.LayerData


def open_path(path: Path, viewer: ViewerModel, observer: str | None = None) -> None:
    """Open any file that the product reads, also those that napari's own File menu leaves to other readers."""
    if path.suffix.lower() in (suffixes.RESULT, suffixes.REVIEW):
        open_for_review(path, viewer, observer)
        return
    for layer_data in layers_in(path, viewer):
        viewer.add_layer(Layer.create(*layer_data))


def layers_in(path: Path, viewer: ViewerModel | None) -> list[layers.LayerData]:
    """The layers of an annotation file, or an image for each scene of a slide."""
    if viewer is not None:
        controller_of(viewer)  # from now on a new slide takes the place of the last
    if path.name.lower().endswith(suffixes.ANNOTATIONS):
        return annotation_layers(path, viewer)
    scenes = open_scenes(path)
    if viewer is not None and scenes[0].pixel_size:
        viewer.canvas.overlays.scale_bar.visible = True
    return [layers.slide_layer(scene, scene.name) for scene in scenes]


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
    controller, review = controller_of(viewer), Review.open(path, slide, observer)
    if image := _open_image_of(review, controller.viewer):
        return at_once(_show_over(review, image, controller))
    return at_once(show_loaded(load(review), controller))


def open_for_review(path: Path, viewer: ViewerModel | None = None, observer: str | None = None) -> None:
    """Open a result with its panel. If its slide has moved out of reach, ask where it is."""
    controller = controller_of(viewer)
    try:
        open_review(path, observer=observer, viewer=viewer)
    except SlideNotFoundError:
        moved, _ = QFileDialog.getOpenFileName(None, f"Where is the slide of {path.name}?", str(path.parent))
        if not moved:
            raise
        open_review(path, slide=open_slide(moved), observer=observer, viewer=viewer)
    dock(controller.viewer, controller.views[-1].analysis.title)


def load(review: Review) -> LoadedReview:
    """The slow half of showing a review with its slide. It may run on any thread."""
    source = review.result.source
    if review.slide is None:
        raise SlideNotFoundError(
            f"The image of {source.name} ({source.file_name or 'never saved'}) was not found. Open it first."
        )
    image = layers.slide_layer(review.slide.with_pixel_size(source.pixel_size), source.name)
    return LoadedReview(prepared(review), image)


def show_loaded(loaded: LoadedReview, controller: Controller, spare: Markers | None = None) -> Steps[Points]:
    controller.viewer.canvas.overlays.scale_bar.visible = True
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


def _open_image_of(review: Review, viewer: ViewerModel) -> Image | None:
    """The open layer that has the review's pixels, if there is one. The review then reads from it."""
    source = review.result.source
    for layer in viewer.layers:
        if isinstance(layer, Image) and layer.rgb and layers.shape_of(layer) == source.shape:
            slide = layers.slide_reader(layer, source.pixel_size)()
            if is_image_of(review.result, slide):
                review.slide = slide
                return layer
    return None
