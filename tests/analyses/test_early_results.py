"""What a run tells before it ends."""

import numpy as np
import pytest

import cellwords as cw
from cellwords.mitosis import glimpse
from cellwords.slide.base import Slide
from cellwords.slide.quality import Flaw
from tests.helpers import glass

CORNERS = (600, 5200), (5200, 400)  # of two fields, which lie farther apart than a glimpse is wide


@pytest.fixture(scope="module")
def slide(he):
    """The second field is the paler."""
    image = np.tile(glass((400, 400), 244), (16, 16, 1))
    for (top, left), field in zip(CORNERS, (he.image, (he.image * 0.85 + 0.15 * 244).astype(np.uint8)), strict=True):
        image[top : top + field.shape[0], left : left + field.shape[1]] = field
    return Slide([image, np.ascontiguousarray(image[::4, ::4])], 0.25, "file")


@pytest.fixture
def run(slide, monkeypatch):
    """The whole result, and each partial one with the stages that came before it."""
    monkeypatch.setattr(glimpse, "SMALLEST_MM2", 0)

    def run(**options):
        stages, partial = set(), []
        whole = cw.detect_mitoses(
            slide,
            progress=lambda stage, done, total: stages.add(stage),
            on_partial=lambda so_far: partial.append((so_far(), set(stages))),
            **options,
        )
        return whole, partial

    return run


def farthest(points, others):
    return np.linalg.norm(points[:, None] - others, axis=2).min(axis=1).max()


def test_the_most_cellular_part_comes_before_the_slide_is_mapped(run, slide, he):
    whole, partial = run()
    (first, stages), (last, _) = partial[0], partial[-1]
    assert stages == {glimpse.STAGE}
    assert len(first.points) == len(he.points) and farthest(he.points + CORNERS[0], first.points) < 16
    assert (first.summary["quality"], first.summary["per_mm2"]) == ("run not finished", None)

    assert len(last.points) == len(whole.points) == 2 * len(he.points)
    assert farthest(first.points, last.points) == 0
    np.testing.assert_array_equal(whole.points, cw.detect_mitoses(slide).points)
    assert len(whole.decide(first.points, "not mitosis").points) == len(he.points)


def test_the_first_look_names_what_it_leaves_out(slide, monkeypatch):
    monkeypatch.setattr(glimpse, "SMALLEST_MM2", 0)
    image = slide.levels[0].copy()
    top, left = CORNERS[0]
    image[top + 300 : top + 340, left + 300 : left + 340] = 25  # carbon
    partial = []
    with_carbon = Slide([image, np.ascontiguousarray(image[::4, ::4])], 0.25, "file")
    cw.detect_mitoses(with_carbon, on_partial=lambda so_far: partial.append(so_far()))
    assert list(partial[0].tissue.left_out) == [Flaw.PIGMENT]


def test_the_first_look_stays_in_the_regions(run, he):
    _, partial = run(regions=cw.Regions.of([np.array([(5000, 0), (5000, 2000), (6400, 2000), (6400, 0)])]))
    first, stages = partial[0]
    assert stages == {glimpse.STAGE}
    assert farthest(first.points, he.points + CORNERS[1]) < 16
