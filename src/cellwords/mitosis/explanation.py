"""Why this cell? The words that rebuild it, each shown by the cells of the same slide that use it most."""

from typing import NamedTuple

import numpy as np

from cellwords.arrays import Array
from cellwords.errors import CellwordsError
from cellwords.mitosis.model import MitosisModel
from cellwords.mitosis.result import MitosisResult

_SEARCHED = 5000


class WordUse(NamedTuple):
    """A word's number and class, its weight in the cell, and the (row, column) of cells that use it most."""

    word: int
    label: str
    weight: float
    examples: Array


def word_examples(result: MitosisResult, model: MitosisModel, count: int, leave_out: int = -1) -> list[Array]:
    """For each word, the (row, column) of up to `count` candidates with the largest weights on it."""
    if model.identity.encoder != result.model.encoder:
        raise CellwordsError("This model uses other features than the result holds. Run the detection again.")
    rows = np.argsort(-result.found.columns["score"], kind="stable")[:_SEARCHED]
    rows = rows[rows != leave_out]
    weights = np.abs(model.words.code(result.found.vectors["features"][rows].astype(np.float32)))
    best = np.argsort(-weights, axis=0, kind="stable")[:count]
    return [result.found.points[rows[top[column[top] > 0]]] for top, column in zip(best.T, weights.T, strict=True)]


def explain(
    result: MitosisResult, model: MitosisModel, point: Array, words: int = 5, examples: int = 5
) -> list[WordUse]:
    """The heaviest words of the candidate at a (row, column) point."""
    if model.identity.hash != result.model.hash:
        raise CellwordsError(
            f"The result was scored by another model ({result.model.name}). Choose that one, or run again."
        )
    distance, row = result.found.tree.query(point)
    if distance > result.SAME_CELL_UM / result.source.pixel_size:
        raise CellwordsError("The model did not score a cell here.")
    code = model.words.code(result.found.vectors["features"][[row]].astype(np.float32))[0]
    pictured = word_examples(result, model, examples, leave_out=row)
    heaviest = [word for word in np.argsort(-np.abs(code))[:words].tolist() if code[word]]
    return [
        WordUse(word, model.classes[model.words.owner[word]], float(code[word]), pictured[word]) for word in heaviest
    ]
