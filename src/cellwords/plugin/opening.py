"""Opening slides, annotations and reviews in a viewer."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from napari.components import ViewerModel
from napari.layers import Image, Layer, Points, Shapes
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
from cellwords.progress import Progress
from cellwords.review.identity import is_image_of
from cellwords.review.session import Review
from cellwords.slide.base import Slide
from cellwords.slide.opening import open_scenes, open_slide

_OpenImages = dict[Image, Callable[[], Slide]]


class LoadedReview(NamedTuple):
    """A review that is ready to show, with its slide's layer and that of the regions that it was made with."""

    review: Review
    image: Image
    regions: Shapes | None


def open_path(path: Path, viewer: ViewerModel | None = None, observer: str | None = None) -> None:
    """Open any file that the product reads, also those that napari's own File menu leaves to other readers."""
    opening(path, viewer, observer).run()


def opening(path: Path, viewer: ViewerModel | None, observer: str | None = None) -> Task[Any, None]:
    """Read a file, and then add its layers. A result comes with its panel."""
    controller, stage = controller_of(viewer), f"Opening {path.name}"

    def read_layers(progress: Progress) -> list[layers.LayerData]:
        progress(stage, 0, 0)
        return layers_in(path, controller.viewer)

    def add_layers(read: list[layers.LayerData]) -> Steps[None]:
        for layer_data in read:
            controller.viewer.add_layer(Layer.create(*layer_data))
            yield

    def read_review(progress: Progress) -> LoadedReview | Review:
        progress(stage, 0, 0)
        review = Review.open(path, observer=observer)
        image = _open_image_of(review, open_images)
        return review if review.slide is None else load(review, image)

    def show_with_panel(read: LoadedReview | Review) -> Steps[None]:
        if isinstance(read, Review):  # its slide has moved out of reach
            moved, _ = QFileDialog.getOpenFileName(None, f"Where is the slide of {path.name}?", str(path.parent))
            read = load(Review.open(path, open_slide(moved), observer) if moved else read)
        yield from show_loaded(read, controller)
        dock(controller.viewer, read.review.result.analysis.title)

    if path.suffix.lower() not in (suffixes.RESULT, suffixes.REVIEW):
        return Task(read_layers, add_layers)
    open_images = _open_images(controller.viewer)
    return Task(read_review, show_with_panel)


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
    controller, review = controller_of(viewer), Review.open(path, slide, observer)
    image = _open_image_of(review, _open_images(controller.viewer))
    return at_once(show_loaded(load(review, image), controller))


def load(review: Review, image: Image | None = None) -> LoadedReview:
    """The slow half of showing a review, over an open `image` or else a new one. It may run on any thread."""
    source = review.result.source
    if review.slide is None:
        raise CellwordsError(
            f"The image of {source.name} ({source.file_name or 'never saved'}) was not found. Open it first."
        )
    if image is None:
        slide = replace(review.slide, pixel_size=source.pixel_size, pixel_size_source=source.pixel_size_source)
        image = Layer.create(*layers.slide_layer(slide, source.name))
    drawn = regions.layer_of(review.result.tissue.regions, f"{image.name} regions", image)
    return LoadedReview(prepared(review), image, drawn)


def show_loaded(loaded: LoadedReview, controller: Controller, spare: Markers | None = None) -> Steps[Points]:
    image, open_layers = loaded.image, controller.viewer.layers
    if image not in open_layers:
        places = [open_layers.index(layer) for layer in spare or () if layer in open_layers]
        open_layers.insert(min(places, default=len(open_layers)), image)
        camera.fit(controller.viewer, image)
        yield
    if loaded.regions is not None:
        controller.add(loaded.regions, image, below=spare.unlisted if spare else None)
        yield
    return (yield from controller.show_review(loaded.review, image, spare))


def _open_images(viewer: ViewerModel) -> _OpenImages:
    images = (layer for layer in viewer.layers if isinstance(layer, Image) and layer.rgb)
    return {image: layers.slide_reader(image) for image in images}


def _open_image_of(review: Review, open_images: _OpenImages) -> Image | None:
    """The open layer that has the review's pixels, if there is one. The review then reads from it."""
    source = review.result.source
    for image, make_slide in open_images.items():
        if layers.shape_of(image) == source.shape:
            slide = make_slide().with_pixel_size(source.pixel_size)
            if is_image_of(review.result, slide):
                review.slide = slide
                return image
    return None
