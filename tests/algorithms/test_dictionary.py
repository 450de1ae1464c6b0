import numpy as np
import pytest
from sklearn.linear_model import Lasso
from sklearn.utils.estimator_checks import parametrize_with_checks

import cellwords as cw
from cellwords.dictionary.lasso import solve_lasso, sparseness
from cellwords.dictionary.objective import Objective, first_atoms
from cellwords.stain.density import unit


def subspaces(classes=3, each=80, width=30, seed=0):
    rng = np.random.default_rng(seed)
    blocks = [rng.normal(size=(each, 4)) @ rng.normal(size=(4, width)) for _ in range(classes)]
    samples = np.concatenate(blocks) + 0.1 * rng.normal(size=(classes * each, width))
    return samples.astype(np.float32), np.arange(classes).repeat(each)


@parametrize_with_checks([cw.CellWordsClassifier(n_atoms=3, max_iter=5)])
def test_scikit_learn_accepts_it(estimator, check):
    check(estimator)


@pytest.mark.parametrize(("atoms", "width", "offset"), [(10, 40, 0), (50, 20, 0), (30, 60, 2)])
def test_the_solver_agrees_with_scikit_learns_lasso(atoms, width, offset):
    rng = np.random.default_rng(1)
    words, samples, penalty = unit(rng.normal(size=(atoms, width)) + offset), rng.normal(size=(8, width)), 0.4
    theirs = Lasso(penalty / (2 * width), fit_intercept=False, tol=1e-12, max_iter=10**6).fit(words.T, samples.T).coef_
    ours = solve_lasso(words @ words.T, samples @ words.T, penalty, tol=1e-5, steps=20_000)
    np.testing.assert_allclose(ours, theirs, atol=3e-3)


def test_hoyer_sparseness_of_worked_examples():
    assert sparseness(np.array([[0.0, 3, 0, 0]])) == pytest.approx(1)
    assert sparseness(np.array([[2.0, -2, 2, 2]])) == pytest.approx(0)
    assert sparseness(np.array([[3.0, 4, 0, 0]])) == pytest.approx(0.6)


def test_the_cost_is_the_papers_and_no_step_raises_it():
    (samples, labels), rng, lam = subspaces(), np.random.RandomState(0), 0.5
    blocks = [samples[labels == c] for c in range(3)]
    objective = Objective(blocks, [first_atoms(block, 5, rng) for block in blocks], eta=5)
    objective.start_codes(3)
    assert all((np.count_nonzero(codes, axis=1) <= 3).all() for codes in objective.codes)
    costs = [objective.cost(lam)]
    for _ in range(6):
        objective.update_atoms(rng)
        costs.append(objective.cost(lam))
        objective.codes = objective.solve_codes(lam)
        costs.append(objective.cost(lam))
    assert (np.diff(costs) <= 1e-5 * costs[0]).all()
    assert costs[-1] < 0.9 * costs[0]

    written_out = 0
    for c, (x, a) in enumerate(zip(blocks, objective.codes, strict=True)):
        parts = [a[:, objective.owner == k] @ objective.atoms[objective.owner == k] for k in range(3)]
        written_out += ((x - sum(parts)) ** 2).sum() + ((x - parts[c]) ** 2).sum() + lam * np.abs(a).sum()
        written_out += 5 * sum((part**2).sum() for k, part in enumerate(parts) if k != c)
    assert costs[-1] == pytest.approx(written_out, rel=1e-3)


def test_an_unused_atom_becomes_a_sample_of_its_class():
    samples, _ = subspaces(classes=2)
    rng = np.random.RandomState(0)
    objective = Objective([samples[:80], samples[80:]], [first_atoms(samples, 2, rng) for _ in range(2)], eta=5)
    objective.update_atoms(rng)
    assert (unit(samples[80:]) @ objective.atoms[3]).max() == pytest.approx(1)


@pytest.mark.parametrize("target", [0.7, 0.85])
def test_it_separates_subspaces_at_the_sparseness_asked_for(target):
    samples, labels = subspaces()
    model = cw.CellWordsClassifier([8, 10, 12], sparseness=target, random_state=0).fit(samples[::2], labels[::2])
    assert model.score(samples[1::2], labels[1::2]) > 0.95
    assert np.bincount(model.words_.owner).tolist() == [8, 10, 12]
    np.testing.assert_allclose(np.linalg.norm(model.words_.atoms, axis=1), 1, rtol=1e-5)
    assert sparseness(model.words_.code(samples)) == pytest.approx(target, abs=0.04)
    assert model.validation_scores_[model.best_iteration_] == model.validation_scores_.max()


def test_residuals_are_those_of_each_classes_own_words():
    samples, labels = subspaces()
    model = cw.CellWordsClassifier(4, random_state=0).fit(samples, labels)
    codes, words = model.words_.code(samples), model.words_
    direct = [np.linalg.norm(samples - (codes * (words.owner == c)) @ words.atoms, axis=1) for c in range(3)]
    np.testing.assert_allclose(-model.decision_function(samples), np.transpose(direct), atol=0.02)


def test_more_atoms_than_samples_are_filled_and_distinct():
    atoms = first_atoms(subspaces()[0][:2], 10, np.random.RandomState(0))
    assert len(np.unique(atoms, axis=0)) == 10


def test_training_can_be_cancelled():
    def cancel(stage, done, total):
        raise cw.Cancelled

    with pytest.raises(cw.Cancelled):
        cw.CellWordsClassifier().fit(*subspaces(), progress=cancel)
