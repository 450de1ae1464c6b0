"""Drawing batches from the sources of fields, training on them, and judging the model."""

import copy
from collections import defaultdict
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np
import torch

from cellwords.evaluation.nuclei import MATCH_UM
from cellwords.ihc.grading import GRADES
from cellwords.ihc.model import NucleusModel
from cellwords.ihc.nuclei import SPACING
from cellwords.ihc.scoring import score_ihc
from cellwords.metrics.detection import pair_points
from training.common import optimise
from training.exporting import export
from training.muon import Muon
from training.nuclei_examples import OUTSIDE, Example, examples, lymphocyte_patches
from training.nuclei_fields import Field
from training.nuclei_network import NucleusNet, loss

CROPS, TWINS = 10, 2
BLOODY = 0.05  # the share of the crops that get brown blood
LEFT_OUT_EVERY = 4
TYPES = "tumour", "stromal", "immune"
MARGIN, BORDER = 80, 32  # what lies past the margin hardly reaches the maps, so tiles leave no seams

# F1 on the fields that were left out is level about these.
FOUND_FROM, TUMOUR_FROM, PEAK_RADIUS = 0.35, 0.25, 2
IMMUNE_BIAS = 0.8  # added to the logit: few lymphocytes are labelled in tumours, so the network is shy of them


@dataclass(frozen=True)
class Source:
    """One data set, and its share of the examples."""

    fields: list[Field]
    share: float
    grafted: float = 0.0  # the share of its examples that get lymphocytes grafted in
    run: int = 1  # this many fields in a row may show the same tissue, and are left out together
    twinned: float = 1.0  # how readily its crops are the ones shown twice

    def split(self) -> tuple[Self, Self]:
        """The fields to train on, and those to leave out."""
        is_left_out = np.arange(len(self.fields)) // self.run % LEFT_OUT_EVERY == 0
        kept, left_out = ([self.fields[n] for n in np.flatnonzero(rows)] for rows in (~is_left_out, is_left_out))
        return replace(self, fields=kept), replace(self, fields=left_out)


class Batches:
    """Every batch holds the sources in about their shares, which keeps the batch norms' statistics steady."""

    def __init__(self, sources: list[Source], seed: int) -> None:
        # A crop is cut round a nucleus, and a random field of a slide may have none.
        self.sources = [replace(source, fields=[f for f in source.fields if len(f.points)]) for source in sources]
        self.rng = np.random.default_rng(seed)
        self.limits = np.cumsum([source.share for source in sources])
        patches = (lymphocyte_patches(source.fields) for source in sources)
        self.lymphocytes = [some for some in patches if len(some)]

    def draw(self) -> list[Example]:
        """The first crops come again at the end, with other DAB."""
        evenly = (np.arange(CROPS) + self.rng.random()) / CROPS * self.limits[-1]
        sources = [self.sources[index] for index in np.searchsorted(self.limits, evenly)]
        sources.sort(key=lambda source: -source.twinned * self.rng.random())
        crops = [self._examples(source, twinned=number < TWINS) for number, source in enumerate(sources)]
        return [crop[0] for crop in crops] + [crop[1] for crop in crops[:TWINS]]

    def _examples(self, source: Source, twinned: bool) -> list[Example]:
        field, lymphocytes = source.fields[self.rng.integers(len(source.fields))], None
        if self.lymphocytes and self.rng.random() < source.grafted:
            lymphocytes = self.lymphocytes[self.rng.integers(len(self.lymphocytes))]
        return examples(field, lymphocytes, twinned, self.rng.random() < BLOODY, self.rng)


def train(network: NucleusNet, batches: Batches, steps: int, rate: float, checkpoint: Path) -> NucleusNet:
    return optimise(network, lambda _: loss(network, batches.draw(), TWINS), steps, rate, checkpoint, Muon)


def as_model(network: NucleusNet) -> NucleusModel:
    exported = copy.deepcopy(network)
    exported.types.bias.data[TYPES.index("immune")] += IMMUNE_BIAS
    onnx = export(exported, torch.zeros(1, 64, 64, 3, dtype=torch.uint8), [1, 2], ["heat", "types", "features"])
    feeding = {"outside": OUTSIDE, "margin": MARGIN, "border": BORDER, "fit_by_piece": True}
    return NucleusModel("nuclei", onnx, FOUND_FROM, TUMOUR_FROM, TYPES, peak_radius=PEAK_RADIUS, **feeding)


def judge(model: NucleusModel, fields: list[Field]) -> dict[str, float]:
    """F1, of the counted nuclei where only the tumour's are marked; and the share of each type that is counted."""
    hits = points = 0
    was_counted = defaultdict(list)
    for field in fields:
        result = score_ihc(field.image, SPACING, model=model, workers=1)
        is_counted = result.cells.among(*GRADES)
        truth, found = field.points, result.points
        if not field.is_marked.all():
            truth, found = truth[field.labels[:, 0] == 1], found[is_counted]
        hits += len(pair_points(truth, found, MATCH_UM / SPACING)[0])
        points += len(truth) + len(found)
        for label, nucleus in zip(*pair_points(field.points, result.points, MATCH_UM / SPACING), strict=True):
            if field.labels[label, :3].sum() == 1:
                was_counted[TYPES[field.labels[label, :3].argmax()]].append(is_counted[nucleus])
    shares = {f"{name} counted": round(float(np.mean(calls)), 3) for name, calls in was_counted.items()}
    return {"F1": round(2 * hits / points, 3), **shares}
