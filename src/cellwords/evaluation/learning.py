"""What a mitosis model gains from a user's labels."""

from collections.abc import Mapping, Sequence
from itertools import groupby

import numpy as np

from cellwords.errors import CellwordsError
from cellwords.evaluation.mitoses import Truth
from cellwords.evaluation.outcome import Outcome
from cellwords.formats.atomic import PathLike
from cellwords.formats.folders import labelled_images
from cellwords.metrics.detection import pair_points, rates
from cellwords.mitosis.detection import detect_mitoses
from cellwords.mitosis.examples import Vocabulary
from cellwords.mitosis.model import MitosisModel
from cellwords.mitosis.training import train_model
from cellwords.progress import Progress, quietly, silent, track


def evaluate_learning(
    folder: PathLike,
    pixel_size: float | None = None,
    model: MitosisModel | PathLike | None = None,
    *,
    slide_letters: int = 3,
    order: str | None = None,
    class_map: Mapping[str, str] | None = None,
    progress: Progress = silent,
) -> Outcome:
    """For each slide, train on half of its fields and score the other half, both ways round.

    Parameters
    ----------
    folder, pixel_size, model, order, class_map, progress
        As for `evaluate_mitoses`.
    slide_letters : int, default 3
        Fields whose names share so many first letters are of one slide.

    Returns
    -------
    Outcome
        F1 before and after training for each half, and their means.
    """
    model, quiet, rows = MitosisModel.of(model), quietly(progress), []
    vocabulary = Vocabulary(class_map, model.own_classes)
    images = labelled_images(folder, order, pixel_size=pixel_size)
    slides = [(name, list(fields)) for name, fields in groupby(images, lambda image: image.path.name[:slide_letters])]
    for name, fields in track([slide for slide in slides if len(slide[1]) > 1], "Slides", progress):
        halves = fields[: len(fields) // 2], fields[len(fields) // 2 :]
        for number, (taught, tested) in enumerate((halves, halves[::-1]), 1):
            paths, annotations = zip(*taught, strict=True)
            learnt = train_model(
                paths, annotations, pixel_size, class_map=class_map, fully_labelled=True, model=model, progress=quiet
            )
            truths = [Truth.of(image, pixel_size, vocabulary) for image in tested]
            f1s = {"f1_before": _f1(truths, model, quiet), "f1_after": _f1(truths, learnt, quiet)}
            rows.append({"slide": name, "half": number, "marks": sum(map(len, annotations)), **f1s})
    if not rows:
        raise CellwordsError(
            f"No slide in {folder} has two fields whose names start with the same {slide_letters} letters."
        )
    means = {key: float(np.mean([row[key] for row in rows])) for key in ("marks", "f1_before", "f1_after")}
    methods = (
        f"The model “{model.name}” ({model.identity.hash}) was retrained on half of each slide's fields with Cell "
        "Words (Sirinukunwattana, Khan and Rajpoot, 2015) and the default settings, and scored on the other half."
    )
    halves_table = [*rows, {"slide": "mean", "half": None, **means}]
    return Outcome("Learning from the user", {"Halves": halves_table}, methods=methods)


def _f1(truths: Sequence[Truth], model: MitosisModel, progress: Progress) -> float:
    counts = np.zeros(3)
    for truth in truths:
        found = detect_mitoses(truth.slide, model=model, regions=truth.regions, progress=progress).points
        hits, _ = pair_points(truth.mitoses, found, truth.radius)
        counts += len(hits), len(found), len(truth.mitoses)
    return float(rates(*counts)["f1"])
