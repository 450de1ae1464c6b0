"""A cell's flag, such as being atypical: the model's probability, unless the user has said."""

from typing import TYPE_CHECKING

import numpy as np
from scipy.spatial import KDTree

from cellwords.arrays import Array

if TYPE_CHECKING:
    from cellwords.analysis.result import AnyResult

FLAG_SET, FLAG_CLEARED = "yes", "no"


def flag_probabilities(result: AnyResult, rows: Array, radius: float) -> Array:
    """For some rows of a result's cells; NaN where nobody has said. A decision within `radius` is about that cell."""
    flag, decisions = result.analysis.flag, result.flag_decisions
    values = np.full(len(rows), np.nan, np.float32)
    if flag is None:
        return values
    if flag.name in result.found.columns:
        values = result.values(flag.name, rows)
    values[result.cells.among(flag.implied_by)[rows]] = 1
    if len(decisions) and len(rows):
        said, cells = decisions.match(KDTree(result.cells.points[rows]), radius)
        values[cells] = decisions.labels[said] == FLAG_SET
    return values
