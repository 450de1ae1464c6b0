"""`cellwords gui` and `cellwords sample`."""

from pathlib import Path
from typing import Annotated

import typer

from cellwords.cli.terminal import reporting


def gui(
    inputs: Annotated[
        list[Path] | None, typer.Argument(help="Images, slides, results or reviews.", metavar="[INPUT]...")
    ] = None,
) -> None:
    """Open napari with the panels docked."""
    with reporting():
        from cellwords.plugin.launch import open_viewer, run

        open_viewer(inputs or [])
    run()


def sample(folder: Annotated[Path, typer.Argument(help="The folder to write to.", file_okay=False)]) -> None:
    """Write a small generated study to try things on: six slides and their manifest."""
    with reporting() as progress:
        from cellwords.samples.study import write_sample_study

        manifest = write_sample_study(folder, progress)
    typer.echo(f"The slides are listed in {manifest}")
