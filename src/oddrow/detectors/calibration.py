"""What a score means, learned from rows that the detector had not seen."""

import math

import msgspec
import numpy as np

from oddrow.core.arrays import Floats, Ints
from oddrow.core.encoded import Encoded
from oddrow.detectors.base import Detector, Scorer

_HELD_OUT = 0.25
"""The share of rows that give the reference scores: a usual split."""
_MOST_HELD_OUT = 10_000
"""Enough for p-values down to one in 10,000."""
_ROWS_TO_SPARE = 12_000
"""A smaller table is learned whole, at the cost of more fits. A judgement of when rows can be spared."""
_ROWS_FOR_ONE_FOLD = 2_000
"""One trial fit then gives 500 reference scores. A smaller table gets two."""
_TAIL = 1e-4
"""The share of ordinary rows that the papers' methods may flag: one false flag in a middling table."""
CERTAIN = 25.0
"""The step for a certain fault under the default method, in log odds: more than the judge gives any cell."""
_STEPS = 10
"""Under the others, a step is a tenth of the way from the median score to the threshold."""


class Calibration(msgspec.Struct, frozen=True, eq=False):
    reference: Floats
    """The sorted scores that new rows like the training rows get."""
    threshold: float
    """Rows above it are flagged when no rate is given."""
    step: float
    """What each certain fault, such as a broken rule, adds to a score."""

    def __post_init__(self) -> None:
        if self.reference.ndim != 1 or not len(self.reference) or not np.isfinite(self.reference).all():
            raise ValueError("the reference scores are not a list of numbers")

    def p_values(self, scores: Floats) -> Floats:
        """The chance that a row like the training rows scores at least as high."""
        at_least = len(self.reference) - np.searchsorted(self.reference, scores, side="left")
        return (at_least + 1) / (len(self.reference) + 1)

    def lifted(self, scores: Floats, faults: Ints | int = 1) -> Floats:
        """The scores of rows with certain faults: above the threshold, by a step for each."""
        return np.maximum(scores, self.threshold) + self.step * faults


def tail_threshold(scores: Floats) -> float:
    """The score that one row in 10,000 would pass, if the tail went on falling as it does from 50% to 90%."""
    median, upper = np.quantile(scores, [0.5, 0.9])
    return float(upper + (upper - median) * math.log(0.1 / _TAIL) / math.log(5))


def fit_calibrated(
    detector: Detector, rows: Encoded, rng: np.random.Generator
) -> tuple[Scorer, Calibration, int]:
    """Fit a detector and find out how it scores unseen rows. Also gives how many rows it learned from."""
    order = rng.permutation(len(rows))
    size = min(int(_HELD_OUT * len(rows)), _MOST_HELD_OUT)

    def split(fold: int) -> tuple[Encoded, Encoded]:
        held = np.zeros(len(rows), dtype=bool)
        held[order[fold * size : (fold + 1) * size]] = True
        return rows.take(~held), rows.take(held)

    spare = len(rows) >= _ROWS_TO_SPARE
    if spare:
        learned, held_out = split(0)
        scorer = detector.fit(learned, rng)
        reference = scorer.score(held_out)
    else:
        # A small table cannot spare rows. Trial fits show where unseen rows rank among learned ones, and
        # the same ranks among the scores of the full fit stand for its own unseen rows.
        scorer = detector.fit(rows, rng)
        own, parts = np.sort(scorer.score(rows)), []
        for learned, held_out in map(split, range(1 if len(rows) >= _ROWS_FOR_ONE_FOLD else 2)):
            trial = detector.fit(learned, rng)
            parts.append(at_same_rank(trial.score(held_out), np.sort(trial.score(learned)), own))
        reference = np.concatenate(parts)
    threshold = scorer.threshold()
    if threshold is None:
        # Rounding must not tip a table's commonest row over a threshold that lies on it.
        threshold = max(tail_threshold(reference), scorer.floor())
        threshold += 1e-9 * (1 + abs(threshold))
    reference = np.sort(reference)
    step = max(threshold - float(reference[len(reference) // 2]), 1.0) / _STEPS
    if scorer.threshold() is not None:
        step = CERTAIN
    return scorer, Calibration(reference, threshold, step), len(rows) - size * spare


def at_same_rank(scores: Floats, among: Floats, target: Floats) -> Floats:
    """Quantile mapping from sorted `among` to sorted `target`. A score past the end keeps its lead."""
    rank = (np.searchsorted(among, scores, "left") + np.searchsorted(among, scores, "right")) / 2
    place = np.minimum(rank / len(among) * len(target), len(target) - 1).astype(np.int64)
    return np.asarray(target[place] + np.maximum(scores - among[-1], 0))
