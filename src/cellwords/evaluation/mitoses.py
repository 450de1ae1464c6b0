"""A mitosis model's accuracy on a labelled folder, and what it gains from a user's labels."""

from collections.abc import Sequence
from itertools import groupby
from typing import Any

import numpy as np

from cellwords.arrays import Array
from cellwords.errors import CellwordsError
from cellwords.evaluation.outcome import Outcome
from cellwords.formats.atomic import PathLike
from cellwords.formats.folders import LabelledImage, labelled_images
from cellwords.metrics.detection import Curve, hits_by_score, pair_points, rates, rates_with_intervals
from cellwords.mitosis.classes import is_counted
from cellwords.mitosis.detection import detect_mitoses
from cellwords.mitosis.examples import cells_and_areas
from cellwords.mitosis.model import MitosisModel
from cellwords.mitosis.training import train_model
from cellwords.progress import Progress, quietly, silent, track
from cellwords.report.pictures import cell_picture
from cellwords.report.plots import detection_curves
from cellwords.slide.base import Slide
from cellwords.slide.opening import open_slide
from cellwords.slide.regions import Regions

MATCH_UM = 8.0
_GALLERY = 60


def evaluate_mitoses(
    folder: PathLike,
    pixel_size: float | None = None,
    model: Any = None,
    *,
    threshold: float | None = None,
    order: str | None = None,
    labels: PathLike | None = None,
    progress: Progress = silent,
) -> Outcome:
    """Precision, recall and F1 of one-to-one matches within 8 µm, with 95% intervals from resampling the images."""
    model, rows, scores, hits = MitosisModel.of(model), [], [], []
    galleries: dict[str, list[tuple[Array, str]]] = {"Missed mitoses": [], "False alarms": []}
    for image in track(labelled_images(folder, order, labels), "Images", progress):
        slide, truth, result = _detect(image, pixel_size, model, threshold, quietly(progress))
        radius, distinct = MATCH_UM / slide.known_pixel_size, result.found.columns["distinct"]
        caught, right = pair_points(truth, result.points, radius)
        rows.append(
            {
                "image": image.path.name,
                "hits": len(right),
                "found": len(result.points),
                "labelled": len(truth),
                "mm2": result.tissue.area,
            }
        )
        scores.append(result.found.columns["score"][distinct])
        hits.append(hits_by_score(truth, result.found.points[distinct], scores[-1], radius))
        for cells, points in zip(
            galleries.values(), (np.delete(truth, caught, 0), np.delete(result.points, right, 0)), strict=True
        ):
            cells += [
                (cell_picture(slide, at), f"{result.source.name} {at[1]:.0f}, {at[0]:.0f}")
                for at in points[: _GALLERY - len(cells)]
            ]
    counts = np.array([[row["hits"], row["found"], row["labelled"]] for row in rows])
    area, (hit_count, found, labelled) = sum(row["mm2"] for row in rows), counts.sum(axis=0).tolist()
    figures = {"images": len(rows), "labelled": labelled, "found": found, **rates_with_intervals(counts)}
    figures |= {
        "false_alarms_per_mm2": (found - hit_count) / area if area else None,
        "threshold": result.threshold,
        "model": model.name,
    }
    curves = detection_curves(Curve.of(np.concatenate(scores), np.concatenate(hits), labelled), area, result.threshold)
    return Outcome("Mitosis accuracy", {"Figures": [figures], "Images": rows}, {"Curves": curves}, galleries)


def evaluate_learning(
    folder: PathLike,
    pixel_size: float | None = None,
    model: Any = None,
    *,
    slide_letters: int = 3,
    order: str | None = None,
    progress: Progress = silent,
) -> Outcome:
    """For each slide, train on half of its fields and score the other half, both ways round.

    Fields whose names share their first `slide_letters` letters are of one slide.
    """
    model, rows = MitosisModel.of(model), []
    slides = [
        (name, list(fields))
        for name, fields in groupby(labelled_images(folder, order), lambda image: image.path.name[:slide_letters])
    ]
    for name, fields in track([slide for slide in slides if len(slide[1]) > 1], "Slides", progress):
        halves, quiet = (fields[: len(fields) // 2], fields[len(fields) // 2 :]), quietly(progress)
        for number, (taught, tested) in enumerate((halves, halves[::-1]), 1):
            paths, marks = zip(*taught, strict=True)
            learnt = train_model(paths, marks, pixel_size, fully_labelled=True, model=model, progress=quiet)
            before, after = (_f1(tested, pixel_size, scorer, quiet) for scorer in (model, learnt))
            rows.append(
                {"slide": name, "half": number, "marks": sum(map(len, marks)), "f1_before": before, "f1_after": after}
            )
    if not rows:
        raise CellwordsError(
            f"No slide in {folder} has two fields whose names start with the same {slide_letters} letters."
        )
    mean = {key: float(np.mean([row[key] for row in rows])) for key in ("marks", "f1_before", "f1_after")}
    return Outcome("Learning from the user", {"Halves": [*rows, {"slide": "mean", "half": None, **mean}]})


def _detect(
    image: LabelledImage, pixel_size: float | None, model: Any, threshold: float | None, progress: Progress
) -> tuple[Slide, Array, Any]:
    """Where the labels outline regions, only those are searched."""
    slide = open_slide(image.path, pixel_size)
    marks, areas = cells_and_areas(image.marks, slide)
    regions = Regions.of(areas)
    truth = marks.points[np.array([is_counted(label) for label in marks.labels], bool) & regions.contains(marks.points)]
    return slide, truth, detect_mitoses(slide, model=model, regions=regions, threshold=threshold, progress=progress)


def _f1(images: Sequence[LabelledImage], pixel_size: float | None, model: Any, progress: Progress) -> float:
    counts = np.zeros(3)
    for image in images:
        slide, truth, result = _detect(image, pixel_size, model, None, progress)
        counts += (
            len(pair_points(truth, result.points, MATCH_UM / slide.known_pixel_size)[0]),
            len(result.points),
            len(truth),
        )
    return float(rates(*counts)["f1"])
