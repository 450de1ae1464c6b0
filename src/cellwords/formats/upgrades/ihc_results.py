"""Earlier formats of IHC results and reviews."""

import numpy as np

from cellwords.arrays import Array
from cellwords.formats.contents import Contents
from cellwords.formats.upgrades.results import after_0_2_0

_HIGHEST_WEAK_OF_VERSION_1 = 0.55
_USUAL_WEAK = 0.16


def _to_version_2(contents: Contents) -> Contents:
    """Version 1 did not store how far the weak cut-off could rise."""
    arrays = {"fit.highest_weak": np.array([_HIGHEST_WEAK_OF_VERSION_1]), **contents.arrays}
    return contents._replace(arrays=arrays)


def _to_version_3(contents: Contents) -> Contents:
    """Turn what earlier versions decided for themselves into settings, so that the figures stay as they were."""
    contents = after_0_2_0(contents, counted=lambda name: False)  # a type that the user had named was never counted
    arrays = dict(contents.arrays)
    settings = contents.record["settings"] | {"model_error": 0.0}
    (highest_weak,) = arrays.pop("fit.highest_weak")
    if settings["weak"] is None and settings["marker"] not in ("er", "pr"):
        weak = _adapted_weak_cut_off(arrays["column.dab"], arrays["column.haze"], highest_weak)
        if weak > _USUAL_WEAK:
            settings["weak"] = min(weak, settings["moderate"] or weak, settings["strong"] or weak)

    count = len(arrays["points"])
    arrays["column.centre"] = arrays["column.dab"]
    arrays["column.stray"] = np.zeros_like(arrays["column.dab"])
    arrays["column.other_type"] = np.ones(count, np.int8)
    arrays["column.type_margin"] = np.ones(count, np.float16)
    return Contents(contents.format_name, contents.record | {"settings": settings}, arrays)


def _adapted_weak_cut_off(dab: Array, haze: Array, highest: float) -> float:
    """The weak cut-off rose with the 90th percentile of a slide's brown nuclei, if it had ten."""
    dab = dab.astype(np.float32)
    signals = np.clip(2 * (dab - haze), 0, dab)
    brown = signals[signals >= _USUAL_WEAK]
    depth = np.quantile(brown, 0.9) if len(brown) >= 10 else 0
    return round(float(np.interp(depth, (1.3, 1.7), (_USUAL_WEAK, highest))), 3)


STEPS = (_to_version_2, _to_version_3)
