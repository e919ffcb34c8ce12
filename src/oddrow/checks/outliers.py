"""Rows that the detector scores above its threshold, blamed on their oddest cells."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Self

import numpy as np

from oddrow.checks.attribution import ODD, Attribution, describe_features
from oddrow.checks.base import Check, Rows
from oddrow.checks.misfits import misfit_rows
from oddrow.checks.wording import Statement
from oddrow.core.arrays import Ints
from oddrow.core.findings import Cause, Finding, Findings
from oddrow.detectors.auto.scorer import AutoScorer
from oddrow.settings import Settings

_MAIN_COLUMNS = 3
"""Those that the reason names, for a row that is odd as a whole."""
_DIFFUSE = 0.35
"""A row is odd as a whole if its oddest cell has under about a third of its surprise. A judgement."""


def blamed(rows: Rows, beside_misfits: bool) -> Findings:
    """A finding for each row's most blamed cell, and for any other that is odd in its own right.

    With `beside_misfits`, a row's misfits have findings already and take the place of its most blamed cell.
    """
    attribution = Attribution(rows)
    surprise, ranking = attribution.surprise, attribution.ranking
    judged = np.array([not rows.focus or column.name in rows.focus for column in rows.schema.by_name])
    first = ranking[judged[ranking].argmax(axis=0), np.arange(len(rows))]
    misfit = np.zeros(surprise.shape, dtype=bool)
    for place, column in enumerate(rows.schema.by_name if beside_misfits else ()):
        misfit[place, misfit_rows(column, rows.parsed.columns[column.name])] = True
    chosen = (surprise >= ODD) & ~misfit & judged[:, None]
    chosen[first, np.arange(len(rows))] |= ~misfit[judged].any(axis=0)
    found = attribution.findings(*np.nonzero(chosen))

    total = np.maximum(surprise, 0).sum(axis=0)[found["row"]]
    diffuse = (
        (found["surprise"] < np.minimum(ODD, _DIFFUSE * total))
        & (found["cause"] != Cause.NEW)
        & (not rows.focus)
    )
    causes = [
        Cause.COMBINATION if whole else cause for whole, cause in zip(diffuse, found["cause"], strict=True)
    ]
    return found.replace(cause=causes, confidence=1 - rows.calibration.p_values(found["score"]))


class Outliers(Check, frozen=True):
    @classmethod
    def learn(cls, sample: Rows, settings: Settings) -> Self | None:
        """Under the default method, the judge decides."""
        return None if isinstance(sample.scorer, AutoScorer) else cls()

    def find(self, rows: Rows) -> Findings:
        if not len(above := np.flatnonzero(rows.scores > rows.calibration.threshold)):
            return Findings.listing([])
        # Whether a row is odd in the columns of the focus is decided with all columns in view.
        found = blamed(replace(rows.take(above), focus=()), beside_misfits=True)
        return found.replace(row=above[found["row"]])

    def describe(self, rows: Rows, findings: list[Finding]) -> Iterator[Statement]:
        diffuse = np.array([f.row for f in findings if f.cause is Cause.COMBINATION], dtype=np.int64)
        main: Iterator[Ints] = iter(
            Attribution(rows.take(diffuse)).ranking[:_MAIN_COLUMNS].T if len(diffuse) else []
        )
        for finding, statement in zip(findings, describe_features(rows, findings), strict=True):
            if finding.cause is Cause.COMBINATION:
                names = [rows.schema.by_name[place].name for place in next(main)]
                statement = rows.wording.whole_row(names, statement)
            yield statement
