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

# Three stages: with a quarter of the fields left out, with all, and with brown blood in a share of the crops.
STEPS, RATES, BLOODY = (3500, 6500, 1500), (2.5e-3, 1.8e-3, 6e-4), 0.07
NODE_FIELDS, GENERATED_FIELDS, BENIGN_FIELDS = 60, 40, 32
CALIBRATION_BATCHES = 4


def main(
    data: Annotated[Path, typer.Argument(help="The folder of bcdata, shidc, endonuke and tmarker.")],
    atlas: Annotated[Path, typer.Argument(help="The folder of node-ck, keloid, fat-necrosis and fistula, as .tif.")],
    brecahad: Annotated[Path, typer.Argument(help="The folder of BreCaHAD's fields.")],
    start: Annotated[Path, typer.Option(help="The nucleus model whose weights find nuclei at the start.")],
    out: Annotated[Path, typer.Option(help="The folder for the model and the encoders.")],
    checkpoints: Path = Path("checkpoints"),
    seed: int = 0,
) -> None:
    earlier, rng = NucleusModel.of(start), np.random.default_rng(seed)
    sources = {
        "BCData": Source(fields.breast_fields(data / "bcdata/train", 0.25, earlier), 0.18, grafted=0.35, twinned=3),
        "SHIDC": Source(fields.breast_fields(data / "shidc/train", 0.2, earlier), 0.2, grafted=0.35, twinned=3),
        "EndoNuke": Source(fields.endonuke_fields(data / "endonuke", earlier), 0.4, grafted=0.1, run=5),
        "TMARKER": Source(fields.tmarker_fields(data / "tmarker", earlier), 0.11, grafted=0.25, run=2, twinned=2),
        "lymph node": Source(fields.node_fields(atlas / "node-ck.tif", NODE_FIELDS, earlier, rng), 0.05),
        "generated": Source(fields.generated_fields(GENERATED_FIELDS, earlier, rng), 0.06),
        "benign": Source(he_fields.benign_fields(atlas, BENIGN_FIELDS, earlier, rng), 0.04),
        "carcinoma": Source(he_fields.carcinoma_fields(brecahad, 0.25, earlier, rng), 0.08),
    }
    torch.manual_seed(seed)
    network = fit(NucleusNet(), earlier, sources, STEPS, checkpoints, seed)
    out.mkdir(parents=True, exist_ok=True)
    as_model(network).save(out / NucleusModel.SHIPPED)
    (out / "tissue-hdab.onnx").write_bytes(export_encoder(IhcEncoder(network)))
    (out / "tissue-he.onnx").write_bytes(export_encoder(HeEncoder()))


def fit(
    network: NucleusNet,
    earlier: NucleusModel,
    sources: dict[str, Source],
    steps: tuple[int, int, int],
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
    batches = Batches([*sources.values()], seed + 1)
    network = train(network, batches, steps[1], RATES[1], checkpoints / "nuclei-all.pt")
    batches = Batches([*sources.values()], seed + 2, BLOODY)
    return train(network, batches, steps[2], RATES[2], checkpoints / "nuclei-blood.pt")


if __name__ == "__main__":
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s")
    typer.run(main)
