"""An action in two halves, so that a panel can run the slow one off the UI thread."""

from collections.abc import Callable, Generator
from typing import Any, NamedTuple

from cellwords.progress import Progress, silent

Steps = Generator[None, None, Any]


class Task(NamedTuple):
    """`work` touches no layer. `show` gets what it returned, on the UI thread, if `needs` are all still open.

    Adding a layer holds up the UI for a moment, so a `show` that adds several yields between them.
    """

    work: Callable[[Progress], Any]
    show: Callable[[Any], Any]
    needs: tuple[Any, ...] = ()

    def showing(self, made: Any) -> Steps:
        shown = self.show(made)
        return (yield from shown) if isinstance(shown, Generator) else shown

    def run(self) -> Any:
        return at_once(self.showing(self.work(silent)))


def at_once(steps: Steps) -> Any:
    while True:
        try:
            next(steps)
        except StopIteration as end:
            return end.value
