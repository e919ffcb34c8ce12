"""The rank's views and their weighting, against brute force; and numbers within a large category."""

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import oddrow
from oddrow.detectors.auto.baselines import learn_baselines
from oddrow.detectors.auto.fitting import VIEWS
from oddrow.detectors.auto.grid import Bins
from oddrow.detectors.auto.relations import Scaled
from oddrow.detectors.auto.weighting import trained_weights
from tests.detectors.encoding import encoded, like, two_classes

pytestmark = pytest.mark.filterwarnings("ignore::oddrow.OddrowNotice", "error::RuntimeWarning")
WRONG = np.arange(0, 12_000, 600)


@pytest.fixture(scope="module")
def fitted():
    rows = two_classes(400, missing=0.05)
    scorer = oddrow.detectors.Auto().fit(rows, np.random.default_rng(0))
    return scorer, rows, dict(zip(VIEWS, scorer.views.of(rows, scorer.conditionals), strict=True))


@pytest.fixture(scope="module")
def sales():
    """2,000 products, each with its exact price. Some values are twice or half what they should be."""
    rng = np.random.default_rng(0)
    product, quantity = rng.integers(2000, size=12_000), rng.lognormal(3, 1, 12_000).round() + 1
    product[WRONG] = np.flatnonzero(np.bincount(product) >= 8)[-len(WRONG) :]
    value = quantity * rng.lognormal(2, 1, 2000).round(2)[product]
    value[WRONG] *= np.resize([2, 0.5], len(WRONG))
    return pl.DataFrame(
        {"product": [f"P{p:04}" for p in product], "quantity": quantity, "value": value.round(2)}
    )


@pytest.fixture(scope="module")
def sales_model(sales):
    return oddrow.fit(sales)


def test_the_sums_add_each_cells_surprise_in_its_node_and_in_its_column(fitted):
    scorer, rows, views = fitted
    coded = scorer.conditionals.code(rows)
    cells = list(zip(scorer.conditionals.trees, coded.nodes, coded.codes, strict=True))
    in_node = np.array([tree.surprise[nodes, codes] for tree, nodes, codes in cells[:6]])
    in_column = np.array([tree.surprise[0, codes] for tree, _, codes in cells[:6]])
    contrast = np.log1p(np.exp(2 * (in_node - in_column - 1.5))) / 2
    assert_allclose(views["conditional"], in_node.sum(axis=0), rtol=1e-5)
    assert_allclose(views["marginal"], in_column.sum(axis=0), rtol=1e-5)
    assert_allclose(views["level contrast"], contrast[:4].sum(axis=0), atol=1e-5)
    assert_allclose(views["number contrast"], contrast[4:].sum(axis=0), atol=1e-5)
    assert_array_equal(views["free energy"], scorer.views.machine.score(rows))


def test_the_tail_view_counts_the_rows_that_are_as_far_out(fitted):
    scorer, rows, views = fitted
    expected = np.zeros(len(rows))
    for grid, codes in list(
        zip(scorer.conditionals.grids, scorer.conditionals.code(rows).codes, strict=True)
    )[:6]:
        filled = codes[codes < grid.size - 1]
        for row, code in enumerate(codes):
            ordered = isinstance(grid, Bins) and code < grid.size - 1
            alike = min((filled <= code).sum(), (filled >= code).sum()) if ordered else (codes == code).sum()
            expected[row] -= np.log((alike + 1) / (len(rows) + 1))
    assert_allclose(views["tail"], expected, rtol=1e-5)


def test_the_rank_is_the_squeezed_sum_of_the_standardised_views(fitted):
    (scorer, rows, views), weights, total = fitted, trained_weights(), 0
    for name, view in views.items():
        deviation = view - np.median(view)
        standard = 10 * np.arcsinh(deviation / max(np.abs(deviation).mean(), 0.2) / 10)
        total += np.where(standard < 0, weights.below[name], weights.above[name]) * standard
    away = (total - weights.midpoint) / weights.width
    assert_allclose(scorer.score(rows), 5 + 5 * away / np.sqrt(away**2 + 1))


def test_a_baseline_has_each_levels_median_and_a_spread_no_less_than_that_of_all():
    rng = np.random.default_rng(0)
    level = rng.integers(300, size=1500)
    value = 10 * rng.normal(size=300)[level] + rng.normal(size=1500) * np.where(level < 50, 4, 1)
    rows = encoded([level, value], ["category", "number"])
    [baseline] = learn_baselines(rows)
    groups = {each: value[level == each] for each in range(300) if (level == each).sum() >= 3}
    residuals = {each: np.abs(own - np.median(own)) for each, own in groups.items()}
    pooled = np.quantile(np.concatenate(list(residuals.values())), 0.75) / 1.15
    expected = np.zeros(1500)
    for each, own in residuals.items():
        shrunk = (len(own) * np.quantile(own, 0.75) / 1.15 + 10 * pooled) / (len(own) + 10)
        expected[level == each] = own / max(shrunk, pooled)
    assert_allclose(baseline.distances(Scaled(rows.values)), expected, atol=1e-9)
    unknown = like(rows, [[300, np.nan, 1], [99, 99, np.nan]])
    assert not baseline.distances(Scaled(unknown.values)).any()


def test_a_category_that_says_nothing_gets_no_baseline():
    rng = np.random.default_rng(0)
    columns = [rng.integers(1000, size=3000), *rng.lognormal(size=(3, 3000))]
    assert learn_baselines(encoded(columns, ["category", *["number"] * 3])) == []


@pytest.mark.parametrize("focus", [[], ["value"]])
def test_a_wrong_unit_price_ranks_first_among_thousands_of_products(sales, sales_model, focus):
    rows = sales_model.score(sales, top=len(WRONG) + 10, focus=focus).rows
    assert rows["is_outlier"].gather(WRONG).all()


def test_the_reason_gives_the_usual_value_for_the_product_and_quantity(sales, sales_model, tmp_path):
    sales_model.save(tmp_path / "model")
    assert "P1999" in sales["product"]
    assert b"P1999" not in (tmp_path / "model").read_bytes()
    wrong = sales[WRONG[:1]]
    [(product, _, value)] = wrong.rows()
    [found] = oddrow.load(tmp_path / "model").score(wrong, top=1, focus=["value"]).rows.to_dicts()
    assert f"given quantity where product is {product}" in found["reason"]
    low, high = (float(end.replace(",", "")) for end in found["expected"].split(" to "))
    assert 0.45 * value < low < value / 2 < high < 0.55 * value


def test_a_row_with_a_baseline_scores_the_same_alone(sales, sales_model):
    whole = sales_model.score(sales.head(700)).rows["score"]
    assert [sales_model.score(sales[row]).rows["score"][0] for row in (0, 1, 600)] == list(whole[[0, 1, 600]])
