"""The findings for a table, held in memory."""

import html
import os
import sys
import warnings
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from oddrow.check import Check
from oddrow.errors import OddrowError, OddrowNotice
from oddrow.findings.judge import FINDINGS

if TYPE_CHECKING:
    import pandas as pd

    from oddrow.model import Model

_EXPLANATION = {
    "row": pl.Int64,
    "column": pl.String,
    "value": pl.String,
    "expected": pl.String,
    "surprise": pl.Float64,
    "reason": pl.String,
}


class Result:
    """What `scan` and `Model.score` return."""

    rows: pl.DataFrame
    """In input order: line (for a file), score, p_value, is_outlier, column, expected, reason."""
    model: "Model"
    notices: list[str]
    """What was assumed, skipped or worth a warning. Each is also issued as an `OddrowNotice`."""

    def __init__(self, model: "Model", check: Check, source: object) -> None:
        parts = [batch.public for batch in check.batches()]
        self.rows = pl.concat(parts) if parts else pl.DataFrame(schema=FINDINGS)
        self.model, self.notices, self._check = model, check.notices, check
        pandas = sys.modules.get("pandas")
        self._index: Any = source.index if pandas and isinstance(source, pandas.DataFrame) else None
        for notice in self.notices:
            warnings.warn(notice, OddrowNotice, stacklevel=3)

    def explain(self, rows: int | Iterable[int]) -> pl.DataFrame:
        """One line for each cell of these rows, counted from 0, with each row's most blamed cell first."""
        places = np.array(list(rows) if isinstance(rows, Iterable) else [rows])
        if not len(places):
            return pl.DataFrame(schema=_EXPLANATION)
        if places.dtype.kind not in "iu" or places.min() < 0 or places.max() >= len(self.rows):
            raise OddrowError(f"explain takes row positions from 0 to {len(self.rows) - 1:,}.")
        inquiry = self._check.judge.inquire(self._check.cells_at(places.astype(np.int64)))
        lines = [
            (int(places[c.row]), c.column, c.text, c.statement.expected, c.surprise, c.statement.reason)
            for c in inquiry.all_cells()
        ]
        return pl.DataFrame(lines, schema=_EXPLANATION, orient="row")

    def report(self, path: str | os.PathLike[str], id: str | None = None) -> None:
        """Write the findings as one self-contained page. `id` is the column that names a row."""
        from oddrow.report import write_report

        write_report(self._check, path, id)

    def to_pandas(self) -> "pd.DataFrame":
        """`rows` as a pandas frame, with the index of the table if that was a pandas frame."""
        frame = self.rows.to_pandas()
        return frame if self._index is None else frame.set_axis(self._index)

    def __repr__(self) -> str:
        with self._display():
            return "\n".join([*self._check.headline(), str(self._check.highest(10))])

    def _repr_html_(self) -> str:
        with self._display():
            headline = "<br>".join(map(html.escape, self._check.headline()))
            return f"<p>{headline}</p>{self._check.highest(10)._repr_html_()}"

    @staticmethod
    def _display() -> pl.Config:
        return pl.Config(
            fmt_str_lengths=300,
            float_precision=1,
            tbl_hide_column_data_types=True,
            tbl_hide_dataframe_shape=True,
        )
