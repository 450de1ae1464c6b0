"""The errors that users are meant to read."""


class CellwordsError(ValueError):
    """Input that cannot be used. The message names the cause."""


class PixelSizeError(CellwordsError):
    """The pixel size is missing, implausible or too coarse."""


class Cancelled(Exception):
    """Raised by a progress callback to stop the work that called it."""
