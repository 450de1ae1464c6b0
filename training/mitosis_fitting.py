"""How the screen and the judge learn from a pool of examples."""

from pathlib import Path

import numpy as np
import torch
from scipy.special import expit
from torch import Tensor, nn
from torch.nn import functional

from cellwords.arrays import Array
from cellwords.mitosis import screening
from cellwords.mitosis.network_features import JUDGE_SIDE, JUDGE_SPACING
from cellwords.slide.grid import Grid
from cellwords.slide.window import Window
from training.common import optimise
from training.mitosis_mining import STORED_SIDE, STORED_SPACING, Pool
from training.mitosis_sources import NO_PHASE, PATCHES, Origin
from training.mitosis_spoiling import spoilt
from training.mitosis_views import Viewer
from training.muon import Muon

# The share of a batch for each origin's mitoses, and for its other cells.
SHARES = {
    Origin.LABELLED: (0.13, 0.22),
    Origin.BREAST_PATCH: (0.19, 0.06),
    Origin.OTHER_PATCH: (0.07, 0.03),
    Origin.TUMOUR_FIELD: (0.035, 0.08),
    Origin.TUMOUR_SLIDE: (0.005, 0.05),
    Origin.BENIGN_SLIDE: (0, 0.15),
    Origin.GENERATED: (0.005, 0.01),
}
# Of the unmarked cells, this many of the likeliest in each mm² are taken to be mitoses, and keep the judge's opinion.
HIDDEN_PER_MM2 = {
    Origin.LABELLED: 4.0,
    Origin.OTHER_PATCH: 60.0,
    Origin.TUMOUR_FIELD: 2.0,
    Origin.TUMOUR_SLIDE: 0.3,
    Origin.BENIGN_SLIDE: 0.04,
}
# Patches are mostly mitoses. The loss is told so, and the network gains nothing by knowing one from its look.
PATCH_LOGIT = 0.7
TARGETS = 0.003, 0.98  # for other cells and for mitoses, since some labels are wrong
SUREST_OF_HIDDEN = 0.85
TEACHER_LENIENCE = 0.5  # added to the judge's logit
SCREEN_BATCH, JUDGE_BATCH = 90, 30
TWINNED = 2 / 3  # the share of a batch that is shown spoilt as well
STEADINESS_WEIGHT = 0.35
IRRELEVANT_BELOW = -3.0  # logits that may differ freely
SCREEN_SHIFT_UM, JUDGE_SHIFT_UM = 2.4, 0.8
ATYPIA_WEIGHT, PHASE_WEIGHT, SHIFT_WEIGHT = 0.5, 0.1, 0.04
ATYPICAL_WEIGHT = 5.0  # of an atypical mitosis against a normal one, which is commoner
_REFRESH_STEPS = 50
_SMALL_IMAGES = Origin.OTHER_PATCH, Origin.TUMOUR_FIELD  # each is too small for a quota of its own


class Sampler:
    """Draws batches in the origins' shares. Within an origin, other cells come the oftener the harder they are."""

    def __init__(self, pool: Pool, rng: np.random.Generator) -> None:
        table, self.rng = pool.table, rng
        self.positive, self.logits = table["positive"].to_numpy(), table["logit"].to_numpy().copy()
        self.targets = np.take(TARGETS, self.positive.astype(int))
        hidden = _hidden_mitoses(pool)
        self.targets[hidden] = np.minimum(expit(self.logits[hidden]), SUREST_OF_HIDDEN)
        if "teacher" in table:  # a screen need not tell a mitosis from what only the judge can
            self.targets = np.fmax(self.targets, expit(table["teacher"].to_numpy() + TEACHER_LENIENCE))
        self.offsets = PATCH_LOGIT * table["origin"].isin(PATCHES).to_numpy()
        usable = ~table["left_out"].to_numpy()
        self.rows = np.flatnonzero(usable)
        # A case with many examples counts for more than one with few, but not in proportion.
        self.case_weight = table.groupby(["case", "positive"])["case"].transform("size").to_numpy() ** -0.35
        self.groups = [
            (share, rows)
            for origin, shares in SHARES.items()
            for positive, share in zip((True, False), shares, strict=True)
            if len(rows := np.flatnonzero(usable & (table["origin"] == origin) & (self.positive == positive)))
        ]
        self.waiting: list[Array] = []

    def draw(self, count: int) -> Array:
        if not self.waiting:
            chance = np.zeros(len(self.logits))
            hardness = np.where(self.positive, 1, np.minimum(expit(self.logits), 0.4) + 0.015) * self.case_weight
            for share, rows in self.groups:
                chance[rows] = share * hardness[rows] / hardness[rows].sum()
            self.waiting = list(self.rng.choice(len(chance), (_REFRESH_STEPS, count), p=chance / chance.sum()))
        return self.waiting.pop()

    def loss(self, rows: Array, logits: Tensor) -> Tensor:
        """The loss of a batch, which also tells the sampler how hard its cells now are."""
        self.logits[rows] = (self.logits[rows] + logits.detach().numpy()) / 2
        targets = _tensor(self.targets[rows])
        return functional.binary_cross_entropy_with_logits(logits + _tensor(self.offsets[rows]), targets)


