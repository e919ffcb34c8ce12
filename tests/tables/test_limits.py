import gzip
import json

import numpy as np
import polars as pl
import pyarrow as pa
import pytest

from oddrow.tables import limits, open_table
from tests.tables.reading import cells

# The long rows stand together, so an average size would not bound their batch.
CELLS = {"n": [str(i) for i in range(300)], "text": ["x"] * 200 + [f"{i:>1000}" for i in range(100)]}


@pytest.mark.parametrize(
    "make",
    [
        lambda saved: saved(gzip.compress(pl.DataFrame(CELLS).write_csv().encode()), "t.csv.gz"),
        lambda saved: saved("\n".join(map(json.dumps, pa.table(CELLS).to_pylist())), "t.jsonl"),
        lambda _: pa.table(CELLS),
        lambda _: pl.DataFrame(CELLS),
        lambda _: pl.LazyFrame(CELLS),
        lambda _: pa.table(CELLS).to_reader(),
    ],
)
def test_batches_are_bounded_in_bytes(saved, monkeypatch, make):
    monkeypatch.setattr(limits, "BATCH_BYTES", 10_000)
    table = open_table(make(saved))
    assert cells(table) == CELLS
    for batch, narrow in zip(table.batches(), table.batches(["n"]), strict=True):
        size = sum(map(len, batch.cells["text"].to_pylist()))
        assert size <= narrow.nbytes == batch.nbytes <= 10_000
        picked = batch.picked(np.array([len(batch) - 1]))
        assert picked.to_pylist() == batch.cells.to_pylist()[-1:]


def test_a_large_dictionary_does_not_shrink_the_batches(monkeypatch):
    monkeypatch.setattr(limits, "BATCH_BYTES", 10_000)
    column = pa.array([f"{i:>100}" for i in range(1000)]).dictionary_encode()
    # 100,000 bytes are halved four times. Counting the whole dictionary would leave one row in each batch.
    assert len(list(open_table(pa.table({"a": column})).batches())) == 16
