"""Wu and Wang's holoentropy detectors, ITB-SP and ITB-SS: a row is odd if removing it lowers the entropy."""

from dataclasses import dataclass
from typing import ClassVar, Literal

import msgspec
import numpy as np
from numpy.typing import NDArray

from oddrow.core.arrays import Floats, Ints
from oddrow.core.cached import cached_property
from oddrow.core.encoded import Encoded, Feature
from oddrow.detectors.base import Blame, Scorer
from oddrow.detectors.scales import MAX_EXPONENT, bulk, xlogx
from oddrow.detectors.settings import Positive, check_settings

BINS = 10
"""Of equal width, for a number. The paper has only categories, and ten is a common choice."""
UNSEEN, MISSING = -2, -1
"""The two slots that follow a feature's levels or bins."""
DECIMALS = 10
"""Outlier factors that agree to this many decimals are tied."""


class Slots(msgspec.Struct, frozen=True, eq=False):
    """How one feature becomes a category."""

    form: Literal["levels", "values", "bins"]
    points: NDArray[np.float64]
    """The few distinct values, or the ends of a range cut into equal bins. Counts are log(1 + x)."""

    @classmethod
    def learn(cls, feature: Feature, values: Floats) -> "Slots":
        if feature.discrete:
            return cls("levels", np.empty(0))
        values = np.log1p(values) if feature.type == "count" else values
        points = np.unique(values[~np.isnan(values)])
        if not 0 < len(points) <= BINS:
            points = np.unique(bulk(values))
        return cls("values", points) if len(points) <= BINS else cls("bins", points[[0, -1]])

    def size(self, feature: Feature) -> int:
        return {"levels": feature.levels, "values": len(self.points), "bins": BINS}[self.form] + 2

    def of(self, feature: Feature, values: Floats) -> Ints:
        values, size = np.log1p(values) if feature.type == "count" else values, self.size(feature)
        if self.form == "levels":
            slot, known = values, values < feature.levels
        elif self.form == "values":
            # The last bits of a logarithm differ between processors, and between versions of numpy.
            slack = 2e-15 * values if feature.type == "count" else 0.0
            nearest = self.points.searchsorted(values - slack)
            point = self.points.take(nearest, mode="clip")
            slot, known = nearest.astype(np.float64), (values - slack <= point) & (point <= values + slack)
        else:
            low, high = self.points
            # A range as wide as float64 needs halving first.
            shrink = 1.0 if max(-low, high) < 1e300 else 0.5
            with np.errstate(over="ignore"):
                position = BINS * ((values * shrink - low * shrink) / (high * shrink - low * shrink))
            slot, known = position.clip(0, BINS - 1), (position >= -1) & (position <= BINS + 1)
        return np.where(known, slot, np.where(np.isnan(values), size + MISSING, size + UNSEEN)).astype(
            np.int64
        )

    def value(self, feature: Feature, slot: int) -> float:
        if self.form == "levels":
            return slot
        along = (slot + 0.5) / BINS
        value = self.points[slot] if self.form == "values" else self.points @ [1 - along, along]
        return float(np.rint(np.expm1(min(value, MAX_EXPONENT))) if feature.type == "count" else value)


@dataclass(frozen=True)
class Tally:
    """The count of each slot of each feature. Rows with an unseen value are not counted: each is unique."""

    counts: list[Floats]
    rows: float
    weighted: bool

    @classmethod
    def of(cls, slots: list[Ints], sizes: list[int], weighted: bool) -> "Tally":
        counts = [np.bincount(s, minlength=n).astype(np.float64) for s, n in zip(slots, sizes, strict=True)]
        for count in counts:
            count[UNSEEN] = 0
        return cls(counts, len(slots[0]), weighted)

    @cached_property
    def entropies(self) -> Floats:
        return np.asarray(np.log(self.rows) - np.array([xlogx(c).sum() for c in self.counts]) / self.rows)

    @cached_property
    def weights(self) -> Floats:
        return _weights(self.entropies, self.weighted)

    def terms(self, added: int) -> list[Floats]:
        """w_j delta(count) of each slot: with `added` 0 for a counted row, with 1 for a new one."""
        return [w * delta(count + added) for w, count in zip(self.weights, self.counts, strict=True)]

    def neutral(self, added: int) -> Floats:
        """Each feature's term for a cell whose removal would leave the feature's entropy as it is."""
        return self.weights * (self.entropies + delta(np.array(self.rows + added)))

    def floor(self, added: int) -> float:
        """Above this outlier factor the differential holoentropy, (OF - neutral) / (n - 1), is positive."""
        return float(np.round(self.neutral(added).sum() + 1e-12 * (self.rows + added - 1), DECIMALS))


