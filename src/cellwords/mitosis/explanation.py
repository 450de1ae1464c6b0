"""Why this cell? Its probability in words, the most alike decided cells, and the words that rebuild it."""

from typing import NamedTuple

import numpy as np

from cellwords.arrays import Array
from cellwords.errors import CellwordsError
from cellwords.mitosis.model import MitosisModel
from cellwords.mitosis.result import MitosisResult
from cellwords.stain.density import unit

_SEARCHED = 5000  # of the likeliest candidates, for those that picture a word
_LIKELIHOODS = (
    (0.9, "very likely a mitosis"),
    (0.65, "probably a mitosis"),
    (0.35, "as likely to be a mitosis as not"),
    (0.1, "probably not a mitosis"),
    (0.0, "very unlikely to be a mitosis"),
)


class WordUse(NamedTuple):
    """A word's number and class, its weight in the cell, and the (row, column) of cells that use it most."""

    word: int
    label: str
    weight: float
    examples: Array


class AlikeCell(NamedTuple):
    """The (row, column) of a decided cell, the user's class for it, and the cosine between the two cells' features."""

    point: Array
    label: str
    similarity: float


class Explanation(NamedTuple):
    probability: float
    sentence: str
    alike: list[AlikeCell]
    words: list[WordUse]


def explain(result: MitosisResult, model: MitosisModel, point: Array, words: int = 5, examples: int = 5) -> Explanation:
    """Why the candidate at a (row, column) point has its score."""
    if model.identity.hash != result.model.hash:
        raise CellwordsError(
            f"The result was scored by another model ({result.model.name}). Choose that one, or run again."
        )
    distance, row = result.found.tree.query(point)
    if distance > result.SAME_CELL_UM / result.source.pixel_size:
        raise CellwordsError("The model did not score a cell here.")
    probability = float(result.found.columns["score"][row])
    alike = _alike_decided_cells(result, model, row, examples)
    return Explanation(
        probability, _sentence(result, probability, alike), alike, _heaviest_words(result, model, row, words, examples)
    )


def word_examples(result: MitosisResult, model: MitosisModel, count: int, leave_out: int = -1) -> list[Array]:
    """For each word, the (row, column) of up to `count` candidates with the largest weights on it."""
    if model.identity.encoder != result.model.encoder:
        raise CellwordsError("This model uses other features than the result holds. Run the detection again.")
    rows = np.argsort(-result.found.columns["score"], kind="stable")[:_SEARCHED]
    rows = rows[rows != leave_out]
    pictured = []
    for weights in np.abs(model.words.code(_samples(result, model, rows))).T:
        heaviest = np.argsort(-weights, kind="stable")[:count]
        pictured.append(result.found.points[rows[heaviest[weights[heaviest] > 0]]])
    return pictured


def _sentence(result: MitosisResult, probability: float, alike: list[AlikeCell]) -> str:
    likelihood = next(words for lowest, words in _LIKELIHOODS if probability >= lowest)
    side = "reaches" if np.float32(probability) >= np.float32(result.threshold) else "is under"
    sentence = f"{probability:.0%}: this is {likelihood}. That {side} the threshold of {result.threshold:.0%}."
    if not alike:
        return sentence
    accepted = sum(result.classes.named(cell.label).counts for cell in alike)
    return f"{sentence} Of your {len(alike)} most alike decisions, {accepted} said mitosis."


def _alike_decided_cells(result: MitosisResult, model: MitosisModel, row: int, count: int) -> list[AlikeCell]:
    decided = result.labelled
    others = np.flatnonzero(~decided.is_added & (decided.rows != row))
    samples = unit(_samples(result, model, np.r_[row, decided.rows[others]]))
    cosines = samples[1:] @ samples[0]
    return [
        AlikeCell(decided.points[others[n]], str(decided.labels[others[n]]), float(cosines[n]))
        for n in np.argsort(-cosines, kind="stable")[:count]
    ]


def _heaviest_words(result: MitosisResult, model: MitosisModel, row: int, count: int, examples: int) -> list[WordUse]:
    (code,) = model.words.code(_samples(result, model, np.array([row])))
    pictured = word_examples(result, model, examples, leave_out=row)
    heaviest = [word for word in np.argsort(-np.abs(code))[:count].tolist() if code[word]]
    return [
        WordUse(word, model.classes[model.words.owner[word]], float(code[word]), pictured[word]) for word in heaviest
    ]


def _samples(result: MitosisResult, model: MitosisModel, rows: Array) -> Array:
    return model.extractor.samples(result.found.vectors["features"][rows].astype(np.float32))
