"""`cellwords evaluate`: accuracy against labels, and the papers' experiments."""

from pathlib import Path
from typing import Annotated, Any, Literal

import typer

import cellwords
from cellwords.cli import options as opt
from cellwords.cli.terminal import print_table, reporting
from cellwords.colour.settings import ColourSettings
from cellwords.formats.atomic import check_writable
from cellwords.ihc.settings import IhcSettings

app = typer.Typer(no_args_is_help=True, help="Measure accuracy against labels, or repeat the papers' experiments.")

Out = Annotated[
    Path | None, typer.Option(help="A folder for the tables and a page with plots and galleries.", file_okay=False)
]


def _show(evaluation: str, out: Path | None, *arguments: Any, **options: Any) -> None:
    with reporting() as progress:
        if out:
            check_writable(out)
        outcome = getattr(cellwords.evaluation, evaluation)(*arguments, progress=progress, **options)
        page = outcome.save(out) if out else None
    print_table(outcome.table)
    if page:
        typer.echo(f"The details are in {page}")


@app.command()
def mitoses(
    folder: opt.Folder,
    pixel_size: opt.PixelSize = None,
    model: opt.Model = None,
    threshold: Annotated[float | None, typer.Option(help="In place of the model's own.")] = None,
    labels: opt.Labels = None,
    order: opt.Order = None,
    class_map: opt.ClassMap = None,
    out: Out = None,
) -> None:
    """Precision, recall, F1 and false alarms per mm², matching within 8 µm."""
    _show(
        "evaluate_mitoses",
        out,
        folder,
        pixel_size,
        model,
        threshold=threshold,
        order=order,
        labels=labels,
        class_map=opt.meanings(class_map),
    )


@app.command()
def learning(
    folder: opt.Folder,
    pixel_size: opt.PixelSize = None,
    model: opt.Model = None,
    slide_letters: Annotated[
        int, typer.Option(min=0, help="How many first letters of a field's name tell its slide.")
    ] = 3,
    order: opt.Order = None,
    class_map: opt.ClassMap = None,
    out: Out = None,
) -> None:
    """What retraining gains: label half of each slide's fields, and score the other half."""
    _show(
        "evaluate_learning",
        out,
        folder,
        pixel_size,
        model,
        slide_letters=slide_letters,
        order=order,
        class_map=opt.meanings(class_map),
    )


@app.command()
def experiment(
    name: Annotated[
        Literal["atoms", "unequal", "alignment", "share", "scanners"], typer.Argument(help="Which experiment.")
    ],
    folder: opt.Folder,
    pixel_size: opt.PixelSize = None,
    other: Annotated[Path | None, typer.Option(help="For scanners: the second scanner's folder.")] = None,
    other_pixel_size: opt.PixelSize = None,
    repeats: Annotated[int, typer.Option(min=1, help="Random splits for each trial.")] = 10,
    order: opt.Order = None,
    out: Out = None,
) -> None:
    """One of the Cell Words paper's experiments, with the rank-sum test."""
    _show(
        "run_experiment",
        out,
        name,
        folder,
        pixel_size,
        other=other,
        other_pixel_size=other_pixel_size,
        repeats=repeats,
        order=order,
    )


@app.command()
@opt.with_settings(IhcSettings)
def nuclei(
    folder: opt.Folder,
    pixel_size: opt.PixelSize = None,
    model: opt.Model = None,
    labels: opt.Labels = None,
    order: opt.Order = None,
    out: Out = None,
    **settings: Any,
) -> None:
    """F1, sensitivity, specificity and the error in percent positive, matching within 4 µm."""
    _show("evaluate_nuclei", out, folder, pixel_size, model, order=order, labels=labels, **settings)


@app.command()
@opt.with_settings(ColourSettings, "method")
def colours(
    folder: opt.Folder, target: opt.Target = None, order: opt.Order = None, out: Out = None, **settings: Any
) -> None:
    """Every normaliser's QSSIM and CNACD accuracy: the IHC paper's Tables 1 and 2."""
    _show("evaluate_colours", out, folder, target, order=order, **settings)


@app.command()
def grid(
    image: Annotated[Path, typer.Argument(help="One field.")],
    target: opt.Target = None,
    points: Annotated[Path | None, typer.Option(help="Its nuclei, classed positive and negative.")] = None,
    order: opt.Order = None,
    out: Out = None,
) -> None:
    """Search the sparsity weight and RSSFCA's settings."""
    with reporting():
        marks = cellwords.read_annotations(points, order=order, image=image.name) if points else None
    _show("search_settings", out, image, target, marks)
