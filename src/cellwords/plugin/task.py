"""An action in two halves, so that a panel can run the slow one off the UI thread."""

from collections.abc import Callable, Generator
from dataclasses import dataclass

from napari.layers import Layer

from cellwords.progress import Progress, silent

type Steps[Shown] = Generator[None, None, Shown]
"""Work on the UI thread that yields between its parts, so that the window can be redrawn."""


def no_steps() -> Steps[None]:
    yield from ()


@dataclass(frozen=True)
class Task[Made, Shown]:
    """`work` touches no layer. `show` gets what it returned, on the UI thread, if the layers in `needs` are open.

    Adding a layer holds up the UI for a moment, so a `show` that adds several yields between them.
    A panel calls `meanwhile` on the UI thread as the work goes on, and `tidy` when the task ends in any way.
    """

    work: Callable[[Progress], Made]
    show: Callable[[Made], Shown | Steps[Shown]]
    needs: tuple[Layer, ...] = ()
    meanwhile: Callable[[], Steps[None]] = no_steps
    tidy: Callable[[], None] = lambda: None

    def showing(self, made: Made) -> Steps[Shown]:
        shown = self.show(made)
        if isinstance(shown, Generator):
            return (yield from shown)
        return shown

    def run(self) -> Shown:
        """Do both halves now, on this thread."""
        return at_once(self.showing(self.work(silent)))


def in_background[Made](work: Callable[[Progress], Made]) -> Task[Made, Made]:
    """A task that changes no layer, such as writing a file."""
    return Task(work, lambda made: made)


def at_once[Shown](steps: Steps[Shown]) -> Shown:
    while True:
        try:
            next(steps)
        except StopIteration as end:
            return end.value
