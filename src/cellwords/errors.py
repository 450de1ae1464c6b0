"""The errors that users are meant to read."""


class CellwordsError(ValueError):
    """Input that cannot be used. The message names the cause."""


class PixelSizeError(CellwordsError):
    """The pixel size is missing, implausible or too coarse."""


class UnknownClassError(CellwordsError):
    """A cell was given a class that nobody has declared. `label` is the name as it was given."""

    def __init__(self, message: str, label: str = "") -> None:
        super().__init__(message)
        self.label = label


class SaveError(CellwordsError):
    """A review could not be saved. Its decisions are still in memory."""


class Cancelled(Exception):
    """Raised by a progress callback to stop the work that called it."""
