"""A number, or the ratio of two, against its median in the row's own level of a large category.

The trees stop at 1,024 levels, and need many rows in each. A median needs three.
"""

import math
from collections.abc import Iterator
from statistics import NormalDist
from typing import NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from oddrow.core.arrays import Floats, Ints
from oddrow.core.encoded import Encoded, Feature
from oddrow.detectors.auto.grid import OPEN_ENDED
from oddrow.detectors.auto.regression import MOST_UNEXPLAINED
from oddrow.detectors.auto.relations import Scaled
from oddrow.detectors.base import QUANTILES, Condition, Peers
from oddrow.detectors.scales import HUGE, MAX_EXPONENT

FEWEST_ROWS = 3
"""The fewest whose median withstands one wrong value."""
_PAIRS, _FEWEST_PAIRS = 2000, 30
"""Pairs of rows. They measure a spread to within a few percent, and to about a fifth."""
_NARROWER = math.sqrt(MOST_UNEXPLAINED)
"""A category must remove as much of the variance as a relation must."""
_POSITIVE_ODDS = 9
"""A number is logged if nine in ten of its values are positive. The others then go unjudged."""
_FINEST = 0.01
"""The least spread, as a share of that in the whole table. Rounded prices make exact ratios a little off."""
_PRIOR_ROWS = 10
"""A level's own spread counts as much as that of all levels once it has so many rows."""
_MOST_DIVISORS = 32
"""Bounds the time, since each is tried with every number."""
_QUANTILE, _NORMAL_QUANTILE = 0.75, 1.15
"""A robust standard deviation is this quantile of the absolute residuals, over that of a standard normal."""


class Baseline(msgspec.Struct, frozen=True, eq=False):
    """target / divisor, on a log scale or a plain one, has a centre and a spread in each level."""

    category: int
    target: int
    divisor: int
    """-1 for none."""
    logged: bool
    rows: NDArray[np.int32]
    """For each level, or 0 if too few. A last entry, always 0, stands for blanks and unknown levels."""
    centres: NDArray[np.float64]
    spreads: NDArray[np.float64]

    def check(self, features: tuple[Feature, ...]) -> None:
        if (
            not all(0 <= each < len(features) for each in (self.category, *self.numbers))
            or {a.shape for a in (self.rows, self.centres, self.spreads)}
            != {(features[self.category].levels + 1,)}
            or (self.spreads <= 0).any()
        ):
            raise ValueError("a baseline does not match its features")

    @property
    def numbers(self) -> tuple[int, ...]:
        return (self.target,) if self.divisor < 0 else (self.target, self.divisor)

    def levels(self, scaled: Scaled) -> Ints:
        return _levels(scaled.raw[self.category], len(self.rows) - 1)

    def distances(self, scaled: Scaled) -> Floats:
        """From the level's centre, in its spreads. 0 where a cell is blank or the level has too few rows."""
        levels, quantity = self.levels(scaled), _quantity(scaled, self.target, self.divisor, self.logged)
        distances = np.abs(quantity - self.centres[levels]) / self.spreads[levels]
        return np.where((self.rows[levels] > 0) & ~np.isnan(distances), distances.clip(max=HUGE), 0)

    def surprise(self, scaled: Scaled) -> Floats:
        """In nats above that of the centre, under a Laplace distribution with the level's spread."""
        return math.sqrt(2) * self.distances(scaled)

    def quantiles(self, scaled: Scaled, feature: int) -> Floats:
        """Of one of `numbers`, given the row's level and the other. Shape (rows, QUANTILES)."""
        levels = self.levels(scaled)
        centres = self.centres[levels]
        if self.divisor >= 0:
            is_target = feature == self.target
            centres = (
                scaled[self.divisor, True] + centres if is_target else scaled[self.target, True] - centres
            )
        quantiles = centres[:, None] + self.spreads[levels, None] * [
            NormalDist().inv_cdf(q) for q in QUANTILES
        ]
        return np.asarray(np.exp(quantiles.clip(max=MAX_EXPONENT)) if self.logged else quantiles)

    def peers(self, scaled: Scaled, feature: int) -> list[Peers]:
        given = tuple(other for other in self.numbers if other != feature)
        return [
            Peers(
                int(self.rows[level]), (Condition(self.category, level, level),), given, quantiles=tuple(own)
            )
            for level, own in zip(
                self.levels(scaled).tolist(), self.quantiles(scaled, feature).tolist(), strict=True
            )
        ]


class _Choice(NamedTuple):
    narrowing: float
    """The spread within levels, over that in the whole table."""
    category: int
    target: int
    divisor: int


