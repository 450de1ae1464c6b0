"""Options that several commands share, and those that come from a settings model."""

import inspect
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Annotated, Literal

import typer

from cellwords import suffixes
from cellwords.settings import Settings

Inputs = Annotated[list[Path], typer.Argument(help="Images, slides, or folders of them.", metavar="INPUT...")]
Folder = Annotated[Path, typer.Argument(help="Images, each with a point file of the same name beside it.")]
Out = Annotated[Path, typer.Option(help="The folder to write to.", file_okay=False)]
PixelSize = Annotated[
    float | None, typer.Option(help="µm per pixel. Required unless the file states it.", metavar="UM")
]
CohortPixelSize = Annotated[
    float | None,
    typer.Option(
        help="µm per pixel, for files that state none. For a single file, it overrides its own.", metavar="UM"
    ),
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
RegionClasses = Annotated[
    list[str] | None,
    typer.Option(
        help="A class or name of region to score, in place of the tumour. It can be repeated.", metavar="NAME"
    ),
]
TissueModel = Annotated[Path | None, typer.Option(help="A model taught by painting, which finds the regions to score.")]
Microarray = Annotated[
    bool,
    typer.Option("--microarray", help="Give each core its own figures. NAME.cores.csv beside a slide is its grid."),
]
CoreMap = Annotated[Path | None, typer.Option(help="A table of each core's case. It implies --microarray.")]
ClassMap = Annotated[
    list[str] | None,
    typer.Option("--class", help="What one of your classes means. It can be repeated.", metavar="NAME=CLASS"),
]
GeoJson = Annotated[bool, typer.Option("--geojson", help="Also write GeoJSON for QuPath.")]
WorkerCount = Annotated[int | None, typer.Option("--workers", min=1, help="Threads to use. Unset, one a core.")]
Scheduler = Annotated[str | None, typer.Option(help="Run on the dask scheduler at this address.", metavar="ADDRESS")]

Command = Callable[..., None]


def is_one_slide(inputs: Sequence[Path]) -> bool:
    """Whether the user named one slide, rather than several or a folder of them."""
    return len(inputs) == 1 and (inputs[0].is_file() or inputs[0].suffix.lower() in suffixes.ZARR)


def meanings(pairs: Sequence[str] | None) -> dict[str, str]:
    """The meaning of each name in the values of `--class`."""
    if faulty := [pair for pair in pairs or () if "=" not in pair]:
        raise typer.BadParameter(f"Write it as NAME=CLASS, such as {faulty[0]}=mitosis.", param_hint="--class")
    return {name: meaning for name, _, meaning in (pair.rpartition("=") for pair in pairs or ())}


def with_settings(models: type[Settings] | Sequence[type[Settings]], *left_out: str) -> Callable[[Command], Command]:
    """Give a command's `**settings` an option for each field of one or more settings models."""
    models = models if isinstance(models, Sequence) else [models]
    fields = {name: field for model in models for name, field in model.model_fields.items() if name not in left_out}
    options = [
        inspect.Parameter(
            name,
            inspect.Parameter.KEYWORD_ONLY,
            default=field.default,
            annotation=Annotated[field.annotation, typer.Option(help=field.description, rich_help_panel="Settings")],
        )
        for name, field in fields.items()
    ]

    def add_options(command: Command) -> Command:
        signature = inspect.signature(command)
        *own, _settings = signature.parameters.values()
        command.__signature__ = signature.replace(parameters=[*own, *options])  # type: ignore[attr-defined]
        command.__annotations__ |= {option.name: option.annotation for option in options}
        return command

    return add_options
