"""Tables of many batches, of which only a sample is learned from."""

import numpy as np
import polars as pl
import pytest

import oddrow
from benchmarks.accuracy.synthetic import DESIGNS
from oddrow.detectors import Auto
from oddrow.engine.copies import Copies
from oddrow.tables import limits


@pytest.fixture(scope="module", autouse=True)
def small_limits():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Auto, "sample_rows", 2500)
        patch.setattr("oddrow.core.batch_size.BATCH_ROWS", 4000)
        patch.setattr(limits, "BLOCK_BYTES", 100_000)
        yield


@pytest.fixture(scope="module")
def spoiled():
    """A table, and which of its rows are faulty."""
    return DESIGNS["orders"].spoiled(np.random.default_rng(0), 60_000, 0.01)


@pytest.fixture(scope="module")
def scanned(spoiled):
    return oddrow.scan(spoiled[0], threads=1)


def test_a_sorted_file_does_as_well_as_a_shuffled_one(spoiled, scanned, tmp_path):
    table, faulty = spoiled
    order = table.select(pl.arg_sort_by("country", "amount")).to_series()
    table[order].write_csv(tmp_path / "sorted.csv")
    for result, truth in ((scanned, faulty), (oddrow.scan(tmp_path / "sorted.csv"), faulty[order])):
        found = result.rows["is_outlier"].to_numpy()
        assert 2 * (found & truth).sum() / (found.sum() + truth.sum()) > 0.95


def test_a_level_that_the_sample_missed_is_not_called_new(spoiled):
    rare = [f"shop {a}{b}" for a in "abcdef" for b in "ghijkl"]
    table = spoiled[0].with_columns(shop=pl.Series(rare * 5 + ["online"] * (60_000 - 180)))
    cells = oddrow.fit(table).score(table.head(36)).explain(range(36)).filter(column="shop")
    assert len(cells) == 36
    assert not cells["reason"].str.contains("new").any()


@pytest.mark.parametrize(("quota", "rows"), [({"top": 25}, 25), ({"contamination": 0.05}, 3000)])
def test_quotas_are_for_the_whole_table(spoiled, quota, rows):
    found = oddrow.scan(spoiled[0].sort("amount"), **quota).rows
    flagged, others = (found.filter(is_outlier=value)["score"] for value in (True, False))
    assert 0.9 * rows <= len(flagged) <= rows
    assert flagged.min() >= others.max()


@pytest.mark.parametrize("options", [{}, {"focus": ["amount"], "rules": ["amount < 500"]}])
def test_copies_of_a_row_get_what_it_gets_alone(spoiled, scanned, options):
    table = spoiled[0].head(300)
    table = pl.concat([table, table.head(3).with_columns(pl.col("country") + " ")])
    rows = np.random.default_rng(0).integers(len(table), size=3000)
    alone, copied = (scanned.model.score(each, **options) for each in (table, table[rows]))
    assert alone.rows["is_outlier"].tail(3).all() == (not options)
    assert copied.rows.equals(alone.rows[rows])
    expected = pl.DataFrame({"row": rows}).join(alone.findings, "row", maintain_order="left_right")
    found, expected = (each.filter(pl.col("cause") != "repeat") for each in (copied.findings, expected))
    assert len(found) > 20
    assert found.drop("row").equals(expected.drop("row"))


@pytest.mark.parametrize("place", [0, 2499])
def test_copies_are_found_and_a_negative_zero_is_no_copy_of_zero(place):
    rng = np.random.default_rng(0)
    model = oddrow.fit(
        pl.DataFrame({"size": rng.normal(7, 1, 600), "zone_code": rng.integers(4, size=600) * 1.0})
    )
    rows = pl.DataFrame({"size": 7.0, "zone_code": np.where(np.arange(2500) == place, -0.0, 0.0)})
    assert Copies.among(model.schema.parse(rows.to_arrow().to_batches()[0])).originals.tolist() == [
        0,
        place or 1,
    ]
    assert model.score(rows).rows["is_outlier"].arg_true().to_list() == [place]


def test_a_misfit_in_the_last_batch_is_found(spoiled, tmp_path):
    (path := tmp_path / "t.csv").write_text(spoiled[0].write_csv() + "US,USD,twelve,1\n")
    last = oddrow.scan(path).rows.row(-1, named=True)
    assert (last["line"], last["reason"]) == (60_002, 'amount is "twelve"; not a number')


def test_neither_threads_nor_the_size_of_batches_change_the_result(spoiled, scanned, tmp_path):
    spoiled[0].write_csv(tmp_path / "t.csv")
    from_file = oddrow.scan(tmp_path / "t.csv", threads=2).rows
    assert from_file.drop("line").equals(scanned.rows)
