"""One column of a batch, in a form that is the same whatever format carried it."""

import json
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
import polars as pl
import pyarrow as pa
from numpy.typing import NDArray

from oddrow.core.arrays import Bools, Floats, Ints
from oddrow.core.batches import nested_values
from oddrow.core.cached import cached_property

T = TypeVar("T", bound=np.generic)


@dataclass(frozen=True)
class Cells:
    """Cells as numbers, instants or text. Text is held once per distinct value, and so parsed once."""

    values: pl.Series
    index: NDArray[np.integer] | None = None
    """Each row's place in `values`. None when there is a value for every row."""

    @classmethod
    def of(cls, array: pa.Array) -> "Cells":
        if pa.types.is_dictionary(array.type):
            values, index = _simplified(array.dictionary), _series(array.indices)
            if index.has_nulls():
                values, index = values.extend_constant(None, 1), index.cast(pl.Int64).fill_null(len(values))
            return cls(values, index.to_numpy())
        if pa.types.is_string(array.type) or pa.types.is_large_string(array.type):
            return cls.of(array.dictionary_encode())
        cells = cls(_simplified(array))
        return cells.distinct() if cells.is_text else cells

    def spread(self, by_value: NDArray[T], out: NDArray[T] | None = None) -> NDArray[T]:
        """From one entry for each of `values` to one for each row."""
        if self.index is not None:
            return by_value.take(self.index, out=out, mode="clip")  # The default mode writes `out` twice.
        if out is not None:
            out[:] = by_value
        return by_value

    def take(self, rows: Ints) -> "Cells":
        """Some rows. `values` stay the same, so a `Reading` of these cells holds for the result too."""
        return Cells(self.values, rows if self.index is None else self.index[rows])

    def without(self, codes: tuple[str, ...]) -> "Cells":
        """The same rows, blank where a cell is one of these codes. 999 is also 999.0."""
        if not codes:
            return self
        numbers = pl.Series(codes).cast(pl.Float64, strict=False).drop_nulls()
        text = self.text.str.strip_chars()
        coded = text.is_in(list(codes)) | text.str.replace(r",(0*|\d\d?)$", ".${1}").cast(
            pl.Float64, strict=False
        ).is_in(numbers.to_list())
        return Cells(self.values.clone().scatter(coded.arg_true(), None), self.index)

    def distinct(self) -> "Cells":
        """The same rows, with each value once, in order of first appearance."""
        rows = self.by_row
        if len(rows) == 1:  # One row is scored often, and in a hurry.
            return Cells(rows, np.zeros(1, np.int32))
        encoded = rows.rechunk().to_arrow().dictionary_encode(null_encoding="encode")
        return Cells(_series(encoded.dictionary), _series(encoded.indices).to_numpy())

    @property
    def by_row(self) -> pl.Series:
        return self.values if self.index is None else self.values[self.index]

    @property
    def is_text(self) -> bool:
        return self.values.dtype == pl.String

    @cached_property
    def counts(self) -> NDArray[np.int64]:
        """Rows for each of `values`."""
        if self.index is None:
            return np.ones(len(self.values), dtype=np.int64)
        return np.bincount(self.index.astype(np.intp), minlength=len(self.values))

    @cached_property
    def text(self) -> pl.Series:
        """Each of `values` as a CSV file would spell it, and "" for a null."""
        values = self.values
        if values.dtype.is_float():
            text = values.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
        elif values.dtype == pl.Datetime:
            text = values.dt.to_string("%Y-%m-%d %H:%M:%S%.f").str.strip_suffix(" 00:00:00")
        else:
            text = values.cast(pl.String)
        return text.fill_null("") if text.has_nulls() else text

    @cached_property
    def floats(self) -> Floats:
        """Each of `values` that is a number as a program writes it, or else NaN."""
        return self.text.cast(pl.Float64, strict=False).to_numpy()

    @cached_property
    def plain(self) -> Bools:
        """Which of `values` are finite `floats`. They need no closer look."""
        return np.isfinite(self.floats)

    def row_text(self) -> list[str]:
        return (self if self.index is None else Cells(self.by_row)).text.to_list()


class BatchCells(dict[str, Cells]):
    """The columns of a batch, each made once, when it is first asked for."""

    def __init__(self, batch: pa.RecordBatch) -> None:
        self.batch = batch

    def __missing__(self, name: str) -> Cells:
        self[name] = Cells.of(self.batch[name])
        return self[name]


def _series(array: pa.Array) -> pl.Series:
    return pl.Series("cell", array)


def _simplified(array: pa.Array) -> pl.Series:
    """Integers, 64-bit floats and instants stay as they are. All else becomes text."""
    kind = array.type
    if pa.types.is_timestamp(kind) and (kind.tz or "").startswith(("+", "-")):
        # polars has no zone for an offset such as +05:30. The instants stay the same.
        return _series(array.cast(pa.timestamp(kind.unit, "UTC")))
    if pa.types.is_integer(kind) or pa.types.is_float64(kind) or pa.types.is_timestamp(kind):
        return _series(array)
    if pa.types.is_floating(kind) or pa.types.is_decimal(kind):
        # By way of text, so that a 32-bit 0.1 is the 0.1 of a CSV file and a long id keeps its digits.
        text = _series(array.cast(pa.string()))
        whole = pa.types.is_decimal(kind) and kind.scale == 0
        return text if whole else text.cast(pl.Float64)
    if pa.types.is_date(kind):
        return _series(array).cast(pl.Datetime("ms"))
    if pa.types.is_duration(kind):
        return _series(array).dt.total_seconds(fractional=True)
    if pa.types.is_string(kind) or pa.types.is_large_string(kind) or pa.types.is_boolean(kind):
        return _series(array).cast(pl.String)
    return pl.Series("cell", [_spelled(cell) for cell in nested_values(array)], dtype=pl.String)


def _spelled(cell: object) -> str | None:
    if isinstance(cell, bytes):
        return cell.hex()
    if isinstance(cell, list | dict):
        return json.dumps(cell, ensure_ascii=False, default=str)
    return None if cell is None else str(cell)
