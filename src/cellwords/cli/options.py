"""Options that several commands share, and those that come from a settings model."""

import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Literal

import typer

from cellwords.settings import Settings

Inputs = Annotated[list[Path], typer.Argument(help="Images, slides, or folders of them.", metavar="INPUT...")]
Folder = Annotated[Path, typer.Argument(help="Images, each with a point file of the same name beside it.")]
Out = Annotated[Path, typer.Option(help="The folder to write to.", file_okay=False)]
PixelSize = Annotated[
    float | None, typer.Option(help="µm per pixel. Required unless the file states it.", metavar="UM")
]
Model = Annotated[Path | None, typer.Option(help="A .cellwords model, in place of the shipped one.")]
Target = Annotated[
    Path | None, typer.Option(help="An image or saved target to take colours from. Unset, the built-in reference.")
]
Order = Annotated[
    Literal["xy", "yx"] | None, typer.Option(help="The order of the columns in point files with no header.")
]
Labels = Annotated[
    Path | None, typer.Option(help="Where the point files are if not beside the images: a folder, or one file for all.")
]
Include = Annotated[
    Path | None,
    typer.Option(
        "--regions", help="Areas to analyse: an annotation file, or a folder with one named after each slide."
    ),
]
Exclude = Annotated[Path | None, typer.Option(help="Areas to leave out, given like --regions.")]
GeoJson = Annotated[bool, typer.Option("--geojson", help="Also write GeoJSON for QuPath.")]
WorkerCount = Annotated[int | None, typer.Option("--workers", min=1, help="Threads to use. Unset, one a core.")]
Scheduler = Annotated[str | None, typer.Option(help="Run on the dask scheduler at this address.", metavar="ADDRESS")]

Command = Callable[..., None]


def with_settings(model: type[Settings], *left_out: str) -> Callable[[Command], Command]:
    """Give a command's `**settings` an option for each field of a settings model."""

    def add_options(command: Command) -> Command:
        signature = inspect.signature(command)
        options = [
            inspect.Parameter(
                name,
                inspect.Parameter.KEYWORD_ONLY,
                default=field.default,
                annotation=Annotated[
                    field.annotation, typer.Option(help=field.description, rich_help_panel="Settings")
                ],
            )
            for name, field in model.model_fields.items()
            if name not in left_out
        ]
        command.__signature__ = signature.replace(parameters=[*list(signature.parameters.values())[:-1], *options])  # type: ignore[attr-defined]
        command.__annotations__ |= {option.name: option.annotation for option in options}
        return command

    return add_options
