from dataclasses import replace

import numpy as np
import pytest

import cellwords as cw
from cellwords.mitosis.context import REACH_UM, Context
from cellwords.mitosis.model import MitosisModel
from cellwords.samples import synthetic_he
from cellwords.slide.tissue import TISSUE, Tissue

context = Context(look_alike_from=-3, usual=200, fewest=90, weight=1)


def solid(side):
    return Tissue(np.full((side // 16,) * 2, TISSUE, np.uint8), 1.0, (side, side), cw.Regions())


def lattice(side, per_mm2):
    step = 1000 / per_mm2**0.5
    return np.mgrid[step / 2 : side : step, step / 2 : side : step].reshape(2, -1).T


@pytest.mark.parametrize(("per_mm2", "odds"), [(800, 1 / 4), (200, 1), (100, 2), (10, 200 / 90)])
def test_the_odds_fall_with_the_density_of_look_alikes_in_a_corner_too(per_mm2, odds):
    points = np.array([(800.0, 800), (20, 20), (1590, 700)])
    assert np.exp(context.evidence(points, lattice(1600, per_mm2), solid(1600))) == pytest.approx(odds, rel=0.13)


def test_glass_does_not_dilute_the_look_alikes():
    tissue, look_alikes = solid(1600), lattice(1600, 400)
    tissue.squares[:, 50:] = 0
    evidence = context.evidence(np.array([(800.0, 790)]), look_alikes[look_alikes[:, 1] < 800], tissue)
    assert np.exp(evidence) == pytest.approx(0.5, rel=0.1)


def test_nothing_past_the_reach_has_any_bearing():
    rng = np.random.default_rng(0)
    look_alikes = rng.uniform(0, 1600, (3000, 2))
    for point in rng.uniform(0, 1600, (20, 1, 2)):
        near = look_alikes[np.hypot(*(look_alikes - point).T) < REACH_UM]
        assert context.evidence(point, near, solid(1600)) == context.evidence(point, look_alikes, solid(1600))
        assert cw.Regions.near(point, REACH_UM).contains(near).all()


def test_a_cell_is_not_its_own_look_alike():
    cell, peaks = np.array([(16.0, 16)]), np.array([(16.0, 16), (16, 21)])
    alone = context.evidence(cell, np.empty((0, 2)), solid(32))
    assert context._replace(own_um=10).evidence(cell, peaks, solid(32)) == alone
    assert np.exp(context.evidence(cell, peaks, solid(32)) - alone) == pytest.approx(2 / 4)


def test_a_cell_that_the_edge_cuts_in_half_is_doubted():
    cut, whole = context.evidence(np.array([(0.0, 800), (4, 800)]), lattice(1600, 200), solid(1600))
    assert cut - whole == pytest.approx(-2)


def test_regions_and_given_candidates_see_the_look_alikes_outside_them(monkeypatch):
    image, seen = np.hstack([synthetic_he((256, 1024), seed=seed).image for seed in range(3)]), []
    shipped = MitosisModel.of(None)
    extractor = replace(shipped.extractor, context=Context(-99, usual=20, fewest=20, weight=1))
    model, in_context = replace(shipped, extractor=extractor), type(extractor).in_context
    monkeypatch.setattr(type(extractor), "in_context", lambda *given: seen.append(given[2]) or in_context(*given))

    def evidence(**where):
        seen.clear()
        points = cw.detect_mitoses(image, 0.25, model, **where).found.points
        return dict(zip(map(tuple, points), np.concatenate(seen), strict=True))

    everywhere = evidence()
    left = evidence(regions=cw.Regions.of([np.array([(0, 0), (0, 700), (256, 700), (256, 0)])]))
    assert 0 < len(left) < len(everywhere)
    assert max(everywhere.values()) < -0.5
    assert left.items() <= everywhere.items()
    assert evidence(candidates=np.array(list(left))) == left
