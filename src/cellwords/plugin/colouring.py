"""Normalising and comparing as actions on layers."""

import math
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
from napari.components import ViewerModel
from napari.layers import Image, Labels, Points

from cellwords.arrays import Array
from cellwords.colour.normalizer import Normalizer
from cellwords.colour.plan import Plan
from cellwords.colour.stretching import compute
from cellwords.formats.annotation import Annotations
from cellwords.formats.atomic import PathLike
from cellwords.plugin import camera, layers
from cellwords.plugin.controller import controller_of
from cellwords.plugin.pictures import add_beside
from cellwords.plugin.task import Steps, Task
from cellwords.progress import Progress
from cellwords.slide.base import LazyLevel, Level, Slide, pyramid
from cellwords.slide.window import Window
from cellwords.stain.recolour import single_stain

if TYPE_CHECKING:
    from cellwords.evaluation.outcome import Outcome

METHOD = "method"  # the metadata key that names the method behind a compared picture

type Target = Image | PathLike | None
Table = list[dict[str, object]]
_Rendering = Callable[[Level, float], Level]  # of a level, given its downsampling
_LayerPixels = Array | list[Level]


def normalize(
    image: Image,
    target: Target = None,
    method: str = "ihc",
    *,
    stretched: bool = False,
    each_stain: bool = False,
    viewer: ViewerModel | None = None,
    **settings: object,
) -> Task[dict[str, _LayerPixels], Image]:
    """Add the normalised image, and for "ihc" a hidden labels layer of RSSFCA's clusters.

    Parameters
    ----------
    image : napari.layers.Image
        A field or a slide. A slide's new layers are computed as they are viewed.
    target : napari.layers.Image or path, optional
        Whose colours to take: a layer, an image file or a saved target. By default, the built-in reference.
    method : str, default "ihc"
        One of the methods of `Normalizer`.
    stretched, each_stain : bool, default False
        Also add the image after STRESS, and each stain alone.
    viewer : napari.Viewer, optional
        By default, the current one.
    **settings
        Fields of `ColourSettings`.

    Returns
    -------
    napari.layers.Image
        The normalised image.
    """
    make_slide, controller = layers.slide_reader(image), controller_of(viewer, image)
    make_target, normalizer = target_reader(target), Normalizer(method, **settings)

    def work(progress: Progress) -> dict[str, _LayerPixels]:
        slide = make_slide()
        renderings = _renderings(normalizer.fit(make_target()).plan(slide), stretched, each_stain)
        if math.prod(slide.shape) > layers.FIELD_SIDE**2:
            return {name: pyramid(slide, render) for name, render in renderings.items()}
        return {name: compute(render(slide.levels[0], 1), progress=progress) for name, render in renderings.items()}

    def show(made: dict[str, _LayerPixels]) -> Steps[Image]:
        controller.show(image)
        added, pixel_size = {}, layers.pixel_size_of(image)[0]
        for name, data in made.items():
            yield
            options = {"name": f"{image.name} {name}", "multiscale": isinstance(data, list), **layers.placement(image)}
            if name == "clusters":
                added[name] = Labels(data, visible=False, **options)
            else:
                metadata = {layers.NORMALISED: True} | ({"pixel_size": pixel_size} if pixel_size else {})
                added[name] = Image(data, rgb=True, contrast_limits=(0, 255), metadata=metadata, **options)
            controller.add(added[name], image)
        controller.viewer.layers.selection.active = added["normalised"]
        return added["normalised"]

    return Task(work, show, (image,))


def _renderings(plan: Plan, stretched: bool, each_stain: bool) -> dict[str, _Rendering]:
    """The layers to add, by name and from the bottom up."""
    renderings: dict[str, _Rendering] = {}
    if stretched and plan.stretching:
        renderings["stretched"] = plan.stretched
    if each_stain:
        second_stain = "eosin" if plan.source.stains == "he" else "DAB"
        for index, name in enumerate(("haematoxylin", second_stain)):
            renderings[name] = partial(_one_stain, plan, index)
    renderings["normalised"] = plan.normalised
    if plan.clusters:
        renderings["clusters"] = plan.labels
    return renderings


