"""Learning the user's cell types from a few marked nuclei."""

from collections import Counter
from dataclasses import replace

import numpy as np

from cellwords.errors import CellwordsError
from cellwords.ihc.classes import NOT_A_NUCLEUS, POSITIVE, TUMOUR
from cellwords.ihc.grading import GRADES
from cellwords.ihc.model import NucleusModel, type_features
from cellwords.ihc.result import IhcResult
from cellwords.progress import Progress, silent

FEWEST_MARKS = 3
_MOST_ATOMS, _MOST_MARKS = 8, 5000


def learn_cell_types(result: IhcResult, model: NucleusModel, progress: Progress = silent) -> NucleusModel:
    """A model that sorts nuclei into the types that the user decided on. A graded nucleus is a tumour one."""
    from cellwords.dictionary.classifier import CellWordsClassifier

    rows, _, labels, is_added = result.labelled
    labels = np.where(np.isin(labels, [*GRADES, POSITIVE]), TUMOUR, labels)
    usable = ~is_added & (labels != NOT_A_NUCLEUS)
    counts = Counter(labels[usable].tolist())
    if counts[TUMOUR] == 0 or len(counts) < 2 or min(counts.values()) < FEWEST_MARKS:
        marked = ", ".join(f"{count} {name}" for name, count in counts.items()) or "none"
        raise CellwordsError(
            f"Too few labels: mark at least {FEWEST_MARKS} tumour nuclei, and as many of each other type. So "
            f"far: {marked}."
        )
    rng = np.random.default_rng(0)
    chosen = np.concatenate(
        [rng.permutation(np.flatnonzero(usable & (labels == name)))[:_MOST_MARKS] for name in counts]
    )
    atoms = int(np.clip(min(counts.values()) // 3, 1, _MOST_ATOMS))
    classifier = CellWordsClassifier(atoms, lam=0.05, gamma=0.05, validation_fraction=0, max_iter=15, random_state=0)
    classifier.fit(
        type_features(result.found.columns, result.found.vectors["features"], rows[chosen]),
        labels[chosen],
        progress=progress,
    )
    return replace(model, name="nuclei, retrained", kinds=tuple(classifier.classes_.tolist()), words=classifier.words_)
