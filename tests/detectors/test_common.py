"""What holds for every method."""

import random

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_array_equal

import oddrow

pytestmark = pytest.mark.filterwarnings("ignore::oddrow.OddrowNotice", "error::RuntimeWarning")


@pytest.fixture(scope="module")
def orders(example):
    return pl.read_csv(example, infer_schema=False).head(900)


@pytest.fixture(scope="module")
def model(orders, method):
    return oddrow.fit(orders, method=method)


@pytest.fixture(scope="module")
def scanned(table_t, method):
    return oddrow.scan(table_t, method, top=5)


def scores(result):
    return result.rows["score"].to_numpy()


def test_every_row_gets_a_finite_score(table_t, method):
    amounts = [1e3, 1e9, 1e300, np.inf, -np.inf, -1.7e308, None, 5e-324]
    hostile = pl.DataFrame(
        {
            "country": ["ZZ", None, "US", "", "DE", "JP", None, "us"],
            "currency": ["USD", None, "\0", "EUR", "EUR", "JPY", None, "USD"],
            "amount": amounts,
            "items": [-1, 2.5, 1e300, np.inf, 0, 1e18, None, 1],
        },
        strict=False,
    )
    learned_from_too = pl.concat([table_t, hostile], how="vertical_relaxed")
    for result in (
        oddrow.fit(table_t, method=method).score(hostile, top=8),
        oddrow.scan(learned_from_too, method),
    ):
        assert np.isfinite(scores(result)).all()
        assert result.rows["p_value"].is_between(0, 1, "right").all()
        assert result.explain(range(len(result.rows) - 8, len(result.rows)))["surprise"].is_finite().all()


@pytest.mark.parametrize(
    "columns",
    [
        {"x": list(np.linspace(0, 1, 10) ** 2)},
        {"x": [-1e308, 0.0, 1.0, 1e308, *[None] * 6], "y": [i**0.5 for i in range(10)]},
        {"c": list("aaaaaabbbc") * 2},
        {"x": [0.0] * 29 + [1.5], "constant": [7] * 30, "blank": [None] * 30},
        {"x": [1e-300 * i**2 for i in range(40)], "y": [-1.7e308, 1.7e308, 3e307, 1.0] * 10},
        {"x": [1e17 + 16 * (i % 3) + 0.0 for i in range(60)], "y": [0.1 + 1e-17 * i for i in range(60)]},
        {
            "x": [None] * 47 + [1.5, 2.5, 9.0],
            "y": [i % 7 / 3 for i in range(50)],
            "z": [i % 7 / 1.5 for i in range(50)],
        },
    ],
)
def test_awkward_small_tables_are_scored(columns, method):
    types = {name: "number" for name in columns if name in "xyz"}
    result = oddrow.scan(pl.DataFrame(columns), method, types, top=3)
    assert np.isfinite(scores(result)).all()
    assert result.explain(0)["reason"].str.len_chars().min() > 0


def test_a_row_scores_the_same_alone_in_any_batch_and_on_any_thread(model, orders, monkeypatch):
    whole = model.score(orders, threads=1).rows
    for row in (0, 211, 540):
        assert model.score(orders[row]).rows.equals(whole[row])
    # Two batches, the first longer than the blocks that the detector scores at a time.
    monkeypatch.setattr("oddrow.core.batch_size.BATCH_ROWS", 20_000)
    many = model.score(pl.concat([orders] * 38), threads=2).rows
    assert many.equals(pl.concat([whole] * 38))


def test_a_bad_row_scores_the_same_among_ten_thousand_copies_of_itself(model, orders):
    alone, copies = model.score(orders[211]).rows, model.score(orders[[211] * 10_000]).rows
    assert copies.unique().equals(alone)


@pytest.mark.parametrize("quota", [{}, {"top": 17}, {"contamination": 0.05}])
def test_a_flagged_row_never_scores_below_an_unflagged_one(orders, model, method, quota):
    for result in (model.score(orders, **quota), oddrow.scan(orders, method, **quota)):
        flags = result.rows["is_outlier"].to_numpy()
        assert scores(result)[flags].min(initial=np.inf) >= scores(result)[~flags].max()
        assert_array_equal(result.rows["reason"].is_not_null(), flags)
        assert flags.any() or not quota


