"""`cellwords train`."""

from pathlib import Path
from typing import Annotated, Any

import typer

import cellwords
from cellwords import suffixes
from cellwords.cli import options as opt
from cellwords.cli.terminal import reporting
from cellwords.errors import CellwordsError
from cellwords.mitosis.settings import TrainingSettings


@opt.with_settings(TrainingSettings)
def train(
    folder: opt.Folder,
    out: Annotated[Path, typer.Option(help="The model file to write.", dir_okay=False)],
    pixel_size: opt.PixelSize = None,
    model: Annotated[Path | None, typer.Option(help="The model to start from, in place of the shipped one.")] = None,
    fully_labelled: Annotated[
        bool | None,
        typer.Option(
            "--fully-labelled/--partly-labelled",
            help="Is every mitosis marked? Other candidates are then negatives. Unset, yes only for --preset paper.",
        ),
    ] = None,
    labels: opt.Labels = None,
    order: opt.Order = None,
    **settings: Any,
) -> None:
    """Train a mitosis model on your own marked images."""
    with reporting() as progress:
        from cellwords.formats.folders import labelled_images

        if out.exists() and (
            out.suffix.lower() in suffixes.IMAGES + suffixes.ANNOTATIONS or (model and out.samefile(model))
        ):
            raise CellwordsError(f"--out would overwrite {out}, which is an image, a point file or the starting model.")
        paths, marks = zip(*labelled_images(folder, order, labels), strict=True)
        trained = cellwords.train_model(
            paths, marks, pixel_size, fully_labelled=fully_labelled, model=model, progress=progress, **settings
        )
        trained.save(out)
    counts = ", ".join(f"{count} {name}" for name, count in trained.history["labels"].items())
    typer.echo(f"Trained on {len(paths)} labelled images: {counts}.\n{trained.accuracy}")
    if "f1_after" not in trained.history and fully_labelled is None:
        typer.echo(
            "If every mitosis is marked, add --fully-labelled: the model then also learns from its false alarms."
        )
    typer.echo(f"The model is in {out}")
