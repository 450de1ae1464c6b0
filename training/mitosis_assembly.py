"""From trained networks to a model: their export, the first words, and the calibration on left-out slides."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import pandas as pd
import torch
from scipy.special import logit
from sklearn.decomposition import PCA
from torch import Tensor, nn

from cellwords.arrays import Array
from cellwords.evaluation.mitoses import MATCH_UM
from cellwords.metrics.detection import hits_by_score
from cellwords.mitosis import screening
from cellwords.mitosis.calibration import Calibration, fit_logistic
from cellwords.mitosis.classes import MITOSIS, NOT_MITOSIS
from cellwords.mitosis.context import Context
from cellwords.mitosis.detection import detect_mitoses
from cellwords.mitosis.examples import Examples
from cellwords.mitosis.model import MitosisModel
from cellwords.mitosis.network_features import NetworkFeatures
from cellwords.mitosis.result import ONE_MITOSIS_UM
from cellwords.mitosis.settings import TrainingSettings
from cellwords.mitosis.word_fitting import WordFitter
from training.exporting import export, in_8_bits
from training.mitosis_fitting import HIDDEN_PER_MM2, Sampler, judged, middles
from training.mitosis_mining import Pool
from training.mitosis_rounds import Networks, export_screen
from training.mitosis_sources import Origin, Source

# Chosen on the slides and patients that are left out.
SCREEN_FROM, MORE_VIEWS_FROM = -1.0, (-1.5, -0.5)
SCREEN_WEIGHT = 0.4
CONTEXT = Context(look_alike_from=-1.35, usual=300.0, fewest=170.0, weight=1.3, own_um=ONE_MITOSIS_UM)
ATYPIA_OFFSET = 0.7  # added to the logit, so that both kinds are recognised about equally often

APPEARANCE_FEATURES = 40
PROJECTED_EXAMPLES, REHEARSED_EXAMPLES = 3000, 400
WORDS = TrainingSettings(atoms=16, background_atoms=24)
RANGE_BATCHES = 16  # of those examples, which set the ranges of the 8-bit layers
PENALTY = 0.05
INTERCEPT_SPREAD, WEIGHT_SPREAD = 2.0, 0.5  # of the calibration, about the verdict as it is
THRESHOLD = 0.3  # on the left-out slides F1 is best there
RECALL = 0.92  # with more, benign slides that are left out give more false detections
NOT_PROPOSED = -10.0  # a logit


class DescribingJudge(nn.Module):
    """The judge's logits of mitosis and of atypia, and its features' main components among hard examples."""

    def __init__(self, judge: nn.Module, features: Array) -> None:
        super().__init__()
        components = PCA(APPEARANCE_FEATURES, random_state=0).fit(features)
        # Half whitened, or the few directions that make the verdict would drown the rest.
        axes = components.components_ / components.explained_variance_[:, None] ** 0.25
        self.judge, self.projection = judge, nn.Linear(features.shape[1], APPEARANCE_FEATURES)
        self.projection.weight.data = torch.from_numpy(axes).float()
        self.projection.bias.data = torch.from_numpy(-axes @ components.mean_).float()

    def forward(self, image: Tensor) -> Tensor:
        logits, features = self.judge(image)
        return torch.cat([_verdicts(logits), self.projection(features)], 1)


class TerseJudge(nn.Module):
    """The judge's logits of mitosis and of atypia alone."""

    def __init__(self, judge: nn.Module) -> None:
        super().__init__()
        self.judge = judge

    def forward(self, image: Tensor) -> Tensor:
        return _verdicts(self.judge(image)[0])


def _verdicts(logits: Tensor) -> Tensor:
    return logits[:, :2] + torch.tensor([0.0, ATYPIA_OFFSET])


def _exported(judge: nn.Module, crops: Array) -> bytes:
    return export(judge, torch.from_numpy(crops[:2]), [0], ["outputs"])


