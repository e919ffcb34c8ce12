"""One table checked against one model, as a stream."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import polars as pl
import pyarrow as pa

from oddrow.batches import in_parallel, pick
from oddrow.columns.cells import Cells
from oddrow.columns.schema import Parsed, check_names, naming
from oddrow.detectors.base import Floats, Ints
from oddrow.findings.digest import Checked, Digest
from oddrow.findings.flags import Cut, Quota
from oddrow.findings.judge import Judge
from oddrow.passes import Progress, cells_at, count_rows, numbered, quiet, read
from oddrow.tables import Batch, Table


@dataclass
class Check:
    table: Table
    judge: Judge
    quota: Quota
    threads: int
    progress: Progress = quiet
    table_rows: int | None = None
    """Known only in a scan."""
    learned: tuple[Floats, float] | None = None
    """The detector's scores and floor, in a scan that learned from every row."""
    usual_share: float | None = None
    """For new rows: the share of the training rows that were above the threshold."""
    digest: Digest = field(init=False)
    """Complete once `batches` has run to its end."""

    def batches(self) -> Iterator[Checked]:
        """The findings, in the table's order."""
        cut = self._cut

        def check(item: tuple[int, Batch]) -> Checked:
            first, batch = item
            parsed, scores = self._scored(item)
            findings = self.judge.findings(batch.cells, parsed, scores, cut.flags(scores, first))
            places = {"row": first + np.arange(len(scores))}
            if batch.lines is not None:
                places["line"] = batch.lines
            return Checked(batch.cells, pl.DataFrame(places).hstack(findings))

        self.digest = Digest(self.judge.calibration.threshold)
        batches = read(self.table, None, self.progress, "scoring")
        for checked in in_parallel(check, numbered(batches), self.threads):
            self.digest.add(checked)
            yield checked

    def cells_at(self, rows: Ints) -> pa.RecordBatch:
        """The modelled cells of these rows, in the order given."""
        wanted, back = np.unique(rows, return_inverse=True)
        return pick(cells_at(self.table.batches(self._modelled), wanted, self.threads), back)

    def headline(self) -> list[str]:
        rows, flagged = self.digest.rows, self.digest.flagged
        return [
            f"{self.table.name}: {rows:,} row{'s' * (rows != 1)}, {self.judge.schema.summary()}",
            f"{flagged:,} row{'s' * (flagged != 1)} flagged",
        ]

    def identifier(self, given: str | None) -> str | None:
        """The column that names a row."""
        if given is None:
            return self.judge.schema.identifier
        with naming(self.table.name):
            check_names([given], self.table.schema.names, "--id")
        return given

    def highest(self, most: int, identifier: str | None = None) -> pl.DataFrame:
        """The highest rows, flagged or not: line or row, id (if any), score, is_outlier, column, reason."""
        if (kept := self.digest.highest) is None:
            return pl.DataFrame()
        cells, findings = kept.cells.slice(0, most), kept.findings.head(most)
        verdicts = list(self.judge.inquire(cells).verdicts())
        identifier = self.identifier(identifier)
        ids = {"id": pl.Series(Cells.of(cells[identifier]).row_text())} if identifier else {}
        return findings.select("line" if "line" in findings else "row").with_columns(
            **ids,
            score=findings["score"],
            is_outlier=findings["is_outlier"],
            column=pl.Series([cell.column for cell in verdicts]),
            reason=pl.Series([cell.statement.reason for cell in verdicts]),
        )

    @property
    def notices(self) -> list[str]:
        """What the user should know, once `batches` has run to its end."""
        notices, digest = list(self.table.notices), self.digest
        if self.quota.top is not None and digest.flagged < self.quota.most(digest.rows):
            notices.append(
                f"Only {digest.flagged:,} of the {self.quota.top:,} rows asked for are flagged: that is this "
                "method's upper bound on the number of outliers."
            )
        if self.usual_share is not None and (drift := digest.drift(self.usual_share)):
            notices.append(drift)
        return notices

    @property
    def _modelled(self) -> list[str]:
        return list(self.judge.schema.kinds)

    @cached_property
    def _cut(self) -> Cut:
        if not self.quota.given:
            return Cut(self.judge.calibration.threshold)
        rows = self.table_rows
        if rows is None and self.quota.contamination is not None:
            rows = count_rows(self.table, self.progress)
        batches = numbered(read(self.table, self._modelled, self.progress, "ranking"))
        scores = in_parallel(lambda item: self._scored(item)[1], batches, self.threads)
        floor = self.learned[1] if self.learned else self.judge.scorer.floor()
        return self.quota.cut(scores, rows or self.quota.top or 0, floor)

    def _scored(self, item: tuple[int, Batch]) -> tuple[Parsed, Floats]:
        first, batch = item
        parsed = self.judge.schema.encode(batch.cells)
        known = self.learned[0][first : first + len(batch)] if self.learned else None
        return parsed, self.judge.scores(parsed, known)
