"""What the default method flags when no rate is given, and what its p-values promise."""

import numpy as np
import polars as pl
import pytest

import oddrow
from benchmarks.accuracy.synthetic import DESIGNS
from examples.make_orders import FAULTS


@pytest.fixture(params=DESIGNS.values(), ids=DESIGNS)
def design(request):
    return request.param


def flags(result):
    return result.rows["is_outlier"].to_numpy()


def test_a_clean_table_and_its_nightly_batches_are_left_nearly_alone(design):
    rng = np.random.default_rng(10)
    result = oddrow.scan(design.clean(rng, 4000))
    assert flags(result).mean() <= 0.005
    nights = result.model.score(design.clean(rng, 20_000))
    assert flags(nights).reshape(20, -1).mean(axis=1).max() <= 0.01
    assert 0.003 < (nights.rows["p_value"] <= 0.01).mean() < 0.02
    assert 0.08 < (nights.rows["p_value"] <= 0.1).mean() < 0.125


@pytest.mark.parametrize("share", [0.01, 0.03])
def test_planted_faults_are_flagged(design, share):
    table, faulty = design.spoiled(np.random.default_rng(11), 3000, share)
    found = flags(oddrow.scan(table))
    assert 2 * (found & faulty).sum() / (found.sum() + faulty.sum()) >= 0.85


def test_a_small_group_is_not_flagged_and_does_not_outrank_a_fault():
    rng = np.random.default_rng(0)
    small, size, branch = np.arange(3000) < 36, rng.normal(size=3000), rng.integers(6, size=3000)
    amount = np.exp(0.7 * size + 0.3 * branch + 4 * small + rng.normal(0, 0.3, 3000))
    amount[-1] *= 1000
    tier = np.where(small, "private bank", rng.choice(["basic", "plus", "gold"], 3000))
    table = pl.DataFrame({"tier": tier, "branch": [f"b{b}" for b in branch], "size": size, "amount": amount})
    result = oddrow.scan(table)
    assert flags(result)[small].sum() <= 1
    assert result.rows["score"].arg_max() == 2999


def test_many_columns_do_not_add_up_to_a_flag():
    rng = np.random.default_rng(0)
    values = rng.normal(size=(40, 3)) @ rng.normal(size=(3, 5000)) + rng.normal(size=(40, 5000))
    levels = np.array(list("abcdef"))[np.digitize(values, range(-2, 3))]
    table = pl.DataFrame({f"x{j}": values[j] if j % 3 else levels[j] for j in range(40)})
    assert flags(oddrow.fit(table[:2000]).score(table[2000:])).mean() <= 0.005


def test_a_dense_cluster_of_outliers_ranks_high():
    rng = np.random.default_rng(0)
    values = np.vstack([rng.normal(size=(1800, 6)), rng.normal(3, 0.05, size=(200, 6))])
    ranks = oddrow.scan(pl.DataFrame(values)).rows["score"].rank().to_numpy()
    assert np.median(ranks[1800:]) > 1800


def test_a_changed_table_gets_an_alert_that_names_the_column(table_t):
    model = oddrow.fit(table_t)
    assert model.score(table_t).alerts.is_empty()
    assert model.score(table_t.with_columns(pl.col("amount") * 10_000)).alerts["column"].to_list() == [
        "amount"
    ]


@pytest.mark.parametrize(
    "quota", [{"top": -1}, {"top": 1.5}, {"contamination": 1}, {"top": 1, "contamination": 0.1}]
)
def test_a_senseless_quota_is_refused(table_t, quota):
    with pytest.raises(oddrow.OddrowError, match=f"`{next(iter(quota))}`"):
        oddrow.scan(table_t, **quota)


def test_the_papers_methods_flag_beyond_the_exponential_tail(table_t):
    calibration = oddrow.fit(table_t, method="rbm").plan.calibration
    median, upper = np.quantile(calibration.reference, [0.5, 0.9])
    assert calibration.threshold == pytest.approx(upper + (upper - median) * np.log(1000) / np.log(5))


def test_a_round_quantity_beyond_a_gap_is_not_flagged():
    rng = np.random.default_rng(0)
    product, quantity = (
        rng.integers(30, size=3000),
        rng.choice([1, 2, 3, 4, 5, 10], 3000, p=[0.5, 0.25, 0.1, 0.08, 0.04, 0.03]),
    )
    table = pl.DataFrame(
        {
            "product": [f"P{p:03}" for p in product],
            "quantity": quantity,
            "total": quantity * (3 * product + 4.99),
        }
    )
    assert flags(oddrow.scan(table)).mean() <= 0.001


def test_a_market_with_its_own_currency_is_not_flagged_in_a_small_table(example):
    orders = (
        pl.read_csv(example, infer_schema=False).with_row_index().filter(~pl.col("index").is_in(list(FAULTS)))
    )
    shares = [flags(oddrow.scan(orders.drop("index").sample(400, seed=seed))).mean() for seed in range(8)]
    assert np.mean(shares) <= 0.003
