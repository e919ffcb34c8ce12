"""The limits of a statistic, from how it varied between periods.

This follows Auto-Validate-by-History (Tu and others, KDD 2023). Real days differ far more than sampling error
allows, and real breaks are gross, so wide limits miss little.
"""

import math
from typing import NamedTuple, Self

import msgspec
import numpy as np

from oddrow.core.arrays import Bools, Floats

WIDENING, _QUANTILES = 2.0, (0.01, 0.5, 0.99)
"""A limit lies this many times as far from the median as the 1% or 99% quantile of the periods does."""
LEAST_EFFECT = 0.3
"""A limit's least distance: from 0% to 9% or from 50% to 78% for a share, and 35% for a median."""
ERRORS = 4.0
"""The standard errors by which a load must pass a limit. Chance gives that once in 30,000 statistics."""
_MEDIAN_ERRORS = 2
"""The history's median is itself an estimate, so the limits move out by about its 95% interval."""
ALL = math.pi / 2
"""A share of 100%, as the arcsine of its square root."""


class Measured(NamedTuple):
    """A statistic of each period, on a scale where its error does not depend on its level. NaN if unknown."""

    values: Floats
    errors: Floats
    is_share: bool = False

    @classmethod
    def share(cls, part: Floats, whole: Floats) -> "Measured":
        whole = np.where(whole > 0, whole, np.nan)
        return cls(np.arcsin(np.sqrt(part / whole)), 0.5 / np.sqrt(whole), True)

    def take(self, periods: Bools) -> "Measured":
        return Measured(self.values[periods], self.errors[periods], self.is_share)


def share_of(value: float) -> float:
    """Undoes the scale of `Measured.share`."""
    return round(math.sin(value) ** 2, 12)


class Limits(msgspec.Struct, frozen=True, array_like=True):
    usual: float
    low: float
    high: float

    @classmethod
    def learn(cls, measured: Measured, effect: float = LEAST_EFFECT) -> Self | None:
        known = ~np.isnan(measured.values)
        if not known.any():
            return None
        least, usual, most = map(float, np.quantile(measured.values[known], _QUANTILES))
        below, above = WIDENING * (usual - least), WIDENING * (most - usual)
        if measured.is_share:
            # One bad day in the history must not put "all" or "none" within the limits.
            below, above = min(below, usual - least / 2), min(above, (most + ALL) / 2 - usual)
        unsure = _MEDIAN_ERRORS * float(np.median(measured.errors[known])) / math.sqrt(known.sum())
        return cls(usual, usual - max(below, effect) - unsure, usual + max(above, effect) + unsure)

    def above(self, measured: Measured) -> Bools:
        return np.asarray(measured.values - ERRORS * measured.errors > self.high)

    def below(self, measured: Measured) -> Bools:
        return np.asarray(measured.values + ERRORS * measured.errors < self.low)
