"""Results with planted candidates, and a reviewer who knows the truth."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

import cellwords as cw
from cellwords.analysis.found import Found
from cellwords.slide.tissue import CELL_UM, TISSUE, Tissue

PIXEL_SIZE, THRESHOLD = 0.25, 0.21
# Deciles of a released model's scores on labelled fields.
MITOSIS_SCORES = 0.01, 0.17, 0.33, 0.58, 0.70, 0.79, 0.82, 0.84, 0.87, 0.88, 0.91
FALSE_ALARM_SCORES = 0.21, 0.25, 0.31, 0.38, 0.46, 0.54, 0.59, 0.68, 0.77, 0.82, 0.88


def planted(result, points, scores, side_mm=5):
    """A mitosis result like the given one, on a square of tissue with these candidates."""
    side, ones = round(1000 * side_mm / PIXEL_SIZE), np.ones(len(points), np.int16)
    columns = {"score": np.float32(scores) * ones, "class_above": ones, "class_below": 0 * ones, "distinct": ones > 0}
    squares = int(np.ceil(1000 * side_mm / CELL_UM))
    return replace(
        result,
        found=Found(np.asarray(points, np.float32), columns, {}, {"threshold": np.array([THRESHOLD])}),
        tissue=Tissue(np.full((squares, squares), TISSUE, np.uint8), PIXEL_SIZE, (side, side), cw.Regions()),
        source=replace(result.source, shape=(side, side), pixel_size=PIXEL_SIZE),
    )


def ring(centre, count, radius=900):
    angles = 2 * np.pi * np.arange(count) / count
    return np.add(centre, radius * np.column_stack([np.cos(angles), np.sin(angles)]))


def random_slide(result, per_mm2, seed, side_mm=10, false_per_mm2=5):
    """Mitoses, false alarms and as many near misses, spread evenly; and which candidates are mitoses."""
    rng = np.random.default_rng(seed)

    def drawn(deciles, rate):
        return np.interp(rng.random(rng.poisson(rate * side_mm**2)), np.linspace(0, 1, len(deciles)), deciles)

    true = drawn(MITOSIS_SCORES, per_mm2)
    scores = np.concatenate([true, drawn(FALSE_ALARM_SCORES, false_per_mm2), drawn((0.05, 0.1, 0.2), false_per_mm2)])
    points = rng.uniform(0, 1000 * side_mm / PIXEL_SIZE - 1, (len(scores), 2))
    return planted(result, points, scores, side_mm), np.arange(len(scores)) < len(true)


class Outcome(NamedTuple):
    decisions: int
    discs: int
    score: int


def guided_review(result, is_mitosis):
    review = cw.Review(result)
    while (cell := review.next_cell()) is not None:
        review.decide(cell, "mitosis" if is_mitosis[result.found.tree.query(cell)[1]] else "not mitosis")
    result = review.result
    return Outcome(len(result.decisions), len(result.review.discs), result.summary["nottingham_score"])


def full_review_score(result, is_mitosis):
    """The score once every detection and near miss on the slide is decided."""
    rows = np.union1d(result.listed, result.near_misses)
    points, truth = result.found.points[rows], is_mitosis[rows]
    return result.decide(points[truth], "mitosis").decide(points[~truth], "not mitosis").summary["nottingham_score"]


def main(slides=40):
    """Print how long reviews of 100 mm² take, and how often they give a full review's score."""
    like = cw.detect_mitoses(cw.samples.synthetic_he((256, 256)).image, PIXEL_SIZE)
    for per_mm2 in (1, 5, 12):
        decisions, discs, same = [], [], []
        for seed in range(1000, 1000 + slides):
            slide = random_slide(like, per_mm2, seed)
            outcome = guided_review(*slide)
            decisions.append(outcome.decisions)
            discs.append(outcome.discs)
            same.append(outcome.score == full_review_score(*slide))
        print(
            f"{per_mm2} per mm²: a median of {np.median(decisions):g} decisions (at most {max(decisions)}) "
            f"in {np.median(discs):g} discs; the same score on {sum(same)} of {slides} slides"
        )


if __name__ == "__main__":
    main()
