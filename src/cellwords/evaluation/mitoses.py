"""A mitosis model's accuracy on a labelled folder."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from cellwords.analysis.pictures import cell_picture
from cellwords.arrays import Array
from cellwords.evaluation.outcome import Outcome
from cellwords.formats.atomic import PathLike
from cellwords.formats.folders import LabelledImage, labelled_images
from cellwords.metrics.detection import Curve, hits_by_score, pair_points, rates_with_intervals
from cellwords.mitosis.detection import detect_mitoses
from cellwords.mitosis.examples import Vocabulary, cells_and_regions
from cellwords.mitosis.model import MitosisModel
from cellwords.progress import Progress, quietly, silent, track
from cellwords.report.plots import detection_curves
from cellwords.slide.base import Slide
from cellwords.slide.opening import open_slide
from cellwords.slide.regions import Regions

MATCH_UM = 8.0
_GALLERY = 60


class Truth(NamedTuple):
    """An image, the regions that its labels outline, and the (row, column) of the mitoses in them."""

    slide: Slide
    regions: Regions
    mitoses: Array

    @classmethod
    def of(cls, image: LabelledImage, pixel_size: float | None, vocabulary: Vocabulary) -> Truth:
        path, annotations = image
        slide = open_slide(path, pixel_size)
        cells, regions = cells_and_regions(annotations, slide)
        return cls(slide, regions, cells.points[vocabulary.counts(cells.labels) & regions.contains(cells.points)])

    @property
    def radius(self) -> float:
        """The pixels within which a detection matches a label."""
        return MATCH_UM / self.slide.known_pixel_size


def evaluate_mitoses(
    folder: PathLike,
    pixel_size: float | None = None,
    model: MitosisModel | PathLike | None = None,
    *,
    threshold: float | None = None,
    order: str | None = None,
    labels: PathLike | None = None,
    class_map: Mapping[str, str] | None = None,
    progress: Progress = silent,
) -> Outcome:
    """Measure precision, recall and F1 of one-to-one matches within 8 µm.

    Parameters
    ----------
    folder : path
        Images, each with a point file. Where that outlines regions, only those are searched.
    pixel_size : float, optional
        In µm. Required unless the images state it.
    model : MitosisModel or path, optional
        The default is the shipped one.
    threshold : float, optional
        The default is the model's own.
    order : {"xy", "rc"}, optional
        The order of two columns that have no header.
    labels : path, optional
        A folder of point files, or one file for all images, if they are not beside the images.
    class_map : mapping, optional
        The meaning of class names that are not known.
    progress : callable, optional

    Returns
    -------
    Outcome
        The figures, with 95% intervals from resampling the images; a row for each image; and pictures of the errors.
    """
    model = MitosisModel.of(model)
    vocabulary = Vocabulary(class_map, model.own_classes)
    rows, scores, hits = [], [], []
    missed: list[tuple[Array, str]] = []
    false_alarms: list[tuple[Array, str]] = []
    for image in track(labelled_images(folder, order, labels, pixel_size), "Images", progress):
        truth = Truth.of(image, pixel_size, vocabulary)
        result = detect_mitoses(
            truth.slide, model=model, regions=truth.regions, threshold=threshold, progress=quietly(progress)
        )
        caught, right = pair_points(truth.mitoses, result.points, truth.radius)
        counts = {"hits": len(right), "found": len(result.points), "labelled": len(truth.mitoses)}
        rows.append({"image": image.path.name, **counts, "mm2": result.tissue.area})
        candidates = result.scored_candidates
        scores.append(result.found.columns["score"][candidates])
        hits.append(hits_by_score(truth.mitoses, result.found.points[candidates], scores[-1], truth.radius))
        missed += _pictures(truth.slide, np.delete(truth.mitoses, caught, 0)[: _GALLERY - len(missed)])
        false_alarms += _pictures(truth.slide, np.delete(result.points, right, 0)[: _GALLERY - len(false_alarms)])

    table = np.array([[row["hits"], row["found"], row["labelled"], row["mm2"]] for row in rows], float)
    hit_count, found, labelled, area = table.sum(axis=0).tolist()
    figures = {
        "images": len(rows),
        "labelled": int(labelled),
        "found": int(found),
        **rates_with_intervals(table[:, :3]),
        "false_alarms_per_mm2": (found - hit_count) / area if area else None,
        "threshold": result.threshold,
        "model": model.name,
    }
    curve = Curve.of(np.concatenate(scores), np.concatenate(hits), int(labelled))
    return Outcome(
        "Mitosis accuracy",
        {"Figures": [figures], "Images": rows},
        {"Curves": detection_curves(curve, area, result.threshold)},
        {"Missed mitoses": missed, "False alarms": false_alarms},
        methods=f"The model was “{model.name}” ({model.identity.hash}). {result.analysis.methods(result)} "
        f"Detections were matched one to one with the labelled mitoses, within {MATCH_UM:g} µm.",
    )


def _pictures(slide: Slide, points: Array) -> list[tuple[Array, str]]:
    return [(cell_picture(slide, point), f"{slide.name} {point[1]:.0f}, {point[0]:.0f}") for point in points]
