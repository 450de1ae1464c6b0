"""Rebuild the shipped mitosis model. docs/training.md gives the command, and where the images come from."""

import logging
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Annotated

import typer

from training.mitosis_assembly import anchored, assembled, fitted_calibration, left_out_verdicts
from training.mitosis_rounds import Trainer
from training.mitosis_sources import PATCHES, Origin, enlarged, generated_fields, labelled_fields, patches, unlabelled


def main(
    labelled: Annotated[list[Path], typer.Option(help="A folder of fields in which every mitosis is marked.")],
    cells: Annotated[Path, typer.Option(help="The table that lists patches with a mitosis at the centre.")],
    tumour_fields: Annotated[Path, typer.Option(help="A folder of unlabelled fields of tumour.")],
    tumour_slides: Annotated[Path, typer.Option(help="A folder of unlabelled whole slides of tumour.")],
    benign_slides: Annotated[Path, typer.Option(help="A folder of whole slides with almost no mitoses.")],
    leave_out: Annotated[
        list[str], typer.Option(help="A slide not to train on. Labelled ones calibrate, and then join.")
    ],
    out: Annotated[Path, typer.Option()],
    checkpoints: Path = Path("checkpoints"),
    effort: Annotated[float, typer.Option(help="Multiplies the training steps and the area that is mined.")] = 1.0,
    seed: int = 0,
) -> None:
    slides = [
        *unlabelled(tumour_slides, Origin.TUMOUR_SLIDE, leave_out),
        *unlabelled(benign_slides, Origin.BENIGN_SLIDE, leave_out),
    ]
    sources = [
        *chain.from_iterable(labelled_fields(folder, leave_out) for folder in labelled),
        *patches(cells),
        *unlabelled(tumour_fields, Origin.TUMOUR_FIELD, leave_out),
        *slides,
        *enlarged(slides),
        *generated_fields(),
    ]
    checkpoints.mkdir(parents=True, exist_ok=True)
    trainer = Trainer(sources, checkpoints, effort, seed)
    networks, pool = trainer.train()
    unseen = [source for source in sources if source.left_out and source.origin == Origin.LABELLED]
    calibration = fitted_calibration(left_out_verdicts(assembled(networks, pool, seed), unseen))
    model = replace(assembled(*trainer.finished(networks, pool), seed), calibration=calibration)
    anchored(model, (source for source in sources if source.left_out and source.origin in PATCHES)).save(out)


if __name__ == "__main__":
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s")
    typer.run(main)
