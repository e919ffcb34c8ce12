"""The check itself: screen the cells, measure them, judge them, and name the slips."""

from collections.abc import Iterator
from typing import Self, cast, get_args

import numpy as np

from oddrow.checks.base import Check, Rows
from oddrow.checks.cells.diagnosis import diagnosed
from oddrow.checks.cells.floor import FLOOR, Floor
from oddrow.checks.cells.judge import Judges, probability, trained
from oddrow.checks.cells.measuring import Measured, measure
from oddrow.checks.cells.rates import MOST_CLEANNESS, Rates
from oddrow.checks.cells.reasons import describe
from oddrow.checks.cells.scene import Scene
from oddrow.checks.cells.screening import idle_screens, suspects
from oddrow.checks.cells.witnesses import AnyWitness
from oddrow.checks.cells.witnesses.context import SUSPECT, WIDEST, evidence_by_column, width_penalty
from oddrow.checks.cells.witnesses.spread import spreads_of
from oddrow.checks.wording import Statement
from oddrow.columns.schema import Schema
from oddrow.core.arrays import Floats
from oddrow.core.batch_size import batch_rows
from oddrow.core.findings import Cause, Finding, Findings
from oddrow.core.threads import for_each
from oddrow.detectors.auto.scorer import AutoScorer
from oddrow.detectors.base import Scorer
from oddrow.settings import Settings

ROWS_FOR_RATES = 6000
"""A habit in 0.5% of rows, the rarest that is planted, has 30 cells in so many."""
_CELLS_FOR_RATES = 1_000_000
"""A table of over 166 columns gives fewer rows, to save time."""


class Slips(Check, frozen=True):
    witnesses: list[AnyWitness]
    judges: Judges
    rates: Rates | None
    muted: list[str]
    """The screens that were idle in the sample."""
    cleanness: float
    """What the log odds of every cell lose, because a long table has shown few slips."""
    floor: Floor = FLOOR
    distance_weight: float = 0.5
    """Trees cannot tell far from very far, so log odds also rise with the log distance past the last bin."""
    widest: int = WIDEST
    least_log_odds: float = -4.0
    """A cell with less, under one chance in fifty, leaves its row to be ranked by the detector."""
    cells_pooled: int = 3
    """As in total = price x quantity."""
    most_pooled: float = 0.95
    """Doubts together are never surer than this, since no one cell is known to be the slip."""
    most_for_spelling: float = 3.0
    """A stray capital or space is a sure slip but a small one, so it ranks no higher than 95%."""

    @classmethod
    def learn(cls, sample: Rows, settings: Settings) -> Self | None:
        if not isinstance(sample.scorer, AutoScorer):
            return None
        scene = _scene(sample)
        # Several witnesses need these, and each one's thread would work them out.
        scene.shared(evidence_by_column)
        spreads_of(scene)
        witnesses, judges = for_each(lambda kind: kind.learn(scene), get_args(AnyWitness)), trained()
        if len(scene) > (most := min(ROWS_FOR_RATES, _CELLS_FOR_RATES // len(scene.schema.columns) + 1)):
            scene = scene.take(np.arange(most) * len(scene) // most)
        cells = measure(witnesses, suspects(witnesses, scene))
        log_odds = judges.first_word(cells)
        rates = Rates.of(cells, log_odds, len(scene), len(scene.schema.columns))
        return cls(
            witnesses=witnesses,
            judges=judges,
            rates=rates,
            muted=idle_screens(witnesses, scene, cells, log_odds),
            cleanness=rates.cleanness(len(sample)),
        )

    def validate(self, schema: Schema, scorer: Scorer) -> None:
        if not isinstance(scorer, AutoScorer):
            raise ValueError("only the default method has witnesses")
        if self.rates and self.rates.sums.shape != (3, len(schema.columns)):
            raise ValueError("the rates of slips do not match the columns")
        if not 0 <= self.cleanness <= MOST_CLEANNESS:
            raise ValueError("the rate of slips is impossible")
        for witness in self.witnesses:
            witness.validate(schema)

    def find(self, rows: Rows) -> Findings:
        parts, size = [], batch_rows(len(rows.schema.columns))  # It bounds the memory of measurements.
        for first in range(0, len(rows), size):
            found = self._find(
                rows if len(rows) <= size else rows.take(np.arange(len(rows))[first : first + size])
            )
            parts.append(found.replace(row=first + found["row"]))
        return Findings.joined(parts)

    def describe(self, rows: Rows, findings: list[Finding]) -> Iterator[Statement]:
        return describe(self.witnesses, _scene(rows), rows, findings)

    def _find(self, rows: Rows) -> Findings:
        scene = _scene(rows)
        if not len(chosen := suspects(self.witnesses, scene, {*self.muted})):
            return Findings.listing([])
        cells, log_odds = self._judged(measure(self.witnesses, chosen))
        log_odds -= width_penalty(len(rows.schema.columns), self.widest)
        kept = log_odds > self.least_log_odds
        doubted = cells.take(kept)
        if rows.focus:
            kept &= np.isin(cells.columns, [scene.schema.places[name] for name in rows.focus])
        cells, log_odds = cells.take(kept), log_odds[kept]
        found = diagnosed(self.witnesses, self.judges, scene, cells, probability(log_odds), doubted)
        log_odds = np.where(
            found["cause"] == Cause.SPELLING, np.minimum(log_odds, self.most_for_spelling), log_odds
        )
        return found.replace(confidence=probability(log_odds), score=rows.calibration.threshold + log_odds)

    def _judged(self, cells: Measured) -> tuple[Measured, Floats]:
        """The cells that are not cleared, and their log odds."""
        first, plain = self.judges.first_word(cells), self.floor.holds_for(cells)
        doubted = plain | (first > self.judges.cleared)
        cells, first, plain = cells.take(doubted), first[doubted], plain[doubted]
        log_odds = (
            first
            - self.cleanness
            + self.distance_weight * np.log1p(np.nan_to_num(cells["past the last bin"]))
        )
        if self.rates and self.judges.habit:
            log_odds += self.judges.habit.log_odds(cells.beside(self.rates.measure(cells, first)))
        return cells, np.maximum(self._pooled(log_odds, cells), np.where(plain, self.floor.log_odds, -np.inf))

    def _pooled(self, log_odds: Floats, cells: Measured) -> Floats:
        """Where usual values contradict each other, one of them is a slip even if nothing tells which.

        So the likeliest of a row's such cells is given the chances of the few likeliest.
        """
        usual = np.flatnonzero((cells["marginal evidence"] < SUSPECT) & (cells["misfit"] == 0))
        ranked = usual[np.lexsort((-log_odds[usual], cells.rows[usual]))]
        leads = np.diff(cells.rows[ranked], prepend=-1) > 0
        starts, row = np.flatnonzero(leads), leads.cumsum() - 1
        counted = np.arange(len(ranked)) - starts[row] < self.cells_pooled
        chances = np.bincount(row, probability(log_odds[ranked]) * counted).clip(1e-9, self.most_pooled)
        pooled = log_odds.copy()
        pooled[ranked[starts]] = np.maximum(log_odds[ranked[starts]], np.log(chances / (1 - chances)))
        return pooled


def _scene(rows: Rows) -> Scene:
    return Scene(rows.schema, cast(AutoScorer, rows.scorer).conditionals, rows.parsed)
