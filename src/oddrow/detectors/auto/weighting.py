"""From a row's views to its rank: each is standardised, and they are weighted, summed and squeezed."""

from functools import cache, reduce
from importlib.resources import files

import msgspec
import numpy as np
from numpy.typing import NDArray

from oddrow.core.arrays import Floats

THRESHOLD = 10.0
"""The top of the rank's scale, which is arbitrary. Only flagged rows score above it."""
KNEE = 10.0
"""The spreads from which a view counts on a log scale. Set by hand, with the ranking benchmark in view."""
_LEAST_SPREAD = 0.2
"""In nats or standard deviations. A view that hardly varies among the learned rows is not blown up."""


class Weights(msgspec.Struct, frozen=True):
    """What `python -m training.ranking` fits, once for all tables."""

    below: dict[str, float]
    above: dict[str, float]
    """Of each view, on either side of its median."""
    midpoint: float
    width: float
    """Of the sigmoid `squeezed`."""


@cache
def trained_weights() -> Weights:
    return msgspec.json.decode((files(__package__) / "weights.json").read_bytes(), type=Weights)


class Weighting(msgspec.Struct, frozen=True, eq=False):
    """Every array has shape (views,)."""

    centres: NDArray[np.float64]
    spreads: NDArray[np.float64]
    below: NDArray[np.float64]
    above: NDArray[np.float64]
    knee: float
    midpoint: float
    width: float

    @classmethod
    def learn(cls, names: tuple[str, ...], views: Floats, weights: Weights) -> "Weighting":
        """`views` has shape (views, rows). Their spread is the mean absolute deviation from the median."""
        centres = np.median(views, axis=1)
        spreads = np.abs(views - centres[:, None]).mean(axis=1).clip(min=_LEAST_SPREAD)
        below, above = (np.array([side[name] for name in names]) for side in (weights.below, weights.above))
        return cls(centres, spreads, below, above, KNEE, weights.midpoint, weights.width)

    def check(self, views: int) -> None:
        shapes = {array.shape for array in (self.centres, self.spreads, self.below, self.above)}
        if shapes != {(views,)} or (self.spreads <= 0).any():
            raise ValueError("the weights do not match the views")

    def standardised(self, views: Floats) -> Floats:
        scores = (views - self.centres[:, None]) / self.spreads[:, None]
        return np.asarray(self.knee * np.arcsinh(scores / self.knee))

    def rank(self, views: Floats) -> Floats:
        scores = self.standardised(views)
        weighted = np.where(scores < 0, self.below[:, None], self.above[:, None]) * scores
        return squeezed(reduce(np.add, weighted), self.midpoint, self.width)


def squeezed(total: Floats, midpoint: float, width: float) -> Floats:
    """From 0 to THRESHOLD, and halfway at the midpoint."""
    distance = total - midpoint
    return np.asarray(np.minimum(THRESHOLD / 2 * (1 + distance / np.sqrt(distance**2 + width**2)), THRESHOLD))
