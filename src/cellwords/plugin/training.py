"""Extracting candidates and training a mitosis model, as actions on layers."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from napari.components import ViewerModel
from napari.layers import Image, Layer, Points, Shapes

from cellwords.arrays import Array
from cellwords.errors import CellwordsError
from cellwords.formats.atomic import PathLike
from cellwords.formats.folders import labelled_images
from cellwords.mitosis import detection, training
from cellwords.mitosis.description import MITOSES
from cellwords.mitosis.model import MitosisModel
from cellwords.mitosis.settings import TrainingSettings
from cellwords.mitosis.word_pictures import words_picture
from cellwords.plugin import layers
from cellwords.plugin.controller import controller_of
from cellwords.plugin.drawing import NEAR_MISS_COLOUR
from cellwords.plugin.pictures import add_beside
from cellwords.plugin.regions import regions_of
from cellwords.plugin.task import Steps, Task
from cellwords.progress import Progress
from cellwords.review.gathering import opened_reviews, reviews_in
from cellwords.slide.opening import as_slide

_CANDIDATE_RING_UM = 12.0


class Trained(NamedTuple):
    model: MitosisModel
    pictures: dict[str, Array]


def extract_candidates(
    image: Image,
    pixel_size: float | None = None,
    model: MitosisModel | PathLike | None = None,
    *,
    include: Shapes | None = None,
    exclude: Shapes | None = None,
    viewer: ViewerModel | None = None,
) -> Task[tuple[Array, float], Points]:
    """Add a points layer of every cell that a mitosis model would look at.

    Parameters
    ----------
    image, pixel_size, model, include, exclude, viewer
        As for `detect_mitoses`.

    Returns
    -------
    napari.layers.Points
        The candidates, which `detect_mitoses` can classify once you have edited them.
    """
    make_slide, controller = layers.slide_reader(image, pixel_size), controller_of(viewer, image)
    regions = regions_of(include, exclude, image)

    def work(progress: Progress) -> tuple[Array, float]:
        slide = make_slide()
        points = detection.extract_candidates(slide, model=model, regions=regions, progress=progress)
        return points, slide.known_pixel_size

    def show(found: tuple[Array, float]) -> Points:
        points, microns = found
        style = {"face_color": "transparent", "border_color": NEAR_MISS_COLOUR, "border_width": 0.1}
        name, size = f"{image.name} candidates", _CANDIDATE_RING_UM / microns
        layer = Points(points, name=name, size=size, **style, **layers.placement(image))
        controller.show(image)
        controller.add(layer, image)
        return layer

    return Task(work, show, (image,))


def train_model(
    images: Image | Sequence[Image] | PathLike,
    points: Points | Sequence[Points] | None = None,
    pixel_size: float | None = None,
    *,
    fully_labelled: bool | Shapes | None = None,
    class_map: Mapping[str, str] | None = None,
    model: MitosisModel | PathLike | None = None,
    out: PathLike | None = None,
    viewer: ViewerModel | None = None,
    **settings: Any,
) -> Task[Trained, MitosisModel]:
    """Train a mitosis model, and add its words and its training curves as pictures.

    Parameters
    ----------
    images : napari.layers.Image, a list of them, or path
        The images, or a folder: of images with point files beside them, or of reviews.
    points : napari.layers.Points or a list of them, optional
        The marked cells of each image layer. A point's class is its `class` feature, or else mitosis.
    pixel_size : float, optional
        In µm, in place of the layers'.
    fully_labelled : bool or napari.layers.Shapes, optional
        Whether every mitosis is marked, or the regions in which it is.
    class_map : mapping, optional
        The meaning of your own names for classes, such as ``{"Mitose": "mitosis"}``.
    model : MitosisModel or path, optional
        The model to start from. By default, the shipped one.
    out : path, optional
        Where to save the new model.
    viewer : napari.Viewer, optional
        By default, the current one.
    **settings
        Fields of `TrainingSettings`.

    Returns
    -------
    MitosisModel
    """
    folder = images if isinstance(images, str | os.PathLike) else None
    image_layers, point_layers = ([], []) if folder else (_as_list(images), _as_list(points))
    if len(image_layers) != len(point_layers):
        raise CellwordsError("Each image layer needs its own points layer.")
    readers = [layers.slide_reader(image, pixel_size) for image in image_layers]
    controller = controller_of(viewer, next(iter(image_layers), None))
    marked = [layers.annotations_of(layer, image) for layer, image in zip(point_layers, image_layers, strict=True)]
    complete = (
        fully_labelled
        if isinstance(fully_labelled, bool | None)
        else [regions_of(fully_labelled, None, image) for image in image_layers]
    )

    def from_marks(progress: Progress) -> Trained:
        pairs = labelled_images(folder) if folder else zip((read() for read in readers), marked, strict=True)
        sources, labels = zip(*pairs, strict=True)
        options = {"fully_labelled": complete, "class_map": class_map, "model": model, **settings}
        trained = training.train_model(sources, labels, pixel_size, progress=progress, **options)
        slide, result = as_slide(sources[0], pixel_size), None
        if not trained.extractor.FEATURES_ARE_PIXELS:  # a network's words are pictured by cells that use them
            result = detection.detect_mitoses(slide, model=trained, progress=progress)
        return Trained(trained, {"cell words": words_picture(trained, slide, result)})

    def from_reviews(paths: list[Path], progress: Progress) -> Trained:
        reviewed = opened_reviews(paths, progress)
        return Trained(training.train_on([], TrainingSettings(**settings), model, progress, reviewed=reviewed), {})

    def work(progress: Progress) -> Trained:
        from cellwords.report.plots import training_curves

        reviews = reviews_in(Path(folder), MITOSES) if folder else []
        trained, pictures = from_reviews(reviews, progress) if reviews else from_marks(progress)
        if out:
            trained.save(out)
        return Trained(trained, pictures | {"training curves": training_curves(trained.history)})

    def show(trained: Trained) -> Steps[MitosisModel]:
        yield from add_beside(controller.viewer, trained.pictures, columns=1)
        return trained.model

    return Task(work, show)


def _as_list(layers_given: Layer | Sequence[Layer]) -> list[Layer]:
    return list(layers_given) if isinstance(layers_given, list | tuple) else [layers_given]
