import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import entropy

import oddrow
from oddrow.core.encoded import Encoded, Feature
from oddrow.detectors import Holoentropy
from oddrow.detectors.holoentropy import Slots
from tests.detectors.encoding import SIX_ROWS, encoded, like, shop


def fit(rows, **settings):
    return Holoentropy(**settings).fit(rows, np.random.default_rng(0))


def random_table(seed):
    return np.random.default_rng(seed).choice(4, (4, 25), p=[0.55, 0.25, 0.15, 0.05])


def entropies(table):
    return np.array([entropy(np.bincount(column)) for column in table])


def weights(table, weighted):
    return 2 / (1 + np.exp(entropies(table))) if weighted else np.ones(len(table))


def fall_by_deleting(table, weighted):
    without = [entropies(np.delete(table, row, axis=1)) for row in range(table.shape[1])]
    return (entropies(table) - without) @ weights(table, weighted)


def differential(rows, **settings):
    factor, floor = fit(rows, **settings).score_learned(rows)
    return (factor - floor) / (len(rows) - 1)


def picked(rows, **settings):
    scores, floor = fit(rows, search="ss", **settings).score_learned(rows)
    return np.argsort(-scores, kind="stable")[: (scores > floor).sum()].tolist()


@pytest.mark.parametrize("weighted", [True, False])
@pytest.mark.parametrize("seed", range(5))
def test_differential_holoentropy_is_the_fall_from_deleting_the_row(seed, weighted):
    table = random_table(seed)
    rows = encoded(table)
    tally = fit(rows, weighted=weighted).tally
    factor = sum(terms[column] for terms, column in zip(tally.terms(added=0), table, strict=True))
    fall = fall_by_deleting(table, weighted)
    assert_allclose((factor - tally.neutral(added=0).sum()) / 24, fall, atol=1e-12, rtol=0)
    assert_allclose(differential(rows, weighted=weighted), fall, atol=1e-10, rtol=0)


@pytest.mark.parametrize("weighted", [True, False])
@pytest.mark.parametrize("seed", range(5))
def test_step_by_step_is_the_greedy_loop(seed, weighted):
    table = random_table(seed)
    candidates, order = np.flatnonzero(fall_by_deleting(table, weighted) > 1e-12).tolist(), []
    while candidates:
        w = weights(np.delete(table, order, axis=1), weighted)
        left = [w @ entropies(np.delete(table, [*order, row], axis=1)) for row in candidates]
        order.append(candidates.pop(np.round(left, 10).argmin()))
    assert picked(encoded(table), weighted=weighted) == order
    assert picked(encoded(table), weighted=weighted, picks=3)[:3] == order[:3]


def test_worked_example():
    rows = encoded(SIX_ROWS)
    scorer = fit(rows)
    assert_allclose(scorer.tally.entropies, [0.450561, 1.011404], atol=1e-6)
    assert_allclose(scorer.tally.weights, [0.778455, 0.533410], atol=1e-6)
    assert_allclose(scorer.score_learned(rows)[0][[0, 3, 5]], [-2.966273, -2.687167, 0], atol=1e-6)
    assert_allclose(differential(rows)[[0, 3, 5]], [-0.062011, -0.006190, 0.531244], atol=1e-6)
    assert_allclose(differential(rows, weighted=False)[[0, 3, 5]], [-0.093357, 0.011293, 0.788954], atol=1e-6)
    assert picked(rows) == [5]
    assert picked(rows, weighted=False) == [5, 3, 4]
    assert_allclose(scorer.score(like(rows, [[2], [0]])), [-1.199821], atol=1e-6)


def test_a_new_row_scores_as_if_it_alone_were_appended():
    table = random_table(0)
    rows = encoded(table)
    scorer = fit(rows, weighted=False)
    for new in ([0, 0, 0, 0], [1, 2, 0, 1], [0, 2, 2, 2]):
        column = np.array(new)[:, None]
        fall = fall_by_deleting(np.hstack([table, column]), weighted=False)[-1]
        score = scorer.score(like(rows, column))[0]
        longer = encoded(np.hstack([table, column]))
        assert score == pytest.approx(fit(longer, weighted=False).score_learned(longer)[0][-1])
        assert (score > scorer.floor()) == (fall > 0)
    assert (scorer.score(rows) <= scorer.score_learned(rows)[0]).all()


def test_rows_with_the_same_counts_in_other_columns_are_tied():
    column = np.repeat(np.arange(6), [37, 23, 19, 11, 7, 3])
    rng = np.random.default_rng(0)
    rows = encoded([rng.permutation(column) for _ in range(6)])
    scorer = fit(rows)
    assert len(set(scorer.score(like(rows, [np.roll(np.arange(6), shift) for shift in range(6)])))) == 1
    for scores in (scorer.score(rows), scorer.score_learned(rows)[0]):
        assert np.diff(np.unique(scores)).min() > 1e-11


def test_cell_shares_add_up_to_the_distance_from_the_floor():
    rows = encoded(random_table(1))
    scorer = fit(rows)
    assert_allclose(scorer.blame(rows).surprise.sum(axis=0), scorer.score(rows) - scorer.floor(), atol=1e-9)


def test_numbers_get_ten_equal_bins_that_reach_one_bin_further():
    feature = Feature("number")
    slots = Slots.learn(feature, np.arange(101.0))
    values = np.array([0, 9.9, 10, 55, 100, -9, 109, -11, 111, np.nan])
    assert_array_equal(slots.of(feature, values), [0, 0, 1, 5, 9, 0, 9, 10, 10, 11])


def test_a_few_distinct_numbers_are_categories():
    feature = Feature("number")
    slots = Slots.learn(feature, np.array([1, 2, 1000, 2, np.nan]))
    assert_array_equal(slots.of(feature, np.array([1, 2, 1000, 3, 2000, np.nan])), [0, 1, 2, 3, 3, 4])


def test_a_missing_cell_is_one_more_level():
    with_gaps, with_level = encoded([[0, 0, 0, 1, 1, np.nan]]), encoded([[0, 0, 0, 1, 1, 2]])
    assert_allclose(fit(with_gaps).score(with_gaps), fit(with_level).score(with_level))


def test_a_sample_is_scored_by_the_counts_of_the_whole_table():
    whole = encoded([[0] * 90 + [1] * 7 + [2] * 3])
    sample = Encoded(whole.features, np.zeros((1, 10)), table_rows=100)
    assert_allclose(fit(sample).score(whole), fit(whole).score(whole))


@pytest.mark.parametrize("method", ["holoentropy", Holoentropy("ss"), Holoentropy(weighted=False)], ids=str)
def test_top_flags_the_best_candidates_and_no_more_than_the_upper_bound(method):
    frame = shop()
    table = np.array([column.rank("dense") for column in frame])
    candidates = fall_by_deleting(table, getattr(method, "weighted", True)) > 1e-12
    with pytest.warns(oddrow.OddrowNotice, match=f"Only {candidates.sum()} of the 290 .* upper bound"):
        assert_array_equal(oddrow.scan(frame, method, top=290).rows["is_outlier"], candidates)
    first = oddrow.scan(frame, method, top=1)
    assert first.rows["is_outlier"].arg_true().to_list() == [11]
    assert (first.rows["column"][11], first.rows["expected"][11], first.notices) == ("colour", "red", [])
