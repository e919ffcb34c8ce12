"""Finding relations: forward selection, then least squares without the worst rows."""

import math
from dataclasses import dataclass, field
from functools import partial

import numpy as np
from msgspec import structs

from oddrow.core.arrays import Floats, Ints
from oddrow.core.threads import for_each
from oddrow.detectors.auto.grid import Codes, Grid
from oddrow.detectors.auto.relations import Formulas, Relation, Scaled
from oddrow.detectors.mixture import weighted_counts
from oddrow.detectors.scales import centre_and_spread

_LEVEL_ROWS = 5
"""The fewest whose median is taken as a level's offset."""
_MOST_TERMS = 5
"""A reason names them all."""
MOST_UNEXPLAINED, _WORTH_FITTING = 0.6, 0.9
"""The most of a number's variance that a relation may leave, since a looser one adds little to the tree; and
the most that its terms may leave before the worst rows are trimmed."""
_NOT_POSITIVE = 0.02
"""A number may be logged if it has at most so many other values for each positive one: they may be faults."""
_ROWS_A_WEIGHT, _KEPT_A_WEIGHT = 20, 10
"""The fewest rows for each weight, before and after gross ones are dropped. Ten is a rule of thumb."""
_REFITS, _KEPT_TENTHS = 4, 9
"""Least trimmed squares: each fit leaves out the worst tenth of the last, so that many rows may be faults."""
_NEGLIGIBLE = 0.1
"""A term is dropped if it moves the prediction by less than this share of the error."""
_COLLINEAR = 1e-4
"""A number with less of its variance left by the terms so far is no new term."""
_FINEST = 0.005
"""A difference below this share of a number's spread, or of the number itself, may be mere rounding."""
_CLIP, _GROSS = 4, 30
"""In standard deviations: where values are clipped to choose terms, and left out of the first fit."""
_LEAST_SHARE, _BY_CHANCE = 0.05, 12
"""A term must explain 5% of what is left, and beat a chi-squared that chance reaches once in 2,000 times."""
_TIGHT = 0.05
"""A tight relation leaves this share of the target's own error: it is a formula, and not a correlation."""


