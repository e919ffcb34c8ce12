"""Tables that are already in memory: pandas, polars and Arrow."""

import sys
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, cached_property
from typing import Any

import pyarrow as pa

from oddrow.core.errors import OddrowError
from oddrow.tables import arrays, limits
from oddrow.tables.base import Batch, Table
from oddrow.tables.spool import SpooledTable

_NAME = "the table"


class FrameTable(Table):
    def __init__(self, table: pa.Table, name: str = _NAME) -> None:
        limits.check_names(table.schema.names, name)
        self.name, self.notices = name, []
        self.schema = arrays.workable_schema(table.schema)
        self._table = table
        size = cache(lambda start, stop: limits.nbytes(table[start:stop]))
        spans = limits.spans(len(table), len(self.schema), lambda span: size(span.start, span.stop))
        self._spans = [(span, size(span.start, span.stop)) for span in spans]

    def batches(self, columns: Sequence[str] | None = None) -> Iterator[Batch]:
        schema, total = arrays.select(self.schema, columns), self._table.num_rows
        for span, size in self._spans:
            if len(self._spans) > 1:
                cells = _batch(self._table.select(schema.names)[span], schema)
            else:
                cells = self._whole if schema is self.schema else self._whole.select(schema.names)
            yield Batch(cells, progress=span.stop / total, nbytes=size)

    @cached_property
    def _whole(self) -> pa.RecordBatch:
        return _batch(self._table, self.schema)


def _batch(table: pa.Table, schema: pa.Schema) -> pa.RecordBatch:
    parts = zip(table.columns, schema.types, strict=True)
    return arrays.assemble([_joined(column, kind) for column, kind in parts], schema, len(table))


def open_frame(source: Any) -> Table:
    try:
        if _is_a(source, "pandas", "DataFrame"):
            return FrameTable(_from_pandas(source))
        if _is_a(source, "polars", "LazyFrame"):
            parts = (
                batch for frame in source.collect_batches() for batch in _from_polars(frame).to_batches()
            )
            return _spooled(_from_polars(source.collect_schema().to_frame()).schema, parts)
        if _is_a(source, "polars", "DataFrame"):
            return FrameTable(_from_polars(source))
        if isinstance(source, pa.Table | pa.RecordBatch):
            return FrameTable(pa.table(source))
        if hasattr(source, "__arrow_c_stream__"):
            reader = pa.RecordBatchReader.from_stream(source)
            return _spooled(reader.schema, reader)
    except (OddrowError, MemoryError):
        raise
    except Exception as error:  # A lazy frame or a stream runs the caller's code, which may raise anything.
        raise OddrowError(
            f"Cannot read the {type(source).__name__} as a table ({error}). Give a frame with named columns."
        ) from error
    raise OddrowError(
        f"Cannot read a {type(source).__name__} as a table. "
        "Give a path or a list of paths, a database URI, or a pandas, polars or Arrow table."
    )


def _is_a(source: object, library: str, kind: str) -> bool:
    """No object comes from a library that is not imported, so there is no need to import it."""
    return isinstance(source, getattr(sys.modules.get(library), kind, ()))


def _joined(column: pa.ChunkedArray, kind: pa.DataType) -> pa.Array:
    chunks = [arrays.conform(chunk, kind) for chunk in column.chunks]
    return chunks[0] if len(chunks) == 1 else pa.concat_arrays(chunks)


def _spooled(schema: pa.Schema, batches: Iterable[pa.RecordBatch]) -> Table:
    limits.check_names(schema.names, _NAME)
    table = SpooledTable(_NAME)
    table.schema = arrays.workable_schema(schema)
    table.extend(batches)
    return table


def _from_polars(frame: Any) -> pa.Table:
    import polars as pl

    # Arrow has neither Python objects nor integers of 128 bits.
    foreign = [
        pl.Series(name, _as_text(frame[name].to_list()))
        for name, kind in frame.schema.items()
        if kind in (pl.Object, pl.Int128, pl.UInt128)
    ]
    return pa.table(frame.with_columns(foreign) if foreign else frame)


def _from_pandas(frame: Any) -> pa.Table:
    columns = [_from_series(series) for _, series in frame.items()]
    return pa.table(columns, names=[str(label) for label in frame.columns])


def _from_series(series: Any) -> pa.Array:
    if isinstance(series.dtype, sys.modules["pandas"].SparseDtype):
        series = series.sparse.to_dense()
    if series.dtype != object or _is_uniform(series.dropna()):
        try:
            return pa.array(series.values if series.dtype.kind in "biuf" else series, from_pandas=True)
        except (pa.ArrowException, OverflowError, TypeError):
            pass
    missing = series.isna().tolist()
    return _as_text([None if gone else value for value, gone in zip(series.tolist(), missing, strict=True)])


def _is_uniform(values: Any) -> bool:
    """pyarrow would make True 1.0 among floats, a number a date among dates, and text bytes among bytes."""
    inferred = sys.modules["pandas"].api.types.infer_dtype(values)
    if inferred in ("mixed", "mixed-integer", "date"):
        return len(set(map(type, values))) == 1
    return True


def _as_text(values: Sequence[object]) -> pa.Array:
    return arrays.texts([None if value is None else str(value) for value in values])
