"""From rows with verdicts to what a model keeps of them."""

import hashlib
from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from msgspec import structs

from oddrow.checks.base import Rows
from oddrow.checks.verdicts.applying import Verdicts
from oddrow.checks.verdicts.keys import Keys, finding_keys, row_keys
from oddrow.core.arrays import Bools, Floats, Ints
from oddrow.core.findings import Findings
from oddrow.detectors.auto.likeness import Inputs, Likeness, inputs_of
from oddrow.detectors.auto.scorer import AutoScorer
from oddrow.detectors.base import Scorer
from oddrow.detectors.calibration import Calibration

TOP_CHANCE, POWER = 0.4, 2
"""A row with a share u of all rows below it is real with chance TOP_CHANCE u^POWER, before any verdict.

Both were set by hand, with the review benchmark in view. A lower power lets verdicts lift rows from further
down.
"""
_KNOTS, _SLOPE = 200, 1e-3
"""The points of the curve from scores to chances, and a slight rise that keeps it invertible."""
_ROOM_ABOVE, _ROOM_BELOW, _FLOOR_BELOW = 500, 20, 10
"""The span of the scores over these is the room under the threshold for rows that verdicts lift, the room
under the lowest score for rows that they sink, and the distance from there to rows marked fine."""
_PARTITIONING = 0x0DD_0003
"""Names this use of the seed, so that its draws are independent of the others."""


class Examples(NamedTuple):
    """Rows with verdicts, as the model measures them. They stay in memory and are never saved."""

    keys: Keys
    real: Bools
    scores: Floats
    inputs: Inputs
    finding_rows: Keys
    finding_keys: Keys
    """For each finding that a verdict covers: its row's key, and its own."""

    @classmethod
    def of(cls, rows: Rows, found: Findings, ranks: Floats, real: Bools, salt: str) -> Self:
        """`ranks` are the scores of the rows without their findings."""
        keys, scores, scorer = row_keys(rows, salt), ranks.copy(), rows.scorer
        np.maximum.at(scores, found["row"], found["score"])
        covered = [finding_keys(rows, found, salt, doublings) for doublings in (-1, 0, 1)]
        inputs = np.empty((0, len(rows)), np.uint32)
        if isinstance(scorer, AutoScorer):
            inputs = inputs_of(rows.parsed.encoded, scorer.conditionals)
        # Rows like a fine one lose its findings, and so they start from their ranks.
        scores = np.where(real, scores, ranks)
        return cls(keys, real, scores, inputs, np.tile(keys[found["row"]], 3), np.concatenate(covered))

    @classmethod
    def joined(cls, parts: Sequence["Examples"]) -> Self:
        return cls(*(np.concatenate(arrays, axis=-1) for arrays in zip(*parts, strict=True)))

    def then(self, later: "Examples") -> "Examples":
        """With later verdicts, which replace the earlier ones on the same rows."""
        return Examples.joined([self._take(np.flatnonzero(~np.isin(self.keys, later.keys))), later])

    def distinct(self) -> "Examples":
        """Each row once with each of its verdicts, in an order that does not depend on the files'."""
        return self._take(np.unique(np.column_stack([self.keys, self.real]), axis=0, return_index=True)[1])

    def _take(self, rows: Ints) -> "Examples":
        kept = np.isin(self.finding_rows, self.keys[rows])
        return Examples(
            self.keys[rows],
            self.real[rows],
            self.scores[rows],
            self.inputs.take(rows, axis=1),
            self.finding_rows[kept],
            self.finding_keys[kept],
        )


class Review(NamedTuple):
    """The examples so far, so that more can be learned together with them."""

    earlier: Verdicts
    """Those of a model file, whose examples are gone."""
    examples: Examples | None

    def then(self, later: Examples) -> "Review":
        return Review(self.earlier, later if self.examples is None else self.examples.then(later))

    def verdicts(self, scorer: Scorer) -> Verdicts:
        return self.earlier if self.examples is None else _learned(self.earlier, self.examples, scorer)


def no_verdicts(scorer: Scorer, calibration: Calibration, seed: int) -> Verdicts:
    """What a model starts from. It moves no row."""
    reference, threshold = calibration.reference, calibration.threshold
    least = min(float(reference[0]), threshold - 1)
    span = threshold - least
    highest = threshold - span / _ROOM_ABOVE
    scores = np.unique(np.quantile(reference, np.linspace(0, 1, _KNOTS), method="lower"))
    scores = np.append(scores[scores < highest], highest)
    ranks = sum(np.searchsorted(reference, scores, side) for side in ("left", "right")) / (2 * len(reference))
    chances = TOP_CHANCE * ranks**POWER + _SLOPE * np.arange(1, len(scores) + 1) / len(scores)
    likeness = None
    if isinstance(scorer, AutoScorer):
        likeness = Likeness.draw(scorer.conditionals, np.random.default_rng([seed, _PARTITIONING]))
    none = np.empty(0, np.int64)
    return Verdicts(
        hashlib.blake2b(reference.tobytes(), digest_size=16).hexdigest(),
        *(none, none, none, none),
        likeness,
        np.array([least - span / _ROOM_BELOW, *scores, threshold]),
        np.array([-2.0, *chances, 2.0]),  # A chance plus its shift can lie outside 0 to 1.
        least - span / _FLOOR_BELOW,
    )


def _learned(earlier: Verdicts, examples: Examples, scorer: Scorer) -> Verdicts:
    """Add the examples. Where equal rows have both verdicts, real counts, so that nothing is hidden."""
    examples, likeness = examples.distinct(), earlier.likeness
    real = examples.keys[examples.real]
    fine = np.setdiff1d(examples.keys, real)
    of_real = np.isin(examples.finding_rows, real)
    confirmed, dismissed = examples.finding_keys[of_real], examples.finding_keys[~of_real]
    if likeness is not None and isinstance(scorer, AutoScorer):
        targets = examples.real - earlier.prior(examples.scores)
        likeness = likeness.updated(examples.inputs, targets, scorer.conditionals)
    return structs.replace(
        earlier,
        real=np.union1d(np.setdiff1d(earlier.real, fine), real),
        fine=np.union1d(np.setdiff1d(earlier.fine, real), fine),
        confirmed=np.union1d(earlier.confirmed, confirmed),
        dismissed=np.union1d(earlier.dismissed, dismissed),
        likeness=likeness,
    )
