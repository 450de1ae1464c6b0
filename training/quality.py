"""Rebuild the two networks of the quality map.

python -m training.quality IHC_FOLDER ATLAS_FOLDER BRECAHAD_FOLDER MONUSEG_FOLDER ATYPIA_FOLDER --out models
"""

import logging
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import numpy as np
import torch
import typer

from cellwords.arrays import Array
from cellwords.formats.listing import list_images
from cellwords.quality import nucleus_size, overlays
from cellwords.samples import synthetic_he, synthetic_ihc
from cellwords.slide.base import Slide
from cellwords.slide.opening import as_slide
from training.exporting import export
from training.mitosis_sources import LABELLED_PIXEL_SIZE, USUAL_PIXEL_SIZE
from training.nuclei import all_sources
from training.nuclei_fields import PIXEL_SIZES
from training.quality_networks import OverlayNet, ScaleNet
from training.quality_overlays import sound_crops, train_overlays
from training.quality_scale import Pyramid, pyramids, train_scale

OVERLAY_STEPS, SCALE_STEPS = 8000, 9000
CROPS_OF_A_SOURCE, GENERATED_FIELDS = 400, 6
SLIDES = "adenosquamous", "ectopic-pancreas", "node", "morphea", "arachnoid-cyst", "fistula", "cholecystitis", "keloid"


def main(
    ihc: Annotated[Path, typer.Argument(help="The folder of bcdata, shidc, endonuke and tmarker.")],
    atlas: Annotated[Path, typer.Argument(help="The folder of the atlas's slides, as .tif.")],
    brecahad: Annotated[Path, typer.Argument(help="The folder of BreCaHAD's fields.")],
    monuseg: Annotated[Path, typer.Argument(help="The folder of MoNuSeg's fields.")],
    atypia: Annotated[Path, typer.Argument(help="The folder of MITOS-ATYPIA-14's training fields.")],
    out: Annotated[Path, typer.Option(help="The folder for the networks.")],
    checkpoints: Path = Path("checkpoints"),
    seed: int = 0,
) -> None:
    rng = np.random.default_rng(seed)
    sources = all_sources(ihc, atlas, brecahad, rng).values()
    crops = [sound_crops(source.fields, CROPS_OF_A_SOURCE, rng) for source in sources]
    cases = defaultdict(list)
    for case, slide in _of_known_size(ihc, atlas, brecahad, monuseg, atypia):
        cases[case] += pyramids(slide, rng)
    fit(crops, [*cases.values()], (OVERLAY_STEPS, SCALE_STEPS), out, checkpoints, seed)


def fit(
    crops: list[Array], cases: list[list[Pyramid]], steps: tuple[int, int], out: Path, checkpoints: Path, seed: int
) -> None:
    """Train both networks, and write them into `out`."""
    for folder in (out, checkpoints):
        folder.mkdir(parents=True, exist_ok=True)
    torch.manual_seed(seed)
    networks = {
        overlays.NETWORK: train_overlays(OverlayNet(), crops, steps[0], seed, checkpoints / "overlays.pt"),
        nucleus_size.NETWORK: train_scale(ScaleNet(), cases, steps[1], seed, checkpoints / "scale.pt"),
    }
    for name, network in networks.items():
        (out / name).write_bytes(export(network, torch.zeros(1, 64, 64, 3, dtype=torch.uint8), [0, 1, 2], ["outputs"]))


def _of_known_size(ihc: Path, atlas: Path, brecahad: Path, monuseg: Path, atypia: Path) -> Iterator[tuple[str, Slide]]:
    """Images with their cases. Where a set names no patients, neighbouring files are taken for one."""
    yield from ((path.name[:3], as_slide(path, LABELLED_PIXEL_SIZE)) for path in list_images([atypia])[::2])
    yield from ((path.name, as_slide(path, USUAL_PIXEL_SIZE)) for path in list_images([monuseg]))
    yield from ((name, as_slide(atlas / f"{name}.tif")) for name in SLIDES)
    folders = {brecahad: USUAL_PIXEL_SIZE} | {ihc / name / "train": size for name, size in PIXEL_SIZES.items()}
    for folder, size in folders.items():
        paths = list_images([folder])
        yield from ((f"{folder} {4 * n // len(paths)}", as_slide(path, size)) for n, path in enumerate(paths))
    for number in range(GENERATED_FIELDS):
        seed = 1000 + number
        for made in synthetic_he((768, 768), seed=seed), synthetic_ihc((400, 400), radius=3 + number / 2, seed=seed):
            yield "generated", as_slide(made.image, made.pixel_size)


if __name__ == "__main__":
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s")
    typer.run(main)
