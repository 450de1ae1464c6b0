"""Rebuild the shipped mitosis model.

python -m training.mitosis MITOSIS/train --pixel-size 0.2273 --out mitosis.cellwords

The whole model is trained once for each group of slides left out, and once on everything. The calibration
and the threshold come from the slides that were left out.
"""

import logging
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from cellwords.evaluation.mitoses import MATCH_UM
from cellwords.formats.folders import LabelledImage, labelled_images
from cellwords.metrics.detection import Curve, hits_by_score, rates_with_intervals
from cellwords.mitosis.calibration import fit_logistic, probability
from cellwords.mitosis.classes import NOT_MITOSIS
from cellwords.mitosis.detection import detect_mitoses
from cellwords.mitosis.examples import Examples, MarkedImage, gather
from cellwords.mitosis.learning import Learner
from cellwords.mitosis.model import MitosisModel
from cellwords.mitosis.network_features import NetworkFeatures
from cellwords.mitosis.settings import TrainingSettings
from training.common import log
from training.mitosis_encoders import cut_fields, train_encoders

FOLDS = 3
SCREEN_FROM, CAREFUL_FROM = -3.5, -1.0
SETTINGS = TrainingSettings(atoms=24, background_atoms=40)
PENALTIES = 0.01, 0.01  # codes of these features are sparse at any penalty, so a search has nothing to go by


def main(
    folder: Path,
    pixel_size: Annotated[float, typer.Option()],
    out: Annotated[Path, typer.Option()],
    checkpoints: Path = Path("checkpoints"),
    slide_letters: Annotated[int, typer.Option(help="How many first letters of a field's name tell its slide.")] = 3,
    effort: Annotated[float, typer.Option(help="Multiplies the number of training steps.")] = 1.0,
    seed: int = 0,
) -> None:
    images = labelled_images(folder)
    slides = [image.path.name[:slide_letters] for image in images]
    crops = cut_fields(images, slides, pixel_size)
    checkpoints.mkdir(parents=True, exist_ok=True)

    def trained(left_out: list[str]) -> MitosisModel:
        describer = NetworkFeatures(
            **train_encoders(crops, left_out, effort, seed, checkpoints),
            screen_from=SCREEN_FROM,
            careful_from=CAREFUL_FROM,
        )
        marked = [
            MarkedImage(*image, True, pixel_size)
            for image, slide in zip(images, slides, strict=True)
            if slide not in left_out
        ]
        examples = gather(marked, describer)
        model = Learner(examples, describer, SETTINGS.updated(seed=seed), penalties=PENALTIES).fit_words(
            _clear(examples)
        )
        model.save(checkpoints / f"without-{'-'.join(left_out) or 'none'}.cellwords")
        return model

    unseen = []
    for left_out in _groups(images, slides):
        model = trained(left_out)
        unseen += [
            _margins(model, image, pixel_size) for image, slide in zip(images, slides, strict=True) if slide in left_out
        ]
    calibrated(trained([]), unseen).save(out)


def calibrated(model: MitosisModel, unseen: list[tuple[np.ndarray, np.ndarray, int, float]]) -> MitosisModel:
    margins, hits = (np.concatenate([field[n] for field in unseen]) for n in (0, 1))
    line = fit_logistic(margins, hits)
    threshold = round(Curve.of(probability(margins, line), hits, sum(field[2] for field in unseen)).best_threshold(), 2)
    counts = np.array(
        [((called := probability(m, line) >= threshold)[hit].sum(), called.sum(), n) for m, hit, n, _ in unseen]
    )
    figures = rates_with_intervals(counts)
    figures["false_alarms_per_mm2"] = float(np.diff(counts.sum(axis=0))[0] / sum(field[3] for field in unseen))
    figures["screen_recall"] = float(hits.sum() / counts[:, 2].sum())
    log.info("With slides left out, at threshold %.2f: %s", threshold, figures)
    history = model.history | {"slides_left_out": figures, "f1_after": figures["f1"]}
    return replace(model, name="mitosis", calibration=line, threshold=threshold, history=history)


def _clear(examples: Examples) -> np.ndarray:
    """The examples where the networks agree with the label. Words for the others learn the labels' mistakes."""
    yes, no = examples.features[:][:, :2].astype(float).T
    return np.flatnonzero(np.where(examples.labels == NOT_MITOSIS, yes < 0.6 * no, yes > 4.5 * no))


def _groups(images: list[LabelledImage], slides: list[str]) -> list[list[str]]:
    """The slides in groups with about equal numbers of mitoses."""
    mitoses = Counter(slide for image, slide in zip(images, slides, strict=True) for _ in range(len(image.marks)))
    groups: list[list[str]] = [[] for _ in range(FOLDS)]
    for slide in sorted(set(slides), key=lambda name: (-mitoses[name], name)):
        min(groups, key=lambda group: sum(mitoses[name] for name in group)).append(slide)
    return [sorted(group) for group in groups if group]


def _margins(model: MitosisModel, image: LabelledImage, pixel_size: float) -> tuple[np.ndarray, np.ndarray, int, float]:
    """A field's margins, which of them are hits, its number of mitoses and its area."""
    result = detect_mitoses(image.path, pixel_size, model)
    distinct = result.found.columns["distinct"]
    margins = model.margins(result.found.vectors["features"])[0][distinct]
    hits = hits_by_score(image.marks.points, result.found.points[distinct], margins, MATCH_UM / pixel_size)
    return margins, hits, len(image.marks), result.tissue.area


if __name__ == "__main__":
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s")
    typer.run(main)
