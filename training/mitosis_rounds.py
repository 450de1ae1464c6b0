"""Rounds of mining and training. Each leaves a checkpoint, so a run that is stopped goes on where it was."""

from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import nn

from cellwords.mitosis import screening
from cellwords.mitosis.network_features import JUDGE_SIDE
from training.common import export, log
from training.mitosis_fitting import judged, train_judge, train_screen
from training.mitosis_mining import Pool, Proposer, Quota, dark_places, mitoses_of, proposals_of
from training.mitosis_networks import Screen, mobilenet_judge, resnet_judge
from training.mitosis_sources import SLIDES, Source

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
LAST_JUDGE = Round("judge-2", Quota(300, 25, 30), 6000, 7e-4)
QUICK_JUDGE = replace(LAST_JUDGE, name="quick-judge", steps=7000, rate=3e-3)
FINISHING = Round("judge-3", Quota(0, 40, 30), 4000, 3e-4)
QUICK_FINISHING = replace(FINISHING, name="quick-judge-3", rate=1e-3)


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
        """The networks, and the judges' examples."""
        torch.manual_seed(self.seed)
        screen = self.first_screen()
        judge, pool = self.first_judge(screen)
        screen, pool = self.distilled(screen, judge, pool)
        pool = self.last_pool(screen, judge, pool)
        quick_judge = train_judge(mobilenet_judge(), pool, *self._schedule(QUICK_JUDGE))
        judge.side = JUDGE_SIDE
        return Networks(screen, quick_judge, train_judge(judge, pool, *self._schedule(LAST_JUDGE))), pool

    def finished(self, networks: Networks, pool: Pool) -> tuple[Networks, Pool]:
        """The judges after a last round that takes in the left-out patients. Whole slides stay left out."""
        pool = self._enlarged(pool, FINISHING, networks.screen, networks.quick_judge)
        left_out = pool.table["left_out"] & pool.table["origin"].isin(SLIDES)
        pool = Pool(pool.crops, pool.table.assign(left_out=left_out))
        quick_judge = train_judge(networks.quick_judge, pool, *self._schedule(QUICK_FINISHING))
        second_judge = train_judge(networks.second_judge, pool, *self._schedule(FINISHING))
        return Networks(networks.screen, quick_judge, second_judge), pool

    def first_screen(self) -> nn.Module:
        screen, pools = Screen(), [self.mitoses()]
        for number, round_ in enumerate(SCREEN_ROUNDS):
            pools.append(self.mined(round_, proposer(screen) if number else dark_places))
            screen = train_screen(screen, Pool.join(pools), *self._schedule(round_))
        return screen

    def first_judge(self, screen: nn.Module) -> tuple[nn.Module, Pool]:
        pool = Pool.join([self.mitoses(), self.mined(FIRST_JUDGE, proposer(screen))])
        judge = train_judge(resnet_judge(), pool, *self._schedule(FIRST_JUDGE))
        pool = self._enlarged(pool, SECOND_JUDGE, screen, judge)
        return train_judge(judge, pool, *self._schedule(SECOND_JUDGE)), pool

    def distilled(self, screen: nn.Module, judge: nn.Module, pool: Pool) -> tuple[nn.Module, Pool]:
        """The screen after it has learnt the judge's opinions, and the pool that holds them."""
        pool = self._enlarged(pool, DISTILLING, screen, judge)
        taught = Pool(pool.crops, pool.table.assign(teacher=pool.table["logit"].where(~pool.table["positive"])))
        ordinary_places = self.mined(SCREEN_ROUNDS[0], dark_places)
        return train_screen(screen, Pool.join([taught, ordinary_places]), *self._schedule(DISTILLING)), pool

    def last_pool(self, screen: nn.Module, judge: nn.Module, pool: Pool) -> Pool:
        """Fields and patches are mined anew, since the screen now proposes other places."""
        table = pool.table
        pool = pool.select(np.flatnonzero(table["positive"] | table["origin"].isin(SLIDES)))
        new = self._judged(self.mined(LAST_JUDGE, proposer(screen)), LAST_JUDGE, judge)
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
    return export(network, torch.zeros(1, screening.VIEW, screening.VIEW, 3, dtype=torch.uint8), [1, 2], ["maps"])


def proposer(screen: nn.Module) -> Proposer:
    return partial(screening.screen_tile, export_screen(screen), floor=MINED_FROM)
