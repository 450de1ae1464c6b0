"""Each job against its fastest peer: on one core, taking turns, on the same input."""

import os

for _name in ("OMP", "OPENBLAS", "MKL", "NUMBA"):
    os.environ[f"{_name}_NUM_THREADS"] = "1"
os.environ["GEGL_THREADS"] = "1"

import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np
import typer
from skimage.metrics import structural_similarity

import cellwords as cw
from benchmarks import inputs, rivals
from benchmarks.measuring import best_of_turns, peak_megabytes, print_row
from cellwords.arrays import Array
from cellwords.dictionary.objective import Objective
from cellwords.dictionary.words import Words
from cellwords.mitosis.paper_features import PaperFeatures
from cellwords.networks.runtime import run
from cellwords.stain.density import unit

SMALL, LARGE = (720, 900), (2084, 2084)


class Race(NamedTuple):
    """`agreement` tells how alike our result and the fastest peer's are. `overhead` is taken off the peer's time."""

    job: str
    goal: int
    ours: Callable[[], Any]
    peers: dict[str, Callable[[], Any]]
    agreement: Callable[[Any, Any], str]
    overhead: Callable[[], Any] = lambda: None


def main(he: inputs.He = None, ihc: inputs.Ihc = None, only: str = "", turns: int = 5) -> None:
    cv2.setNumThreads(1)
    fields = inputs.field("he", he), inputs.field("ihc", ihc)
    print_row(
        "Job", "Fastest peer", "Peer, ms", "Ours, ms", "Ratio", "Goal", "Peak MB, peer / ours", "Outputs", header=True
    )
    with tempfile.TemporaryDirectory() as folder:
        for race in (*colour_races(*fields, Path(folder)), *dictionary_races(fields[0]), *network_races(*fields)):
            if only in race.job:
                report(race, turns)


def report(race: Race, turns: int) -> None:
    (ours, overhead, *times), (result, _, *results) = best_of_turns(
        [race.ours, race.overhead, *race.peers.values()], turns
    )
    best = int(np.argmin(times))
    name, theirs = list(race.peers)[best], times[best] - overhead
    memory = f"{peak_megabytes(race.peers[name]):.0f} / {peak_megabytes(race.ours):.0f}"
    print_row(
        race.job,
        name,
        f"{1000 * theirs:.0f}",
        f"{1000 * ours:.1f}",
        f"{theirs / ours:.1f}×",
        f"{race.goal}×",
        memory,
        race.agreement(result, results[best]),
    )


def alike(ours: Array, theirs: Array) -> str:
    theirs = np.clip(theirs * (255 if theirs.max() <= 1 else 1), 0, 255).astype(np.uint8)
    return f"QSSIM {cw.qssim(ours, theirs):.2f}"


