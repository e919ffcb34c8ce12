"""The comparison methods, against their definitions written out row by row."""

from collections import Counter
from itertools import combinations

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import optimize, stats
from sklearn.metrics import roc_auc_score

from benchmarks.papers.rivals import bmm, cnb, glm_t, odmad, single_type
from benchmarks.papers.rivals.coded import Coded
from benchmarks.papers.rivals.fpof import fpof

LEARNED = 40


@pytest.fixture
def table():
    rng = np.random.default_rng(0)
    levels = rng.choice([1, 2, 3, 0], (46, 4), p=[0.5, 0.3, 0.15, 0.05])
    levels[-1, 0] = 4
    return Coded(rng.normal(size=(46, 2)), levels, LEARNED)


def itemsets(row):
    return [items for size in (1, 2, 3) for items in combinations(enumerate(row), size)]


def counted(levels):
    return Counter(items for row in levels[:LEARNED] for items in itemsets(row))


def test_codings():
    frame = pl.DataFrame({"n": [1, 3, None, 9], "b": ["y", "n", "y", "y"], "c": ["p", "q", "r", "new"]})
    coded = Coded.of(frame, {"n": "number", "b": "binary", "c": "category"}, learned=3)
    assert_array_equal(coded.dummies(), [[-1, 1, 1, 0, 0], [1, 0, 0, 1, 0], [0, 1, 0, 0, 1], [7, 1, 0, 0, 0]])
    assert_array_equal(coded.discretised()[:, -1], [1, 2, 0, 11])
    many = Coded(np.array([*range(101), 109, 111.0])[:, None], np.empty((103, 0), int), 101)
    assert_array_equal(many.discretised()[[0, 9, 10, 100, 101, 102], 0], [1, 1, 2, 10, 10, 11])


def test_fpof_enumerates_the_frequent_itemsets(table):
    levels = table.discretised()
    frequent = {items: count / LEARNED for items, count in counted(levels).items() if count >= 4}
    shares = [sum(frequent.get(items, 0) for items in itemsets(row)) for row in levels]
    assert_allclose(fpof(table), 1 - np.array(shares) / len(frequent))


def test_cnb_sums_the_nearest_common_neighbour_distances(table, monkeypatch):
    monkeypatch.setattr(cnb, "BATCH", 15)
    levels = table.discretised()
    near = [{k for k in range(LEARNED) if np.mean(row == levels[k]) >= 0.5} for row in levels]

    def distance(i, k):
        return 1 - np.log(max(1, len(near[i] & near[k]))) / np.log(LEARNED)

    expected = [sum(sorted(distance(i, k) for k in range(LEARNED) if k != i)[:10]) for i in range(46)]
    assert_allclose(cnb.cnb(table), expected)


def test_odmad_scores_the_minimal_infrequent_itemsets(table):
    counts = counted(table.levels)

    def term(items):
        subsets = [subset for size in range(1, len(items)) for subset in combinations(items, size)]
        minimal = counts[items] < 4 and all(counts[subset] >= 4 for subset in subsets)
        return minimal / (max(1, counts[items]) * len(items))

    assert_allclose(odmad.itemset_score(table), [sum(map(term, itemsets(row))) for row in table.levels])


def test_odmad_compares_reals_with_the_rows_that_share_an_item():
    reals, levels = np.array([[1.0, 0], [0, 1], [1, 1], [0, 0]]), np.array([[1], [1], [2], [2]])
    assert_allclose(odmad.mean_cosine(Coded(reals, levels, 4)), [0.5**0.5, 0.5**0.5, 1, 0])


def test_bmm_scores_gaps_and_rarity(table):
    reals, levels, raw = table.standardised(), table.levels, []
    for i in range(46):
        others = np.flatnonzero(np.arange(LEARNED) != i)
        gaps = np.sort((reals[others] - reals[i]) ** 2, axis=0)[:6].sum()
        raw.append([np.log1p(gaps), -np.log((levels[others] == levels[i]).sum(axis=0) + 1).sum()])
    training = np.array(raw)[:LEARNED]
    assert_allclose(bmm.scaled_scores(table), (raw - training.min(axis=0)) / np.ptp(training, axis=0))


def test_beta_shapes_are_the_maximum_likelihood():
    scores = np.random.default_rng(0).beta(0.7, 4, 300)
    shapes = bmm.beta_shapes(scores[:, None], np.ones((300, 1)))
    assert_allclose(np.ravel(shapes), stats.beta.fit(scores, floc=0, fscale=1)[:2], rtol=1e-5)


def test_the_beta_mixture_flags_a_high_component_only_if_there_is_one():
    rng = np.random.default_rng(0)
    scores = np.vstack([rng.beta(3, 15, (270, 2)), rng.beta(30, 4, (30, 2))])
    assert_array_equal(bmm.highest_component(scores, 300, seed=0), np.arange(300) >= 270)
    assert not bmm.highest_component(scores[:270], 270, seed=0).any()


def test_glm_t_row_steps_end_at_a_minimum_of_the_loss(table):
    y = table.dummies()
    model, row = glm_t.fit(y, np.arange(y.shape[1]) < 2), y[:1]
    mode = model.mode(row)

    def loss(point):
        return model.loss(row, glm_t.Latent(point[None, :3], point[None, 3:]))[0]

    assert optimize.minimize(loss, np.hstack(mode)[0]).fun == pytest.approx(
        model.loss(row, mode)[0], abs=1e-6
    )


def test_ppca_is_a_gaussian_with_its_small_eigenvalues_averaged():
    points = np.random.default_rng(0).normal(size=(200, 2)) @ [[1, 1, 0, 1], [0, 1, 1, -1]]
    table = Coded(points + np.random.default_rng(1).normal(0, 0.1, (200, 4)), np.empty((200, 0), int), 200)
    values, axes = np.linalg.eigh(np.cov(table.dummies().T))
    values[:2] = values[:2].mean()
    expected = -stats.multivariate_normal(cov=axes * values @ axes.T).logpdf(table.dummies())
    assert_allclose(single_type.ppca(table, share=0.1), expected)


@pytest.mark.parametrize(
    "method",
    [
        lambda table: single_type.gmm(table, 0, (1, 2)),
        lambda table: single_type.isolation_forest(table.dummies(), table.learned, 0),
        single_type.ocsvm,
        bmm.bmm_ranking,
        odmad.odmad,
        glm_t.glm_t,
    ],
)
def test_new_rows_unlike_any_other_score_high(table, method):
    table.reals[LEARNED:], table.levels[LEARNED:] = [8, -8], 4
    assert roc_auc_score(np.arange(46) >= LEARNED, method(table)) > 0.9
