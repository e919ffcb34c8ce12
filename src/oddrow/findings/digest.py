"""A bounded summary of any number of findings, for the terminal and the report."""

from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import polars as pl
import pyarrow as pa

from oddrow.batches import pick
from oddrow.detectors.base import Floats
from oddrow.findings.wording import listed, percent

ROWS_KEPT = 1000
_KEPT_FOR_EACH_CAUSE = 3
_STEPS = 200


class Checked(NamedTuple):
    """A batch and its findings, row for row."""

    cells: pa.RecordBatch
    findings: pl.DataFrame
    """row, line (if from a file), score, p_value, is_outlier, column, expected, reason, cause, odd."""

    @property
    def public(self) -> pl.DataFrame:
        """The findings as users get them."""
        return self.findings.drop("row", "cause", "odd")


@dataclass
class Digest:
    threshold: float
    rows: int = 0
    flagged: int = 0
    above_threshold: int = 0
    causes: Counter[tuple[str, str]] = field(default_factory=Counter)
    """Flagged rows for each blamed column and sort of fault."""
    highest: Checked | None = None
    """The highest rows, and the highest few of each cause, from the top down."""
    _steps: Counter[int] = field(default_factory=Counter)

    def add(self, batch: Checked) -> None:
        findings = batch.findings
        scores = findings["score"].to_numpy()
        flagged = findings.select("column", "cause").filter(findings["is_outlier"])
        self.rows += len(findings)
        self.flagged += len(flagged)
        self.above_threshold += int((scores > self.threshold).sum())
        self.causes.update(flagged.iter_rows())
        steps, rows = np.unique(np.floor(np.arcsinh(scores - self.threshold) * _STEPS), return_counts=True)
        self._steps.update(dict(zip(steps.astype(int).tolist(), rows.tolist(), strict=True)))
        self._keep_highest(batch, scores)

    def _keep_highest(self, batch: Checked, scores: Floats) -> None:
        kept = self.highest
        full = kept is not None and len(kept.findings) >= ROWS_KEPT
        bar = kept.findings["score"][ROWS_KEPT - 1] if kept and full else -np.inf
        high = scores > bar
        if high.sum() > ROWS_KEPT:
            high = scores >= np.partition(scores, -ROWS_KEPT)[-ROWS_KEPT]
        contenders = np.flatnonzero(high | batch.findings["is_outlier"].to_numpy())
        best = contenders[_worth_keeping(batch.findings[contenders])]
        cells, findings = pick(batch.cells, best), batch.findings[best]
        if kept:
            cells, findings = pa.concat_batches([kept.cells, cells]), pl.concat([kept.findings, findings])
        best = _worth_keeping(findings)
        self.highest = Checked(pick(cells, best), findings[best])

    def histogram(self) -> tuple[Floats, Floats]:
        """Scores, each the middle of a narrow bin that does not span the threshold, and their rows."""
        steps = np.array(sorted(self._steps))
        return self.threshold + np.sinh((steps + 0.5) / _STEPS), np.array([self._steps[s] for s in steps])

    def drift(self, usual_share: float) -> str | None:
        """A notice if far more rows are odd than in the training table, where `usual_share` were."""
        if self.above_threshold < max(10, (0.05 + 2 * usual_share) * self.rows):
            return None
        blamed: Counter[str] = Counter()
        for (column, _), rows in self.causes.items():
            blamed[column] += rows
        main = [column for column, rows in blamed.most_common(5) if rows >= 0.1 * self.flagged]
        names = main or [column for column, _ in blamed.most_common(3)]
        return (
            f"{percent(self.above_threshold, self.rows)} of the rows are odd, against {usual_share:.1%} when "
            "the model was fitted. The table itself has probably changed"
            f"{', in ' * bool(names)}{listed(names)}. If that is intended, fit again, "
            "with --ignore for a column that will keep changing."
        )


def _worth_keeping(findings: pl.DataFrame) -> np.typing.NDArray[np.int64]:
    place = pl.int_range(pl.len())
    ranked = findings.select("score", "row", "is_outlier", "column", "cause", place=place)
    ranked = ranked.sort("score", "row", descending=[True, False])
    example = pl.col("is_outlier") & (place.over("column", "cause") < _KEPT_FOR_EACH_CAUSE)
    return ranked.filter((place < ROWS_KEPT) | example)["place"].to_numpy()