def colour_races(he: Array, ihc: Array, folder: Path) -> Iterator[Race]:
    target = np.ascontiguousarray(he[-600:, -600:])
    for method, goals in (("spcn", (10, 20)), ("macenko", (4, 8)), ("reinhard", (4, 3)), ("histogram", (4, 3))):
        ours, peers = cw.Normalizer(method).fit(target), rivals.normalisers(method, target)
        for shape, goal in zip((SMALL, LARGE), goals, strict=True):
            image = inputs.sized(he, shape)
            yield Race(
                f"`{method}` {shape[0]}×{shape[1]}",
                goal,
                partial(ours.transform, image),
                {name: partial(peer, image) for name, peer in peers.items()},
                alike,
            )

    image = inputs.sized(ihc, SMALL)
    stress, nothing = (
        rivals.gegl(image, folder, *words.split()) for words in ("gegl:stress samples=5 iterations=5", "gegl:nop")
    )

    def noise(ours: Array, theirs: Array) -> str:
        smooth = cw.stress(image, iterations=200, seed=1).astype(float)
        return "noise {:.2f}, GEGL's {:.2f}".format(*((x - smooth).std() for x in (ours, theirs)))

    yield Race("`stress` 720×900", 150, partial(cw.stress, image), {"GEGL": stress}, noise, nothing)
    same = lambda ours, theirs: f"{np.mean(ours.labels == theirs):.0%} same labels"  # noqa: E731
    yield Race(
        "`rssfca` 720×900", 50, partial(cw.rssfca, image), {"scikit-fuzzy": partial(rivals.c_means, image)}, same
    )
    ours, vahadane = cw.Normalizer().fit(ihc[-600:, -600:]), rivals.normalisers("spcn", ihc[-600:, -600:])["tiatoolbox"]

    def all_three() -> Array:
        stretched = stress()
        return np.where((rivals.c_means(stretched) == 2)[..., None], stretched, vahadane(stretched))

    yield Race(
        "`ihc` 720×900",
        40,
        partial(ours.transform, image),
        {"GEGL + tiatoolbox + scikit-fuzzy": all_three},
        alike,
        nothing,
    )
    other = cw.normalize(image)
    ssim = {"scikit-image SSIM": partial(structural_similarity, image, other, channel_axis=-1)}
    yield Race(
        "`qssim` 720×900", 2, partial(cw.qssim, image, other, downsample=False), ssim, "{:.2f}, SSIM {:.2f}".format
    )


def dictionary_races(he: Array) -> Iterator[Race]:
    import spams
    from dictol import LRSDL

    rng = np.random.default_rng(0)
    patches = unit(PaperFeatures(0).describe(he, rng.integers(64, np.array(he.shape[:2]) - 64, (2000, 2))))
    labels = np.arange(2000) // 1000
    atoms = cw.CellWordsClassifier(max_iter=5, lam=0.2, gamma=0.2, random_state=0).fit(patches, labels).words_.atoms

    def objectives(ours: Array, theirs: Any) -> str:
        costs = (
            ((patches - a @ atoms) ** 2).sum(dtype=float) / 2 + 0.1 * np.abs(a).sum(dtype=float)
            for a in (ours, theirs.T.toarray())
        )
        return "objective {:.3f}, SPAMS's {:.3f}".format(*costs)

    lasso = partial(spams.lasso, patches.T, D=atoms.T, lambda1=0.1, mode=2, numThreads=1)
    yield Race(
        "Lasso, 2,000 patches, 80 atoms",
        2,
        partial(Words(atoms, np.arange(80) // 40, 0.2).code, patches),
        {"SPAMS": lasso},
        objectives,
    )

    objective = Objective([patches[:1000], patches[1000:]], [atoms[:40], atoms[40:]], 5)
    objective.start_codes(16)

    def three_rounds() -> None:
        for _ in range(3):
            objective.update_atoms(np.random.RandomState(0))
            objective.codes = objective.solve_codes(0.2)
            objective.cost(0.2)

    def fddl(rounds: int) -> None:
        LRSDL.LRSDL(k=40, k0=0).fit(patches.T, labels + 1, iterations=rounds)

    yield Race(
        "Three training rounds",
        4,
        three_rounds,
        {"dictol FDDL": partial(fddl, 4)},
        lambda *_: "other objectives",
        partial(fddl, 1),
    )


def network_races(he: Array, ihc: Array) -> Iterator[Race]:
    resnet = rivals.resnet_onnx()
    for analyse, field, goal in ((cw.detect_mitoses, he, 15), (cw.score_ihc, ihc, 5)):
        image = inputs.sized(field, LARGE)
        peers = {"ResNet-18 pass": partial(run, resnet, image[None])}
        yield Race(
            f"`{analyse.__name__}` 2084×2084",
            goal,
            lambda a=analyse, i=image: a(i, inputs.PIXEL_SIZE).table,
            peers,
            lambda ours, _: f"{len(ours)} cells",
        )


if __name__ == "__main__":
    typer.run(main)