def _one_stain(plan: Plan, index: int, level: Level, downsampling: float) -> LazyLevel:
    base = plan.stretched(level, downsampling) if plan.mapping else level
    return LazyLevel(level.shape, lambda window: single_stain(base[window.slices], plan.source, index))


def compare_normalizers(
    image: Image,
    target: Target = None,
    points: Points | None = None,
    *,
    search: bool = False,
    viewer: ViewerModel | None = None,
    **settings: object,
) -> Task[tuple[Outcome, dict[str, Array]], Table]:
    """Add every method's image side by side, and measure them.

    Parameters
    ----------
    image : napari.layers.Image
        A field, or a slide of which the visible area is compared.
    target : napari.layers.Image or path, optional
        As for `normalize`.
    points : napari.layers.Points, optional
        Nuclei classed positive and negative, for CNACD.
    search : bool, default False
        Instead, rank a grid of the "ihc" method's settings.
    viewer : napari.Viewer, optional
        By default, the current one.
    **settings
        Fields of `ColourSettings`.

    Returns
    -------
    list of dict
        A row of figures for each method, or for each point of the grid.
    """
    make_slide, controller = layers.slide_reader(image), controller_of(viewer, image)
    make_target, in_view = target_reader(target), camera.visible_window(controller.viewer, image)
    nuclei = None if points is None else layers.annotations_of(points, image)

    def work(progress: Progress) -> tuple[Outcome, dict[str, Array]]:
        from cellwords.evaluation import colours

        slide = make_slide()
        is_small = math.prod(slide.shape) <= colours.LARGEST
        field, field_nuclei = _cut_out(slide, nuclei, Window.of(slide.shape) if is_small else in_view)
        if search:
            return colours.search_settings(field, make_target(), field_nuclei, progress=progress), {}
        return colours.compare_normalizers(field, make_target(), field_nuclei, progress=progress, **settings)

    def show(made: tuple[Outcome, dict[str, Array]]) -> Steps[Table]:
        outcome, pictures = made
        if pictures:
            controller.show(image)
            controller.remove(layer for layer in controller.viewer.layers if METHOD in layer.metadata)
            added = yield from add_beside(controller.viewer, pictures, columns=3)
            for method, layer in zip(pictures, added, strict=True):
                layer.metadata.update({layers.NORMALISED: True, METHOD: method})
            _caption(controller.viewer, added)
        return outcome.table

    return Task(work, show, (image,))


def _cut_out(slide: Slide, nuclei: Annotations | None, window: Window) -> tuple[LazyLevel, Annotations | None]:
    """A window of a slide, and the nuclei in it counted from its corner."""
    window = window.clipped(slide.shape)
    shape = (*np.maximum(window.shape, 0).tolist(), 3)
    field = LazyLevel(shape, lambda part: slide.levels[0][part.moved(*window.origin).slices])
    if nuclei is None:
        return field, None
    inside = nuclei.select(window.contains(nuclei.points + 0.5))
    return field, Annotations.of_points(inside.points - window.origin, inside.labels)


def _caption(viewer: ViewerModel, pictures: list[Image]) -> None:
    names = [layer.metadata[METHOD] for layer in pictures]
    viewer.add_points(
        [layer.translate for layer in pictures],
        name="methods",
        size=0,
        text={"string": names, "anchor": "upper_left", "color": "#009E73", "size": 9},
        units=pictures[0].units,
        metadata={layers.PICTURE: True, METHOD: None},
    )


def target_reader(target: Target) -> Callable[[], Slide | PathLike | None]:
    """A function that gives the target on any thread."""
    return layers.slide_reader(target) if isinstance(target, Image) else lambda: target
