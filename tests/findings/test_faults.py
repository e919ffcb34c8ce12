"""The faults that people bring, each in the clean table of orders, under the default method."""

import re

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal

import oddrow
from examples.make_orders import FAULTS, write

pytestmark = pytest.mark.filterwarnings("ignore::oddrow.OddrowNotice")


@pytest.fixture(scope="module")
def model(table_t):
    return oddrow.fit(table_t)


def rows(**cells):
    return pl.DataFrame(
        {"country": "US", "currency": "USD", "amount": 50.0, "items": 2} | cells
    ).with_columns(pl.col(pl.Int32).cast(pl.Int64))


@pytest.fixture(params=["scan", "score"])
def finding(request, table_t, model):
    """Of one row, when it is new and when it was among those learned from."""

    def find(row):
        if request.param == "score":
            return model.score(row).rows.row(0, named=True)
        return oddrow.scan(pl.concat([row, table_t], how="vertical_relaxed")).rows.row(0, named=True)

    return find


def test_renaming_levels_and_reordering_columns_changes_no_finding(table_t):
    table = pl.concat([table_t, rows(currency=["JPY", "USD"], amount=[50.0, 9000.0])])
    renamed = table.with_columns(pl.col("country").replace({"US": "zulu", "DE": "alpha", "JP": "mike"}))
    first, second = oddrow.scan(table).rows, oddrow.scan(renamed).rows
    assert first["is_outlier"].sum() >= 2
    # The judge looks at how a level is spelt, so its confidence may move.
    assert first.select("is_outlier", "column").equals(second.select("is_outlier", "column"))
    assert first.equals(oddrow.scan(table.select(reversed(table.columns))).rows)


def test_a_new_level_is_at_least_as_odd_as_the_rarest_and_is_called_new(model):
    found = model.score(rows(country=["ZZ", "JP"], currency=["JPY"] * 2, amount=[5000.0] * 2)).rows
    assert found["score"][0] >= found["score"][1]
    assert found["is_outlier"].to_list() == [True, False]
    assert found["reason"][0].startswith("country is ZZ, a new value")


@pytest.mark.parametrize(
    ("country", "wrong", "right", "amount"), [("DE", "JPY", "EUR", 45.0), ("JP", "USD", "JPY", 5000.0)]
)
def test_a_contradicting_currency_is_blamed(finding, country, wrong, right, amount):
    found = finding(rows(country=[country], currency=[wrong], amount=[amount]))
    assert (found["column"], found["expected"]) == ("currency", right)
    assert f"where country is {country}" in found["reason"]


def test_a_foreign_sized_amount_is_blamed_with_the_local_range(finding):
    found = finding(rows(amount=[5000.0]))
    assert found["column"] == "amount"
    low, high = map(
        float,
        re.match(r"amount is 5000; usually (\S+) to (\S+) where country is US", found["reason"]).groups(),
    )
    assert 15 < low < 22
    assert 120 < high < 150


def test_a_total_that_is_not_price_times_quantity_is_blamed():
    rng = np.random.default_rng(0)
    price, quantity = rng.lognormal(3, 1, 2000).round(2), rng.integers(1, 30, 2000)
    model = oddrow.fit(
        pl.DataFrame({"price": price, "quantity": quantity, "total": (price * quantity).round(2)})
    )
    result = model.score(pl.DataFrame({"price": [20.0, 20.0], "quantity": [20, 20], "total": [400.0, 480.0]}))
    assert result.rows["is_outlier"].to_list() == [False, True]
    assert re.search(r"given (price and quantity|quantity and total)", result.rows["reason"][1])


