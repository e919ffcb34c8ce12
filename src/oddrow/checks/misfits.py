"""Cells that do not fit their column: no number among numbers, a misspelt level, a blank where none are."""

from collections.abc import Iterator
from typing import Self

import numpy as np

from oddrow.checks.base import Check, Rows
from oddrow.checks.wording import Statement
from oddrow.columns.base import Column, Complaint
from oddrow.columns.schema import ParsedColumn
from oddrow.core.arrays import Ints
from oddrow.core.findings import Cause, Finding, Findings
from oddrow.detectors.auto.scorer import AutoScorer
from oddrow.settings import Settings

_BLANK = Complaint(Cause.BLANK, "a value", "it is almost never blank in other rows")


def misfit_rows(column: Column, parsed: ParsedColumn) -> Ints:
    blanks = parsed.rows_where(parsed.reading.blank if column.required else None)
    return np.concatenate([parsed.rows_where(parsed.reading.misfit), blanks])


def complaints(column: Column, parsed: ParsedColumn, rows: Ints) -> list[Complaint]:
    """What is wrong with each of these misfits."""
    cells, blank = parsed.cells.take(rows), parsed.reading.blank
    blanks = np.zeros(len(rows), dtype=bool) if blank is None else cells.spread(blank)
    texts = cells.row_text()
    known = {text: column.complain(text) for text in {texts[place] for place in np.flatnonzero(~blanks)}}
    return [_BLANK if is_blank else known[text] for text, is_blank in zip(texts, blanks, strict=True)]


class Misfits(Check, frozen=True):
    @classmethod
    def learn(cls, sample: Rows, settings: Settings) -> Self | None:
        """Under the default method, the judge decides."""
        return None if isinstance(sample.scorer, AutoScorer) else cls()

    def find(self, rows: Rows) -> Findings:
        parts = []
        for column in rows.schema.by_name:
            parsed = rows.parsed.columns[column.name]
            if len(places := misfit_rows(column, parsed)):
                causes, _, _, suggestions = zip(*complaints(column, parsed, places), strict=True)
                parts.append(
                    Findings.of(
                        places,
                        column=column.name,
                        cause=causes,
                        confidence=1.0,
                        suggestion=suggestions,
                        certainty=[
                            cause is Cause.SPELLING and new is not None
                            for cause, new in zip(causes, suggestions, strict=True)
                        ],
                    )
                )
        found = Findings.joined(parts)
        in_row = np.bincount(found["row"], minlength=len(rows))[found["row"]]
        return found.replace(score=rows.calibration.lifted(rows.scores[found["row"]], in_row))

    def describe(self, rows: Rows, findings: list[Finding]) -> Iterator[Statement]:
        for finding in findings:
            column, text = rows.schema[finding.column], rows.text(finding.row, finding.column)
            complaint = _BLANK if finding.cause is Cause.BLANK else column.complain(text)
            yield rows.wording.misfit(column, text, complaint)
