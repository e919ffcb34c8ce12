"""Sums and products that tie a number to a few others, such as total = price x quantity."""

from collections.abc import Mapping

import msgspec
import numpy as np
from numpy.typing import NDArray

from oddrow.core.arrays import Floats, Ints
from oddrow.detectors.auto.grid import Codes
from oddrow.detectors.compiled import kernel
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

    def in_units(self, scaled_values: Floats) -> Floats:
        return np.exp(scaled_values.clip(max=MAX_EXPONENT)) if self.logged[0] else scaled_values


class Formulas:
    """Some relations as arrays, so that one call works them all out. Arrays have a line for each."""

    def __init__(self, relations: list[Relation]) -> None:
        self.targets = np.array([each.target for each in relations], np.int64)
        self.logged = np.array([each.logged[0] for each in relations], bool)
        self.finest = np.array([each.finest for each in relations])
        self.tight = np.array([each.tight for each in relations], bool)
        used = [[*zip(r.logged.tolist(), [r.target, *r.terms.tolist()], strict=True)] for r in relations]
        lines = {key: line for line, key in enumerate(sorted({key for keys in used for key in keys}))}
        self._features = np.array([feature for _, feature in lines], np.int64)
        self._plain = sum(not logged for logged, _ in lines)
        self._categories = np.array([each.category for each in relations], np.int64)
        self._lines = np.array([lines[key] for keys in used for key in keys], np.int64)
        self._weights = np.array([w for each in relations for w in (0, *each.weights)], np.float64)
        self._offsets = np.concatenate([[], *(each.offsets for each in relations)])
        self._starts = np.cumsum([(0, 0), *((len(r.logged), len(r.offsets)) for r in relations)], axis=0)
        uses = sorted((term, place) for place, each in enumerate(relations) for term in each.terms.tolist())
        self.terms, self.users = np.array(uses, np.int64).reshape(-1, 2).T.copy()
        """Every term of every relation, in order, and the relation that it is in."""

    def apply(
        self, values: Floats, codes: Codes, moved: Mapping[int, NDArray[np.bool_]]
    ) -> tuple[Floats, Floats]:
        """The predictions and the residuals. NaN where a relation says nothing, as of cells that `moved`."""
        scaled = values[self._features]
        for feature, cells in moved.items():
            scaled[np.ix_(self._features == feature, cells)] = np.nan
        plain, logs = scaled[: self._plain], scaled[self._plain :]
        plain.clip(-HUGE, HUGE, out=plain)
        np.log(np.where(logs > 0, logs, np.nan), out=logs)
        both = np.empty((2, len(self.targets), values.shape[1]))
        _predict(
            scaled, codes, self._categories, self._starts, self._lines, self._weights, self._offsets, *both
        )
        for feature, cells in moved.items():
            both[:, np.outer(self._categories == feature, cells)] = np.nan
        return both[0], both[1]

    def in_units(self, scaled_values: Floats) -> Floats:
        found = scaled_values.copy()
        found[self.logged] = np.exp(found[self.logged].clip(max=MAX_EXPONENT))
        return found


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


@kernel
def _predict(
    scaled: Floats,
    codes: Codes,
    categories: Ints,
    starts: Ints,
    lines: Ints,
    weights: Floats,
    offsets: Floats,
    predictions: Floats,
    residuals: Floats,
) -> None:
    """`starts` has each relation's first place in `lines` and `weights`, its target's, and in `offsets`."""
    for r in range(len(categories)):
        total, own, levels = predictions[r], offsets[starts[r, 1] :], codes[categories[r]]
        for i in range(len(total)):
            total[i] = own[levels[i] if categories[r] >= 0 else np.uint16(0)]
        for term in range(starts[r, 0] + 1, starts[r + 1, 0]):
            weight, values = weights[term], scaled[lines[term]]
            for i in range(len(total)):
                total[i] += weight * values[i]
        values, residual = scaled[lines[starts[r, 0]]], residuals[r]
        for i in range(len(total)):
            residual[i] = values[i] - total[i]
