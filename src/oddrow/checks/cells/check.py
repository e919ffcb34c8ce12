"""The check itself: screen the cells, measure them, judge them, and name the slips."""

from collections.abc import Iterator
from typing import Self, cast, get_args

import numpy as np

from oddrow.checks.base import Check, Rows
from oddrow.checks.cells.diagnosis import diagnosed
from oddrow.checks.cells.floors import FLOORS, LOG_ODDS, Floor, meets_any
from oddrow.checks.cells.hearing import Measured, measure, suspects
from oddrow.checks.cells.judge import Judges, dirt, probability, trained
from oddrow.checks.cells.reasons import describe
from oddrow.checks.cells.scene import Scene
from oddrow.checks.cells.witnesses import AnyWitness
from oddrow.checks.cells.witnesses.context import SUSPECT
from oddrow.checks.wording import Statement
from oddrow.columns.schema import Schema
from oddrow.core.arrays import Floats
from oddrow.core.findings import Cause, Finding, Findings
from oddrow.detectors.auto.scorer import AutoScorer
from oddrow.detectors.base import Scorer
from oddrow.settings import Settings

_ROWS_AT_A_TIME, _ROWS_FOR_PRIORS = 32_768, 3000
_HOPELESS = -7.0
"""Log odds of one in a thousand, at which a cell is no longer worth the judge's later trees."""


class Slips(Check, frozen=True):
    witnesses: list[AnyWitness]
    judges: Judges
    priors: tuple[float, ...]
    """For each column, the log odds that are added because the rest of the table has many slips."""
    distance_weight: float = 0.25
    """Trees cannot tell far from very far, so log odds also rise with the log distance past the last bin."""
    least_log_odds: float = -4.0
    """A cell with less, under one chance in fifty, leaves its row to be ranked by the detector."""
    most_pooled: float = 0.95
    most_for_spelling: float = 3.0
    """A stray capital or space is a sure slip but a small one, so it ranks no higher than 95%."""
    hopeless: float = _HOPELESS
    floors: tuple[Floor, ...] = ()
    floor_log_odds: float = LOG_ODDS

    @classmethod
    def learn(cls, sample: Rows, settings: Settings) -> Self | None:
        if not isinstance(sample.scorer, AutoScorer):
            return None
        scene = _scene(sample)
        witnesses, judges = [kind.learn(scene) for kind in get_args(AnyWitness)], trained()
        if len(scene) > _ROWS_FOR_PRIORS:
            scene = scene.take(np.arange(0, len(scene), len(scene) // _ROWS_FOR_PRIORS))
        cells = measure(witnesses, scene, *suspects(witnesses, scene, scene.schema.kinds))
        log_odds = judges.slip.log_odds(cells.measurements, len(cells), _HOPELESS)
        priors = judges.dirt_weight * dirt(
            log_odds, cells.columns, np.ones(len(cells)), len(scene), len(scene.schema.columns)
        )
        return cls(witnesses=witnesses, judges=judges, priors=tuple(priors.tolist()), floors=FLOORS)

    def validate(self, schema: Schema, scorer: Scorer) -> None:
        if not isinstance(scorer, AutoScorer):
            raise ValueError("only the default method has witnesses")
        if len(self.priors) != len(schema.columns) or not np.isfinite(self.priors).all():
            raise ValueError("the priors do not match the columns")
        for witness in self.witnesses:
            witness.validate(schema)

    def find(self, rows: Rows) -> Findings:
        parts = []
        for first in range(0, len(rows), _ROWS_AT_A_TIME):
            part = (
                rows
                if len(rows) <= _ROWS_AT_A_TIME
                else rows.take(np.arange(first, min(first + _ROWS_AT_A_TIME, len(rows))))
            )
            found = self._find(part)
            parts.append(found.replace(row=first + found["row"]))
        return Findings.joined(parts)

    def describe(self, rows: Rows, findings: list[Finding]) -> Iterator[Statement]:
        return describe(self.witnesses, _scene(rows), rows, findings)

    def _find(self, rows: Rows) -> Findings:
        scene = _scene(rows)
        cells = measure(
            self.witnesses, scene, *suspects(self.witnesses, scene, rows.focus or rows.schema.kinds)
        )
        log_odds = self.judges.slip.log_odds(cells.measurements, len(cells), self.hopeless)
        log_odds += self.distance_weight * np.log1p(np.nan_to_num(cells["past the last bin"]))
        log_odds = self._pooled(log_odds + np.take(self.priors, cells.columns), cells)
        log_odds = np.where(
            meets_any(self.floors, cells), np.maximum(log_odds, self.floor_log_odds), log_odds
        )
        kept = log_odds > self.least_log_odds
        found = diagnosed(self.witnesses, self.judges, scene, cells, kept, probability(log_odds))
        cosmetic = found["cause"] == Cause.SPELLING
        log_odds = np.where(cosmetic, np.minimum(log_odds[kept], self.most_for_spelling), log_odds[kept])
        return found.replace(confidence=probability(log_odds), score=rows.calibration.threshold + log_odds)

    def _pooled(self, log_odds: Floats, cells: Measured) -> Floats:
        """Where two usual values contradict each other, one of them is a slip even if nothing tells which.

        So the likelier of a row's two most doubted such cells is given the chances of both.
        """
        usual = np.flatnonzero((cells["marginal evidence"] < SUSPECT) & (cells["misfit"] == 0))
        ranked = usual[np.lexsort((-log_odds[usual], cells.rows[usual]))]
        rows = cells.rows[ranked]
        leads = np.flatnonzero(np.append(True, rows[1:] != rows[:-1])[:-1] & (rows[1:] == rows[:-1]))
        first, second = ranked[leads], ranked[leads + 1]
        both = np.minimum(probability(log_odds[first]) + probability(log_odds[second]), self.most_pooled)
        pooled = log_odds.copy()
        pooled[first] = np.maximum(log_odds[first], np.log(both / (1 - both)))
        return pooled


def _scene(rows: Rows) -> Scene:
    return Scene(rows.schema, cast(AutoScorer, rows.scorer).conditionals, rows.parsed)
