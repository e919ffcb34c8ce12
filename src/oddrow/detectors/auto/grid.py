"""Turning a feature's values into small integers, so that every distribution over it is a table."""

import math

import msgspec
import numpy as np
from numpy.typing import NDArray

from oddrow.core.arrays import Floats
from oddrow.core.cached import cached_property
from oddrow.core.encoded import Feature
from oddrow.detectors.scales import bulk_of_sorted, distinct_of_sorted

Codes = NDArray[np.uint16]

INNER_BINS, _INNER_RANGE = 48, (0.01, 0.99)
"""Equal bins between these quantiles: a tenth of a standard deviation each, for a normal distribution."""
OUTER_BINS, _WIDENING = 14, 1.25
"""On each side, every one a quarter wider than the last. Together they span 2.3 times the inner range."""
_FAR_BINS, _GROUP = 10, 5
"""Beyond those come bins that double, as far out as more than five values lie, since they may be a group."""
MOST_LEVELS = 1024
"""Every node of a tree has a table over the levels, so more would cost time and space."""
_TWICE = 1.5
"""A level has a code of its own if its expected rows in the sample round to 2 or more."""
OPEN_ENDED = 100
"""From this many levels, such as customers, a new one is to be expected even if there has been none yet."""
SPIKE_SHARE = 0.3
"""A value that so many rows share is a level of its own. Smoothed, it would swamp its neighbours."""
SEARCHED = 128
"""More than the edges of any bins, and a power of two for a binary search."""
_FARTHEST, _HUGE = 1e7, 1e300
"""Bounds on places and on values, which keep their squares and their differences finite."""
_ONE_SIGNED = 0.997
"""With this share of one sign, the other values are strays and have no say in the scale."""
_SMALLEST, _TIMES_BELOW, _SMALL = 0.01, 100, 0.1
"""A log scale turns linear near 0: 100 times below the 1% quantile of the sizes if they have one sign, so
that it is logarithmic for them all, and otherwise at the 10% quantile, so that no gap opens around 0."""
_CLEARLY_BETTER, _FEWEST_FOR_LOG = 0.03, 10
"""The nats for each value by which a log scale must beat the plain one, and the fewest values to tell by."""
_LONE_STEPS = 10
"""A column with one value has no gaps to measure, so its resolution is a tenth of that value."""


class Levels(msgspec.Struct, frozen=True, tag=True):
    """The commonest levels keep their codes. One code pools all others, new ones too. The last is a blank."""

    own: int
    pooled: int
    """How many known levels are in the pool."""

    @classmethod
    def learn(cls, feature: Feature, share: float) -> "Levels":
        """`share` is the part of the table that is learned from."""
        if feature.type == "binary":
            return cls(2, 0)
        own = int(np.count_nonzero(np.array(feature.counts[:MOST_LEVELS]) * share >= _TWICE))
        return cls(own, feature.levels - own)

    @property
    def size(self) -> int:
        return self.own + 2