def learn_baselines(rows: Encoded) -> list[Baseline]:
    """For each number, the category and divisor that narrow it most, if any do. Rows are in random order."""
    categories = [j for j, f in enumerate(rows.features) if f.discrete and f.levels >= OPEN_ENDED]
    numbers = [j for j, f in enumerate(rows.features) if not (f.discrete or f.cyclic)]
    if not categories:
        return []
    scaled = Scaled(rows.values)
    logged = {
        j: bool((rows.values[j] > 0).sum() > _POSITIVE_ODDS * (rows.values[j] <= 0).sum()) for j in numbers
    }
    overall = {j: _spread(np.diff(scaled[j, logged[j]][: _PAIRS + 1])) for j in numbers}
    overall = {j: spread for j, spread in overall.items() if spread > 1 / HUGE}
    best: dict[int, _Choice] = {}
    for choice in sorted(c for j in categories for c in _choices(rows, scaled, j, logged, overall)):
        best.setdefault(choice.target, choice)
    # A ratio and its inverse are one baseline.
    distinct = {(c.category, frozenset((c.target, c.divisor))): c for c in reversed(best.values())}
    return [
        _fitted(rows, scaled, choice, logged[choice.target], _FINEST * overall[choice.target])
        for choice in distinct.values()
    ]


def _choices(
    rows: Encoded, scaled: Scaled, category: int, logged: dict[int, bool], overall: dict[int, float]
) -> Iterator[_Choice]:
    """Spreads come from pairs of rows in one level, so that having many levels is no advantage."""
    levels = _levels(rows.values[category], rows.features[category].levels)
    order = np.argsort(levels, kind="stable")
    paired = (levels[order[1:]] == levels[order[:-1]]) & (levels[order[1:]] < rows.features[category].levels)
    first, second = order[:-1][paired], order[1:][paired]
    step = len(first) // _PAIRS + 1
    differences = {
        j: scaled[j, logged[j]][first[::step]] - scaled[j, logged[j]][second[::step]] for j in overall
    }
    within = {j: _spread(differences[j]) for j in overall}
    divisors = [j for j in overall if logged[j]][:_MOST_DIVISORS]
    for target in overall:
        if within[target] < _NARROWER * overall[target]:
            yield _Choice(within[target] / overall[target], category, target, -1)
        for divisor in divisors if logged[target] else ():
            spread = _spread(differences[target] - differences[divisor])
            if divisor != target and spread < min(within[target], within[divisor]):
                # A ratio that is as narrow in the whole table is left to the relations.
                everywhere = _spread(np.diff(_quantity(scaled, target, divisor, True)[: _PAIRS + 1]))
                if spread < _NARROWER * everywhere:
                    yield _Choice(spread / overall[target], category, target, divisor)


def _fitted(rows: Encoded, scaled: Scaled, choice: _Choice, logged: bool, finest: float) -> Baseline:
    size = rows.features[choice.category].levels + 1
    levels = _levels(rows.values[choice.category], size - 1)
    quantity = _quantity(scaled, choice.target, choice.divisor, logged)
    known = ~np.isnan(quantity) & (levels < size - 1)
    counts = np.bincount(levels[known], minlength=size)
    counts[counts < FEWEST_ROWS] = 0
    known &= counts[levels] > 0
    levels, quantity = levels[known], quantity[known]
    centres = _quantiles(quantity, levels, counts, 0.5)
    residuals = np.abs(quantity - centres[levels])
    own = _quantiles(residuals, levels, counts, _QUANTILE) / _NORMAL_QUANTILE
    pooled = float(np.quantile(residuals, _QUANTILE)) / _NORMAL_QUANTILE if len(residuals) else 0.0
    shrunk = (counts * own + _PRIOR_ROWS * pooled) / (counts + _PRIOR_ROWS)
    # A level may be wider than the others but not narrower, or its small changes would outrank gross ones.
    spreads = np.maximum(shrunk, max(pooled, finest))
    return Baseline(*choice[1:], logged, counts.astype(np.int32), centres, spreads)


def _quantiles(values: Floats, levels: Ints, counts: Ints, share: float) -> Floats:
    """Of each level's values, or 0 if it has none."""
    ordered, filled, result = values[np.lexsort((values, levels))], counts > 0, np.zeros(len(counts))
    places = (np.cumsum(counts) - counts + share * (counts - 1))[filled]
    result[filled] = np.interp(places, np.arange(len(ordered)), ordered) if len(ordered) else 0
    return result


def _levels(codes: Floats, others: int) -> Ints:
    return np.asarray(np.fmin(codes, others), np.int64)


def _quantity(scaled: Scaled, target: int, divisor: int, logged: bool) -> Floats:
    return scaled[target, logged] if divisor < 0 else scaled[target, True] - scaled[divisor, True]


def _spread(differences: Floats) -> float:
    """The standard deviation of values, from differences between pairs of them. NaN from too few."""
    sizes = np.abs(differences[~np.isnan(differences)])
    if len(sizes) < _FEWEST_PAIRS:
        return math.nan
    place = int(_QUANTILE * len(sizes))
    return float(np.partition(sizes, place)[place]) / _NORMAL_QUANTILE / math.sqrt(2)
