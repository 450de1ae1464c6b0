"""The panels' actions for napari's console: layers in, layers out, run at once on the calling thread."""

from collections.abc import Callable, Sequence
from functools import wraps

from napari.components import ViewerModel
from napari.layers import Image, Points, Shapes

from cellwords.formats.atomic import PathLike
from cellwords.ihc.description import IHC
from cellwords.ihc.model import NucleusModel
from cellwords.mitosis.description import MITOSES
from cellwords.mitosis.model import MitosisModel
from cellwords.plugin import analysing, colouring, layers, training
from cellwords.plugin.task import Task


def _at_once[**P, Made, Shown](action: Callable[P, Task[Made, Shown]]) -> Callable[P, Shown]:
    @wraps(action)
    def run(*args: P.args, **kwargs: P.kwargs) -> Shown:
        return action(*args, **kwargs).run()

    return run


extract_candidates = _at_once(training.extract_candidates)
train_model = _at_once(training.train_model)
normalize = _at_once(colouring.normalize)
compare_normalizers = _at_once(colouring.compare_normalizers)


def detect_mitoses(
    image: Image,
    pixel_size: float | None = None,
    model: MitosisModel | PathLike | None = None,
    *,
    candidates: Points | None = None,
    include: Shapes | None = None,
    exclude: Shapes | None = None,
    region_classes: Sequence[str] | None = None,
    preview: bool = False,
    viewer: ViewerModel | None = None,
    **settings: object,
) -> Points:
    """Find the mitoses in an image layer, and add them for review. Decisions from an earlier run are kept.

    Parameters
    ----------
    image : napari.layers.Image
        An H&E field or slide.
    pixel_size : float, optional
        In µm, in place of the layer's.
    model : MitosisModel or path, optional
        By default, the shipped one.
    candidates : napari.layers.Points, optional
        Cells to classify, in place of those that the model would propose.
    include, exclude : napari.layers.Shapes, optional
        The regions, with their `name` and `class` features if they have any, and areas to cut out of them.
    region_classes : sequence of str, optional
        The classes or names of the regions to score, where none is classed as tumour.
    preview : bool, default False
        Run on the visible area only, and start no review.
    viewer : napari.Viewer, optional
        By default, the current one.
    **settings
        Fields of `MitosisSettings`, such as `threshold`.

    Returns
    -------
    napari.layers.Points
        The mitoses, with their class and score. `review_of` gives the review behind them.
    """
    given = None if candidates is None else layers.annotations_of(candidates, image).points
    return analysing.analyse(
        MITOSES,
        image,
        pixel_size,
        model,
        include=include,
        exclude=exclude,
        region_classes=region_classes,
        preview=preview,
        viewer=viewer,
        candidates=given,
        **settings,
    ).run()


def score_ihc(
    image: Image,
    pixel_size: float | None = None,
    marker: str | None = None,
    model: NucleusModel | PathLike | None = None,
    *,
    include: Shapes | None = None,
    exclude: Shapes | None = None,
    region_classes: Sequence[str] | None = None,
    preview: bool = False,
    viewer: ViewerModel | None = None,
    **settings: object,
) -> Points:
    """Grade the nuclei in an image layer, and add them and their outlines for review.

    Parameters
    ----------
    image : napari.layers.Image
        The original H-DAB field or slide, not a normalised one.
    pixel_size : float, optional
        In µm, in place of the layer's.
    marker : {"er", "pr", "ki67"}, optional
        Decides which scores are given.
    model : NucleusModel or path, optional
        By default, the shipped one.
    include, exclude, region_classes, preview, viewer
        As for `detect_mitoses`.
    **settings
        Fields of `IhcSettings`, such as `weak`.

    Returns
    -------
    napari.layers.Points
        The nuclei, with their class and signal. `review_of(layer).result.summary` has the scores.
    """
    analysing.refuse_normalised(image)
    return analysing.analyse(
        IHC,
        image,
        pixel_size,
        model,
        include=include,
        exclude=exclude,
        region_classes=region_classes,
        preview=preview,
        viewer=viewer,
        marker=marker,
        **settings,
    ).run()
