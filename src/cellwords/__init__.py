"""Mitosis counting in H&E, and normalising and scoring of IHC. For research, not for diagnosis."""

import lazy_loader

__version__ = "0.3.0"
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
