"""Which visible unit each feature gets, and the way from values to cells and back."""

import msgspec
import numpy as np
from numpy.typing import NDArray

from oddrow.core.arrays import Floats
from oddrow.core.cached import cached_property
from oddrow.core.encoded import Encoded, Feature
from oddrow.detectors.rbm.kernels import to_cells
from oddrow.detectors.rbm.units import BERNOULLI, GAUSSIAN, LOG_POISSON, POISSON, SOFTMAX, Units
from oddrow.detectors.scales import (
    CLIP,
    MAX_EXPONENT,
    bulk,
    centre_and_spread,
    own_levels,
    standardise,
    unstandardise,
)

MAX_SLOTS, SLOTS_EACH = 4096, (8, 128)
"""Softmax units are shared out among the categories, within these bounds for each. They limit the time."""
MAX_RAW_MEAN, MAX_RAW_DISPERSION = 10, 3
"""A count is modelled as it is while its mean, and its variance over its mean, are within these. They are
a judgement of how far a mixture of Poissons, each with a dispersion of 1, can stretch."""
CLEAR_OF_ZERO = 2
"""Standard deviations. The logs of counts so far above zero, such as ages or years, would all round alike."""


class Coding(msgspec.Struct, frozen=True, dict=True, eq=False):
    """Every array has shape (features,). Only Gaussian units use their centre and spread."""

    kinds: NDArray[np.int64]
    widths: NDArray[np.int64]
    centres: NDArray[np.float64]
    spreads: NDArray[np.float64]

    @classmethod
    def learn(cls, rows: Encoded) -> "Coding":
        categories = sum(feature.type == "category" for feature in rows.features)
        slots = int(np.clip(MAX_SLOTS // max(categories, 1), *SLOTS_EACH))
        choices = (_choose(*pair, slots) for pair in zip(rows.features, rows.values, strict=True))
        return cls(*map(np.array, zip(*choices, strict=True)))

    def fits(self, features: tuple[Feature, ...]) -> bool:
        """Whether the kernels, which check no bounds, can read these features through this coding."""
        arrays = (self.kinds, self.widths, self.centres, self.spreads)
        return all(array.shape == (len(features),) for array in arrays) and all(
            kind in _KINDS[feature.type] and 1 <= width <= _most_slots(feature) and spread > 0
            for feature, kind, width, _, spread in zip(features, *arrays, strict=True)
        )

    @cached_property
    def units(self) -> Units:
        return Units(self.kinds, self.widths)

    def cells(self, values: Floats, first: int = 0) -> Floats:
        """The values of features from the `first` on, as the machine sees them. Shape (features, rows)."""
        values, cells = np.ascontiguousarray(values), np.empty(values.shape)
        own = slice(first, first + len(values))
        gaussian = np.flatnonzero(self.kinds[own] == GAUSSIAN)
        standardise(values, gaussian, self.centres[own], self.spreads[own], cells)
        to_cells(values, self.kinds[own], self.widths[own], cells)
        return cells

    def training_cells(self, rows: Encoded) -> Floats:
        """Shape (rows, features), clipped so that no single value can swamp a gradient."""
        most = [bulk(v)[-1] if k >= POISSON else np.inf for k, v in zip(self.kinds, rows.values, strict=True)]
        cells, gaussian = self.cells(np.minimum(rows.values, np.c_[most])), self.kinds == GAUSSIAN
        cells[gaussian] = cells[gaussian].clip(-CLIP, CLIP)
        return cells.T.copy()

    def typical(self, feature: int, mean: Floats) -> Floats:
        """The value that stands for a mean of the feature's units, given with shape (rows, width)."""
        kind = self.kinds[feature]
        if kind == GAUSSIAN:
            return unstandardise(mean[:, 0], self.centres[feature], self.spreads[feature])
        if kind == SOFTMAX:
            return np.asarray(mean.argmax(axis=1), dtype=np.float64)
        return np.rint(np.expm1(mean[:, 0].clip(max=MAX_EXPONENT)) if kind == LOG_POISSON else mean[:, 0])


_KINDS = {
    "number": (GAUSSIAN,),
    "count": (GAUSSIAN, POISSON, LOG_POISSON),
    "binary": (BERNOULLI,),
    "category": (SOFTMAX,),
}


def _most_slots(feature: Feature) -> int:
    return max(feature.levels, 1) if feature.type == "category" else 1


def _choose(feature: Feature, values: Floats, slots: int) -> tuple[int, int, float, float]:
    """Kind, width, centre and spread."""
    if feature.type == "binary":
        return BERNOULLI, 1, 0.0, 1.0
    if feature.type == "category":
        # The rarest level is always in the pool, so an unseen level is odder than it in any context.
        return SOFTMAX, own_levels(values, min(slots, _most_slots(feature)) - 1) + 1, 0.0, 1.0
    mean, spread = centre_and_spread(values)
    if feature.type == "number" or mean > max(MAX_RAW_MEAN, CLEAR_OF_ZERO * spread):
        return GAUSSIAN, 1, mean, spread
    raw = mean == 0 or (mean <= MAX_RAW_MEAN and spread <= np.sqrt(MAX_RAW_DISPERSION * mean))
    return POISSON if raw else LOG_POISSON, 1, 0.0, 1.0
