"""The napari front end. In the console, these functions take layers and add their results, as the panels do."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
