"""Rebuild the shipped nucleus model, and the encoders of paint to teach.

python -m training.nuclei IHC_FOLDER ATLAS_FOLDER BRECAHAD_FOLDER --start EARLIER.cellwords --out models
"""

import logging
from pathlib import Path
from typing import Annotated

import numpy as np
import torch
import typer

from cellwords.ihc.model import NucleusModel
from training import nuclei_fields as fields
from training import nuclei_he_fields as he_fields
from training.common import log
from training.nuclei_fitting import Batches, Source, as_model, judge, train
from training.nuclei_network import NucleusNet, as_tensors, start_from
from training.tissue_encoders import HeEncoder, IhcEncoder, export_encoder

STEPS, RATES = (3500, 10_000), (2.5e-3, 1.8e-3)  # with a quarter of the fields left out, and then with all
NODE_FIELDS, GENERATED_FIELDS, BENIGN_FIELDS = 60, 40, 32
CALIBRATION_BATCHES = 4


def main(
    data: Annotated[Path, typer.Argument(help="The folder of bcdata, shidc, endonuke and tmarker.")],
    atlas: Annotated[Path, typer.Argument(help="The folder of the atlas's slides, as .tif.")],
    brecahad: Annotated[Path, typer.Argument(help="The folder of BreCaHAD's fields.")],
    start: Annotated[Path, typer.Option(help="The nucleus model whose weights find nuclei at the start.")],
    out: Annotated[Path, typer.Option(help="The folder for the model and the encoders.")],
    checkpoints: Path = Path("checkpoints"),
    seed: int = 0,
) -> None:
    sources = all_sources(data, atlas, brecahad, np.random.default_rng(seed))
    torch.manual_seed(seed)
    network = fit(NucleusNet(), NucleusModel.of(start), sources, STEPS, checkpoints, seed)
    out.mkdir(parents=True, exist_ok=True)
    as_model(network).save(out / NucleusModel.SHIPPED)
    (out / "tissue-hdab.onnx").write_bytes(export_encoder(IhcEncoder(network)))
    (out / "tissue-he.onnx").write_bytes(export_encoder(HeEncoder()))


def all_sources(data: Path, atlas: Path, brecahad: Path, rng: np.random.Generator) -> dict[str, Source]:
    """The shipped model outlines their nuclei, and finds those that have no mark."""
    finder = NucleusModel.of(None)
    shidc = [fields.with_plain_lymphocytes(field) for field in fields.breast_fields(data, "shidc", finder)]
    return {
        "BCData": Source(fields.breast_fields(data, "bcdata", finder), 0.17, grafted=0.35, twinned=3),
        "SHIDC": Source(shidc, 0.2, grafted=0.35, twinned=3),
        "EndoNuke": Source(fields.endonuke_fields(data / "endonuke", finder), 0.38, grafted=0.1, run=5),
        "TMARKER": Source(fields.tmarker_fields(data / "tmarker", finder), 0.11, grafted=0.25, run=2, twinned=2),
        "lymph node": Source(fields.node_fields(atlas / "node-ck.tif", NODE_FIELDS, finder, rng), 0.04),
        "generated": Source(fields.generated_fields(GENERATED_FIELDS, finder, rng), 0.04),
        "benign": Source(he_fields.benign_fields(atlas, BENIGN_FIELDS, finder, rng), 0.06),
        "carcinoma": Source(he_fields.carcinoma_fields(brecahad, 0.25, finder, rng), 0.07),
        "read": Source(he_fields.read_fields(atlas, finder, rng), 0.18, grafted=0.1),
    }


def fit(
    network: NucleusNet,
    earlier: NucleusModel,
    sources: dict[str, Source],
    steps: tuple[int, int],
    checkpoints: Path,
    seed: int,
) -> NucleusNet:
    """Train with some fields left out and log the accuracy on those, then go on with all."""
    checkpoints.mkdir(parents=True, exist_ok=True)
    batches = Batches([source.split()[0] for source in sources.values()], seed)
    first_examples = [example for _ in range(CALIBRATION_BATCHES) for example in batches.draw()]
    start_from(network.finder, earlier.network, as_tensors(first_examples)[0])
    network = train(network, batches, steps[0], RATES[0], checkpoints / "nuclei-some.pt")
    model = as_model(network)
    for name, source in sources.items():
        log.info("%s, left out: %s", name, judge(model, source.split()[1].fields))
    return train(network, Batches([*sources.values()], seed + 1), steps[1], RATES[1], checkpoints / "nuclei-all.pt")


if __name__ == "__main__":
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s")
    typer.run(main)
