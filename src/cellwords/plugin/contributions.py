"""Readers, the writer and the samples. napari imports this early, so heavy imports wait until they are used."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from cellwords import suffixes

LayerData = list[tuple[Any, ...]]


def get_reader(path: str | list[str]) -> Callable[[str], LayerData] | None:
    if isinstance(path, list):
        return None
    suffix = Path(path).suffix.lower()
    if suffix in (suffixes.RESULT, suffixes.REVIEW):
        return read_review
    return read_slide if suffix in suffixes.IMAGES else read_annotations if suffix in suffixes.ANNOTATIONS else None


def read_slide(path: str) -> LayerData:
    import napari

    from cellwords.plugin.layers import slide_layer
    from cellwords.slide.opening import open_slide

    slide = open_slide(path)
    if slide.pixel_size and (viewer := napari.current_viewer()):
        viewer.canvas.overlays.scale_bar.visible = True
    return [slide_layer(slide, suffixes.image_name(Path(path).name))]


def read_annotations(path: str) -> LayerData:
    from cellwords.plugin.annotations import annotation_layers

    return annotation_layers(Path(path))


def read_review(path: str) -> LayerData:
    from cellwords.plugin.launch import open_for_review

    open_for_review(path)
    return [(None,)]  # the layers follow the review, so it adds them itself


def write_points(path: str, data: Any, attributes: dict[str, Any]) -> list[str]:
    from cellwords.plugin.annotations import save_points

    save_points(Path(path), data, attributes)
    return [path]


def real_ihc() -> LayerData:
    from skimage.data import immunohistochemistry

    return [(immunohistochemistry(), {"name": "IHC (real, not nuclear)", "rgb": True}, "image")]


def synthetic_he() -> LayerData:
    from cellwords import samples

    return _with_truth(samples.synthetic_he(), "synthetic H&E", "known mitoses")


def synthetic_ihc() -> LayerData:
    from cellwords import samples

    return _with_truth(samples.synthetic_ihc(), "synthetic IHC", "known nuclei (Allred 6, H-score 80)")


def _with_truth(field: Any, name: str, truth: str) -> LayerData:
    from cellwords.plugin.annotations import points_options
    from cellwords.plugin.layers import slide_layer
    from cellwords.slide.base import Slide

    image = slide_layer(Slide([field.image], field.pixel_size), name)
    place = {key: image[1][key] for key in ("scale", "units")}
    return [
        image,
        (field.points, {"name": truth, "visible": False, **place, **points_options(field.classes, {}, 24)}, "points"),
    ]
