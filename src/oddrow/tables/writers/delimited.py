"""CSV and TSV output."""

import io
from collections.abc import Callable
from typing import BinaryIO

import polars as pl
import pyarrow as pa
import pyarrow.compute as pc

from oddrow.tables import arrays
from oddrow.tables.writers.spelling import as_text

_FORMULA = r"^[\s\p{Z}]*[=+@-]"
# Without letters a signed cell can name no function, cell or program: an amount or a phone number.
_SIGNED_FIGURE = r"[+-][\d\s\p{Z}\p{Sc}.,'’%()/:+-]*(?:\d[eE][+-]?\d+)?"  # noqa: RUF001
_SIGNED_AMOUNT = (
    r"[+-](?:[\d.,'\p{Z}]*\d\p{Z}+(?:[A-Z]{3}|kr\.?|zł|Kč)|(?:R|US)\$ ?[\d.,]+|(?i:inf|infinity))"
)
_HARMLESS = rf"^[\s\p{{Z}}]*(?:[=@]|{_SIGNED_FIGURE}|{_SIGNED_AMOUNT})\s*$"


class DelimitedOutput:
    def __init__(
        self, stream: BinaryIO, schema: pa.Schema, sep: str, raw: bool, notify: Callable[[str], None]
    ) -> None:
        self._stream, self._sep, self._raw, self._notify = stream, sep, raw, notify
        self._notified = False
        self._write([self._cells(arrays.texts([name])) for name in schema.names])

    def write(self, cells: pa.RecordBatch, marked: pa.Array | None = None) -> None:
        if cells.num_rows:
            self._write([self._cells(column) for column in cells.columns])

    def _cells(self, column: pa.Array) -> pl.Series:
        if pa.types.is_dictionary(column.type):
            values, indices = column.dictionary, pl.Series(column.indices)
        else:
            values, indices = column, None
        text = as_text(values)
        # polars writes null as nothing, but empty text as a pair of quotes.
        cells = pl.Series(text).replace("", None)
        if not self._raw and arrays.is_text(values.type):
            runs = pl.Series(would_run(text))
            if runs.any() and (indices is None or runs.gather(indices).any()):
                cells = ("'" + cells).zip_with(runs, cells)
                self._announce()
        return cells if indices is None else cells.gather(indices)

    def _announce(self) -> None:
        if not self._notified:
            self._notified = True
            self._notify(
                "Cells that a spreadsheet would run as formulas got a leading apostrophe. "
                "--raw turns that off."
            )

    def _write(self, columns: list[pl.Series]) -> None:
        frame = pl.DataFrame({str(position): column for position, column in enumerate(columns)})
        # Through a buffer, since polars loses the cause when a write fails.
        buffer = io.BytesIO()
        frame.write_csv(buffer, include_header=False, separator=self._sep)
        self._stream.write(buffer.getbuffer())


def would_run(text: pa.Array) -> pa.Array:
    """Which cells a spreadsheet would take for formulas."""
    begins = pc.match_substring_regex(text, _FORMULA)
    if not pc.any(begins).as_py():
        return begins
    return pc.and_not(begins, pc.match_substring_regex(text, _HARMLESS))
