"""What changed in the results of every analysis after release 0.2.0."""

from collections.abc import Callable

import numpy as np

from cellwords.formats.contents import Contents, packed


def after_0_2_0(contents: Contents, counted: Callable[[str], bool]) -> Contents:
    """Declare the classes, name the causes of withheld scores, and group the tissue's arrays.

    `counted` says whether 0.2.0 counted a class. That holds on for the names that are not declared today.
    """
    record, arrays = dict(contents.record), dict(contents.arrays)

    record["source"] = record["source"] | {"grid_fingerprint": record["source"]["fingerprint"]}
    record["review"] = {}
    record["made_by"] = record["written_by"]
    record["model_classes"] = record.pop("kinds")
    names = dict.fromkeys([*record["model_classes"], *arrays["decision.labels"].tolist()])
    record["own_classes"] = [{"name": name, "counts": counted(name)} for name in names]

    record["slide_causes"] = ["wrong stain"] if record.pop("stain_warning") else []

    arrays["tissue.squares"] = arrays.pop("tissue")
    arrays["regions"] = packed({"scored": record.pop("regions"), "searched": None})

    arrays["flag.points"] = np.empty((0, 2), np.float32)
    arrays["flag.labels"] = np.empty(0, str)
    return Contents(contents.format_name, record, arrays)
