"""How Learn changes the errors among the cells that a reviewer did not decide.

Each slide's labelled fields are laid side by side. A simulated reviewer, who is always right, decides cells
in the review's own order, and then the likeliest of the rest.
"""

import math
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from typing import Annotated

import numpy as np
import typer
from scipy.spatial import KDTree

import cellwords as cw
from benchmarks.measuring import print_row
from cellwords.arrays import Array
from cellwords.evaluation.mitoses import MATCH_UM
from cellwords.formats.folders import LabelledImage, labelled_images
from cellwords.metrics.detection import pair_points

DECISIONS = 20, 50, 150


def mosaic(fields: list[LabelledImage], pixel_size: float) -> tuple[cw.Slide, Array]:
    """The fields as one slide, and the (row, column) of its mitoses."""
    images = [cw.open_slide(field.path).levels[0][:] for field in fields]
    size = np.min([image.shape[:2] for image in images], axis=0)
    across = math.ceil(math.sqrt(len(images)))
    canvas = np.full((*(size * (math.ceil(len(images) / across), across)), 3), 245, np.uint8)
    mitoses = []
    for number, (image, (_, annotations)) in enumerate(zip(images, fields, strict=True)):
        top, left = size * divmod(number, across)
        canvas[top : top + size[0], left : left + size[1]] = image[: size[0], : size[1]]
        mitoses.append(annotations.points[(annotations.points < size).all(axis=1)] + (top, left))
    return cw.Slide([canvas], pixel_size), np.concatenate(mitoses)


def errors_when_learning(result: cw.MitosisResult, mitoses: Array) -> Iterator[tuple[int, int]]:
    """After each number of `DECISIONS`, the errors before and after Learn."""
    radius, truth = MATCH_UM / result.source.pixel_size, KDTree(mitoses)

    def errors(state: cw.MitosisResult) -> int:
        """Decided cells are right, so what is left is among the undecided."""
        hits = len(pair_points(mitoses, state.points, radius)[0])
        return len(mitoses) + len(state.points) - 2 * hits

    review = cw.Review(result)
    review.finish_counting()
    by_score = np.argsort(-result.found.columns["score"] * result.scored_candidates)
    for decided in range(1, min(max(DECISIONS), len(by_score)) + 1):
        likeliest_left = by_score[~review.result.cells.decided[by_score]][0]
        point = review.next_cell() or result.found.points[likeliest_left]
        review.decide([point], "mitosis" if truth.query(point)[0] < radius else "not mitosis")
        if decided in DECISIONS:
            yield errors(review.result), errors(review.retrained().rescored)


def main(
    folder: Path,
    pixel_size: Annotated[float, typer.Option()],
    slide_letters: Annotated[int, typer.Option(help="How many first letters of a field's name tell its slide.")] = 3,
) -> None:
    print_row("Slide", "Mitoses", *(f"Errors after {count} decisions" for count in DECISIONS), header=True)
    for name, fields in groupby(labelled_images(folder), lambda field: field.path.name[:slide_letters]):
        slide, mitoses = mosaic(list(fields), pixel_size)
        changes = errors_when_learning(cw.detect_mitoses(slide), mitoses)
        print_row(name or folder.name, len(mitoses), *(f"{before} → {after}" for before, after in changes))


if __name__ == "__main__":
    typer.run(main)
