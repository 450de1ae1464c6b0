"""From trained networks to a model: their export, the first words, and the calibration on left-out slides."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import torch
from scipy.special import expit
from sklearn.decomposition import PCA
from torch import Tensor, nn

from cellwords.arrays import Array
from cellwords.evaluation.mitoses import MATCH_UM
from cellwords.metrics.detection import hits_by_score, rates
from cellwords.mitosis.calibration import Calibration, fit_logistic
from cellwords.mitosis.classes import MITOSIS, NOT_MITOSIS
from cellwords.mitosis.context import Context
from cellwords.mitosis.detection import detect_mitoses
from cellwords.mitosis.examples import Examples
from cellwords.mitosis.model import MitosisModel
from cellwords.mitosis.network_features import JUDGE_SIDE, NetworkFeatures
from cellwords.mitosis.settings import TrainingSettings
from cellwords.mitosis.word_fitting import WordFitter
from training.common import export, log
from training.mitosis_fitting import Sampler, judged, middles
from training.mitosis_mining import Pool
from training.mitosis_rounds import Networks, export_screen
from training.mitosis_sources import Source

# Chosen on the slides and patients that are left out.
SCREEN_FROM, MORE_VIEWS_FROM = -1.5, (-2.5, -1.5, -1.0)
CONTEXT = Context(look_alike_from=-1.0, usual=300.0, fewest=120.0, weight=0.75)
ATYPIA_OFFSET = 0.5  # added to the logit, so that both kinds are recognised about equally often

APPEARANCE_FEATURES = 40
PROJECTED_EXAMPLES, REHEARSED_EXAMPLES = 3000, 400
WORDS = TrainingSettings(atoms=16, background_atoms=24)
PENALTY = 0.05
INTERCEPT_SPREAD, WEIGHT_SPREAD = 2.0, 0.5  # of the calibration, about the verdict as it is
THRESHOLD = 0.4  # about the highest that finds nine in ten of the left-out patients' mitoses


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


def assembled(networks: Networks, pool: Pool, seed: int) -> MitosisModel:
    """A model that gives the networks' own verdict. Its words are there for a user's training to start from."""
    sampler = Sampler(pool, np.random.default_rng(seed))
    rows = sampler.rng.permutation(np.unique(sampler.draw(PROJECTED_EXAMPLES)))
    describing = DescribingJudge(networks.quick_judge, judged(networks.quick_judge, pool.crops[rows])[1])
    crops = torch.zeros(2, JUDGE_SIDE, JUDGE_SIDE, 3, dtype=torch.uint8)
    extractor = NetworkFeatures(
        screen=export_screen(networks.screen),
        judge=export(describing, crops, [0], ["outputs"]),
        second_judge=export(TerseJudge(networks.second_judge), crops, [0], ["outputs"]),
        screen_from=SCREEN_FROM,
        more_views_from=MORE_VIEWS_FROM,
        context=CONTEXT,
    )

    rehearsed = rows[:REHEARSED_EXAMPLES]
    features = extractor.judged(middles(pool.crops[rehearsed])).astype(np.float16)
    labels = np.where(sampler.positive[rehearsed], MITOSIS, NOT_MITOSIS)
    every = np.ones(len(labels), bool)
    examples = Examples(features, labels, np.zeros(len(labels), int), np.zeros(len(labels)), every, every)
    model = WordFitter(examples, extractor, WORDS, penalty=PENALTY).fit(np.arange(len(labels)))
    as_they_are = Calibration(slope=0.0, intercept=0.0, verdict_weight=1.0)
    return replace(model, name="mitosis", calibration=as_they_are, threshold=THRESHOLD)


def fitted_calibration(model: MitosisModel, left_out: Iterable[Source]) -> Calibration:
    """What makes a model's scores probabilities on labelled fields that it has not seen."""
    verdicts, hits, mitoses = [], [], 0
    for source in left_out:
        result = detect_mitoses(source.open(), model=model)
        rows = result.scored_candidates
        verdicts.append(model.opinion(result.found.vectors["features"]).verdicts[rows])
        radius = MATCH_UM / result.source.pixel_size
        hits.append(hits_by_score(source.mitoses, result.found.points[rows], verdicts[-1], radius))
        mitoses += len(source.mitoses)
    verdict, hit = np.concatenate(verdicts), np.concatenate(hits)
    changes = np.array([[0, INTERCEPT_SPREAD, 0], [0, 0, WEIGHT_SPREAD]])
    weights, _ = fit_logistic(np.column_stack([np.ones(len(verdict)), verdict]) @ changes[:, 1:], hit, verdict)
    calibration = Calibration(*(model.calibration + weights @ changes).tolist())
    called = expit(calibration.intercept + calibration.verdict_weight * verdict) >= THRESHOLD
    f1 = float(rates((called & hit).sum(), called.sum(), np.array(mitoses))["f1"])
    log.info("With slides left out: %s, F1 %.3f", calibration, f1)
    return calibration
