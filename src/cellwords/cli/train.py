"""`cellwords train`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from cellwords import suffixes
from cellwords.analysis.classes import CellClass
from cellwords.cli import options as opt
from cellwords.cli.terminal import reporting
from cellwords.errors import CellwordsError
from cellwords.mitosis.settings import TrainingSettings

_NEVER_OVERWRITTEN = (*suffixes.IMAGES, *suffixes.ANNOTATIONS, suffixes.RESULT, suffixes.REVIEW)


@opt.with_settings(TrainingSettings)
def train(
    inputs: Annotated[
        list[Path],
        typer.Argument(help="Folders of images with point files; reviews; or folders of results.", metavar="INPUT..."),
    ],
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
    class_map: opt.ClassMap = None,
    own_class: Annotated[
        list[str] | None, typer.Option(help="A class of your own that is not a mitosis.", metavar="NAME")
    ] = None,
    own_mitosis_class: Annotated[
        list[str] | None, typer.Option(help="A class of your own that counts as a mitosis.", metavar="NAME")
    ] = None,
    **settings: Any,
) -> None:
    """Train a mitosis model on your own marked images, or on the decisions of your reviews."""
    own_classes = [CellClass(name, counts=False) for name in own_class or ()]
    own_classes += [CellClass(name, counts=True) for name in own_mitosis_class or ()]
    with reporting() as progress:
        from cellwords.formats.atomic import check_writable
        from cellwords.formats.folders import labelled_images
        from cellwords.mitosis.description import MITOSES
        from cellwords.mitosis.examples import MarkedImage
        from cellwords.mitosis.training import train_on
        from cellwords.review.gathering import opened_reviews, reviews_in

        if out.exists() and (out.suffix.lower() in _NEVER_OVERWRITTEN or (model and out.samefile(model))):
            raise CellwordsError(f"--out would overwrite {out}, which is an image, a label file or the starting model.")
        check_writable(out.parent)
        checked = TrainingSettings(**settings)
        is_complete = checked.preset == "paper" if fully_labelled is None else fully_labelled
        reviews, images = [], []
        for place in inputs:
            if found := reviews_in(place, MITOSES):
                reviews += found
            else:
                labelled = labelled_images(place, order, labels, pixel_size)
                images += [MarkedImage(path, marks, is_complete, pixel_size) for path, marks in labelled]
        trained = train_on(
            images,
            checked,
            model,
            progress,
            reviewed=opened_reviews(reviews, progress),
            class_map=opt.meanings(class_map),
            own_classes=own_classes,
        )
        trained.save(out)

    sources = [f"{len(each)} {name}" for name, each in (("labelled images", images), ("reviews", reviews)) if each]
    counts = ", ".join(f"{count} {name}" for name, count in trained.history["labels"].items())
    typer.echo(f"Trained on {' and '.join(sources)}: {counts}.\n{trained.accuracy}")
    if images and "f1_after" not in trained.history and fully_labelled is None:
        typer.echo(
            "If every mitosis is marked, add --fully-labelled: the model then also learns from its false alarms."
        )
    typer.echo(f"The model is in {out}")
