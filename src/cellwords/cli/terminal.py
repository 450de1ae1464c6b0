"""Progress bars, tables and errors in the terminal."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import typer

from cellwords.errors import CellwordsError
from cellwords.progress import COHORT_STAGE, STARTING, Progress
from cellwords.records import Record

_PACE_SECONDS = 6 * 3600  # the time left comes from the pace over this long, since one slide takes minutes
_TABLE_WIDTH = 140


@contextmanager
def reporting() -> Iterator[Progress]:
    """Show progress while the block runs, and turn its errors into a message and an exit status."""
    from rich import progress as bars
    from rich.console import Console

    console = Console(stderr=True)
    display = bars.Progress(
        bars.SpinnerColumn(),
        "{task.description}",
        bars.BarColumn(),
        bars.MofNCompleteColumn(),
        bars.TimeRemainingColumn(),
        "left",
        console=console,
        transient=True,
        disable=not console.is_terminal,
        speed_estimate_period=_PACE_SECONDS,
    )
    cohort, step = display.add_task(COHORT_STAGE, visible=False), display.add_task(STARTING, total=None)
    stages = {cohort: "", step: STARTING}

    def show(stage: str, done: int, total: int) -> None:
        if not stage:
            return
        bar = cohort if stage == COHORT_STAGE else step
        if done == 0 or stage != stages[bar]:  # a resumed stage does not start at 0
            stages[bar] = stage
            display.reset(bar, total=total, completed=done, description=stage, visible=True)
        else:
            display.update(bar, completed=done, total=total)

    try:
        with display:
            yield show
    except (CellwordsError, OSError) as error:
        typer.echo(f"Error: {error}", err=True)
        raise typer.Exit(1) from None


def print_table(rows: Sequence[Record]) -> None:
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    if len(rows) == 1:  # one record reads better downwards
        table, lines = Table(box=None, show_header=False), [list(item) for item in rows[0].items()]
    else:
        table, lines = Table(*rows[0], box=None), [list(row.values()) for row in rows]
    for line in lines:
        table.add_row(*(Text(_as_text(value)) for value in line))
    Console(width=_TABLE_WIDTH).print(table)


def _as_text(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.3f}"
    return "" if value is None else str(value)


def conclude(rows: Sequence[Record], out: Path, pixel_size: float | None = None) -> None:
    """Sum up a cohort's run, and exit with status 1 if any input failed."""
    failed = [row for row in rows if row["error"]]
    for row in failed:
        typer.echo(f"Error in {row['input']}: {row['error']}", err=True)
    if len(rows) == 1 and not failed:
        print_table([{key: value for key, value in rows[0].items() if value not in (None, "")}])
    else:
        for row in rows:
            if row.get("quality") not in (None, "ok"):
                typer.echo(f"Check the quality of {row['name']}: {row['quality']}.")
    if pixel_size and (own := sum(row.get("pixel_size", pixel_size) != pixel_size for row in rows)):
        typer.echo(f"--pixel-size was not used for the {own} of {len(rows)} inputs that state their own.")
    unchanged = sum(row["status"] == "unchanged" for row in rows)
    done = len(rows) - len(failed) - unchanged
    typer.echo(
        f"{done} done, {unchanged} already finished, {len(failed)} failed. Results are in {typer.format_filename(out)}"
    )
    if failed:
        raise typer.Exit(1)