def test_contamination_keeps_equal_scores_together_and_top_breaks_ties_by_position(model, orders):
    worst, usual = (int(pick(scores(model.score(orders)))) for pick in (np.argmax, np.argmin))
    table = orders[[usual, worst] * 10]
    assert model.score(table, contamination=0.45).rows["is_outlier"].sum() == 0
    assert model.score(table, contamination=0.7).rows["is_outlier"].sum() == 10
    assert model.score(table, top=3).rows["is_outlier"].arg_true().to_list() == [1, 3, 5]


@pytest.mark.parametrize(("rows", "cause"), [(0, "no rows"), (1, "only 1 row: too few"), (9, "too few")])
def test_learning_refuses_a_table_that_is_too_small(orders, method, rows, cause):
    with pytest.raises(oddrow.OddrowError, match=cause):
        oddrow.fit(orders.head(rows), method=method)


def test_learning_refuses_a_table_with_no_usable_column(method):
    table = pl.DataFrame({"id": [f"A{i:04}" for i in range(99)], "same": ["x"] * 99, "blank": [None] * 99})
    with pytest.raises(oddrow.OddrowError, match="no usable column"):
        oddrow.fit(table, method=method)


@pytest.mark.parametrize("quota", [{}, {"top": 3}, {"contamination": 0.1}])
def test_scoring_accepts_no_rows(model, orders, quota):
    rows = model.score(orders.clear(), **quota).rows
    assert rows.shape == (0, 6)
    assert rows.schema == model.score(orders.head(1)).rows.schema


def test_the_carrier_of_a_table_makes_no_difference(table_t, method, scanned, tmp_path):
    table_t.write_csv(tmp_path / "t.csv")
    table_t.write_parquet(tmp_path / "t.parquet")
    expected = scanned.rows
    for carrier in (tmp_path / "t.csv", tmp_path / "t.parquet", table_t.to_pandas(), table_t.to_arrow()):
        assert oddrow.scan(carrier, method, top=5).rows.select(expected.columns).equals(expected)


def test_columns_match_by_name(model, orders):
    shuffled = orders.select(*reversed(orders.columns), extra=pl.lit("x"))
    assert model.score(shuffled).rows.equals(model.score(orders).rows)
    with pytest.raises(oddrow.OddrowError, match="lacks 'amount'"):
        model.score(orders.drop("amount"))


def test_identifiers_and_ignored_columns_leave_the_scores_alone(table_t, method, scanned):
    more = table_t.with_row_index("row").with_columns(
        key=pl.format("K-{}", pl.col("row") + 10_000), noise=pl.col("amount").reverse()
    )
    assert_array_equal(scores(oddrow.scan(more, method, ignore=["noise"])), scores(scanned))


def test_nothing_changes_a_model_or_the_global_random_state(model, orders, table_t, method, tmp_path):
    model.save(tmp_path / "before")
    states = random.getstate(), np.random.get_state()[1].tolist()  # noqa: NPY002
    first = model.score(orders, top=9).rows
    oddrow.scan(table_t, method)
    model.score(orders.with_columns(country=pl.lit("ZZ")))
    model.save(tmp_path / "after")
    assert model.score(orders, top=9).rows.equals(first)
    assert (tmp_path / "before").read_bytes() == (tmp_path / "after").read_bytes()
    assert states == (random.getstate(), np.random.get_state()[1].tolist())  # noqa: NPY002


def test_a_loaded_model_gives_the_same_findings_and_explanations(model, orders, tmp_path):
    model.save(tmp_path / "model")
    fitted, loaded = (m.score(orders, top=20) for m in (model, oddrow.load(tmp_path / "model")))
    assert loaded.rows.equals(fitted.rows)
    assert loaded.explain([5, 211]).equals(fitted.explain([5, 211]))


def test_a_model_file_holds_no_identifier_and_no_free_text(orders, method, tmp_path):
    notes = [f"called {'about ' * (row % 9)}case {row}" for row in range(len(orders))]
    oddrow.fit(orders.with_columns(note=pl.Series(notes)), method=method).save(tmp_path / "model")
    saved = (tmp_path / "model").read_bytes()
    assert b"electronics" in saved
    assert b"A-00" not in saved
    assert b"called" not in saved
