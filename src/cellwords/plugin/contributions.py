"""Readers, the writer and the samples. napari imports this early, so heavy imports wait until they are used."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from cellwords import suffixes

if TYPE_CHECKING:
    from cellwords.arrays import Array
    from cellwords.plugin.layers import LayerData, LayerOptions
    from cellwords.samples import SyntheticField

Reader = Callable[[str], Sequence["LayerData | tuple[None]"]]

_KNOWN_CELL_PIXELS = 24


def get_reader(path: str | list[str]) -> Reader | None:
    """napari asks only about the files that napari.yaml names: those that we read better than it does."""
    if isinstance(path, list):
        return None
    return read_review if Path(path).suffix.lower() in (suffixes.RESULT, suffixes.REVIEW) else read_layers


def read_layers(path: str) -> list[LayerData]:
    import napari

    from cellwords.plugin.controller import controller_of
    from cellwords.plugin.opening import layers_in

    if (viewer := napari.current_viewer()) is not None:
        controller_of(viewer)  # from now on a new slide takes the place of the last
    return layers_in(Path(path), viewer)


def read_review(path: str) -> list[tuple[None]]:
    from cellwords.plugin.opening import open_path

    open_path(Path(path))
    return [(None,)]  # the layers follow the review, so it adds them itself


def write_points(path: str, data: Array, attributes: LayerOptions) -> list[str]:
    import napari

    from cellwords.plugin.annotations import save_points

    save_points(Path(path), data, attributes, napari.current_viewer())
    return [path]


def real_ihc() -> list[LayerData]:
    from skimage.data import immunohistochemistry

    return [(immunohistochemistry(), {"name": "IHC (real, not nuclear)", "rgb": True}, "image")]


def synthetic_he() -> list[LayerData]:
    from cellwords import samples

    return _with_known_cells(samples.synthetic_he(), "synthetic H&E", "known mitoses")


def synthetic_he_slide() -> list[LayerData]:
    from cellwords.plugin.layers import slide_layer
    from cellwords.samples import study

    return [slide_layer(study.synthetic_he_slide(), "synthetic H&E slide")]


def synthetic_ihc() -> list[LayerData]:
    from cellwords import samples

    return _with_known_cells(samples.synthetic_ihc(), "synthetic IHC", "known nuclei (Allred 6, H-score 80)")


def _with_known_cells(field: SyntheticField, name: str, cells_name: str) -> list[LayerData]:
    from cellwords.plugin.annotations import points_options
    from cellwords.plugin.layers import slide_layer
    from cellwords.slide.base import Slide

    image = slide_layer(Slide([field.image], field.pixel_size), name)
    placement = {key: image[1][key] for key in ("scale", "units")}
    options = {"name": cells_name, "visible": False, **placement}
    return [image, (field.points, options | points_options(field.classes, {}, _KNOWN_CELL_PIXELS), "points")]
