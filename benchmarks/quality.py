"""The quality map's two error rates: sound images that it refuses, and spoilt ones that get a wrong figure."""

from collections import Counter
from pathlib import Path
from typing import Annotated, NamedTuple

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

POINTS = 3.0  # by which percent positive may move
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


class Trial(NamedTuple):
    """A spoilt field's `outcome`, and its figure beside the sound field's.

    What is marked leaves both the count and the area, so the sound figure is taken on the tissue that is left.
    """

    outcome: str
    before: float = 0
    after: float = 0


@app.command()
def spoilt(inputs: list[Path], pixel_size: float | None = None, ihc: Ihc = False, only: str = "") -> None:
    """Spoil sound fields in each way, from mild to severe. A figure must be within tolerance, or withheld."""
    slides = [cw.open_slide(path, pixel_size=pixel_size) for path in list_images(inputs)]
    fields = [(slide.levels[0][:], slide.known_pixel_size) for slide in slides]
    cleans = [analyse(image, size, ihc) for image, size in fields]
    outcomes: Counter[str] = Counter()
    print_row("Artefact", "Severity: right / withheld / wrong (the mean figure before and after)", header=True)
    for name, (spoil, severities) in SWEEPS.items():
        if only not in name:
            continue
        cells = []
        for severity in severities:
            results = (analyse(spoil(image, size, severity), size, ihc) for image, size in fields)
            trials = [compare(clean, result, ihc) for clean, result in zip(cleans, results, strict=True)]
            outcomes.update(trial.outcome for trial in trials)
            cells.append(f"{severity:g}: {_in_words(trials)}")
        print_row(name, "; ".join(cells))
    print(dict(outcomes))


def compare(clean: Result, result: Result, ihc: bool) -> Trial:
    if result.summary["quality"] != "ok" or (ihc and result.summary["percent_positive"] is None):
        return Trial("withheld")
    is_left = result.tissue.contains(clean.points)
    if ihc:
        classes = clean.table["class"][is_left]
        before = 100 * (classes == "positive").sum() / classes.isin(["positive", "negative"]).sum()
        after, tolerance = result.summary["percent_positive"], POINTS
    else:
        before, after = is_left.sum(), len(result.points)
        tolerance = max(MITOSES * before, 1)
    return Trial("right" if abs(after - before) <= tolerance else "wrong", before, after)


def _in_words(trials: list[Trial]) -> str:
    outcomes = Counter(trial.outcome for trial in trials)
    counts = f"{outcomes['right']} / {outcomes['withheld']} / {outcomes['wrong']}"
    figures = [(trial.before, trial.after) for trial in trials if trial.outcome != "withheld"]
    return counts + (" ({:.1f}, {:.1f})".format(*np.mean(figures, axis=0)) if figures else "")


if __name__ == "__main__":
    app()
