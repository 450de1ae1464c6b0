"""Rounds of mining and training. Each leaves a checkpoint, so a run that is stopped goes on where it was."""

from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import nn

from cellwords.mitosis import screening
from training.common import log
from training.exporting import export
from training.mitosis_fitting import judged, train_judge, train_screen
from training.mitosis_mining import Pool, Proposer, Quota, dark_places, mitoses_of, proposals_of
from training.mitosis_networks import Screen, new_quick_judge, new_second_judge
from training.mitosis_sources import SLIDES, Origin, Source

MINED_FROM, EASY_BELOW = -5.5, -3.0  # logits
FEWEST_STEPS = 12


@dataclass(frozen=True)
class Round:
    """Mining under a `quota`, and then so many steps of training at a peak learning rate."""

    name: str
    quota: Quota
    steps: int
    rate: float


SCREEN_ROUNDS = Round("screen-0", Quota(300, 500, 3), 700, 6e-3), Round("screen-1", Quota(300, 200, 10), 3000, 6e-3)
FIRST_JUDGE = Round("judge-0", Quota(250, 60, 25), 1200, 1e-3)
SECOND_JUDGE = Round("judge-1", Quota(0, 60, 25), 3000, 8e-4)
DISTILLING = Round("screen-2", Quota(0, 60, 10), 8000, 6e-3)
QUICK_JUDGE = Round("judge-2", Quota(300, 55, 45), 8000, 1e-3)
FINE_JUDGE = replace(QUICK_JUDGE, name="fine-judge-2", steps=9000)
LAST_QUICK_JUDGE = Round("judge-3", Quota(0, 40, 30), 11_000, 8e-4)
LAST_FINE_JUDGE = replace(LAST_QUICK_JUDGE, name="fine-judge-3", steps=8000, rate=5e-4)
LAST_SCREEN = replace(LAST_QUICK_JUDGE, name="screen-3", steps=7000, rate=5e-3)


class Networks(NamedTuple):
    screen: nn.Module
    quick_judge: nn.Module
    second_judge: nn.Module


@dataclass(frozen=True)
class Trainer:
    sources: list[Source]
    folder: Path
    effort: float = 1.0  # multiplies the steps and the area searched
    seed: int = 0

    def train(self) -> tuple[Networks, Pool]:
        """The networks, and their examples."""
        torch.manual_seed(self.seed)
        screen = self.first_screen()
        judge, pool = self.first_judge(screen)
        pool = self._enlarged(pool, DISTILLING, screen, judge)
        screen = self.distilled(screen, pool, DISTILLING)
        pool = self.mined_anew(screen, judge, pool)
        quick_judge = train_judge(judge, pool, *self._schedule(QUICK_JUDGE))
        return Networks(screen, quick_judge, train_judge(new_second_judge(), pool, *self._schedule(FINE_JUDGE))), pool

    def finished(self, networks: Networks, pool: Pool) -> tuple[Networks, Pool]:
        """The networks after a last round that takes in the left-out fields. Patches and whole slides stay left out."""
        pool = self._enlarged(pool, LAST_QUICK_JUDGE, networks.screen, networks.quick_judge)
        left_out = pool.table["left_out"] & (pool.table["origin"] != Origin.LABELLED)
        pool = Pool(pool.crops, pool.table.assign(left_out=left_out))
        quick_judge = train_judge(networks.quick_judge, pool, *self._schedule(LAST_QUICK_JUDGE))
        second_judge = train_judge(networks.second_judge, pool, *self._schedule(LAST_FINE_JUDGE))
        return Networks(self.distilled(networks.screen, pool, LAST_SCREEN), quick_judge, second_judge), pool

    def first_screen(self) -> nn.Module:
        screen, pools = Screen(), [self.mitoses()]
        for number, round_ in enumerate(SCREEN_ROUNDS):
            pools.append(self.mined(round_, proposer(screen) if number else dark_places))
            screen = train_screen(screen, Pool.join(pools), *self._schedule(round_))
        return screen

    def first_judge(self, screen: nn.Module) -> tuple[nn.Module, Pool]:
        pool = Pool.join([self.mitoses(), self.mined(FIRST_JUDGE, proposer(screen))])
        judge = train_judge(new_quick_judge(), pool, *self._schedule(FIRST_JUDGE))
        pool = self._enlarged(pool, SECOND_JUDGE, screen, judge)
        return train_judge(judge, pool, *self._schedule(SECOND_JUDGE)), pool

    def distilled(self, screen: nn.Module, pool: Pool, round_: Round) -> nn.Module:
        """The screen after it has learnt the judge's opinions, which the pool holds."""
        taught = Pool(pool.crops, pool.table.assign(teacher=pool.table["logit"].where(~pool.table["positive"])))
        ordinary_places = self.mined(SCREEN_ROUNDS[0], dark_places)
        return train_screen(screen, Pool.join([taught, ordinary_places]), *self._schedule(round_))

    def mined_anew(self, screen: nn.Module, judge: nn.Module, pool: Pool) -> Pool:
        """Fields and patches are mined anew, since the screen now proposes other places."""
        table = pool.table
        pool = pool.select(np.flatnonzero(table["positive"] | table["origin"].isin(SLIDES)))
        new = self._judged(self.mined(QUICK_JUDGE, proposer(screen)), QUICK_JUDGE, judge)
        return Pool.join([pool, new])

    def _enlarged(self, pool: Pool, round_: Round, screen: nn.Module, judge: nn.Module) -> Pool:
        return self._judged(Pool.join([pool, self.mined(round_, proposer(screen))]), round_, judge)

    def _judged(self, pool: Pool, round_: Round, judge: nn.Module) -> Pool:
        """The pool with the judge's logit for each other cell. Those that were plainly easy keep theirs."""
        path = self.folder / f"{round_.name}-hardness.npy"
        if not path.exists():
            logits = pool.table["logit"].to_numpy().copy()
            rows = np.flatnonzero(~pool.table["positive"] & (logits > EASY_BELOW))
            logits[rows] = judged(judge, pool.crops[rows])[0][:, 0]
            np.save(path, logits)
        return Pool(pool.crops, pool.table.assign(logit=np.load(path)))

    def mitoses(self) -> Pool:
        path = self.folder / "mitoses.csv"
        if not path.exists():
            Pool.join(map(mitoses_of, self.sources)).save(path)
        return Pool.load(path)

    def mined(self, round_: Round, propose: Proposer) -> Pool:
        """Each round searches other parts of the whole slides; and the fields and patches, if they have a quota."""
        path = self.folder / f"{round_.name}.csv"
        if not path.exists():
            rng = np.random.default_rng([self.seed, *round_.name.encode()])
            quota = replace(round_.quota, slide_mm2=round_.quota.slide_mm2 * self.effort)
            sources = [source for source in self.sources if quota.field_per_mm2 or source.origin in SLIDES]
            Pool.join(proposals_of(source, propose, quota, rng) for source in sources).save(path)
            log.info("%s: mined", round_.name)
        return Pool.load(path)

    def _schedule(self, round_: Round) -> tuple[int, float, int, Path]:
        steps = max(round(round_.steps * self.effort), FEWEST_STEPS)
        return steps, round_.rate, self.seed + round_.steps, self.folder / f"{round_.name}.pt"


def export_screen(network: nn.Module) -> bytes:
    return export(network, torch.zeros(1, screening.VIEW, screening.VIEW, 3, dtype=torch.uint8), [0, 1, 2], ["maps"])


def proposer(screen: nn.Module) -> Proposer:
    return partial(screening.screen_tile, export_screen(screen), floor=MINED_FROM)
