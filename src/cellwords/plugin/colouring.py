"""Normalising and comparing as actions on layers."""

import math
from typing import Any

import numpy as np
from napari.layers import Image

from cellwords.arrays import Array
from cellwords.colour.normalizer import Normalizer
from cellwords.colour.stretching import compute
from cellwords.metrics.colours import colour_histogram
from cellwords.plugin import layers
from cellwords.plugin.task import Steps, Task
from cellwords.progress import Progress
from cellwords.slide.base import LazyLevel, pyramid
from cellwords.slide.window import Window
from cellwords.stain.density import spread_sample
from cellwords.stain.recolour import single_stain


def normalize(
    image: Any,
    target: Any = None,
    method: str = "ihc",
    *,
    stretched: bool = False,
    each_stain: bool = False,
    viewer: Any = None,
    **settings: Any,
) -> Task:
    """Add the normalised image, and for "ihc" a labels layer of RSSFCA's clusters. Returns the image layer.

    `target` is a layer, a file, or None for the built-in reference. `stretched` and `each_stain` add
    the image after STRESS and each stain alone. A slide's layers are computed as they are viewed.
    """
    make_slide, viewer = layers.slide_reader(image), layers.viewer_of(image, viewer)
    make_target, normalizer = target_reader(target), Normalizer(method, **settings)

    def work(progress: Progress) -> dict[str, Any]:
        slide = make_slide()
        plan = normalizer.fit(make_target()).plan(slide)

        def stain(index: int) -> Any:
            def view(level: Any, downsampling: float) -> LazyLevel:
                base = plan.stretched(level, downsampling) if plan.mapping else level
                return LazyLevel(level.shape, lambda window: single_stain(base[window.slices], plan.source, index))

            return view

        views: dict[str, Any] = {"stretched": plan.stretched} if stretched and plan.stretching else {}
        if each_stain:
            views |= {"haematoxylin": stain(0), "eosin" if plan.source.stains == "he" else "DAB": stain(1)}
        views |= {"normalised": plan.normalised} | ({"clusters": plan.labels} if plan.clusters else {})
        if math.prod(slide.shape) > layers.FIELD_SIDE**2:
            return {name: pyramid(slide, view) for name, view in views.items()}
        return {name: compute(view(slide.levels[0], 1), progress=progress) for name, view in views.items()}

    def show(made: dict[str, Any]) -> Steps:
        added, size = {}, layers.pixel_size_of(image)[0]
        for name, data in made.items():
            yield
            options = {"name": f"{image.name} {name}", "multiscale": isinstance(data, list), **layers.placement(image)}
            if name == "clusters":
                viewer.add_labels(data, visible=False, **options)
            else:
                metadata = {"normalised": True} | ({"pixel_size": size} if size else {})
                added[name] = viewer.add_image(data, rgb=True, contrast_limits=(0, 255), metadata=metadata, **options)
        viewer.layers.selection.active = added["normalised"]
        return added["normalised"]

    return Task(work, show, (image,))


def compare_normalizers(
    image: Any, target: Any = None, points: Any = None, *, search: bool = False, viewer: Any = None, **settings: Any
) -> Task:
    """Add every method's image side by side, and return the table of their figures.

    On a slide, the visible area is compared. `points` are nuclei classed positive and negative, for
    CNACD. With `search`, the table is instead a grid search of the `ihc` method's settings.
    """
    make_slide, viewer = layers.slide_reader(image), layers.viewer_of(image, viewer)
    make_target, view = target_reader(target), layers.visible_window(viewer, image)
    marks = None if points is None else layers.marks_of(points, image)

    def work(progress: Progress) -> tuple[Any, dict[str, Array]]:
        from cellwords.evaluation import colours

        slide = make_slide()
        window = Window.of(slide.shape) if math.prod(slide.shape) <= colours.LARGEST else view.clipped(slide.shape)
        field = LazyLevel(
            (*np.maximum(window.shape, 0).tolist(), 3), lambda part: slide.levels[0][part.moved(*window.origin).slices]
        )
        inside = None if marks is None else marks.select(window.contains(marks.points + 0.5))
        shifted = None if inside is None else inside.of_points(inside.points - window.origin, inside.labels)
        if search:
            return colours.search_settings(field, make_target(), shifted, progress=progress), {}
        return colours.compare_normalizers(field, make_target(), shifted, progress=progress, **settings)

    def show(made: tuple[Any, dict[str, Array]]) -> Steps:
        if pictures := made[1]:
            for layer in [
                layer for layer in viewer.layers if layer.metadata.get("picture") and "method" in layer.metadata
            ]:
                viewer.layers.remove(layer)
                yield
            added = yield from layers.add_beside(viewer, pictures, columns=3)
            for method, layer in zip(pictures, added, strict=True):
                layer.metadata.update(normalised=True, method=method)
            _caption(viewer, added)
        return made[0].table

    return Task(work, show, (image,))


def _caption(viewer: Any, pictures: list[Image]) -> None:
    text = {
        "string": [layer.metadata["method"] for layer in pictures],
        "anchor": "upper_left",
        "color": "#009E73",
        "size": 9,
    }
    corners, metadata = [layer.translate for layer in pictures], {"picture": True, "method": None}
    viewer.add_points(corners, name="methods", size=0, text=text, units=pictures[0].units, metadata=metadata)


def show_colour_cubes(pictures: dict[str, Array]) -> Any:
    """Open a second viewer with each picture's 3-D colour histogram, to be turned with the mouse."""
    import napari

    viewer = napari.Viewer(title="Colour histograms", ndisplay=3)
    corners = 255 * np.array(
        [
            [a, b]
            for a in np.ndindex(2, 2, 2)
            for b in np.ndindex(2, 2, 2)
            if np.sum(np.subtract(b, a)) == 1 == np.sum(np.not_equal(a, b))
        ]
    )
    places = 330 * np.array([(0, *divmod(n, 4)) for n in range(len(pictures))])
    edges = np.concatenate(
        [np.stack([corners[:, 0] + place, corners[:, 1] - corners[:, 0]], axis=1) for place in places]
    )
    viewer.add_vectors(edges, name="RGB cubes", edge_color="grey", edge_width=1.5, vector_style="line")
    names = {"string": list(pictures), "color": "white", "size": 11}
    viewer.add_points(places + (128, -25, 128), name="names", size=0, text=names)
    for place, (name, picture) in zip(places, pictures.items(), strict=True):
        colours, shares = colour_histogram(spread_sample(picture, 100_000))
        viewer.add_points(
            colours,
            name=name,
            translate=place,
            size=4 + 70 * shares ** (1 / 3),
            face_color=colours / 255,
            border_width=0,
            shading="spherical",
        )
    viewer.reset_view()
    return viewer


def target_reader(target: Any) -> Any:
    return layers.slide_reader(target) if isinstance(target, Image) else lambda: target
