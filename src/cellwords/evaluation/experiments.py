"""The Cell Words paper's experiments, by its protocol: candidates are split, and the least residual wins."""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from scipy.stats import ranksums

from cellwords.arrays import Array
from cellwords.errors import CellwordsError
from cellwords.evaluation.outcome import Outcome
from cellwords.formats.atomic import PathLike
from cellwords.formats.folders import labelled_images
from cellwords.metrics.detection import rates
from cellwords.mitosis.examples import Examples, MarkedImage, from_marks
from cellwords.mitosis.paper_features import PaperFeatures
from cellwords.mitosis.red_threshold import choose_red_threshold
from cellwords.mitosis.settings import TrainingSettings
from cellwords.mitosis.word_fitting import WordFitter
from cellwords.progress import Progress, quietly, silent, track


class Trial(NamedTuple):
    """One row of an experiment. Folders are numbered 0 and 1.

    A `fixed_split` keeps the same whole fields for testing in every repeat, as the contest did.
    """

    settings: dict[str, Any]
    share: float = 0.7
    trained_on: int = 0
    tested_on: int = 0
    fixed_split: bool = False


# The first trial of each is the paper's usual setting, which the others are tested against.
EXPERIMENTS: dict[str, dict[str, Trial]] = {
    "atoms": {
        f"{n} atoms, sparseness {s}": Trial({"atoms": n, "sparseness": s})
        for s in (0.8, 0.7)
        for n in (40, 20, 60, 80, 100)
    },
    "unequal": {f"40 and {n} atoms": Trial({"atoms": 40, "background_atoms": n}) for n in (40, 20, 60, 80, 100)},
    "alignment": {"aligned": Trial({}), "not aligned": Trial({"align": False})},
    "share": {f"{share:.0%} for training": Trial({}, share) for share in (0.7, 0.5, 0.3)},
    "scanners": {f"{'AB'[a]} to {'AB'[b]}": Trial({}, 0.7, a, b, fixed_split=True) for a in (0, 1) for b in (0, 1)},
}


def run_experiment(
    name: str,
    folder: PathLike,
    pixel_size: float | None = None,
    *,
    other: PathLike | None = None,
    other_pixel_size: float | None = None,
    repeats: int = 10,
    order: str | None = None,
    progress: Progress = silent,
) -> Outcome:
    """Run one of `EXPERIMENTS`. "scanners" compares `folder` (A) with `other` (B).

    Counts are pooled over the repeats. The p-value is Wilcoxon's one-sided rank-sum test that the first trial's
    F1s are higher than another's.
    """
    if name not in EXPERIMENTS or (name == "scanners") != (other is not None) or repeats < 1:
        raise CellwordsError(
            f"Choose one of {', '.join(EXPERIMENTS)}, with at least 1 repeat. Only scanners takes, and needs, "
            "another folder (--other)."
        )
    places = [(folder, pixel_size)] + ([(other, other_pixel_size)] if other else [])
    images = [
        [
            MarkedImage(path, annotations, True, size)
            for path, annotations in labelled_images(place, order, pixel_size=size)
        ]
        for place, size in places
    ]
    if other and min(map(len, images)) < 2:
        raise CellwordsError("Each scanner needs at least 2 fields: one to train on, and one to test on.")
    threshold = choose_red_threshold(images[0], progress=progress)

    @cache
    def examples(number: int, align: bool) -> Examples:
        extractor = PaperFeatures(threshold, align)
        marked = track(images[number], "Describing cells", progress)
        return Examples.join(from_marks(image, extractor, progress=quietly(progress)) for image in marked)

    runs = [(label, seed) for label in EXPERIMENTS[name] for seed in range(repeats)]
    counts = np.array(
        [
            _counts(EXPERIMENTS[name][label], seed, threshold, examples, quietly(progress))
            for label, seed in track(runs, "Runs", progress)
        ]
    )
    by_trial = counts.reshape(-1, repeats, 3)
    f1s, rows = rates(*np.moveaxis(by_trial, -1, 0))["f1"], []
    for n, label in enumerate(EXPERIMENTS[name]):
        pooled = {key: float(value) for key, value in rates(*by_trial[n].sum(axis=0)).items()}
        rows.append(
            {
                "trial": label,
                **pooled,
                "f1_sd": float(f1s[n].std()),
                "p_value": float(ranksums(f1s[0], f1s[n], "greater").pvalue) if n else None,
            }
        )
    methods = (
        f"The experiment follows Sirinukunwattana, Khan and Rajpoot (2015), with the paper preset. Each trial was run "
        f"{repeats} times, and its counts were pooled."
    )
    return Outcome(f"Experiment {name}", {"Trials": rows}, methods=methods)


def _counts(
    trial: Trial, seed: int, threshold: int, examples: Callable[[int, bool], Examples], progress: Progress
) -> tuple[int, int, int]:
    settings = TrainingSettings(preset="paper", seed=seed, **trial.settings)
    taught, tested = examples(trial.trained_on, settings.align), examples(trial.tested_on, settings.align)
    rows = np.flatnonzero(_split(taught, trial, seed) & taught.proposed)
    model = WordFitter(taught, PaperFeatures(threshold, settings.align), settings).fit(rows, progress)
    held = np.flatnonzero(~_split(tested, trial, seed))
    truth = tested.is_mitosis[held]
    called = (model.opinion(tested.features, held).margins > 0) & tested.proposed[held]
    return int((called & truth).sum()), int(called.sum()), int(truth.sum())


def _split(examples: Examples, trial: Trial, seed: int) -> Array:
    """The examples to train on: the trial's share of each class at random, or of the fields in a fixed order."""
    if trial.fixed_split:
        fields = np.random.default_rng(0).permutation(np.unique(examples.image))
        return np.isin(examples.image, fields[: int(trial.share * len(fields))])
    rng, chosen = np.random.default_rng(seed), np.zeros(len(examples.labels), bool)
    for label in np.unique(examples.labels):
        rows = rng.permutation(np.flatnonzero(examples.labels == label))
        chosen[rows[: round(trial.share * len(rows))]] = True
    return chosen
