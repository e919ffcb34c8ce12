"""Column weights, the outlier factor and Algorithm 1."""

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import entropy, norm
from sklearn.metrics import mutual_info_score

import oddrow
from oddrow.detectors import AMCEM
from oddrow.detectors.amcem.coding import Real
from oddrow.detectors.amcem.weights import memberships
from tests.detectors.encoding import SIX_ROWS, encoded, like, shop, two_classes


def fit(rows, *settings, **named):
    return AMCEM(*settings, **named).fit(rows, np.random.default_rng(0))


def weights_of(divergences):
    weights = 2 / (1 + np.exp(divergences))
    return weights / weights.mean()


def test_worked_example():
    rows = encoded(SIX_ROWS)
    scorer = fit(rows, 1, "none")
    assert_allclose(scorer.score(rows)[[0, 3, 5]], [1.136834, 1.473306, 3.283414], atol=1e-6)
    assert scorer.floor() == pytest.approx(1.606754, abs=1e-6)
    assert (scorer.score(rows) > scorer.floor()).sum() == 1


@pytest.mark.parametrize("classes", [1, 2, 5])
def test_unweighted_factor_is_surprise_plus_the_entropy_of_the_class(classes):
    rows = two_classes(100)
    scorer = fit(rows, classes, "none")
    data = [coding.cells(values) for coding, values in zip(scorer.codings, rows.values, strict=True)]
    log_density, resp = scorer.mixtures[0].e_step(data)
    assert_allclose(scorer.score(rows), entropy(resp, axis=1) - log_density)


def test_missing_cells_cost_their_entropy_and_unseen_levels_the_spare_slot():
    rows = encoded([SIX_ROWS[1], [1, 2, 3, 4, 5, 6]], ["category", "number"])
    shares = fit(rows, 1, "none").shares(like(rows, [[np.nan, 3], [np.nan, 3.5]]))
    assert_allclose(shares[1], [entropy([3.5, 2.5, 1.5, 0.5]), -np.log(0.5 / 8)])
    assert_allclose(shares[2], [norm.entropy(), -norm.logpdf(0)])


def test_pair_weights_come_from_mutual_information_over_jointly_observed_rows():
    values = two_classes(200, missing=0.1).values[:4]

    def information(j, k):
        both = ~np.isnan(values[[j, k]]).any(axis=0)
        return mutual_info_score(*values[[j, k]][:, both].astype(int))

    divergences = [np.mean([information(j, k) for k in range(4) if k != j]) for j in range(4)]
    assert_allclose(fit(encoded(values), 1).weights, weights_of(divergences))


def test_profile_weights_compare_sorted_frequencies():
    first, second = [5.5, 1.5, 0.5], [3.5, 2.5, 1.5]
    expected = weights_of([entropy(first, second), entropy(second, first)])
    assert_allclose(fit(encoded(SIX_ROWS), 1, "profile").weights, expected)


def test_a_number_belongs_to_grid_points_by_a_parzen_window():
    x = np.random.default_rng(0).normal(size=50)
    grid = np.linspace(x.min(), x.max(), 16)
    window = norm.pdf(grid[:, None], x, max(1.06 * x.std() * 50**-0.2, (grid[1] - grid[0]) / 2))
    members = memberships(Real(False, 0.0, 1.0), np.append(x, np.nan))
    assert_allclose(members, np.pad(window / window.sum(axis=0), [(0, 0), (0, 1)]))


@pytest.mark.parametrize("weighting", ["pair", "profile"])
def test_scores_ignore_level_names_column_order_and_units(weighting):
    rows = two_classes(150, missing=0.05)
    changed = np.vstack([(rows.values[:4] + 1) % 3, 7 - 1000 * rows.values[4:]])[::-1]
    other = encoded(changed, [feature.type for feature in rows.features][::-1])
    scores = [fit(table, (1, 2, 4), weighting).score(table) for table in (rows, other)]
    assert_allclose(*scores, atol=1e-8, rtol=0)


@pytest.mark.parametrize("sampling", ["exact", "rows", "direct", "importance", "chain"])
def test_every_mode_finds_a_contradiction_and_keeps_its_trace(sampling, tmp_path):
    frame = shop()
    model = oddrow.fit(frame, AMCEM(2, sampling=sampling, starts=1))
    model.save(tmp_path / "model")
    loaded = oddrow.load(tmp_path / "model")
    rows = loaded.score(frame, top=2).rows
    assert rows["is_outlier"].arg_true().to_list() == [7, 11]
    assert rows["column"][7] == "currency"
    assert {rows["expected"][7], frame["currency"][7]} == {"krone", "yen"}
    assert loaded.scorer.traces == model.scorer.traces
    assert loaded.scorer.traces[0].passes


def test_top_flags_no_more_than_the_rows_above_the_mean_and_says_so():
    frame = shop()
    with pytest.warns(oddrow.OddrowNotice, match="of the 290 rows .* upper bound"):
        rows = oddrow.scan(frame, "amcem", top=290).rows
    assert_array_equal(rows["is_outlier"], rows["score"] > rows["score"].mean())
    few = oddrow.scan(frame, "amcem", top=5)
    assert (few.rows["is_outlier"].sum(), few.notices) == (5, [])


def test_a_table_of_equally_common_rows_has_no_candidates():
    frame = pl.DataFrame({"side": ["left", "right"] * 20})
    with pytest.warns(oddrow.OddrowNotice, match="Only 0 of the 3"):
        assert not oddrow.scan(frame, AMCEM(1), top=3).rows["is_outlier"].any()


@pytest.mark.parametrize("settings", [{"classes": 0}, {"classes": ()}, {"weighting": "kl"}, {"tolerance": 0}])
def test_a_bad_setting_is_named(settings):
    with pytest.raises(oddrow.OddrowError, match=rf"AMCEM\({next(iter(settings))}="):
        AMCEM(**settings)
