"""A learnt dictionary and its residual rule."""

from dataclasses import dataclass

import numpy as np

from cellwords.arrays import Array
from cellwords.dictionary.lasso import solve_lasso


@dataclass(frozen=True)
class Words:
    """Unit-length `atoms` as rows, the class index that is each one's `owner`, and the coding penalty."""

    atoms: Array
    owner: Array
    gamma: float

    def code(self, samples: Array) -> Array:
        """Sparse codes over the whole dictionary, shape (samples, atoms)."""
        return solve_lasso(self.atoms @ self.atoms.T, samples @ self.atoms.T, self.gamma)

    def residuals(self, samples: Array) -> Array:
        """The length of what each class's words leave unexplained, shape (samples, classes)."""
        gram, correlations = self.atoms @ self.atoms.T, samples @ self.atoms.T
        codes = solve_lasso(gram, correlations, self.gamma).astype(np.float64)
        gains = codes * (2 * correlations - codes @ (gram * (self.owner[:, None] == self.owner)))
        energy = np.einsum("ij,ij->i", samples, samples)[:, None]
        return np.sqrt(np.maximum(energy - gains @ np.eye(self.owner.max() + 1)[self.owner], 0))

    def check(self, width: int, classes: int) -> None:
        """Raise unless these words suit features of this width and this many classes."""
        if self.atoms.shape != (len(self.owner), width) or set(self.owner) != set(range(classes)):
            raise ValueError("its words do not suit its features and classes")
        if not np.isfinite(self.atoms).all() or not self.gamma >= 0:
            raise ValueError("its words are not numbers")
