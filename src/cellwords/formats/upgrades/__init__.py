"""Bringing stored files up to date as they are read. No other code knows of old formats.

Each format has a tuple of steps: the first turns version 1 into version 2, and so on. To change a
format, append a step, and add a file of the last release to `tests/files/released`.
"""

from collections.abc import Callable

from cellwords.formats.contents import Contents
from cellwords.formats.upgrades import ihc_results, mitosis_models, mitosis_results, nucleus_models

Step = Callable[[Contents], Contents]

_STEPS: dict[str, tuple[Step, ...]] = {
    "mitosis model": mitosis_models.STEPS,
    "nucleus model": nucleus_models.STEPS,
    "mitosis result": mitosis_results.STEPS,
    "ihc result": ihc_results.STEPS,
}


def current_version(format_name: str) -> int:
    """The version that is written today. A format that has never changed is at 1."""
    return len(_STEPS.get(format_name, ())) + 1


def upgrade(contents: Contents, version: int) -> Contents:
    """Contents of an earlier version, as today's version holds them."""
    if version < 1:
        raise ValueError(f"there is no version {version}")
    for step in _STEPS.get(contents.format_name, ())[version - 1 :]:
        contents = step(contents)
    return contents