@dataclass
class Search:
    """Looks for relations among the numbers of some rows."""

    scaled: Scaled
    codes: Codes
    grids: list[Grid]
    numbers: Ints
    _means: dict[tuple[bool, int], Floats] = field(default_factory=dict)

    def __post_init__(self) -> None:
        values = self.scaled.raw[self.numbers]
        self._positive = (values <= 0).sum(axis=1) <= _NOT_POSITIVE * (values > 0).sum(axis=1)
        self._standard, self._spreads, self._products = {}, {}, {}
        self._scales = (False, True) if self._positive.any() else (False,)
        for logs in self._scales:
            rows = [
                self.scaled[j, logs and ok]
                for j, ok in zip(self.numbers.tolist(), self._positive.tolist(), strict=True)
            ]
            centres, spreads = np.array([centre_and_spread(row) for row in rows]).T
            standard = np.nan_to_num((np.column_stack(rows) - centres) / spreads).clip(-_CLIP, _CLIP)
            self._standard[logs], self._spreads[logs] = standard, spreads
            self._products[logs] = standard.T @ standard / len(standard)

    def best(self, place: int, category: int) -> Relation | None:
        """The tighter of a sum and a product for numbers[place], within the levels of `category`."""
        found = [self._fitted(place, category, logs) for logs in self._scales]
        return min(filter(None, found), key=lambda pair: pair[0], default=(0, None))[1]

    def _levels(self, category: int) -> Ints:
        return (
            self.codes[category].astype(np.int64)
            if category >= 0
            else np.zeros(self.codes.shape[1], np.int64)
        )

    def _between(self, logs: bool, category: int) -> Floats:
        """Each level's mean of each number, times the root of its share of rows. Shape (levels, numbers)."""
        if (logs, category) not in self._means:
            levels = self._levels(category).astype(np.uint16)
            rows = np.bincount(levels)
            sums = weighted_counts(levels, self._standard[logs], len(rows))[rows > 0]
            self._means[logs, category] = sums / np.sqrt(rows[rows > 0, None] * len(levels))
        return self._means[logs, category]

    def _terms(self, place: int, category: int, logs: bool) -> list[int]:
        """Forward selection, by sweeping the covariance matrix."""
        products, between = self._products[logs], self._between(logs, category)

        def covariances(number: int) -> Floats:
            """Within levels: the products less those of the levels' means. Few of them are ever needed."""
            return np.asarray(products[number] - between[:, number] @ between)

        variances, with_target = products.diagonal() - (between**2).sum(axis=0), covariances(place)
        unexplained, least = variances[place], max(_LEAST_SHARE, _BY_CHANCE / self.codes.shape[1])
        terms: list[int] = []
        swept = np.empty((0, len(products)))
        while len(terms) < _MOST_TERMS:
            gains = np.where(variances > _COLLINEAR, with_target**2 / np.maximum(variances, _COLLINEAR), 0)
            gains[place] = 0
            term = int(gains.argmax())
            if gains[term] <= least * max(variances[place], 1e-6):
                break
            direction = (covariances(term) - swept[:, term] @ swept) / math.sqrt(variances[term])
            variances, with_target = variances - direction**2, with_target - direction[place] * direction
            terms, swept = [*terms, term], np.vstack([swept, direction])
        return terms if variances[place] < _WORTH_FITTING * unexplained else []

    def _fitted(self, place: int, category: int, logs: bool) -> tuple[float, Relation] | None:
        """A relation, and the log of its typical error in the target's own units."""
        if not (terms := self._terms(place, category, logs)):
            return None
        places = np.array([place, *terms])
        features, logged, spreads = (
            self.numbers[places],
            self._positive[places] & logs,
            self._spreads[logs][places],
        )
        data = np.array([self.scaled[key] for key in zip(features.tolist(), logged.tolist(), strict=True)])
        usable = ~np.isnan(data).any(axis=0)
        levels = self._levels(category)
        size = self.grids[category].size if category >= 0 else 1
        # The pool of rare levels, which has the last code but one, has no offset.
        usable &= (np.bincount(levels, usable)[levels] >= _LEVEL_ROWS) & (levels != size - 2)
        if usable.sum() < _ROWS_A_WEIGHT * len(places):
            return None
        data, levels = data[:, usable] / spreads[:, None], levels[usable]
        kept = np.abs(data - np.median(data, axis=1, keepdims=True)).max(axis=0) < _GROSS
        if kept.sum() < _KEPT_A_WEIGHT * len(places):
            return None
        for _ in range(_REFITS):
            within = _within(data[:, kept], levels[kept])
            gram = within @ within.T
            weights = np.linalg.solve(gram[1:, 1:] + 1e-6 * np.eye(len(terms)), gram[1:, 0])
            residual = data[0] - weights @ data[1:]
            offsets = _medians(residual, levels, size)
            errors = np.abs(residual - offsets[levels])
            last = len(errors) * _KEPT_TENTHS // 10
            kept = errors <= np.partition(errors, last)[last]
        error = max(errors[kept].mean(), 1e-4)
        alone = np.sort(np.abs(data[0] - _medians(data[0], levels, size)[levels]))[: kept.sum()].mean()
        needed = np.abs(weights) * np.sqrt(gram.diagonal()[1:] / kept.sum()) > _NEGLIGIBLE * error
        if not alone or error**2 > MOST_UNEXPLAINED * alone**2 or not needed.any():
            return None
        offsets = _medians(data[0] - weights[needed] @ data[1:][needed], levels, size) * spreads[0]
        weights = (weights * spreads[0] / spreads[1:])[needed]
        # A target of few distinct values, such as a small count, is never nearer than its steps allow.
        distinct, at = np.unique(data[0], return_inverse=True)
        step = float(np.median(np.gradient(distinct)[at])) * spreads[0]
        finest = float(max(_FINEST * (min(spreads[0], 1) if logged[0] else spreads[0]), step))
        relation = Relation(
            int(features[0]),
            features[1:][needed],
            weights,
            logged[[True, *needed]],
            category,
            offsets,
            finest,
            bool(error < _TIGHT * alone),
        )
        return math.log(error * spreads[0]) + logged[0] * float(data[0].mean() * spreads[0]), relation


def with_offsets_from(relations: list[Relation], values: Floats, codes: Codes) -> list[Relation]:
    """Many rows give an offset to levels that the few rows of the search could not."""
    bare = Formulas([structs.replace(each, category=-1, offsets=np.zeros(1)) for each in relations])
    return for_each(partial(_with_offsets, codes), relations, bare.apply(values, codes, {})[1])


def _with_offsets(codes: Codes, relation: Relation, rest: Floats) -> Relation:
    if relation.category < 0:
        return relation
    levels, size = codes[relation.category, ~np.isnan(rest)].astype(np.int64), len(relation.offsets)
    known = (np.bincount(levels, minlength=size) >= _LEVEL_ROWS) & (np.arange(size) != size - 2)
    return structs.replace(
        relation, offsets=np.where(known, _medians(rest[~np.isnan(rest)], levels, size), np.nan)
    )


def _within(data: Floats, levels: Ints) -> Floats:
    """Each row of `data` less its mean at each level."""
    rows = np.maximum(np.bincount(levels), 1)
    return np.array([values - (np.bincount(levels, values) / rows)[levels] for values in data])


def _medians(values: Floats, levels: Ints, size: int) -> Floats:
    if size == 1:
        return np.partition(values, len(values) // 2)[[len(values) // 2]]
    rows = np.bincount(levels, minlength=size)
    order = np.argsort(values)
    ordered = values[order[np.argsort(levels[order].astype(np.uint16), kind="stable")]]
    return np.where(rows > 0, ordered.take(np.cumsum(rows) - (rows + 1) // 2, mode="clip"), np.nan)
