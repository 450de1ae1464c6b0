"""Earlier formats of the mitosis model."""

import numpy as np

from cellwords.formats.contents import Contents
from cellwords.formats.upgrades.mitosis_results import counted_by_spelling

_BUILT_IN_CLASSES = ("mitosis", "not mitosis")
_CONTEXT_OF_VERSION_2 = {"look_alike_from": -3.0, "usual": 200.0, "fewest": 90.0, "weight": 1.0}
_HIDDEN_OF_VERSION_1 = 64


def _to_version_2(contents: Contents) -> Contents:
    """Version 2 only added to what a model may hold."""
    return contents


def _to_version_3(contents: Contents) -> Contents:
    """What the name of a model's features and the spelling of its classes implied is now written out."""
    format_name, old, arrays = contents
    slope, intercept = old["calibration"]
    own_classes = [name for name in old["classes"] if name not in _BUILT_IN_CLASSES]
    record = {name: old[name] for name in ("name", "classes", "threshold", "history", "gamma")}
    record |= {
        "calibration": {"slope": slope, "intercept": intercept, "verdict_weight": 0.0},
        "own_classes": [{"name": name, "counts": counted_by_spelling(name), "colour": ""} for name in own_classes],
        "kept_hash": contents.digest(),
    }
    kept = {name: arrays[name] for name in ("atoms", "owner", "memory", "memory_classes")}
    settings = old["describer_settings"]
    if old["describer"] == "paper":
        return Contents(
            format_name, record | {"extractor": "paper", "extractor_settings": settings, "context": None}, kept
        )

    has_context = {"network": False, "network in context": True}[old["describer"]]
    record |= {
        "extractor": "blobs",
        "extractor_settings": {
            "screen_from": settings["screen_from"],
            "all_views_from": settings["careful_from"],
            "hidden": 0 if has_context else _HIDDEN_OF_VERSION_1,
        },
        "context": _CONTEXT_OF_VERSION_2 if has_context else None,
    }
    networks = {
        "network.small": arrays["small"],
        "network.large": arrays["large"],
        "network.ensemble": arrays.get("panel", np.empty(0, np.uint8)),
    }
    return Contents(format_name, record, kept | networks)


STEPS = (_to_version_2, _to_version_3)
