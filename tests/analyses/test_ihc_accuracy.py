"""The shipped models keep the accuracy that their card states, on real images that they have not learnt from."""

import numpy as np
import pytest

import cellwords as cw
from benchmarks import nuclei, painting, strokes


@pytest.fixture(scope="module")
def data(real_data):
    return real_data / "ihc"


@pytest.mark.parametrize(("name", "least"), [("bcdata", 0.87), ("shidc", 0.73), ("endonuke", 0.85)])
def test_nuclei_are_found(data, name, least):
    assert nuclei.accuracy(data, name)["f1"] > least


def test_epithelium_is_counted_and_stroma_is_not(data):
    counted = nuclei.endonuke_types(data)
    assert counted["epithelium"] > 0.85
    assert counted["stroma"] < 0.15


def test_no_more_lymphocytes_are_counted_than_the_card_says(data):
    assert nuclei.accuracy(data, "shidc")["immune_counted"] < 0.36


@pytest.mark.parametrize(("name", "rule"), [("bcdata", "dark only"), ("shidc", "any brown")])
def test_each_rule_agrees_with_the_labels_that_follow_it(data, name, rule):
    assert nuclei.accuracy(data, name, rule)["percent_positive_error"] < 3.5


def test_a_field_of_brown_blood_gets_no_score(data):
    assert cw.score_ihc(data / "endonuke/test/1595.png", 0.5, "er").summary["percent_positive"] is None


@pytest.mark.parametrize("name", ["bcdata", "endonuke"])
def test_a_type_hardly_depends_on_dab(data, name):
    assert max(nuclei.types_changed_by_dab(data, name).values()) < 0.08


def test_whole_cores_get_the_pathologists_percent(data):
    cores = nuclei.cores(data)
    assert (cores["any brown"] - cores["pathologist"]).abs().mean() < 5


def test_ten_strokes_tell_epithelium_from_stroma(data):
    scores = []
    for mosaic in strokes.mosaics(data / "endonuke", "test"):
        painted = strokes.paint(mosaic, 10, np.random.default_rng(0))
        scores.append(painting.accuracy(mosaic, painted, painting.by_words(mosaic.image, painted)))
    assert np.mean(scores) > 0.86
