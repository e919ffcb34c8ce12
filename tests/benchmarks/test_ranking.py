"""Fitting the rank's weights, and the figures that judge them."""

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import approx_fprime
from sklearn.metrics import average_precision_score, roc_auc_score

import oddrow
from benchmarks.accuracy import cases
from benchmarks.accuracy.protocols import Task, family
from oddrow.detectors.auto.fitting import VIEWS
from oddrow.detectors.auto.weighting import trained_weights
from oddrow.engine import learning
from training import ranking


def case(table, telling):
    """Outliers are high in one view."""
    labels, views = np.arange(300) < 30, np.random.default_rng(len(table)).normal(size=(len(VIEWS), 300))
    views[VIEWS.index(telling), labels] += 3
    return cases.Case(Task("mixed", table, "dirty", None, None, labels), views, np.zeros(300))


def test_the_figures_are_scikit_learns_even_with_ties():
    rng = np.random.default_rng(0)
    labels = rng.random(200) < 0.2
    scores = rng.integers(8, size=200) + 2.0 * labels
    expected = roc_auc_score(labels, scores), average_precision_score(labels, scores)
    assert_allclose(ranking.auroc_and_precision(labels, scores), expected)


def test_the_gradient_matches_finite_differences():
    rng = np.random.default_rng(0)
    weights, data = rng.random(4), (rng.normal(size=(50, 4)), np.full(50, 0.02))
    numeric = approx_fprime(weights, lambda at: ranking.misordered(at, *data)[0])
    assert_allclose(ranking.misordered(weights, *data)[1], numeric, atol=1e-6)


def test_the_view_that_tells_gets_the_weight_and_a_seed_repeats_the_fit():
    examples = [case("a", "tail"), case("bb", "tail")]
    weights = ranking.fit(examples, 0)
    assert weights.above["tail"] > 0.5
    assert weights == ranking.fit(examples, 0)
    assert ranking.fit_views(examples, 0, ["tail"]).above["tail"] == 0


def test_no_table_is_scored_by_weights_fitted_on_it_or_on_a_related_one():
    related = ["thyroid_sick", "annthyroid", "ThyroidDisease"]
    examples = [case(name, "tail") for name in [*related, "a", "b", "c", "d", "e", "f"]]
    fitted_on = ranking.cross_validated(examples, 0, lambda some, seed: {each.task.table for each in some})
    for example, tables in zip(examples, fitted_on, strict=True):
        assert tables
        assert family(example.task.table) not in set(map(family, tables))
    assert len(set(map(family, related))) == 1


@pytest.mark.filterwarnings("ignore::oddrow.OddrowNotice")
def test_a_case_has_the_scores_that_the_product_gives(example, monkeypatch):
    rows = pl.read_csv(example, infer_schema=False).head(600)
    found = cases.case_of(Task("mixed", "orders", "dirty", rows, rows, None), 0).scores(trained_weights())
    monkeypatch.setattr(learning, "fit_calibrated", cases._fit_once)
    assert_allclose(found, oddrow.fit(rows).score(rows).rows["score"])