class HoloentropyScorer(Scorer, frozen=True, dict=True, eq=False):
    slots: list[Slots]
    counts: list[NDArray[np.float64]]
    rows: float
    """What new rows are compared with. For ITB-SS, what is left after its removals."""
    weighted: bool
    picks: int
    """The most rows removed one at a time: 0 for ITB-SP."""

    def __post_init__(self) -> None:
        for feature, slots, count in zip(self.features, self.slots, self.counts, strict=True):
            sizes = {"levels": [0], "values": range(1, BINS + 1), "bins": [2]}[slots.form]
            if slots.points.shape not in [(size,) for size in sizes] or count.shape != (slots.size(feature),):
                raise ValueError("the counts do not match the features")
        if self.rows < 1:
            raise ValueError("no rows were counted")

    @cached_property
    def tally(self) -> Tally:
        return Tally(self.counts, self.rows, self.weighted)

    @cached_property
    def _terms(self) -> list[Floats]:
        return self.tally.terms(added=1)

    def score(self, rows: Encoded) -> Floats:
        """The outlier factor of each row, as if it alone were appended to the table."""
        return _outlier_factor(self._terms, _categorise(self.slots, rows))

    def floor(self) -> float:
        return self.tally.floor(added=1)

    def score_learned(self, rows: Encoded) -> tuple[Floats, float]:
        slots = _categorise(self.slots, rows)
        tally = Tally.of(slots, [len(count) for count in self.counts], self.weighted)
        factor, floor = _outlier_factor(tally.terms(added=0), slots), tally.floor(added=0)
        picked = step_by_step(tally, slots, self.picks)
        if len(picked) == 0:
            return factor, floor
        # The search gives an order, not scores. Deal out the table's new-row scores in that order, so that
        # thresholds set on new rows apply, and keep different ranks apart.
        key = np.where(factor > floor, factor, factor - 1)
        key[picked] = np.arange(len(picked), 0, -1)
        _, rank, sizes = np.unique(key, return_inverse=True, return_counts=True)
        scores = np.sort(self.score(rows))[sizes.cumsum() - 1][rank] + 10.0**-DECIMALS * rank
        return scores, float(scores[factor <= floor].max(initial=scores.min() - 1))

    def blame(self, rows: Encoded) -> Blame:
        """A cell's share of the differential holoentropy, times the number of rows."""
        shares = [
            terms[slots] for terms, slots in zip(self._terms, _categorise(self.slots, rows), strict=True)
        ]
        modes = [
            slots.value(feature, int(count[: max(len(count) + UNSEEN, 1)].argmax()))
            for feature, slots, count in zip(self.features, self.slots, self.counts, strict=True)
        ]
        surprise = np.array(shares) - self.tally.neutral(added=1)[:, None]
        return Blame(surprise, np.outer(modes, np.ones(len(rows))))


@dataclass(frozen=True)
class Holoentropy:
    """Scores each cell by its rarity in its own column, so it cannot see an odd mix of common values."""

    search: Literal["sp", "ss"] = "sp"
    """Single pass, or step by step: recount after removing each outlier."""
    weighted: bool = True
    """Give more weight to columns of low entropy."""
    picks: Positive = 1000
    """The most rows that `ss` removes. Each removal costs a pass over the candidates."""

    scorer: ClassVar[type[Scorer]] = HoloentropyScorer
    sample_rows: ClassVar[int] = 1_000_000

    def __post_init__(self) -> None:
        check_settings(self)

    def fit(self, rows: Encoded, rng: np.random.Generator) -> HoloentropyScorer:
        scheme = [Slots.learn(*pair) for pair in zip(rows.features, rows.values, strict=True)]
        sizes = [slots.size(feature) for slots, feature in zip(scheme, rows.features, strict=True)]
        slots, picks = _categorise(scheme, rows), self.picks if self.search == "ss" else 0
        sample = Tally.of(slots, sizes, self.weighted)
        picked = step_by_step(sample, slots, picks)
        removed = Tally.of([slot[picked] for slot in slots], sizes, self.weighted)

        scale = max((rows.table_rows or 0) / len(rows), 1.0)
        counts = [count * scale for count in sample.counts]
        for feature, count, gone in zip(rows.features, counts, removed.counts, strict=True):
            if feature.discrete and scale > 1:
                count[:UNSEEN] = feature.counts
            count[:] = (count - gone * scale).clip(min=0)
        left = (len(rows) - len(picked)) * scale
        return HoloentropyScorer(rows.features, scheme, counts, left, self.weighted, picks)


def step_by_step(tally: Tally, slots: list[Ints], picks: int) -> Ints:
    """ITB-SS: remove the candidate with the largest outlier factor, recount, and repeat. Gives the rows."""
    if picks == 0:
        return np.empty(0, dtype=np.int64)
    candidates = np.flatnonzero(_outlier_factor(tally.terms(added=0), slots) > tally.floor(added=0))
    sizes = [len(count) for count in tally.counts]
    cells = np.array([slot[candidates] for slot in slots]) + (np.cumsum(sizes) - sizes)[:, None]
    counts, rows = np.concatenate(tally.counts), tally.rows
    deltas, sum_xlogx = delta(counts), np.array([xlogx(count).sum() for count in tally.counts])
    picked: list[int] = []
    for _ in range(min(picks, len(candidates), int(rows) - 1)):
        weights = _weights(np.log(rows) - sum_xlogx / rows, tally.weighted)
        factor = sum(w * deltas[column] for w, column in zip(weights, cells, strict=True))
        factor = np.round(factor, DECIMALS)
        factor[picked] = -np.inf
        picked.append(int(factor.argmax()))
        lowered = cells[:, picked[-1]]
        sum_xlogx += deltas[lowered]
        counts[lowered] -= 1
        deltas[lowered] = delta(counts[lowered])
        rows -= 1
    return candidates[picked]


def delta(count: Floats) -> Floats:
    """(c - 1) log(c - 1) - c log c, which is 0 for a value held by one row and falls from there."""
    count = np.maximum(count, 1)
    return xlogx(count - 1) - xlogx(count)


def _weights(entropies: Floats, weighted: bool) -> Floats:
    return 2 / (1 + np.exp(entropies)) if weighted else np.ones(len(entropies))


def _categorise(scheme: list[Slots], rows: Encoded) -> list[Ints]:
    return [s.of(f, values) for s, f, values in zip(scheme, rows.features, rows.values, strict=True)]


def _outlier_factor(terms: list[Floats], slots: list[Ints]) -> Floats:
    return np.asarray(np.round(sum(term[slot] for term, slot in zip(terms, slots, strict=True)), DECIMALS))
