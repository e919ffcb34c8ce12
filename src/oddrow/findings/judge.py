"""From a batch of cells to its findings."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl
import pyarrow as pa

from oddrow.batches import pick
from oddrow.columns.base import Bools
from oddrow.columns.schema import OWN_PREFIX, Parsed, Schema
from oddrow.detectors.base import Floats, Scorer
from oddrow.findings.blame import Inquiry
from oddrow.findings.calibration import Calibration
from oddrow.findings.wording import Wording

FINDINGS = pl.Schema(
    {
        "score": pl.Float64,
        "p_value": pl.Float64,
        "is_outlier": pl.Boolean,
        "column": pl.String,
        "expected": pl.String,
        "reason": pl.String,
    }
)
OWN_COLUMNS = frozenset(OWN_PREFIX + name for name in ("line", *FINDINGS))
"""What a run adds to a table, and the next run replaces."""


@dataclass(frozen=True)
class Judge:
    """All that a model has learned, as it applies to one table."""

    schema: Schema
    scorer: Scorer
    calibration: Calibration
    sampled: bool

    @cached_property
    def wording(self) -> Wording:
        return Wording(self.schema, self.sampled)

    def scores(self, parsed: Parsed, learned: Floats | None = None) -> Floats:
        """The rows' scores. `learned` has the detector's part of them, if that is known already."""
        scores = self.scorer.score(parsed.encoded) if learned is None else learned
        if not parsed.misfits:
            return scores
        return self.calibration.lifted(scores, np.sum(list(parsed.misfits.values()), axis=0))

    def findings(self, cells: pa.RecordBatch, parsed: Parsed, scores: Floats, flags: Bools) -> pl.DataFrame:
        """The columns of FINDINGS, `cause` and `odd` (columns). Only flagged rows are looked into."""
        said: list[tuple[str | None, ...]] = [(None, None, None, None)]
        odd: list[list[str]] = [[]]
        if len(flagged := np.flatnonzero(flags)):
            inquiry = self.inquire(pick(cells.select(list(self.schema.kinds)), flagged), parsed.take(flagged))
            said += [(cell.column, *cell.statement) for cell in inquiry.verdicts()]
            odd += inquiry.odd_columns
        places = np.where(flags, np.cumsum(flags), 0)
        names = ("column", "expected", "reason", "cause")
        words = {
            n: pl.Series(w, dtype=pl.String).gather(places)
            for n, w in zip(names, zip(*said, strict=True), strict=True)
        }
        words["odd"] = _lists(odd).gather(places)
        return pl.DataFrame(
            {"score": scores, "p_value": self.calibration.p_values(scores), "is_outlier": flags, **words}
        )

    def inquire(self, cells: pa.RecordBatch, parsed: Parsed | None = None) -> Inquiry:
        return Inquiry(self.scorer, self.wording, cells, parsed or self.schema.encode(cells))


def _lists(lists: list[list[str]]) -> pl.Series:
    """`pl.Series(lists)`, without a series for each of them on the way."""
    names = pl.Series([name for names in lists for name in names], dtype=pl.String).to_arrow()
    return pl.Series(
        pa.LargeListArray.from_arrays(pl.Series(np.cumsum([0, *map(len, lists)])).to_arrow(), names)
    )
