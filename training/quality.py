"""Rebuild the networks of the quality map.

python -m training.quality IHC_FOLDER ATLAS_FOLDER BRECAHAD_FOLDER MONUSEG_FOLDER ATYPIA_FOLDER --out models
"""

import logging
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Annotated

import numpy as np
import torch
import typer

from cellwords.arrays import Array
from cellwords.formats.listing import list_images
from cellwords.quality import blocks, overlays
from cellwords.samples import synthetic_he, synthetic_ihc
from cellwords.slide.base import Slide
from cellwords.slide.opening import as_slide
from training.exporting import export
from training.mitosis_sources import LABELLED_PIXEL_SIZE, USUAL_PIXEL_SIZE
from training.nuclei import all_sources
from training.nuclei_fields import PIXEL_SIZES
from training.quality_chromogen import train_chromogen
from training.quality_networks import BlockNet, OverlayNet
from training.quality_overlays import sound_crops, train_overlays
from training.quality_scale import Pyramid, pyramids, train_scale

STEPS = 8000, 9000, 9000  # for overlays, scale and chromogen
CHROMOGEN_REDUCTION = 2
CROPS_OF_A_SOURCE, GENERATED_FIELDS, FIRST_SEED = 400, 6, 1000
SLIDES = "adenosquamous", "ectopic-pancreas", "node", "morphea", "arachnoid-cyst", "fistula", "cholecystitis", "keloid"
Cases = list[list[Pyramid]]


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
    he_cases = by_case(he_images(atlas, brecahad, monuseg, atypia), rng)
    fit(crops, he_cases, by_case(ihc_images(ihc), rng), STEPS, out, checkpoints, seed)


def fit(
    crops: list[Array], he: Cases, ihc: Cases, steps: tuple[int, int, int], out: Path, checkpoints: Path, seed: int
) -> None:
    """Train the networks, and write them into `out`."""
    for folder in (out, checkpoints):
        folder.mkdir(parents=True, exist_ok=True)
    torch.manual_seed(seed)
    coarse = BlockNet(CHROMOGEN_REDUCTION)
    networks = {
        overlays.NETWORK: train_overlays(OverlayNet(), crops, steps[0], seed, checkpoints / "overlays.pt"),
        blocks.SCALE_NETWORK: train_scale(BlockNet(), he + ihc, steps[1], seed, checkpoints / "scale.pt"),
        blocks.CHROMOGEN_NETWORK: train_chromogen(coarse, crops, he, steps[2], seed, checkpoints / "chromogen.pt"),
    }
    for name, network in networks.items():
        (out / name).write_bytes(export(network, torch.zeros(1, 64, 64, 3, dtype=torch.uint8), [0, 1, 2], ["outputs"]))


def by_case(images: Iterable[tuple[str, Slide]], rng: np.random.Generator) -> Cases:
    cases = defaultdict(list)
    for case, slide in images:
        cases[case] += pyramids(slide, rng)
    return [*cases.values()]


def he_images(atlas: Path, brecahad: Path, monuseg: Path, atypia: Path) -> Iterator[tuple[str, Slide]]:
    """Images of known pixel size, with their cases."""
    yield from ((path.name[:3], as_slide(path, LABELLED_PIXEL_SIZE)) for path in list_images([atypia])[::2])
    yield from ((path.name, as_slide(path, USUAL_PIXEL_SIZE)) for path in list_images([monuseg]))
    yield from ((name, as_slide(atlas / f"{name}.tif")) for name in SLIDES)
    yield from _without_patients(brecahad, USUAL_PIXEL_SIZE)
    for number in range(GENERATED_FIELDS):
        made = synthetic_he((768, 768), seed=FIRST_SEED + number)
        yield "generated", as_slide(made.image, made.pixel_size)


def ihc_images(ihc: Path) -> Iterator[tuple[str, Slide]]:
    for name, size in PIXEL_SIZES.items():
        yield from _without_patients(ihc / name / "train", size)
    for number in range(GENERATED_FIELDS):
        made = synthetic_ihc((400, 400), radius=3 + number / 2, seed=FIRST_SEED + number)
        yield "generated", as_slide(made.image, made.pixel_size)


def _without_patients(folder: Path, pixel_size: float) -> Iterator[tuple[str, Slide]]:
    """Where a set names no patients, neighbouring files are taken for one."""
    paths = list_images([folder])
    yield from ((f"{folder} {4 * n // len(paths)}", as_slide(path, pixel_size)) for n, path in enumerate(paths))


if __name__ == "__main__":
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s")
    typer.run(main)
