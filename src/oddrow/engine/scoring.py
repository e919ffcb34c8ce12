"""From a batch of cells to its findings, scores and flags. Every front scores through here."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

import numpy as np
import polars as pl
import pyarrow as pa

from oddrow.checks.base import Rows
from oddrow.checks.outliers import Outliers, blamed
from oddrow.checks.verdicts import Moves
from oddrow.checks.wording import Statement, Wording
from oddrow.columns.inference import OWN_PREFIX
from oddrow.columns.schema import Parsed
from oddrow.core.arrays import Floats, Ints
from oddrow.core.cached import cached_property
from oddrow.core.findings import Cause, Finding, Findings
from oddrow.engine.copies import Copies
from oddrow.engine.quota import Cut
from oddrow.model.plan import Plan

ROWS = pl.Schema(
    {
        "score": pl.Float64,
        "p_value": pl.Float64,
        "is_outlier": pl.Boolean,
        "column": pl.String,
        "expected": pl.String,
        "reason": pl.String,
    }
)
OWN_COLUMNS = frozenset(OWN_PREFIX + name for name in ("file", "line", *ROWS))
"""What a run adds to a table, and the next run replaces."""
FINDINGS = pl.Schema(
    {
        "row": pl.Int64,
        "column": pl.String,
        "value": pl.String,
        "cause": pl.String,
        "confidence": pl.Float64,
        "suggestion": pl.String,
        "reason": pl.String,
        "group": pl.String,
    }
)


CHANGES = pl.Schema(
    {
        "row": pl.Int64,
        "column": pl.String,
        "old": pl.String,
        "new": pl.String,
        "cause": pl.String,
        "confidence": pl.Float64,
    }
)
_NO_FINDINGS, _NO_CHANGES = pl.DataFrame(schema=FINDINGS), pl.DataFrame(schema=CHANGES)
_NO_WORDS = pl.DataFrame(schema=ROWS).select("column", "expected", "reason").clear(1)
SURE = 0.9
"""A cell is changed only if, nine times in ten, it is a slip and the change undoes it. A judgement: a wrong
change costs more than a slip that is left, and still flagged."""
_HALFWAY = 1.0
"""A row ranks halfway to the threshold when 1 + its oddness in the focus, in nats, equals this. So every row
starts halfway. A judgement: with a larger value, the judge's faint doubts outrank plainly odd rows."""


class Checked(NamedTuple):
    rows: Rows
    findings: Findings
    """Ranked. A row has some exactly if it scores above the threshold, unless a verdict put it there."""
    doubts: Findings
    """Too unlikely to flag a row, but they may rank it."""
    scores: Floats
    moves: Moves | None

    def with_remark(self, row: int, reason: str) -> str:
        """The reason, and what verdicts did to the row."""
        return ". ".join(filter(None, [reason, self.moves and self.moves.remark(row)]))


class Described(NamedTuple):
    finding: Finding
    text: str
    statement: Statement


