"""Rebuild the shipped nucleus model.

python -m training.nuclei BCDATA/train:0.25 SHIDC/train:0.2 ENDONUKE/train:0.5 --out nuclei.cellwords
"""

import logging
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import torch
import typer

from cellwords.analysis.survey import survey
from cellwords.arrays import Array
from cellwords.formats.folders import labelled_images
from cellwords.ihc.model import NucleusModel
from cellwords.ihc.nuclei import SPACING
from cellwords.ihc.scoring import COARSEST
from cellwords.progress import silent
from cellwords.samples import synthetic_ihc
from cellwords.slide.opening import as_slide
from cellwords.slide.window import Window
from cellwords.slide.workers import Workers
from cellwords.stain.matching import rebalance
from training.common import export
from training.nuclei_network import OUTSIDE, Field, train_network

# Chosen with half of each training folder left out.
FOUND_FROM, TUMOUR_FROM, PEAK_RADIUS = 0.3, 0.34, 2
GENERATED_SHARE, GENERATED_FIELDS = 0.06, 40


def main(
    folders: Annotated[list[str], typer.Argument(help="Labelled folders, each as FOLDER:PIXEL_SIZE.")],
    out: Annotated[Path, typer.Option()],
    checkpoints: Path = Path("checkpoints"),
    steps: int = 12_000,
    seed: int = 0,
) -> None:
    """Where labels have classes they mark tumour nuclei, and may miss others; where not, every nucleus."""
    groups = [((1 - GENERATED_SHARE) / len(folders), _labelled_fields(*spec.rsplit(":", 1))) for spec in folders]
    groups.append((GENERATED_SHARE, _generated_fields(seed)))
    checkpoints.mkdir(parents=True, exist_ok=True)
    network = train_network(groups, steps, seed, checkpoints / "nuclei.pt")
    exported = export(network, torch.zeros(1, 64, 64, 3, dtype=torch.uint8), [1, 2], ["heat", "tumour", "features"])
    NucleusModel("nuclei", exported, FOUND_FROM, TUMOUR_FROM, peak_radius=PEAK_RADIUS, outside=OUTSIDE).save(out)


def _labelled_fields(folder: str, pixel_size: str) -> list[Field]:
    images = labelled_images(folder)
    typed = any((image.marks.labels != "").any() for image in images)
    return [
        _field(
            path,
            float(pixel_size),
            marks.points,
            np.isin(marks.labels, ("positive", "negative")) if typed else None,
            not typed,
        )
        for path, marks in images
    ]


def _generated_fields(seed: int) -> list[Field]:
    """They add what the real ones lack: weak nuclei, heavy haze, and nuclei with no texture."""
    rng, fields = np.random.default_rng(seed), []
    for number in range(GENERATED_FIELDS):
        positive, dab, haze, radius, texture = rng.uniform((0, 0.2, -0.3, 3, -0.1), (1, 1.2, 0.3, 6, 0.25))
        made = synthetic_ihc(
            (200, 200),
            positive=positive,
            dab=dab,
            haze=max(haze, 0),
            radius=radius,
            texture=max(texture, 0),
            seed=1000 + number,
        )
        fields.append(_field(made.image, made.pixel_size, made.points, np.ones(len(made.points), bool), True))
    return fields


def _field(image: Any, pixel_size: float, points: Array, tumour: Array | None, complete: bool) -> Field:
    looked = survey(as_slide(image, pixel_size), "hdab", SPACING, COARSEST, None, Workers(1), silent)
    pixels = rebalance(looked.white, 255.0)(looked.read(Window.of(looked.grid.shape), 0)[0])
    return Field(pixels, (points + 0.5) / looked.grid.step - 0.5, tumour, complete)


if __name__ == "__main__":
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s")
    typer.run(main)
