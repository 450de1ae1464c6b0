"""Earlier formats of IHC results and reviews."""

import numpy as np

from cellwords.formats.contents import Contents
from cellwords.formats.upgrades.results import after_0_2_0

_HIGHEST_WEAK_OF_VERSION_1 = 0.55


def _to_version_2(contents: Contents) -> Contents:
    """Version 1 did not store how far the weak cut-off could rise."""
    arrays = {"fit.highest_weak": np.array([_HIGHEST_WEAK_OF_VERSION_1]), **contents.arrays}
    return contents._replace(arrays=arrays)


def _to_version_3(contents: Contents) -> Contents:
    """A type that the user had named was never counted as tumour."""
    return after_0_2_0(contents, counted=lambda name: False)


STEPS = (_to_version_2, _to_version_3)