def test_every_spelling_of_a_blank_gives_the_same_scores(table_t):
    gaps = np.random.default_rng(0).random((2000, 4)) < 0.1
    frame = (
        table_t.to_pandas()
        .astype(object)
        .assign(day=pd.Timestamp("2025-01-01") + pd.to_timedelta(np.arange(2000) % 90, "D"))
    )
    frame.loc[::10, "day"] = pd.NaT
    found = []
    for blank in (None, np.nan, pd.NA, pd.NaT):
        cells = np.where(gaps, blank, frame.iloc[:, :4].to_numpy())
        table = pd.DataFrame(cells, columns=table_t.columns, dtype=object).assign(
            day=frame["day"], empty=blank
        )
        found.append(oddrow.scan(table).rows)
    assert found[0]["score"].is_finite().all()
    assert found[0]["is_outlier"].mean() <= 0.005
    assert all(other.equals(found[0]) for other in found)


@pytest.mark.parametrize("column", ["country", "amount", "items"])
def test_a_blank_in_a_column_that_is_never_blank_is_reported(finding, column):
    found = finding(rows(country=["US"]).with_columns(pl.when(False).then(pl.col(column))))
    assert found["reason"] == f"{column} is blank; it is almost never blank in other rows"


def test_the_score_keeps_rising_with_distance(model):
    found = model.score(rows(amount=[100.0, 1e3, 1e4, 1e9, 1e30, 1e300, np.inf])).rows
    # Within the column's own range the judge also asks which slip would explain a value.
    assert (found["score"].gather([0, 2, 3, 4, 5, 6]).diff()[1:] > 0).all()
    assert found["column"][1:].to_list() == ["amount"] * 6
    assert found["reason"][-1] == 'amount is "inf"; not a finite number'


@pytest.mark.parametrize(("items", "words"), [(-1, "cannot be negative"), (2.5, "cannot be a fraction")])
def test_an_impossible_count_is_named(finding, items, words):
    assert finding(rows(items=[items]))["reason"] == f'items is "{items}"; a count {words}'


@pytest.mark.parametrize("huge", [1e9, 1e300, -1e300, np.inf])
def test_one_huge_training_value_leaves_the_other_findings_alone(table_t, huge):
    faults = rows(currency=["JPY", "USD", "USD"], amount=[50.0, 9000.0, 0.4])
    before, after = (
        oddrow.scan(pl.concat([faults, table_t, rows(amount=[last])])).rows for last in (50.0, huge)
    )
    assert before["is_outlier"][:3].all()
    assert after["column"][-1] == "amount"
    assert_array_equal(after["column"][:-1].fill_null(""), before["column"][:-1].fill_null(""))


def test_a_new_merchant_is_no_surprise_where_new_ones_are_common(table_t, tmp_path):
    rng = np.random.default_rng(0)
    table = table_t.sample(120_000, with_replacement=True, seed=0).with_row_index("id")
    table = table.with_columns(
        merchant=pl.Series([f"M{m:05}" for m in rng.integers(50_000, size=len(table))])
    )
    model = oddrow.fit(table)
    model.save(tmp_path / "model")
    found = model.score(table.head(500).with_columns(id=pl.col("id") + 10**6, merchant=pl.lit("M77777"))).rows
    assert found["is_outlier"].mean() <= 0.005
    assert found["p_value"].median() > 0.2
    assert (tmp_path / "model").stat().st_size < 5e6  # The judge takes 2 MB.


def test_the_example_has_exactly_its_planted_faults_flagged(example_result):
    flagged = example_result.rows.with_row_index().filter("is_outlier")
    assert dict(flagged.select("index", "column").rows()) == {row: fault[0] for row, fault in FAULTS.items()}


def test_the_example_is_what_its_script_writes(example, tmp_path):
    write(tmp_path / "orders.csv")
    assert (tmp_path / "orders.csv").read_text() == example.read_text()


def test_a_new_customer_among_many_is_not_flagged_even_if_all_were_regulars(table_t):
    table = table_t.with_columns(customer=pl.Series([f"C{row % 120:04}" for row in range(2000)]))
    found = oddrow.fit(table).score(table.with_columns(customer=pl.lit("C0500"))).rows
    assert found["is_outlier"].mean() <= 0.005
