"""The `cellwords` command. Each command imports what it needs when it runs, so that `--help` is quick."""

from typing import Annotated

import typer

import cellwords
from cellwords.analyses import all_analyses
from cellwords.cli import evaluate
from cellwords.cli.analyse import command_for
from cellwords.cli.normalize import normalize
from cellwords.cli.studies import collect, run_command
from cellwords.cli.terminal import reporting
from cellwords.cli.train import train
from cellwords.cli.viewer import gui, sample


def _print_version(wanted: bool) -> None:
    if wanted:
        typer.echo(cellwords.__version__)
        raise typer.Exit


def main(
    version: Annotated[bool, typer.Option("--version", help="Print the version.", callback=_print_version)] = False,
    gpu: Annotated[bool, typer.Option("--gpu", help="Run the networks on a GPU that onnxruntime offers.")] = False,
) -> None:
    """Count mitoses in H&E; normalise and score IHC. For research, not for diagnosis."""
    if gpu:
        with reporting():
            cellwords.use_gpu()


def build_app() -> typer.Typer:
    """The command, with a subcommand for each analysis that is registered by now."""
    app = typer.Typer(callback=main, no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
    for analysis in all_analyses():
        app.command(analysis.command)(command_for(analysis))
    for command in (run_command(), gui, collect, normalize, train, sample):
        app.command()(command)
    app.add_typer(evaluate.app, name="evaluate")
    return app


app = build_app()