def _hidden_mitoses(pool: Pool) -> Array:
    hidden, others = np.zeros(len(pool.table), bool), pool.table[~pool.table["positive"]]
    groups = np.where(others["origin"].isin(_SMALL_IMAGES), others["origin"].astype(str), others["case"])
    for _, rows in others.groupby(groups):
        count = round(rows["mm2"].sum() * HIDDEN_PER_MM2.get(rows["origin"].iloc[0], 0))
        hidden[rows["logit"][~rows["cut"]].nlargest(count).index] = True
    return hidden


def train_screen(network: nn.Module, pool: Pool, steps: int, rate: float, seed: int, checkpoint: Path) -> nn.Module:
    rng = np.random.default_rng(seed)
    sampler = Sampler(pool, rng)
    viewer = Viewer(pool, sampler.rows, screening.VIEW, screening.SPACING, rng)

    def loss_of(step: int) -> Tensor:
        rows = sampler.draw(SCREEN_BATCH)
        shifts = rng.uniform(-SCREEN_SHIFT_UM, SCREEN_SHIFT_UM, (len(rows), 2))
        outputs, twins = network(_views_and_twins(viewer, rows, shifts))[:, :, 0, 0].split(len(rows))
        misses = functional.smooth_l1_loss(outputs[:, 1:], _tensor(shifts / screening.SPACING), reduction="none")
        aim = SHIFT_WEIGHT * (misses.sum(1) * _tensor(sampler.positive[rows])).mean()
        return sampler.loss(rows, outputs[:, 0]) + aim + _unsteadiness(outputs[:, 0], twins[:, 0])

    return optimise(network, loss_of, steps, rate, checkpoint)


def train_judge(network: nn.Module, pool: Pool, steps: int, rate: float, seed: int, checkpoint: Path) -> nn.Module:
    rng = np.random.default_rng(seed)
    sampler = Sampler(pool, rng)
    viewer = Viewer(pool, sampler.rows, JUDGE_SIDE, JUDGE_SPACING, rng)
    atypical, phase = pool.table["atypical"].to_numpy(), pool.table["phase"].to_numpy()

    def loss_of(step: int) -> Tensor:
        rows = sampler.draw(JUDGE_BATCH)
        shifts = rng.normal(0, JUDGE_SHIFT_UM, (len(rows), 2))
        logits, twins = network(_views_and_twins(viewer, rows, shifts))[0].split(len(rows))
        votes = np.nan_to_num(atypical[rows])
        weights = np.where(votes > 0.5, ATYPICAL_WEIGHT, 1) * ~np.isnan(atypical[rows])
        atypia = functional.binary_cross_entropy_with_logits(logits[:, 1], _tensor(votes), _tensor(weights))
        phases = functional.cross_entropy(
            logits[:, 2:], torch.from_numpy(phase[rows]), ignore_index=NO_PHASE, reduction="none"
        )
        mitosis = sampler.loss(rows, logits[:, 0]) + _unsteadiness(logits[:, 0], twins[:, 0])
        return mitosis + ATYPIA_WEIGHT * atypia + PHASE_WEIGHT * phases.mean()

    return optimise(network, loss_of, steps, rate, checkpoint, Muon)


def judged(network: nn.Module, crops: Array) -> tuple[Array, Array]:
    """The judge's logits and features for the middles of stored crops."""
    with torch.no_grad():
        batches = np.array_split(crops, len(crops) // 64 + 1)
        outputs = [network.eval()(torch.from_numpy(middles(batch))) for batch in batches]
    logits, features = (torch.cat(part).numpy() for part in zip(*outputs, strict=True))
    return logits, features


def middles(crops: Array, spacing: float = JUDGE_SPACING, side: int = JUDGE_SIDE) -> Array:
    """What a network sees of stored crops."""
    step = spacing / STORED_SPACING
    centre = int(STORED_SIDE / 2 / step)
    square = Window(centre, centre, centre, centre).grown(side // 2)
    return np.array([Grid(crop, step).read(square) for crop in crops], np.uint8).reshape(-1, *square.shape, 3)


def _views_and_twins(viewer: Viewer, rows: Array, shifts: Array) -> Tensor:
    """A view of each row, and then the first of those views again, spoilt."""
    views = [viewer.view(row, shift) for row, shift in zip(rows, shifts, strict=True)]
    twins = [spoilt(view, viewer.spacing, viewer.rng) for view in views[: round(TWINNED * len(views))]]
    return torch.from_numpy(np.stack(views + twins))


def _unsteadiness(logits: Tensor, twins: Tensor) -> Tensor:
    """The loss for spoilt views whose logits stray from the sound views'. Only the spoilt ones are moved."""
    wanted = logits[: len(twins)].detach()
    matters = torch.maximum(wanted, twins.detach()) > IRRELEVANT_BELOW
    return STEADINESS_WEIGHT * (functional.smooth_l1_loss(twins, wanted, reduction="none") * matters).mean()


def _tensor(values: Array) -> Tensor:
    return torch.from_numpy(np.asarray(values, np.float32))
