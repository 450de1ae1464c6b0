"""`cellwords gui` and `cellwords sample`."""

from pathlib import Path
from typing import Annotated

import typer

from cellwords.cli.terminal import reporting


def gui(
    inputs: Annotated[
        list[Path] | None,
        typer.Argument(help="Images, slides, results, reviews, or a study's folder.", metavar="[INPUT]..."),
    ] = None,
    observer: Annotated[str | None, typer.Option(help="Your name. Each observer has their own reviews.")] = None,
) -> None:
    """Open napari with the panels docked. A folder opens as a study."""
    with reporting():
        from cellwords.plugin.launch import open_viewer, run

        open_viewer(inputs or [], observer=observer)
    run()


def sample(folder: Annotated[Path, typer.Argument(help="The folder to write to.", file_okay=False)]) -> None:
    """Write a small generated study to try things on: six slides and their manifest."""
    with reporting() as progress:
        from cellwords.samples.study import write_sample_study

        manifest = write_sample_study(folder, progress)
    typer.echo(f"The slides are listed in {manifest}")
