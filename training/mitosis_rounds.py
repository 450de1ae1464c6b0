"""Rounds of mining and training. Each leaves a checkpoint, so a run that is stopped goes on where it was."""

from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch import nn

from cellwords.arrays import Array
from cellwords.mitosis import screening
from training.common import export, log
from training.mitosis_fitting import judged, train_judge, train_screen
from training.mitosis_mining import Pool, Proposer, Quota, dark_places, look_alikes_of, mitoses_of
from training.mitosis_networks import Judge, Screen
from training.mitosis_sources import SLIDES, Source

MINED_FROM, EASY_BELOW = -5.5, -3.0  # logits


@dataclass(frozen=True)
class Round:
    quota: Quota
    steps: int
    rate: float


SCREEN_ROUNDS = Round(Quota(300, 500, 3), 700, 6e-3), Round(Quota(300, 200, 10), 3000, 6e-3)
JUDGE_ROUNDS = (Round(Quota(250, 60, 25), 1200, 1e-3),)


@dataclass(frozen=True)
class Trainer:
    sources: list[Source]
    folder: Path
    effort: float = 1.0  # multiplies the steps and the area searched
    seed: int = 0

    def screen(self) -> nn.Module:
        torch.manual_seed(self.seed)
        network, pools = Screen(), [self.mitoses()]
        for number, round_ in enumerate(SCREEN_ROUNDS):
            propose = proposer(network) if number else dark_places
            pools.append(self.mined(f"screen-{number}", self.sources, propose, round_.quota))
            network = train_screen(network, Pool.join(pools), *self._schedule(f"screen-{number}", round_, number))
        return network

    def judge(self, screen: nn.Module, rounds: tuple[Round, ...] = JUDGE_ROUNDS) -> tuple[nn.Module, Pool]:
        """The judge, and its examples. Each round after the first searches other parts of the whole slides."""
        torch.manual_seed(self.seed)
        network, pool, propose = Judge(), self.mitoses(), proposer(screen)
        slides = [source for source in self.sources if source.origin in SLIDES]
        for number, round_ in enumerate(rounds):
            name = f"judge-{number}"
            pool = Pool.join([pool, self.mined(name, slides if number else self.sources, propose, round_.quota)])
            if number:
                pool.table["logit"] = self._hardness(name, network, pool)
            network = train_judge(network, pool, *self._schedule(name, round_, number))
        return network, pool

    def _hardness(self, name: str, judge: nn.Module, pool: Pool) -> Array:
        """The judge's logit for each other cell. Those that were plainly easy are not looked at again."""
        path = self.folder / f"{name}-hardness.npy"
        if not path.exists():
            logits = pool.table["logit"].to_numpy().copy()
            rows = np.flatnonzero(~pool.table["positive"] & (logits > EASY_BELOW))
            logits[rows] = judged(judge, pool.crops[rows])[0][:, 0]
            np.save(path, logits)
        return np.load(path)

    def mitoses(self) -> Pool:
        path = self.folder / "mitoses.csv"
        if not path.exists():
            Pool.join(map(mitoses_of, self.sources)).save(path)
        return Pool.load(path)

    def mined(self, name: str, sources: list[Source], propose: Proposer, quota: Quota) -> Pool:
        path = self.folder / f"{name}.csv"
        if not path.exists():
            rng = np.random.default_rng([self.seed, *name.encode()])
            quota = replace(quota, slide_mm2=quota.slide_mm2 * self.effort)
            Pool.join(look_alikes_of(source, propose, quota, rng) for source in sources).save(path)
            log.info("%s: mined", name)
        return Pool.load(path)

    def _schedule(self, name: str, round_: Round, number: int) -> tuple[int, float, int, Path]:
        return max(round(round_.steps * self.effort), 20), round_.rate, self.seed + number, self.folder / f"{name}.pt"


def export_screen(network: nn.Module) -> bytes:
    return export(network, torch.zeros(1, screening.VIEW, screening.VIEW, 3, dtype=torch.uint8), [1, 2], ["maps"])


def proposer(screen: nn.Module) -> Proposer:
    return partial(screening.screen_tile, export_screen(screen), floor=MINED_FROM)
