"""Training a mitosis model as an action on layers."""

import os
from typing import Any

from cellwords.errors import CellwordsError
from cellwords.formats.atomic import PathLike
from cellwords.formats.folders import labelled_images
from cellwords.mitosis import training
from cellwords.mitosis.detection import detect_mitoses
from cellwords.mitosis.paper_features import PaperFeatures
from cellwords.plugin import layers
from cellwords.plugin.task import Steps, Task
from cellwords.progress import Progress
from cellwords.mitosis.word_pictures import words_picture
from cellwords.slide.opening import as_slide


def train_model(
    images: Any,
    points: Any = None,
    pixel_size: float | None = None,
    *,
    fully_labelled: Any = None,
    model: Any = None,
    out: PathLike | None = None,
    viewer: Any = None,
    **settings: Any,
) -> Task:
    """Train on image layers and their points layers, or on a labelled folder, and return the model.

    Its curves and its words are added as pictures. A point's class is its `class` feature, or else
    mitosis. `fully_labelled` is True, False, or a shapes layer of the regions where every mitosis is marked.
    """
    from_folder = isinstance(images, str | os.PathLike)
    image_layers, point_layers = (
        [] if from_folder else list(x) if isinstance(x, list | tuple) else [x] for x in (images, points)
    )
    if len(image_layers) != len(point_layers):
        raise CellwordsError("Each image layer needs its own points layer.")
    readers = [layers.slide_reader(image, pixel_size) for image in image_layers]
    viewer = layers.viewer_of(image_layers[0] if image_layers else None, viewer)
    marks = [layers.marks_of(layer, image) for layer, image in zip(point_layers, image_layers, strict=True)]
    if not isinstance(fully_labelled, bool | None):
        fully_labelled = [layers.regions_of(fully_labelled, None, image) for image in image_layers]

    def work(progress: Progress) -> tuple[Any, ...]:
        from cellwords.report.plots import training_curves

        sources, labels = (
            zip(*labelled_images(images), strict=True) if from_folder else ([read() for read in readers], marks)
        )
        trained = training.train_model(
            sources, labels, pixel_size, fully_labelled=fully_labelled, model=model, progress=progress, **settings
        )
        if out:
            trained.save(out)
        slide = as_slide(sources[0], pixel_size)
        result = (
            None
            if isinstance(trained.describer, PaperFeatures)
            else detect_mitoses(slide, model=trained, progress=progress)
        )
        return trained, words_picture(trained, slide, result), training_curves(trained.history)

    def show(made: tuple[Any, ...]) -> Steps:
        yield from layers.add_beside(viewer, {"cell words": made[1], "training curves": made[2]}, columns=1)
        return made[0]

    return Task(work, show)