class Bins(msgspec.Struct, frozen=True, dict=True, eq=False, tag=True):
    """Code b is for values from edges[b - 1] up to edges[b]. The last code is a blank."""

    edges: NDArray[np.float64]
    """Round numbers, so that a reason can quote them exactly."""
    places: NDArray[np.float64]
    """The middle of each bin on the feature's own scale, linear or logarithmic, in inner bin widths."""
    widths: NDArray[np.float64]
    blurs: NDArray[np.float64]
    """The resolution of the values at each place: their typical gap, or the bin's width if that is more."""
    spike: int
    """The bin of a value, such as zero, that is too common to be part of a curve. Otherwise -1."""

    def __post_init__(self) -> None:
        shapes = {array.shape for array in (self.places, self.widths, self.blurs)}
        if self.edges.ndim != 1 or not 2 <= len(self.edges) < SEARCHED or shapes != {(len(self.edges) + 1,)}:
            raise ValueError("the bins do not match their edges")
        if (self.edges[1:] <= self.edges[:-1]).any() or not -1 <= self.spike <= len(self.edges):
            raise ValueError("the edges are out of order")

    @classmethod
    def learn(cls, values: Floats, finest: float | None = None) -> "Bins":
        """Given the `finest` difference that matters, the scale is linear and there is no spike."""
        values = np.sort(values[~np.isnan(values)]).clip(-_HUGE, _HUGE)
        values = np.where(np.abs(values) < 1 / _HUGE, 0, values) if len(values) else np.zeros(1)
        distinct, counts = distinct_of_sorted(values)
        spiked = finest is None and counts.max() >= SPIKE_SHARE * len(values)
        spike = distinct[counts.argmax()] if spiked else math.nan
        usual = bulk_of_sorted(values[values != spike])
        gaps = np.diff(
            distinct_of_sorted(np.insert(usual, usual.searchsorted(spike), [spike] * int(spiked)))[0]
        )
        step = finest or (
            float(np.quantile(gaps, 0.5, method="lower")) if len(gaps) else abs(usual[0]) / _LONE_STEPS or 1
        )
        step = max(step, 1e-12 * abs(usual).max(), 1 / _HUGE)  # Or rounding could put two edges in one place.
        whole = finest is None and bool((usual == np.rint(usual)).all()) and abs(usual).max() < 1e15
        scale = _Scale(0.0 if finest else _knee(usual, step))

        low, high = np.quantile(usual, _INNER_RANGE)
        first, last = scale.to(np.array([low - step, high + step]))
        width = (last - first) / INNER_BINS
        outer = np.cumsum(_WIDENING ** np.arange(1, OUTER_BINS + 1)) * width
        inner = np.linspace(first, last, INNER_BINS + 1)
        far = outer[-1] * 2.0 ** np.arange(1, _FAR_BINS + 1)
        lowest, highest = scale.to(values[[min(_GROUP, len(values) - 1), -min(_GROUP + 1, len(values))]])
        below, above = [*outer, *far[first - far / 4 > lowest]], [*outer, *far[last + far / 4 < highest]]
        edges = _rounded(
            scale.back(np.concatenate([first - np.array(below[::-1]), inner, last + np.array(above)]))
        )
        edges = np.ceil(edges) if whole else edges
        if spiked:
            near = min(np.abs(distinct - spike)[distinct != spike].min(initial=step), step)
            near = 1.0 if whole else 10 ** math.floor(math.log10(near))
            edges = np.append(edges[(edges < spike) | (edges > spike + near)], [spike, spike + near])
        edges = np.unique(edges + 0.0)

        middle = scale.to(edges - 0.5 * whole)
        bounds = np.concatenate([[2 * middle[0] - middle[1]], middle, [2 * middle[-1] - middle[-2]]])
        places, widths = (bounds[1:] + bounds[:-1]) / 2, np.maximum(np.diff(bounds), 1e-6 * width)
        at = scale.back(places)
        blurs = np.maximum(scale.to(at + step / 2) - scale.to(at - step / 2), widths)
        spike_bin = int(np.searchsorted(edges, spike, "right")) if spiked else -1
        places, widths, blurs = (
            a.clip(-_FARTHEST * width, _FARTHEST * width) / width for a in (places - first, widths, blurs)
        )
        return cls(edges, places, widths, blurs, spike_bin)

    @property
    def size(self) -> int:
        return len(self.edges) + 2

    @cached_property
    def middles(self) -> Floats:
        """A value in each bin, in the feature's own units."""
        middles = np.concatenate([self.edges[:1], self.edges[:-1] / 2 + self.edges[1:] / 2, self.edges[-1:]])
        if self.spike >= 0:
            middles[self.spike] = self.edges[self.spike - 1]
        return middles


Grid = Levels | Bins


class _Scale(msgspec.Struct, frozen=True):
    """Linear up to about `knee` and logarithmic beyond it. Linear throughout if that is 0."""

    knee: float

    def to(self, values: Floats) -> Floats:
        with np.errstate(over="ignore"):
            return np.arcsinh((values / self.knee).clip(-_HUGE, _HUGE)) if self.knee else values

    def back(self, places: Floats) -> Floats:
        with np.errstate(over="ignore"):
            return (np.sinh(places) * self.knee if self.knee else places).clip(-1e3 * _HUGE, 1e3 * _HUGE)


def _knee(values: Floats, step: float) -> float:
    """0, unless a normal distribution fits the values clearly better on a log scale."""
    sizes = np.abs(values[values != 0])
    if len(sizes) < _FEWEST_FOR_LOG or values[0] == values[-1]:
        return 0.0
    one_signed = max(np.mean(values > 0), np.mean(values < 0)) >= _ONE_SIGNED
    if one_signed:
        knee = float(max(np.quantile(sizes, _SMALLEST) / _TIMES_BELOW, step / 2))
        values = values[np.sign(values) == np.sign(np.median(values))]
    else:
        knee = float(max(np.quantile(sizes, _SMALL), step))
    size = sizes.max()
    linear = math.log(max(np.std(values / size), 1e-300)) + math.log(size)
    spread = max(float(np.std(_Scale(knee).to(values))), 1e-300)
    logarithmic = math.log(spread) + np.log(np.hypot(values, knee)).mean()
    return knee if linear - logarithmic > _CLEARLY_BETTER else 0.0


def _rounded(edges: Floats) -> Floats:
    """Each edge, with no more digits than keep it near its place."""
    room = np.maximum(np.gradient(edges) / 2, 1e-300)
    digits = -np.floor(np.log10(room))
    return np.array([round(edge, int(d)) for edge, d in zip(edges.tolist(), digits, strict=True)])
