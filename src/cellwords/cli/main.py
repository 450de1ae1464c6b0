"""The `cellwords` command. Each command imports what it needs when it runs, so that `--help` is quick."""

from pathlib import Path
from typing import Annotated, Any

import typer

import cellwords
from cellwords import suffixes
from cellwords.cli import evaluate
from cellwords.cli import options as opt
from cellwords.cli.terminal import conclude, reporting
from cellwords.colour.settings import ColourSettings
from cellwords.errors import CellwordsError
from cellwords.ihc.settings import IhcSettings
from cellwords.mitosis.settings import MitosisSettings, TrainingSettings

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
app.add_typer(evaluate.app, name="evaluate")


def _print_version(wanted: bool) -> None:
    if wanted:
        typer.echo(cellwords.__version__)
        raise typer.Exit


@app.callback()
def main(
    version: Annotated[bool, typer.Option("--version", help="Print the version.", callback=_print_version)] = False,
) -> None:
    """Count mitoses in H&E; normalise and score IHC. For research, not for diagnosis."""


def _analyse(
    name: str, inputs: list[Path], out: Path, model: Path | None, settings: dict[str, Any], *options: Any
) -> None:
    with reporting() as progress:
        from cellwords.batch.cohort import run_cohort
        from cellwords.batch.jobs import AnalysisJob
        from cellwords.ihc.model import NucleusModel
        from cellwords.mitosis.model import MitosisModel

        if name == "ihc":
            job = AnalysisJob(name, cellwords.score_ihc, NucleusModel.of(model), IhcSettings(**settings), *options)
        else:
            job = AnalysisJob(
                name, cellwords.detect_mitoses, MitosisModel.of(model), MitosisSettings(**settings), *options
            )
        rows = run_cohort(job, inputs, out, protected=job.files_read(), progress=progress)
    conclude(rows, out)


@app.command()
@opt.with_settings(MitosisSettings)
def detect(
    inputs: opt.Inputs,
    out: opt.Out,
    pixel_size: opt.PixelSize = None,
    model: opt.Model = None,
    regions: opt.Include = None,
    exclude: opt.Exclude = None,
    geojson: opt.GeoJson = False,
    workers: opt.WorkerCount = None,
    scheduler: opt.Scheduler = None,
    **settings: Any,
) -> None:
    """Find mitoses in H&E.

    Writes NAME.mitoses.csv, a report and a result to review for each input, and mitoses-summary.csv.
    A rerun skips what is finished.
    """
    _analyse("mitoses", inputs, out, model, settings, pixel_size, regions, exclude, geojson, workers, scheduler)


@app.command()
@opt.with_settings(IhcSettings)
def score(
    inputs: opt.Inputs,
    out: opt.Out,
    pixel_size: opt.PixelSize = None,
    model: opt.Model = None,
    regions: opt.Include = None,
    exclude: opt.Exclude = None,
    geojson: opt.GeoJson = False,
    workers: opt.WorkerCount = None,
    scheduler: opt.Scheduler = None,
    **settings: Any,
) -> None:
    """Find and grade the nuclei in IHC: Allred, H-score, Ki-67.

    Writes NAME.nuclei.csv, a report and a result to review for each input, and ihc-summary.csv.
    Give it original images, not normalised ones.
    """
    _analyse("ihc", inputs, out, model, settings, pixel_size, regions, exclude, geojson, workers, scheduler)


@app.command()
@opt.with_settings(ColourSettings)
def normalize(
    inputs: opt.Inputs,
    out: opt.Out,
    target: opt.Target = None,
    pixel_size: opt.PixelSize = None,
    workers: opt.WorkerCount = None,
    scheduler: opt.Scheduler = None,
    **settings: Any,
) -> None:
    """Give H&E or IHC images the colours of a target.

    Writes NAME.png for a field and NAME.ome.tif for a slide.
    """
    with reporting() as progress:
        from cellwords.batch.cohort import run_cohort
        from cellwords.batch.jobs import NormalisingJob

        job = NormalisingJob(cellwords.Normalizer(**settings).fit(target), pixel_size, workers, scheduler)
        rows = run_cohort(job, inputs, out, protected=[target] if target else [], progress=progress)
    conclude(rows, out)


@app.command()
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


@app.command()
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
