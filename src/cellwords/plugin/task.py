"""An action in two halves, so that a panel can run the slow one off the UI thread."""

from collections.abc import Callable
from typing import Any, NamedTuple

from cellwords.progress import Progress, silent


class Task(NamedTuple):
    """`work` touches no layer. `show` gets what it returned, on the UI thread, if `needs` are all still open."""

    work: Callable[[Progress], Any]
    show: Callable[[Any], Any]
    needs: tuple[Any, ...] = ()

    def run(self) -> Any:
        return self.show(self.work(silent))
