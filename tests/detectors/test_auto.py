"""The default method's mathematics, against brute force."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import oddrow
from oddrow.detectors.auto import blaming, curves, growth
from oddrow.detectors.auto.coder import Coder
from oddrow.detectors.auto.grid import Bins
from oddrow.detectors.auto.groups import Spherical
from oddrow.detectors.auto.trees import HIGH, LOW, PARENT, SPLIT
from oddrow.detectors.base import QUANTILES

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
finite = st.floats(allow_nan=False, allow_infinity=False)


@pytest.fixture(scope="module")
def fitted(example_result, example):
    model = example_result.model
    rows = model.encode(example)
    return model.scorer, rows.values, model.scorer.conditionals.code(rows)


@given(
    st.lists(finite | st.just(np.nan) | st.integers(-3, 3).map(float), max_size=60),
    st.lists(finite, max_size=9),
)
def test_any_values_get_the_bin_that_a_plain_search_finds(learned, new):
    bins = Bins.learn(np.array(learned, dtype=float))
    values = np.array([*learned, *new, *bins.edges, np.nan])
    codes, beyond, coder = np.zeros(len(values), np.uint16), np.zeros(len(values)), Coder.of([bins])
    coder.encode(values[None], codes[None], beyond)
    assert_array_equal(
        codes, np.where(np.isnan(values), bins.size - 1, np.searchsorted(bins.edges, values, "right"))
    )
    filled = ~np.isnan(values)
    assert_array_equal(coder.bins(np.array(0), values[filled]), [codes[filled], beyond[filled]])
    assert np.isfinite([bins.places, bins.widths, bins.blurs]).all()
    assert np.isfinite(beyond).all()
    assert not beyond[(values >= bins.edges[0]) & (values <= bins.edges[-1])].any()


def test_skewed_values_get_a_log_scale_and_symmetric_ones_do_not():
    normal = np.random.default_rng(0).normal(size=3000)
    for values, growth_in_width in ((100 + normal, (0.5, 2)), (np.exp(1.5 * normal), (50, 500))):
        edges = Bins.learn(values).edges
        low, high = np.diff(edges)[np.searchsorted(edges, np.quantile(values, [0.05, 0.95]))]
        assert growth_in_width[0] <= high / low <= growth_in_width[1]


def test_every_node_counts_the_rows_that_meet_its_conditions(fitted):
    scorer, values, coded = fitted
    for target, (tree, own) in enumerate(
        zip(scorer.conditionals.trees, [*values, *coded.residuals], strict=True)
    ):
        nodes, deepest = tree.branches.nodes, np.zeros(values.shape[1])
        inside = [np.ones(values.shape[1], dtype=bool)]
        for node, row in enumerate(nodes[1:], 1):
            codes = coded.codes[nodes[row[PARENT], SPLIT]]
            inside.append(inside[row[PARENT]] & (codes >= row[LOW]) & (codes < row[HIGH]))
            deepest[inside[-1]] = node
        assert_array_equal(tree.branches.reached(coded.codes), deepest)
        for node, rows in enumerate(inside):
            assert_array_equal(
                tree.counts[node], np.bincount(coded.codes[target, rows], minlength=tree.counts.shape[1])
            )
            if len(tree.quantiles) and len(filled := np.sort(own[rows & ~np.isnan(own)])):
                assert_array_equal(
                    tree.quantiles[node], [filled[int(q * (len(filled) - 1) + 0.5)] for q in QUANTILES]
                )


def grown(parent, target, sizes, ordered, most):
    """The nodes of a tree of `target`, which has levels, and the gain of its one parent."""
    data = growth.Binned.of(
        np.array([parent, target], np.uint16), np.array(sizes), np.array([ordered, False])
    )
    nodes, [gain] = growth.grow(data, target=1, parents=np.array([0]), first=-1, most=most)
    return nodes, gain


def test_the_gain_of_a_split_is_its_leave_one_out_log_likelihood_ratio():
    rng = np.random.default_rng(0)
    parent = rng.integers(3, size=200)
    target = np.where(rng.random(200) < 0.6, parent, rng.integers(4, size=200))
    expected = 0
    for row in range(200):
        others = np.arange(200) != row
        before, alike = (target[others] == target[row]).mean(), target[others & (parent == parent[row])]
        after = ((alike == target[row]).sum() + growth.SHRINKAGE * before) / (len(alike) + growth.SHRINKAGE)
        expected += np.log(after / before)
    _, gain = grown(parent, target, [5, 6], ordered=False, most=1)
    assert gain == pytest.approx(expected, rel=0.002)


def test_a_number_is_cut_where_the_entropy_is_least():
    rng = np.random.default_rng(1)
    parent = rng.integers(20, size=400)
    target = (parent + rng.normal(0, 3, 400) > 12).astype(int)

    def entropy(cut):
        return sum(
            side.sum() * stats.entropy(np.bincount(target[side])) for side in (parent < cut, parent >= cut)
        )

    nodes, _ = grown(parent, target, [21, 4], ordered=True, most=3)
    assert nodes[1, HIGH] == nodes[2, LOW] == min(range(2, 19), key=entropy)


def test_the_gain_of_a_cut_counts_the_blanks_as_a_third_branch():
    rng = np.random.default_rng(2)
    parent, blank = rng.integers(10, size=300), 9
    target = np.where(rng.random(300) < 0.7, (parent > 3) * 1 + (parent == blank), rng.integers(3, size=300))
    nodes, gain = grown(parent, target, [10, 5], ordered=True, most=4)
    assert nodes[1:, [LOW, HIGH]].tolist() == [[0, 4], [4, blank], [blank, 10]]
    _, by_level = grown(np.digitize(parent, [4, blank]), target, [5, 5], ordered=False, most=1)
    assert gain == pytest.approx(0.95 * by_level - 1)


def test_smoothing_is_a_student_t_window_that_keeps_every_row():
    places, counts = np.arange(30.0), np.bincount([3, 9, 10, 10, 11, 12, 12, 13, 15, 28], minlength=30)
    smooth, own, _ = curves.smoothed(counts[None] * 1.0, places, np.ones(30), np.ones(30))
    window = stats.t.pdf((places[None] - places[:, None]) / (0.33 * (15 - 3) * 10**-0.2 * 2), 5)
    window /= window.sum(axis=1, keepdims=True)
    assert_allclose(smooth[0], counts @ window)
    assert_allclose(own[0], window.diagonal() * (counts > 0))


def test_a_small_bump_beyond_a_valley_is_flattened_and_a_large_one_is_not():
    places = np.arange(60.0)
    for share, is_flattened in ((0.03, True), (0.15, False)):
        density = (1 - share) * stats.norm.pdf(places, 15, 3) + share * stats.norm.pdf(places, 45, 3)
        [height] = curves.envelopes(density[None], 1000 * density[None], places, np.full((1, 2), 4.0))
        assert_allclose(height[12:19], np.log(density[12:19]))
        assert (np.diff(height[15:]) < 0).all() == is_flattened


def test_tail_surprise_sums_the_codes_that_rank_no_higher():
    rng = np.random.default_rng(0)
    rank, mass = rng.integers(5, size=(4, 9)) * 1.0, rng.random((4, 9))
    expected = [[m[r <= own].sum() / m.sum() for own in r] for r, m in zip(rank, mass, strict=True)]
    assert_allclose(np.exp(-curves.tail_surprise(rank, mass)), expected)


@pytest.mark.parametrize("scores", [None, np.array([-1.0, 0.3, 2.0, 0.0])])
def test_a_class_centre_is_the_weighted_mean_of_its_cells(scores):
    rng = np.random.default_rng(0)
    cells, resp = rng.integers(4, size=50).astype(np.uint16), rng.dirichlet([1, 1], 50)
    points = np.eye(4) if scores is None else np.column_stack([scores, [0, 0, 0, 1]])
    centres = resp.T @ points[cells] / resp.sum(axis=0)[:, None]
    column = Spherical(scores, np.zeros((4, 2)))
    found = column.updated(column.statistics(cells, resp)).distances
    assert_allclose(found, ((points[:, None] - centres) ** 2).sum(axis=2), atol=1e-6)


def test_group_distances_are_to_the_nearest_two_centres_of_each_mixture(fitted):
    groups, (_, values, coded) = fitted[0].views.groups, fitted
    squares = groups.table[groups.starts[:, None] + coded.codes[: len(values)]].sum(axis=0)
    expected = [
        np.sqrt(np.sort(part)[:, :2]).mean(axis=1) for part in np.split(squares, groups.ends[:-1], axis=1)
    ]
    assert_allclose(groups.distances(coded.codes), expected, rtol=1e-4)


@pytest.mark.parametrize(("combine", "logged"), [(np.multiply, True), (np.add, False)])
def test_a_product_or_a_sum_is_recovered_despite_faults(combine, logged):
    rng = np.random.default_rng(0)
    a, b, noise = rng.lognormal(2, 0.6, (3, 1000))
    total = combine(a, b) * np.where(np.arange(1000) < 30, 100, 1)
    scorer = oddrow.fit(pl.DataFrame({"a": a, "b": b, "noise": noise, "total": total})).scorer
    [relation] = (relation for relation in scorer.conditionals.relations if relation.target == 3)
    assert sorted(relation.terms) == [0, 1]
    assert relation.logged.tolist() == [logged] * 3
    assert_allclose(relation.weights, 1, atol=1e-4)


def test_all_relations_at_once_give_what_each_formula_does(fitted):
    scorer, values, coded = fitted
    assert scorer.conditionals.relations
    for relation, residuals in zip(scorer.conditionals.relations, coded.residuals, strict=True):
        target, *terms = (
            np.log(np.where(values[j] > 0, values[j], np.nan)) if logged else values[j]
            for j, logged in zip([relation.target, *relation.terms], relation.logged, strict=True)
        )
        offsets = relation.offsets[coded.codes[relation.category] if relation.category >= 0 else 0]
        assert_allclose(residuals, target - offsets - relation.weights @ terms, atol=1e-9)


def test_the_forest_reads_each_cell_as_its_own_tree_does(fitted):
    scorer, values, coded = fitted
    trees, forest, subjects = scorer.conditionals.trees, coded.forest, scorer.conditionals.subjects
    assert_array_equal(coded.nodes, [tree.branches.reached(coded.codes) for tree in trees])
    own = np.array([tree.evidence[n, c] for tree, n, c in zip(trees, coded.nodes, coded.codes, strict=True)])
    targets = np.arange(len(trees))
    assert_array_equal(coded.evidence(targets[:, None], np.arange(values.shape[1])), own)
    highest = forest.lookup(forest.evidence, targets).highest(coded.nodes, coded.codes, subjects, len(values))
    assert_array_equal(highest, [own[subjects == j].max(axis=0, initial=0) for j in range(len(values))])


def test_a_trees_gain_is_what_the_deepest_nodes_save_over_the_root(fitted):
    scorer, _, coded = fitted
    for tree, nodes, codes in zip(scorer.conditionals.trees, coded.nodes, coded.codes, strict=True):
        assert tree.gain() == pytest.approx(
            (tree.surprise[0, codes] - tree.surprise[nodes, codes]).mean(), abs=1e-5
        )


def test_a_level_gap_is_the_widest_step_up_to_the_commonest_level_on_the_path(fitted):
    def gap(counts, code):
        above = np.log(sorted(max(rows, 1) for rows in counts if rows >= counts[code]))
        return np.diff(above).max(initial=0)

    for tree in (tree for tree in fitted[0].conditionals.trees if not len(tree.quantiles)):
        gaps = tree.level_gaps()
        for node, code in np.ndindex(tree.counts.shape):
            expected = max(gap(tree.counts[each], code) for each in tree.branches.path(node))
            assert gaps[node, code] == pytest.approx(expected, abs=1e-5)


def test_repairs_side_by_side_blame_as_they_do_one_at_a_time(example_result, example, monkeypatch):
    model = example_result.model
    rows = model.encode(example)
    together = model.scorer.blame(rows)
    monkeypatch.setattr(blaming, "_FEW_CELLS", 0)
    assert_array_equal(model.scorer.blame(rows).surprise, together.surprise)
