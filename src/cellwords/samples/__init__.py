"""Sample images that need no network."""

from cellwords.samples.synthetic import SyntheticField, synthetic_he, synthetic_ihc

__all__ = ["SyntheticField", "synthetic_he", "synthetic_ihc"]
