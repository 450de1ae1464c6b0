"""Earlier formats of the nucleus model."""

from cellwords.formats.contents import Contents


def _to_version_2(contents: Contents) -> Contents:
    """Version 2 only added to what a model may hold."""
    return contents


STEPS = (_to_version_2,)