def assembled(networks: Networks, pool: Pool, seed: int) -> MitosisModel:
    """A model that gives the networks' own verdict. Its words are there for a user's training to start from."""
    sampler = Sampler(pool, np.random.default_rng(seed))
    rows = sampler.rng.permutation(np.unique(sampler.draw(PROJECTED_EXAMPLES)))
    describing = DescribingJudge(networks.quick_judge, judged(networks.quick_judge, pool.crops[rows])[1])
    rehearsed = pool.select(rows[:REHEARSED_EXAMPLES])
    crops = middles(rehearsed.crops)
    screens_views = [middles(rehearsed.crops, screening.SPACING, screening.VIEW)]
    second_judge = _exported(TerseJudge(networks.second_judge), crops)
    extractor = NetworkFeatures(
        screen=in_8_bits(export_screen(networks.screen), "layers", screens_views),
        judge=_exported(describing, crops),
        second_judge=in_8_bits(second_judge, "trunk", np.array_split(crops, RANGE_BATCHES)),
        screen_from=SCREEN_FROM,
        more_views_from=MORE_VIEWS_FROM,
        screen_weight=SCREEN_WEIGHT,
        context=CONTEXT,
    )

    features = extractor.judged(crops).astype(np.float16)
    labels = np.where(rehearsed.table["positive"], MITOSIS, NOT_MITOSIS)
    every = np.ones(len(labels), bool)
    examples = Examples(features, labels, np.zeros(len(labels), int), np.zeros(len(labels)), every, every)
    model = WordFitter(examples, extractor, WORDS, penalty=PENALTY).fit(np.arange(len(labels)))
    as_they_are = Calibration(slope=0.0, intercept=0.0, verdict_weight=1.0)
    return replace(model, name="mitosis", calibration=as_they_are, threshold=THRESHOLD)


def left_out_verdicts(model: MitosisModel, left_out: Iterable[Source]) -> pd.DataFrame:
    """For each candidate in labelled fields, its `verdict`, and whether it is a `mitosis`.

    The labels miss some. As in training, the likeliest unmarked cells of each case are taken to be those.
    """
    tables, areas = [], Counter[str]()
    for source in left_out:
        result = detect_mitoses(source.open(), model=model)
        rows = result.scored_candidates
        verdicts = model.opinion(result.found.vectors["features"]).verdicts[rows]
        hits = hits_by_score(source.mitoses, result.found.points[rows], verdicts, MATCH_UM / result.source.pixel_size)
        tables.append(pd.DataFrame({"case": source.case, "verdict": verdicts, "mitosis": hits}))
        areas[source.case] += result.tissue.area
    table = pd.concat(tables, ignore_index=True)
    for case, unmarked in table[~table["mitosis"]].groupby("case"):
        hidden = unmarked["verdict"].nlargest(round(areas[case] * HIDDEN_PER_MM2[Origin.LABELLED]))
        table.loc[hidden.index, "mitosis"] = True
    return table


def fitted_calibration(table: pd.DataFrame) -> Calibration:
    """What makes the `left_out_verdicts` probabilities."""
    verdicts = table["verdict"].to_numpy()
    spreads = np.array([INTERCEPT_SPREAD, WEIGHT_SPREAD])
    terms = np.column_stack([np.ones(len(verdicts)), verdicts])
    intercept, added_weight = spreads * fit_logistic(terms * spreads, table["mitosis"].to_numpy(), verdicts)[0]
    return Calibration(slope=0.0, intercept=float(intercept), verdict_weight=float(1 + added_weight))


def anchored(model: MitosisModel, left_out: Iterable[Source]) -> MitosisModel:
    """The model with its intercept moved until it finds `RECALL` of some patches' mitoses.

    The last round makes the networks surer than those that were calibrated, and only patches are still unseen.
    """
    best_logits = []
    for source in left_out:
        result = detect_mitoses(source.open(), model=model)
        distances = np.linalg.norm(result.found.points - source.mitoses[0], axis=1) * result.source.pixel_size
        on_mitosis = result.scored_candidates & (distances < MATCH_UM)
        best_logits.append(model.logits(result.found.vectors["features"])[on_mitosis].max(initial=NOT_PROPOSED))
    intercept = model.calibration.intercept + logit(THRESHOLD) - np.quantile(best_logits, 1 - RECALL)
    return replace(model, calibration=model.calibration._replace(intercept=float(intercept)))
