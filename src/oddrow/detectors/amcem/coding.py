"""The way from a feature's values to the cells that its distribution reads, and back."""

import msgspec
import numpy as np

from oddrow.core.arrays import Floats
from oddrow.core.encoded import Feature
from oddrow.detectors.amcem.distributions import Categorical, Column, Gaussian
from oddrow.detectors.mixture import Cells
from oddrow.detectors.scales import (
    CLIP,
    MAX_EXPONENT,
    centre_and_spread,
    own_levels,
    standardise,
    unstandardise,
)

MAX_LEVELS = 254
"""So that a cell fits in a byte, with the pool and the missing cell."""


class Levels(msgspec.Struct, tag="levels", frozen=True):
    own: int
    """Levels with a slot to themselves. The next slot pools the others, and any unseen level."""

    def cells(self, values: Floats) -> Cells:
        return np.where(np.isnan(values), self.own + 1, np.minimum(values, self.own)).astype(np.uint8)

    def clipped(self, cells: Cells) -> Cells:
        return cells

    def blank(self, classes: int) -> Column:
        return Categorical(np.full((self.own + 1, classes), -np.log(self.own + 1)))


class Real(msgspec.Struct, tag="real", frozen=True):
    count: bool
    """A count is modelled as log(1 + x)."""
    centre: float
    spread: float

    def cells(self, values: Floats) -> Cells:
        line = np.ascontiguousarray(np.log1p(values) if self.count else values)[None]
        cells = np.empty(line.shape)
        standardise(line, np.zeros(1, np.int64), np.array([self.centre]), np.array([self.spread]), cells)
        return np.asarray(cells[0])

    def clipped(self, cells: Cells) -> Cells:
        """For learning and for class posteriors, which heavy tails would wreck."""
        return cells.clip(-CLIP, CLIP)

    def blank(self, classes: int) -> Column:
        return Gaussian(np.zeros(classes), np.ones(classes))

    def values(self, cells: Floats) -> Floats:
        values = unstandardise(cells, self.centre, self.spread)
        return np.rint(np.expm1(values.clip(0, MAX_EXPONENT))) if self.count else values


def learn_coding(feature: Feature, values: Floats) -> Levels | Real:
    if feature.discrete:
        return Levels(own_levels(values, min(feature.levels, MAX_LEVELS)))
    count = feature.type == "count"
    return Real(count, *centre_and_spread(np.log1p(values) if count else values))
