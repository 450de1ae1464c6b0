"""The quality map's two error rates: sound images that it refuses, and spoilt ones that get a wrong figure."""

from collections import Counter
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

import cellwords as cw
from benchmarks.artefacts import SWEEPS
from benchmarks.measuring import print_row
from cellwords.analysis.result import Result
from cellwords.arrays import Array
from cellwords.formats.listing import list_images

app = typer.Typer(help=__doc__)
Ihc = Annotated[bool, typer.Option("--ihc/--he", help="Score Ki-67, or count mitoses.")]

POINTS = 3  # by which percent positive may move
MITOSES = 0.2  # the share by which a count may move: less than the gap between the Nottingham cut-offs


def analyse(image: Path | Array, pixel_size: float | None, ihc: bool) -> Result:
    return cw.score_ihc(image, pixel_size, "ki67") if ihc else cw.detect_mitoses(image, pixel_size)


@app.command()
def sound(inputs: list[Path], ihc: Ihc = False, pixel_size: float | None = None) -> None:
    """Analyse sound images or folders of them, and list those that are not `ok`."""
    verdicts: Counter[str] = Counter()
    left_out = []
    for path in list_images(inputs):
        summary = analyse(path, pixel_size, ihc).summary
        verdicts[summary["quality"]] += 1
        left_out.append(summary["left_out_percent"])
        if summary["quality"] != "ok":
            print(path.name, summary["quality"])
    print(f"{verdicts['ok']} of {verdicts.total()} are ok, with {np.mean(left_out):.2f}% of the tissue left out.")


@app.command()
def spoilt(path: Path, pixel_size: float, ihc: Ihc = False, only: str = "") -> None:
    """Spoil one sound field in each way, from mild to severe. A figure must be within tolerance, or withheld."""
    image = cw.open_slide(path).levels[0][:]
    clean = analyse(image, pixel_size, ihc)
    outcomes: Counter[str] = Counter()
    print_row("Artefact", "Severity: outcome", header=True)
    for name, (spoil, severities) in SWEEPS.items():
        if only not in name:
            continue
        cells = []
        for severity in severities:
            outcome, detail = compare(clean, analyse(spoil(image, pixel_size, severity), pixel_size, ihc), ihc)
            outcomes[outcome] += 1
            cells.append(f"{severity:g}: {outcome} ({detail})")
        print_row(name, "; ".join(cells))
    print(dict(outcomes))


def compare(clean: Result, result: Result, ihc: bool) -> tuple[str, str]:
    """Whether the result is "right", "withheld" or "WRONG", and the figures or the cause.

    What is marked leaves both the count and the area, so the clean figure is taken on the tissue that is left.
    """
    if result.summary["quality"] != "ok":
        return "withheld", result.summary["quality"]
    left_out = f"{result.summary['left_out_percent']:.0f}% out"
    if ihc:
        after = result.summary["percent_positive"]
        if after is None:
            return "withheld", "no nuclei"
        nuclei = clean.table
        classes = nuclei["class"][result.tissue.contains(nuclei[["y", "x"]].to_numpy())]
        before = 100 * (classes == "positive").sum() / classes.isin(["positive", "negative"]).sum()
        return "right" if abs(after - before) <= POINTS else "WRONG", f"{after - before:+.1f}, {left_out}"
    before, after = int(result.tissue.contains(clean.points).sum()), len(result.points)
    is_right = abs(after - before) <= max(MITOSES * before, 1)
    return "right" if is_right else "WRONG", f"{after} for {before}, {left_out}"


if __name__ == "__main__":
    app()
