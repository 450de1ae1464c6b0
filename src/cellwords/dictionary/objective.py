"""The Cell Words objective, and the two steps that lower it."""

import warnings

import numpy as np
from sklearn.linear_model import orthogonal_mp_gram
from sklearn.utils.extmath import randomized_svd

from cellwords.arrays import Array
from cellwords.dictionary.lasso import solve_lasso


class Objective:
    """The state of one training run. Samples, atoms and codes are rows, listed by class.

    For class c with samples X and codes A, the cost is
    ``|X - AD|² + |X - A_c D_c|² + eta * sum(|A_l D_l|² for l != c) + lam * |A|_1``.
    """

    def __init__(self, samples: list[Array], atoms: list[Array], eta: float) -> None:
        self.samples = samples
        self.atoms = np.concatenate(atoms)
        self.owner = np.repeat(np.arange(len(atoms)), [len(block) for block in atoms])
        self.codes = [np.zeros((len(block), len(self.atoms)), np.float32) for block in samples]
        own = [self.owner == c for c in range(len(atoms))]
        same_block = self.owner[:, None] == self.owner
        self._gram_weights = [(1 + same_block * np.where(mine, 1, eta)).astype(np.float32) for mine in own]
        self._data_weights = [(1 + mine).astype(np.float32) for mine in own]
        self._energy = 2 * sum(float(np.einsum("ij,ij->i", x, x).sum(dtype=np.float64)) for x in samples)
        self._project()

    def _project(self) -> None:
        """Reduce each class's problem to a lasso on a Gram matrix, for the present atoms."""
        gram = self.atoms @ self.atoms.T
        self._grams = [gram * weights for weights in self._gram_weights]
        self._correlations = [(x @ self.atoms.T) * w for x, w in zip(self.samples, self._data_weights, strict=True)]

    def cost(self, lam: float) -> float:
        terms = zip(self.codes, self._grams, self._correlations, strict=True)
        return self._energy + sum(float((a * (a @ g - 2 * b) + lam * abs(a)).sum(dtype=float)) for a, g, b in terms)

    def start_codes(self, nonzero: int) -> None:
        """Code each class over its own atoms by orthogonal matching pursuit."""
        for c, codes in enumerate(self.codes):
            own = self.owner == c
            gram, correlations = self._grams[c][np.ix_(own, own)].astype(float), self._correlations[c][:, own]
            with warnings.catch_warnings():
                warnings.simplefilter("ignore", RuntimeWarning)  # it stops early when a sample is fully explained
                found = orthogonal_mp_gram(gram / 2, correlations.T / 2.0, n_nonzero_coefs=min(nonzero, len(gram)))
            codes[:, own] = found.reshape(len(gram), -1).T

    def solve_codes(self, lam: float, stride: int = 1) -> list[Array]:
        """The best codes for the present atoms, of every `stride`-th sample."""
        terms = zip(self._grams, self._correlations, self.codes, strict=True)
        return [solve_lasso(g, b[::stride], lam, a[::stride], tol=0.02, steps=200) for g, b, a in terms]

    def update_atoms(self, rng: np.random.RandomState) -> None:
        """Minimise exactly over each atom in turn; an unused one becomes a sample of its class."""
        usage, pull = np.zeros_like(self._grams[0]), np.zeros_like(self.atoms)
        for c, codes in enumerate(self.codes):
            usage += (codes.T @ codes) * self._gram_weights[c]
            pull += (codes * self._data_weights[c]).T @ self.samples[c]
        for j, c in enumerate(self.owner.tolist()):
            if usage[j, j] > 0:
                direction = pull[j] - usage[j] @ self.atoms + usage[j, j] * self.atoms[j]
            else:
                direction = self.samples[c][rng.randint(len(self.samples[c]))]
            length = np.linalg.norm(direction)
            if length > 0:
                self.atoms[j] = direction / length
        self._project()


def first_atoms(samples: Array, count: int, rng: np.random.RandomState) -> Array:
    """The class's mean and principal components. Jittered samples fill what those cannot."""
    centred = samples - samples.mean(axis=1, keepdims=True)  # the samples are the variables
    _, strengths, components = randomized_svd(centred, max(count - 1, 1), n_iter=2, random_state=rng)
    atoms = np.vstack([samples.mean(axis=0), components[strengths > 1e-4 * strengths[0]]])
    atoms = atoms[np.linalg.norm(atoms, axis=1) > 0][:count]
    spare = samples[rng.randint(len(samples), size=count - len(atoms))]
    atoms = np.vstack([atoms, spare + (0.1 * np.abs(samples).mean() or 1) * rng.standard_normal(spare.shape)])
    return (atoms / np.linalg.norm(atoms, axis=1, keepdims=True)).astype(np.float32)
