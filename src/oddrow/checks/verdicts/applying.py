"""Verdicts as a model holds them, and what they do to a batch's findings and scores."""

from typing import NamedTuple, cast

import msgspec
import numpy as np
from numpy.typing import NDArray

from oddrow.checks.base import Rows
from oddrow.checks.verdicts.keys import Keys, finding_keys, row_keys
from oddrow.core.arrays import Bools, Floats
from oddrow.core.findings import Cause, Findings
from oddrow.detectors.auto.likeness import Likeness, inputs_of
from oddrow.detectors.auto.scorer import AutoScorer
from oddrow.detectors.base import Scorer

_WORTH_SAYING = 0.1
"""The change in a row's chance of being real from which its reason says so. Less would be clutter."""


class Moves(NamedTuple):
    """What verdicts did to each row of a batch."""

    real: Bools
    fine: Bools
    excused: Bools
    """It lost a finding that was marked fine in another row."""
    shifts: Floats
    """In its chance of being real."""
    before: Floats
    """Its score, from the findings that it kept."""

    def remark(self, row: int) -> str:
        if self.real[row] or self.fine[row]:
            return f"Marked {'real' if self.real[row] else 'fine'} in a verdict"
        if self.shifts[row] >= _WORTH_SAYING:
            return "Raised by verdicts on other rows"
        return "Lowered by verdicts on other rows" * bool(
            self.excused[row] or self.shifts[row] <= -_WORTH_SAYING
        )


class Verdicts(msgspec.Struct, frozen=True, eq=False):
    salt: str
    real: NDArray[np.int64]
    fine: NDArray[np.int64]
    """The keys of the rows."""
    confirmed: NDArray[np.int64]
    dismissed: NDArray[np.int64]
    """The keys of their findings."""
    likeness: Likeness | None
    """None unless the method is the default."""
    scores: NDArray[np.float64]
    chances: NDArray[np.float64]
    """Both rise. Between these points, a score stands for a chance of being real, and the other way round."""
    floor: float
    """The score of a row that is marked fine. All others score higher."""

    def validate(self, scorer: Scorer) -> None:
        if self.scores.shape != self.chances.shape or len(self.scores) < 3 or self.chances[-2] <= 0:
            raise ValueError("the scores do not match the chances")
        if self.likeness is not None:
            if not isinstance(scorer, AutoScorer):
                raise ValueError("only the default method can tell which rows are alike")
            self.likeness.check(2 * len(scorer.conditionals.trees))

    def prior(self, scores: Floats) -> Floats:
        """The chance that a row is real, before any verdict. All flagged rows have the same."""
        return np.interp(scores, self.scores[:-1], self.chances[:-1])

    def apply(self, rows: Rows, found: Findings, ranks: Floats) -> tuple[Findings, Floats, Moves]:
        """The findings that stand, and the scores. `ranks` are the scores of the rows without findings."""
        keys = row_keys(rows, self.salt)
        real, fine = _among(keys, self.real), _among(keys, self.fine)
        dropped = fine[found["row"]] | (self._dismissed(rows, found) & ~real[found["row"]])
        excused = np.isin(np.arange(len(rows)), found["row"][dropped])
        found, before, shifts = found.take(~dropped), ranks.copy(), np.zeros(len(rows))
        np.maximum.at(before, found["row"], found["score"])
        if self.likeness is not None:
            conditionals = cast(AutoScorer, rows.scorer).conditionals
            shifts = self.likeness.predict(inputs_of(rows.parsed.encoded, conditionals))
        scores = self._shifted(before, shifts, rows.calibration.threshold)
        scores = np.where(real, rows.calibration.lifted(before), np.where(fine, self.floor, scores))
        return found, scores, Moves(real, fine, excused, shifts, before)

    def _dismissed(self, rows: Rows, found: Findings) -> Bools:
        if not len(found) or not len(self.dismissed):
            return np.zeros(len(found), dtype=bool)
        keys = finding_keys(rows, found, self.salt)
        # The user wrote the rules too, so only a verdict on the very row overrides one.
        rule = np.array([cause is Cause.RULE for cause in found["cause"]])
        return np.asarray(_among(keys, self.dismissed) & ~_among(keys, self.confirmed) & ~rule)

    def _shifted(self, scores: Floats, shifts: Floats, threshold: float) -> Floats:
        """Likeness reorders the flagged rows, and the others, but takes none across the threshold."""
        prior = self.prior(scores)
        start, end = (np.interp(chance, self.chances, self.scores) for chance in (prior, prior + shifts))
        below = (scores + (end - start)).clip(self.scores[0], threshold)
        # The part above the threshold doubles if the chance does, and halves if it falls to nothing.
        factor = np.where(
            shifts > 0, 1 + shifts / self.chances[-2], 1 / (1 + np.abs(shifts) / self.chances[-2])
        )
        above = np.maximum(scores + (scores - threshold) * (factor - 1), np.nextafter(threshold, np.inf))
        return np.where(scores > threshold, above, below)


def _among(keys: Keys, known: Keys) -> Bools:
    """`known` is sorted."""
    return np.asarray(np.searchsorted(known, keys, "right") > np.searchsorted(known, keys, "left"))
