from datetime import date

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from oddrow.core.errors import OddrowError
from oddrow.tables import open_table
from tests.tables.reading import cells

CELLS = {"n": list(range(50)), "text": [f"t{i}" for i in range(49)] + [None]}


@pytest.mark.parametrize(
    "make",
    [
        lambda data: pd.DataFrame(data, index=range(100, 0, -2)),
        pl.DataFrame,
        pl.LazyFrame,
        pa.table,
        pa.record_batch,
        lambda data: pa.table(data).to_reader(max_chunksize=1),
        lambda data: pa.Table.from_batches(pa.table(data).to_batches(max_chunksize=3)),
    ],
)
def test_every_library_gives_the_same_cells_each_time(small_batches, make):
    table = open_table(make(CELLS))
    assert cells(table) == cells(table) == CELLS
    assert cells(table, ["text"]) == {"text": CELLS["text"]}
    assert table.schema.field("n").type == pa.int64()
    batches = list(table.batches())
    assert all(batch.lines is None and batch.cells.num_rows <= 16 for batch in batches)
    assert len(batches) < 10
    assert batches[-1].progress == 1


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([12, "twelve", None, np.nan, pd.NA, pd.NaT], ["12", "twelve", None, None, None, None]),
        ([1.5, True], ["1.5", "True"]),
        ([date(2024, 1, 2), 7], ["2024-01-02", "7"]),
        ([2**70, 1], [str(2**70), "1"]),
        ([2**60 + 1, 0.5], [str(2**60 + 1), "0.5"]),
        ([1, 2.5, None], [1.0, 2.5, None]),
        ([[1], [2, 3]], [[1], [2, 3]]),
    ],
)
def test_object_columns(values, expected):
    assert cells(open_table(pd.DataFrame({7: pd.Series(values, dtype=object)}))) == {"7": expected}


def test_other_pandas_columns():
    frame = pd.DataFrame({"c": pd.Categorical([1, "a"]), "s": pd.arrays.SparseArray([0, 3]), "z": [1j, 2j]})
    assert cells(open_table(frame)) == {"c": ["1", "a"], "s": [0, 3], "z": ["1j", "2j"]}


@pytest.mark.parametrize(
    "frame",
    [
        pl.DataFrame({"a": [["x"], None], "b": [{"c": "x"}, None], "d": [b"x", None]}),
        pl.DataFrame(
            {"a": pl.Series(["x", "y"], dtype=pl.Enum(["y", "x"])), "b": pl.Series([1, 2], dtype=pl.Int128)}
        ),
        pa.table({"a": pa.array([[1], [2, 3]], pa.list_view(pa.int8()))}),
        pa.table({"a": pa.RunEndEncodedArray.from_arrays([2], ["x"])}),
    ],
)
def test_every_batch_can_be_filtered(frame):
    (batch,) = open_table(frame).batches()
    assert batch.cells.filter([False, True]).to_pylist() == batch.cells.to_pylist()[1:]


def test_dictionaries_are_no_larger_than_their_batch(small_batches):
    values = [f"v{i}" for i in range(100)] + [None]
    table = open_table(pa.table({"a": pa.array(values).dictionary_encode()}))
    assert cells(table) == {"a": values}
    assert all(len(batch.cells["a"].dictionary) <= 16 for batch in table.batches())


def test_no_rows():
    assert cells(open_table(pl.DataFrame(CELLS).clear())) == {"n": [], "text": []}
    assert cells(open_table(pl.LazyFrame(CELLS).clear())) == {"n": [], "text": []}


@pytest.mark.parametrize(
    ("frame", "message"),
    [
        (pd.DataFrame({1: [1], "1": [2]}), "both named '1'"),
        (pl.Series([1]), "Series"),
        (pl.LazyFrame({"a": [1]}).select("b"), "LazyFrame"),
    ],
)
def test_refusals(frame, message):
    with pytest.raises(OddrowError, match=message):
        open_table(frame)


def test_a_lazy_frame_of_long_text_and_wide_integers():
    frame = pl.DataFrame({"text": ["longer than twelve bytes"] * 2, "n": pl.Series([1, 2], dtype=pl.Int128)})
    assert cells(open_table(frame.lazy())) == {"text": frame["text"].to_list(), "n": ["1", "2"]}
