"""The normalisers side by side, the IHC paper's two tables, and a grid search of its settings."""

from collections.abc import Iterable
from itertools import product
from pathlib import Path, PurePath
from typing import Any

import cv2
import numpy as np

import cellwords
from cellwords.arrays import Array
from cellwords.colour.normalizer import Normalizer
from cellwords.colour.settings import METHODS, ColourSettings
from cellwords.errors import CellwordsError
from cellwords.evaluation.nuclei import graded
from cellwords.evaluation.outcome import Outcome, Table
from cellwords.formats.annotation import Annotations
from cellwords.formats.atomic import PathLike
from cellwords.formats.folders import labelled_images
from cellwords.ihc.cnacd import cnacd
from cellwords.metrics.colours import colour_distance
from cellwords.metrics.similarity import qssim
from cellwords.progress import Progress, quietly, silent, track
from cellwords.report.pictures import montage
from cellwords.slide.opening import ImageLike, as_slide
from cellwords.stain.density import spread_sample
from cellwords.stain.model import reference_model
from cellwords.stain.recolour import typical_pixels

ORIGINAL = "original"
GRID = {"sparsity": (0.02, 0.1, 0.3), "clusters": (2, 3, 4), "gamma": (0.05, 0.2, 1.0)}
LARGEST = 4200**2
NEIGHBOURHOOD = 5  # pixels from a nucleus's centre


def compare_normalizers(
    image: ImageLike,
    target: ImageLike | None = None,
    marks: Annotations | None = None,
    *,
    progress: Progress = silent,
    **settings: Any,
) -> tuple[Outcome, dict[str, Array]]:
    """Every method's figures on one field, and its picture. CNACD needs `marks` classed positive and negative."""
    field, fitted = _field(image), Normalizer(**settings).fit(target)
    pictures = {ORIGINAL: field}
    for method in track(METHODS, "Methods", progress):
        normalizer = Normalizer(method, **settings)
        normalizer.target = fitted.target
        pictures[method] = normalizer.transform(field, progress=quietly(progress))
    wanted = _wanted_colours(fitted, field)
    rows = [{"method": name, **_figures(field, picture, wanted, marks)} for name, picture in pictures.items()]
    plots = {"Side by side": _side_by_side(pictures)}
    return Outcome("Normalisers compared", {"Methods": rows}, plots, methods=_methods(target, settings)), pictures


def evaluate_colours(
    folder: PathLike,
    target: ImageLike | None = None,
    *,
    order: str | None = None,
    progress: Progress = silent,
    **settings: Any,
) -> Outcome:
    """The paper's Tables 1 (QSSIM) and 2 (CNACD's accuracy) for a labelled folder, and their means."""
    images = labelled_images(folder, order)
    tables = [
        compare_normalizers(path, target, marks, progress=quietly(progress), **settings)[0].table
        for path, marks in track(images, "Images", progress)
    ]
    means: Table = []
    by_image: dict[str, Table] = {"qssim": [], "cnacd_accuracy": []}
    for rows in zip(*tables, strict=True):
        figures = {key: [row[key] for row in rows if row[key] is not None] for key in rows[0] if key != "method"}
        means.append(
            {
                "method": rows[0]["method"],
                **{key: float(np.mean(values)) if values else None for key, values in figures.items()},
            }
        )
        for key, table in by_image.items():
            table.append(
                {
                    "method": rows[0]["method"],
                    **{image.path.name: row[key] for image, row in zip(images, rows, strict=True)},
                }
            )
    return Outcome(
        "Normaliser accuracy",
        {"Means": means, "Table 1 QSSIM": by_image["qssim"], "Table 2 CNACD": by_image["cnacd_accuracy"]},
        methods=_methods(target, settings),
    )


def search_settings(
    image: ImageLike, target: ImageLike | None = None, marks: Annotations | None = None, *, progress: Progress = silent
) -> Outcome:
    """The `ihc` method over `GRID`, best first: by CNACD's accuracy where there are labels, then by QSSIM."""
    field, rows = _field(image), []
    fitted = Normalizer().fit(target)
    wanted = _wanted_colours(fitted, field)
    for values in track(list(product(*GRID.values())), "Settings", progress):
        normalizer = Normalizer("ihc", **dict(zip(GRID, values, strict=True)))
        normalizer.target = fitted.target
        rows.append(dict(zip(GRID, values, strict=True)) | _figures(field, normalizer.transform(field), wanted, marks))
    ranked = sorted(rows, key=lambda row: (-(row["cnacd_accuracy"] or 0), -row["qssim"]))
    return Outcome("Settings search", {"Grid": ranked}, methods=_methods(target, {}, searched=GRID))


def _methods(target: ImageLike | None, settings: dict[str, Any], searched: Iterable[str] = ()) -> str:
    """A paragraph on how the figures were made."""
    name = Path(target).name if isinstance(target, str | PurePath) else "an image given by the user"
    values = ColourSettings(**settings).model_dump(exclude={"method", *searched})
    listed = ", ".join(f"{key} = {value}" for key, value in values.items())
    return (
        f"Images were normalised with napari-cellwords {cellwords.__version__} to "
        f"{'the built-in reference' if target is None else name} ({listed}). The ihc method and CNACD follow "
        "“Color Normalization in Breast Cancer Immunohistochemistry Images Based on Sparse Stain Separation and "
        "Self-Sparse Fuzzy Clustering”. QSSIM (Kolaman and Yadid-Pecht, 2012) compares each result with its original."
    )


def _field(image: ImageLike) -> Array:
    slide = as_slide(image)
    if slide.shape[0] * slide.shape[1] > LARGEST:
        raise CellwordsError(
            f"Methods are compared on a field of at most {LARGEST / 1e6:.0f} megapixels. Zoom in, or crop the slide."
        )
    return slide.levels[0][:]


def _wanted_colours(normalizer: Normalizer, image: Array) -> Array:
    if normalizer.target:
        return normalizer.target.colours[::8]
    return typical_pixels(reference_model(Normalizer("spcn").plan(as_slide(image)).source.stains))


def _figures(image: Array, picture: Array, wanted: Array, marks: Annotations | None) -> dict[str, Any]:
    figures: dict[str, Any] = {
        "qssim": qssim(image, picture),
        "colour_distance": colour_distance(spread_sample(picture, 12_000), wanted),
    }
    points, positive = graded(marks) if marks is not None else (np.empty((0, 2)), np.empty(0))
    for name, radius in (("cnacd_accuracy", 0), ("cnacd_neighbourhood", NEIGHBOURHOOD)):
        figures[name] = float(np.mean(cnacd(picture, points, radius) == positive)) if len(points) else None
    return figures


def _side_by_side(pictures: dict[str, Array]) -> Array:
    captioned = []
    for name, picture in pictures.items():
        small = cv2.copyMakeBorder(
            as_slide(picture).thumbnail(270), 24, 0, 0, 0, cv2.BORDER_CONSTANT, value=(255, 255, 255)
        )
        captioned.append(cv2.putText(small, name, (2, 17), cv2.FONT_HERSHEY_SIMPLEX, 0.55, (0, 0, 0), 1, cv2.LINE_AA))
    return montage(captioned, 4, gap=6)