@dataclass(frozen=True)
class BatchScorer:
    plan: Plan

    @cached_property
    def wording(self) -> Wording:
        return Wording(self.plan.schema, self.plan.training.learned_rows < self.plan.training.table_rows)

    def score(self, cells: pa.RecordBatch, learned: Floats | None = None) -> Checked:
        """`learned` has the detector's scores, if they are known already."""
        parsed = self.plan.schema.parse(cells)
        if learned is not None or (copies := Copies.among(parsed)) is None:
            return self.check(self._rows(parsed, learned))
        few = self._rows(parsed.take(copies.originals))
        return self._checked(self._rows(parsed, few.scores[copies.places]), copies.spread(self.find(few)))

    def rows(self, cells: pa.RecordBatch) -> Rows:
        return self._rows(self.plan.schema.parse(cells))

    def _rows(self, parsed: Parsed, known: Floats | None = None) -> Rows:
        plan = self.plan
        scores = plan.scorer.score(parsed.encoded) if known is None else known
        return Rows(
            plan.schema, plan.scorer, plan.calibration, self.wording, parsed, scores, plan.settings.focus
        )

    def find(self, rows: Rows) -> Findings:
        """Findings and doubts, ranked, before any verdict."""
        found = Findings.joined(check.find(rows).replace(check=check.name()) for check in self.plan.checks)
        return self._wanted(found).ranked()

    def ranks(self, rows: Rows) -> Floats:
        """The scores of rows that have no finding."""
        return np.minimum(
            self._rank_in_focus(rows) if rows.focus else rows.scores, self.plan.calibration.threshold
        )

    def check(self, rows: Rows) -> Checked:
        return self._checked(rows, self.find(rows))

    def _checked(self, rows: Rows, found: Findings) -> Checked:
        scores, moves = self.ranks(rows), None
        if self.plan.verdicts is None:
            np.maximum.at(scores, found["row"], found["score"])
        else:
            found, scores, moves = self.plan.verdicts.apply(rows, found, scores)
        sure = found["score"] > self.plan.calibration.threshold
        return Checked(rows, found.take(sure), found.take(~sure), scores, moves)

    def describe(self, checked: Checked, places: Ints) -> list[list[Described]]:
        """The findings of some rows, in words. A row that has none gets one for what ranks it."""
        if not len(places):
            return []
        rows = checked.rows.take(places)
        scores = checked.scores if checked.moves is None else checked.moves.before
        doubts = checked.doubts.take(checked.doubts["score"] == scores[checked.doubts["row"]])
        found = Findings.joined(
            [checked.findings, doubts.take(np.unique(doubts["row"], return_index=True)[1])]
        )
        found = found.take(np.isin(found["row"], places))
        found = found.replace(row=np.searchsorted(places, found["row"]))
        if len(without := np.setdiff1d(np.arange(len(places)), found["row"])):
            found = Findings.joined([found, self._oddest_cells(rows, without)])
        findings = list(found.ranked())
        statements = {
            check.name(): check.describe(
                rows, [finding for finding in findings if finding.check == check.name()]
            )
            for check in (Outliers(), *self.plan.checks)
        }
        described = (Described(f, rows.text(f.row, f.column), next(statements[f.check])) for f in findings)
        return [list(row) for _, row in groupby(described, lambda each: each.finding.row)]

    def _oddest_cells(self, rows: Rows, places: Ints) -> Findings:
        found = blamed(rows.take(places), beside_misfits=False)
        found = found.replace(row=places[found["row"]], check=Outliers.name())
        # A judge has seen these cells, and did not think them slips.
        judged = not any(isinstance(check, Outliers) for check in self.plan.checks)
        return found.replace(confidence=0.0) if judged else found

    def _rank_in_focus(self, rows: Rows) -> Floats:
        """How odd the rows are in the columns of the focus, squeezed below the threshold."""
        features = np.r_[*(rows.schema.spans[name] for name in rows.focus)].astype(np.int64)
        oddness = rows.scorer.score_features(rows.parsed.encoded, features)
        threshold = rows.calibration.threshold
        lowest = max(rows.scorer.floor(), min(0, threshold - 1))
        return np.asarray(lowest + (threshold - lowest) * (oddness + 1) / (oddness + 1 + _HALFWAY))

    def reason(self, row: list[Described]) -> str:
        others = dict.fromkeys(each.finding.column for each in row)
        return self.wording.with_others(row[0].statement.reason, [*others][1:])

    def results(self, checked: Checked, cut: Cut, first: int) -> tuple[pl.DataFrame, pl.DataFrame]:
        """ROWS and FINDINGS of a batch that starts at row `first`. Only flagged rows are put into words."""
        flags = cut.flags(checked.scores, first)
        flagged = np.flatnonzero(flags)
        described = self.describe(checked, flagged)
        said = [
            (row[0].finding.column, row[0].statement.expected, checked.with_remark(place, self.reason(row)))
            for place, row in zip(flagged.tolist(), described, strict=True)
        ]
        # The first line is all null, and serves every row that is not flagged.
        words = (
            pl.concat([_NO_WORDS, _frame(said, _NO_WORDS)])[
                np.where(flags, np.cumsum(flags), 0)
            ].get_columns()
            if said
            else [column.new_from_index(0, len(flags)) for column in _NO_WORDS]
        )
        rows = pl.DataFrame(
            [
                pl.Series("score", checked.scores),
                pl.Series("p_value", self.plan.calibration.p_values(checked.scores)),
                pl.Series("is_outlier", flags),
                *words,
            ]
        )
        findings = [
            (
                first + place,
                f.column,
                text,
                f.cause.value,
                f.confidence,
                f.suggestion,
                statement.reason,
                f.group,
            )
            for place, row in zip(flagged.tolist(), described, strict=True)
            for f, text, statement in row
        ]
        return rows, _frame(findings, _NO_FINDINGS)

    def changes(self, checked: Checked, first: int) -> pl.DataFrame:
        """The CHANGES that cleaning makes, whichever rows are flagged. A new value of null is a blank."""
        sure = checked.findings.take(checked.findings["certainty"] >= SURE)
        rows = checked.rows.take(sure["row"]) if len(sure) else checked.rows
        lines = [
            (first + f.row, f.column, rows.text(place, f.column), f.suggestion, f.cause.value, f.certainty)
            for place, f in enumerate(sure)
        ]
        return _frame(lines, _NO_CHANGES)

    def _wanted(self, found: Findings) -> Findings:
        """Within the focus, without accepted causes, and for each cell only those of its first check."""
        settings, kept = self.plan.settings, []
        checks: dict[tuple[int, str], str] = {}
        fields = (found[name].tolist() for name in ("row", "column", "cause", "check"))
        for row, column, cause, check in zip(*fields, strict=True):
            # The user's own rules hold whatever the focus.
            judged = not settings.focus or column in settings.focus or cause is Cause.RULE
            wanted = judged and not settings.accepts(column, cause)
            kept.append(wanted and checks.setdefault((row, column), check) == check)
        return found.take(np.array(kept, dtype=bool))


def _frame(lines: Sequence[tuple[object, ...]], like: pl.DataFrame) -> pl.DataFrame:
    return pl.DataFrame(lines, like.schema, orient="row") if lines else like.clear()
