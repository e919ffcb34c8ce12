"""Sums and products that tie a number to a few others, such as total = price x quantity."""

from collections.abc import Mapping

import msgspec
import numpy as np
from numpy.typing import NDArray

from oddrow.core.arrays import Floats
from oddrow.detectors.auto.grid import Codes
from oddrow.detectors.scales import HUGE, MAX_EXPONENT


class Relation(msgspec.Struct, frozen=True, eq=False):
    """target = weights . terms + offsets[level] + residual, where some are taken as their logarithms."""

    target: int
    terms: NDArray[np.int64]
    weights: NDArray[np.float64]
    logged: NDArray[np.bool_]
    """For the target, then for each term."""
    category: int
    """The feature whose codes pick an offset, or -1."""
    offsets: NDArray[np.float64]
    """NaN for a level with too few rows."""
    finest: float
    """The smallest residual that is more than rounding."""
    tight: bool
    """It leaves next to nothing unexplained."""

    def check(self, sizes: list[int]) -> None:
        """That it fits features with so many codes."""
        named = [self.target, *self.terms.tolist(), max(self.category, 0)]
        if (
            not all(0 <= feature < len(sizes) for feature in named)
            or not len(self.terms) == len(self.weights) == len(self.logged) - 1 > 0
            or len(self.offsets) != (sizes[self.category] if self.category >= 0 else 1)
        ):
            raise ValueError("a relation does not match its features")

    def prediction(self, scaled: "Scaled", codes: Codes) -> Floats:
        total = self.offsets.take(codes[self.category]) if self.category >= 0 else self.offsets
        if self.category in scaled.moved:
            total = np.where(scaled.moved[self.category], np.nan, total)
        for term, weight, logged in zip(
            self.terms.tolist(), self.weights, self.logged[1:].tolist(), strict=True
        ):
            total = total + weight * scaled[term, logged]
        return np.asarray(total)

    def residual(self, scaled: "Scaled", codes: Codes) -> Floats:
        """NaN where the relation says nothing."""
        return np.asarray(scaled[self.target, bool(self.logged[0])] - self.prediction(scaled, codes))

    def in_units(self, scaled_values: Floats) -> Floats:
        return np.exp(scaled_values.clip(max=MAX_EXPONENT)) if self.logged[0] else scaled_values


class Scaled(dict[tuple[int, bool], Floats]):
    """A feature's values, or their logarithms, worked out when first asked for."""

    def __init__(self, values: Floats, moved: Mapping[int, NDArray[np.bool_]] | None = None) -> None:
        """A relation says nothing about cells that have `moved` on, past those that it was fitted to."""
        self.raw, self.moved = values, moved or {}

    def __missing__(self, key: tuple[int, bool]) -> Floats:
        values = self.raw[key[0]]
        if key[0] in self.moved:
            values = np.where(self.moved[key[0]], np.nan, values)
        self[key] = np.log(np.where(values > 0, values, np.nan)) if key[1] else values.clip(-HUGE, HUGE)
        return self[key]
