"""Earlier formats of the nucleus model."""

from cellwords.formats.contents import Contents


def _to_version_2(contents: Contents) -> Contents:
    """Version 2 only added to what a model may hold."""
    return contents


def _to_version_3(contents: Contents) -> Contents:
    """Version 3 added more types, and settings of how the network is fed. Their defaults suit earlier models."""
    return contents


STEPS = (_to_version_2, _to_version_3)
