"""Cell Words as a scikit-learn classifier."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.metrics import f1_score
from sklearn.utils import Tags, check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from cellwords.arrays import Array
from cellwords.dictionary.lasso import find_penalty, solve_lasso
from cellwords.dictionary.objective import Objective, first_atoms
from cellwords.dictionary.words import Words
from cellwords.progress import Progress, silent

_SEARCH_SAMPLES = 300
_WARM_UP_ROUNDS = 3


class CellWordsClassifier(ClassifierMixin, BaseEstimator):
    """A discriminative dictionary (Sirinukunwattana, Khan and Rajpoot, 2015).

    A sample is coded over the words of all classes, and gets the class whose words rebuild it best.
    So x and -x get the same class: do not centre the features.

    Parameters
    ----------
    n_atoms
        Words per class: one number, or one for each class in sorted order.
    sparseness
        The mean Hoyer sparseness of the codes, between 0 and 1, that `lam` and `gamma` are searched for.
    lam, gamma
        The lasso's weight in training and in classifying. None searches for it.
    eta
        The cost of using another class's words in training.
    max_iter, tol
        Training stops after `max_iter` rounds, or when the cost's relative change is under `tol`.
    validation_fraction
        The share of each class that is set aside to choose the best round. With 0, the last is kept.
    random_state
        Seeds the split, the first words and the replacement of unused ones.

    Attributes
    ----------
    words_ : Words
        The atoms, their classes and gamma.
    lam_ : float
    costs_, validation_scores_ : ndarray
        The cost after each round, and the mean F1 of the classes on the samples set aside.
    best_iteration_ : int

    References
    ----------
    Sirinukunwattana, Khan and Rajpoot, "Cell words: Modelling the visual appearance of cells in histopathology
    images", Computerized Medical Imaging and Graphics 42 (2015).

    Examples
    --------
    >>> samples = np.eye(2).repeat(10, axis=0) + 0.1
    >>> classifier = CellWordsClassifier(n_atoms=1, random_state=0).fit(samples, ["a"] * 10 + ["b"] * 10)
    >>> classifier.predict([[0.2, 3.0]]).tolist()
    ['b']
    """

    def __init__(
        self,
        n_atoms: int | Sequence[int] = 40,
        *,
        sparseness: float = 0.8,
        lam: float | None = None,
        gamma: float | None = None,
        eta: float = 5.0,
        max_iter: int = 30,
        tol: float = 1e-4,
        validation_fraction: float = 0.3,
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        self.n_atoms = n_atoms
        self.sparseness = sparseness
        self.lam = lam
        self.gamma = gamma
        self.eta = eta
        self.max_iter = max_iter
        self.tol = tol
        self.validation_fraction = validation_fraction
        self.random_state = random_state

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        *,
        initial_atoms: Mapping[Hashable, Array] | None = None,
        progress: Progress = silent,
    ) -> Self:
        """Learn the words.

        Parameters
        ----------
        X, y
            Samples of shape (n, features), and the class of each.
        initial_atoms
            For some classes, words to start from.
        progress
            Called with (stage, done, total).

        Returns
        -------
        CellWordsClassifier
            This classifier.
        """
        data, names = validate_data(self, X, y, dtype=np.float32, order="C")
        check_classification_targets(names)
        self.classes_, labels = np.unique(names, return_inverse=True)
        counts = self._checked_counts()
        rng = check_random_state(self.random_state)
        held = self._set_aside(labels, rng)
        samples = [data[~held & (labels == c)] for c in range(len(self.classes_))]
        given = initial_atoms or {}
        atoms = [
            given[name].astype(np.float32) if name in given else first_atoms(block, count, rng)
            for name, block, count in zip(self.classes_, samples, counts, strict=True)
        ]
        objective = Objective(samples, atoms, self.eta)
        probe = data[:: len(data) // _SEARCH_SAMPLES + 1]
        if given and self.lam is not None:
            objective.codes = objective.solve_codes(self.lam)
        else:
            objective.start_codes(max(1, round((1 - self.sparseness) * len(objective.atoms))))
        self._warm_up(objective, probe, rng, progress)
        gamma = self._words(objective.atoms, objective.owner, probe).gamma
        best = self._iterate(objective, gamma, data[held], labels[held], rng, progress)
        self.words_ = self._words(best, objective.owner, probe)
        return self

    def decision_function(self, X: ArrayLike) -> Array:
        """Each class's residual, negated; for two classes, the first one's less the second's."""
        check_is_fitted(self)
        residuals = self.words_.residuals(validate_data(self, X, dtype=np.float64, reset=False))
        return residuals[:, 0] - residuals[:, 1] if len(self.classes_) == 2 else -residuals

    def predict(self, X: ArrayLike) -> Array:
        """The class with the smallest residual."""
        scores = self.decision_function(X)
        return self.classes_[(scores > 0).astype(int) if scores.ndim == 1 else scores.argmax(axis=1)]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.poor_score = True  # on centred data, x and -x cannot be told apart
        return tags

    def _checked_counts(self) -> Array:
        if len(self.classes_) < 2:
            raise ValueError("Cell Words needs at least two classes, but the labels hold one class.")
        counts = np.full(len(self.classes_), self.n_atoms) if np.ndim(self.n_atoms) == 0 else np.array(self.n_atoms)
        if counts.shape != self.classes_.shape or counts.dtype.kind != "i" or counts.min() < 1:
            raise ValueError(
                f"n_atoms must be a positive integer, or {len(self.classes_)} of them: got {self.n_atoms}."
            )
        if not (0 < self.sparseness < 1 and 0 <= self.validation_fraction < 1):
            raise ValueError("sparseness and validation_fraction must lie between 0 and 1.")
        if self.max_iter < 1 or min(self.eta, self.tol, self.lam or 0, self.gamma or 0) < 0:
            raise ValueError("max_iter must be at least 1, and eta, tol, lam and gamma must not be negative.")
        return counts

    def _set_aside(self, labels: Array, rng: np.random.RandomState) -> Array:
        held = np.zeros(len(labels), bool)
        for c in range(len(self.classes_)):
            rows = rng.permutation(np.flatnonzero(labels == c))
            held[rows[: int(self.validation_fraction * len(rows))]] = True
        return held

    def _warm_up(self, objective: Objective, probe: Array, rng: np.random.RandomState, progress: Progress) -> None:
        """Let lam settle as the first words move, so that it is fixed while the cost is recorded."""
        stride = sum(map(len, objective.samples)) // _SEARCH_SAMPLES + 1
        for done in range(_WARM_UP_ROUNDS if self.lam is None else 0):
            progress("Finding the sparsity weight", done, _WARM_UP_ROUNDS)
            objective.update_atoms(rng)
            self.lam_ = find_penalty(
                lambda lam: np.concatenate(objective.solve_codes(lam, stride)), 2 * _length(probe), self.sparseness
            )
            objective.codes = objective.solve_codes(self.lam_)
        if self.lam is not None:
            self.lam_ = self.lam

    def _iterate(
        self, objective: Objective, gamma: float, X: Array, y: Array, rng: np.random.RandomState, progress: Progress
    ) -> Array:
        """Alternate the two steps, and return the atoms of the round that did best on `X` and `y`."""
        costs: list[float] = []
        scores: list[float] = []
        for done in range(self.max_iter):
            progress("Learning words", done, self.max_iter)
            objective.update_atoms(rng)
            objective.codes = objective.solve_codes(self.lam_)
            costs.append(objective.cost(self.lam_))
            if len(X):
                scores.append(_mean_f1(y, Words(objective.atoms, objective.owner, gamma).residuals(X).argmin(axis=1)))
            if not scores or scores[-1] >= max(scores):
                best, self.best_iteration_ = objective.atoms.copy(), done
            if done and abs(costs[-2] - costs[-1]) <= self.tol * abs(costs[-2]):
                break
        self.costs_, self.validation_scores_, self.n_iter_ = np.array(costs), np.array(scores), len(costs)
        return best

    def _words(self, atoms: Array, owner: Array, probe: Array) -> Words:
        if self.gamma is not None:
            return Words(atoms, owner, self.gamma)
        gram, correlations = atoms @ atoms.T, probe @ atoms.T
        gamma = find_penalty(lambda g: solve_lasso(gram, correlations, g, tol=0.02), _length(probe), self.sparseness)
        return Words(atoms, owner, gamma)


def _length(samples: Array) -> float:
    return float(np.linalg.norm(samples, axis=1).mean()) or 1.0


def _mean_f1(truth: Array, predicted: Array) -> float:
    return float(f1_score(truth, predicted, labels=np.unique(truth), average="macro"))
