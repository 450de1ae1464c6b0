"""Results with planted candidates, and a reviewer who knows the truth."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

import cellwords as cw
from cellwords.analysis.found import Found
from cellwords.slide.tissue import MAP_SQUARE_UM, TISSUE, Tissue

PIXEL_SIZE = 0.25
# The shipped model's threshold, and the deciles of the scores that like networks gave patients they had not seen.
THRESHOLD = 0.3
MITOSIS_SCORES = 0.0, 0.17, 0.43, 0.6, 0.76, 0.85, 0.91, 0.94, 0.97, 0.98, 1.0
FALSE_ALARM_SCORES = 0.3, 0.33, 0.37, 0.42, 0.47, 0.56, 0.68, 0.72, 0.77, 0.82, 0.88
FALSE_NEAR_MISS_SCORES = 0.075, 0.08, 0.1, 0.11, 0.12, 0.13, 0.16, 0.18, 0.23, 0.26, 0.299
NEAR_MISSES_PER_FALSE_ALARM = 2.1


def planted(result, points, scores, side_mm=5, threshold=0.2):
    """A mitosis result like the given one, on a square of tissue with these candidates."""
    side, ones = round(1000 * side_mm / PIXEL_SIZE), np.ones(len(points), np.int16)
    columns = {"score": np.float32(scores) * ones, "class_above": ones, "class_below": 0 * ones, "distinct": ones > 0}
    squares = int(np.ceil(1000 * side_mm / MAP_SQUARE_UM))
    return replace(
        result,
        found=Found(np.asarray(points, np.float32), columns, {}, {"threshold": np.array([threshold])}),
        tissue=Tissue(np.full((squares, squares), TISSUE, np.uint8), PIXEL_SIZE, (side, side), cw.Regions()),
        source=replace(result.source, shape=(side, side), pixel_size=PIXEL_SIZE),
    )


def ring(centre, count, radius=900):
    angles = 2 * np.pi * np.arange(count) / count
    return np.add(centre, radius * np.column_stack([np.cos(angles), np.sin(angles)]))


def random_slide(result, per_mm2, seed, side_mm=10, false_per_mm2=5):
    """Mitoses, false alarms and false near misses, spread evenly; and which candidates are mitoses."""
    rng = np.random.default_rng(seed)

    def drawn(deciles, rate):
        return np.interp(rng.random(rng.poisson(rate * side_mm**2)), np.linspace(0, 1, len(deciles)), deciles)

    true = drawn(MITOSIS_SCORES, per_mm2)
    near_misses = drawn(FALSE_NEAR_MISS_SCORES, NEAR_MISSES_PER_FALSE_ALARM * false_per_mm2)
    scores = np.concatenate([true, drawn(FALSE_ALARM_SCORES, false_per_mm2), near_misses])
    points = rng.uniform(0, 1000 * side_mm / PIXEL_SIZE - 1, (len(scores), 2))
    return planted(result, points, scores, side_mm, THRESHOLD), np.arange(len(scores)) < len(true)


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


def full_review_score(result, is_mitosis, with_near_misses=False):
    """The score once every detection on the slide is decided."""
    rows = np.union1d(result.listed, result.near_misses) if with_near_misses else result.listed
    points, truth = result.found.points[rows], is_mitosis[rows]
    return result.decide(points[truth], "mitosis").decide(points[~truth], "not mitosis").search.score


def main(count=50):
    """Print how long reviews of 100 mm² take, and how often they give a full review's score."""
    like = cw.detect_mitoses(cw.samples.synthetic_he((256, 256)).image, PIXEL_SIZE)
    for per_mm2 in (1, 5, 12):
        slides = [random_slide(like, per_mm2, seed) for seed in range(1000, 1000 + count)]
        decisions, discs, scores = np.transpose([guided_review(*slide) for slide in slides])
        print(f"{per_mm2} per mm²: a median of {np.median(decisions):g} decisions, and at most {decisions.max()}")
        print(f"  a median of {np.median(discs):g} discs")
        for name, with_near_misses in (("every detection", False), ("every detection and near miss", True)):
            full = [full_review_score(*slide, with_near_misses) for slide in slides]
            print(f"  beside {name}: {sum(scores == full)} the same, {sum(scores < full)} lower, of {count}")


if __name__ == "__main__":
    main()
