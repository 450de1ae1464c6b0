"""Progress bars, tables and errors in the terminal."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import typer

from cellwords.errors import CellwordsError
from cellwords.progress import COHORT_STAGE, STARTING, Progress


@contextmanager
def reporting() -> Iterator[Progress]:
    """Show progress while the block runs, and turn its errors into a message and an exit status."""
    from rich import progress as bars
    from rich.console import Console

    columns = (
        bars.SpinnerColumn(),
        "{task.description}",
        bars.BarColumn(),
        bars.MofNCompleteColumn(),
        bars.TimeRemainingColumn(),
    )
    console = Console(stderr=True)
    try:
        with bars.Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as display:
            cohort, step = display.add_task(COHORT_STAGE, visible=False), display.add_task(STARTING, total=None)

            def show(stage: str, done: int, total: int) -> None:
                task = cohort if stage == COHORT_STAGE else step
                if stage and done == 0:
                    display.reset(task, total=total, description=stage, visible=True)
                elif stage:
                    display.update(task, completed=done, total=total, description=stage)

            yield show
    except (CellwordsError, OSError) as error:
        typer.echo(f"Error: {error}", err=True)
        raise typer.Exit(1) from None


def print_table(rows: Sequence[Mapping[str, Any]]) -> None:
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    lines = [list(item) for item in rows[0].items()] if len(rows) == 1 else [list(row.values()) for row in rows]
    table = Table(*([] if len(rows) == 1 else rows[0]), box=None, show_header=len(rows) > 1)
    for line in lines:
        table.add_row(
            *(
                Text("" if value is None else f"{value:.3f}" if isinstance(value, float) else str(value))
                for value in line
            )
        )
    Console(width=140).print(table)


def conclude(rows: Sequence[Mapping[str, Any]], out: object) -> None:
    """Name each failed input, and exit with status 1 if there is one."""
    failed = [row for row in rows if row["error"]]
    for row in failed:
        typer.echo(f"Error in {row['input']}: {row['error']}", err=True)
    if len(rows) == 1 and not failed:
        print_table([{key: value for key, value in rows[0].items() if value not in (None, "")}])
    unchanged = sum(row["status"] == "unchanged" for row in rows)
    typer.echo(
        f"{len(rows) - len(failed) - unchanged} done, {unchanged} already finished, {len(failed)} failed. "
        f"Results are in {out}"
    )
    if failed:
        raise typer.Exit(1)
