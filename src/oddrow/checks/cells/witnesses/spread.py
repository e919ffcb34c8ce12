"""How the numbers or instants of one column are spread: their quantiles, gaps and digits."""

import math
from functools import cached_property, partial

import msgspec
import numpy as np

from oddrow.checks.cells.scene import Scene, is_quantity
from oddrow.checks.cells.witnesses.base import RARE
from oddrow.checks.cells.witnesses.digits import MOST_ZEROS, RESOLUTIONS, decimals, filler_likeness
from oddrow.checks.cells.witnesses.tallies import Tally
from oddrow.columns.datetime import Datetime
from oddrow.core.arrays import Bools, Floats, Ints
from oddrow.core.threads import for_each
from oddrow.detectors.scales import distinct_of_sorted

HUGE = 1e150
"""Values are clipped to it, so that their products are finite."""
SHARES = 1 / (1 + np.exp(-np.linspace(-9, 9, 73)))
"""Of the quantiles that are kept: dense in the tails, out to about one row in 8,000."""
GAPS = 6
"""That are kept on each side of the median and on each scale. The last is past the furthest value."""
INNER, OUTER, BEYOND, DISTINCT, SLOPE, SHIFT, MISMATCH = range(7)
"""Of a gap: its edges, the rows and distinct values beyond it, the oddness of each unit of its width, and
the `likeness` of the values beyond it to the others."""
_COMPARED = np.array([0.1, 0.3, 0.5, 0.7, 0.9])
"""The quantiles by which two groups of values are compared."""
_NEIGHBOURS = 5
"""The distinct values on each side that a value's count is compared with."""
_UNLIKE = 99.0
"""Stands for the likeness of two groups of which one is empty."""
_SPIKE = math.log(4)
"""A value with four times the rows of its neighbours stands out."""
_END = 0.05
"""The share of rows at each end of a column, where fillers mostly lie."""
_SPACINGS = 20
"""A gap is compared with so many of those that lie next further in."""
_FARTHEST_IN = 0.25
"""A gap with a greater share of the rows beyond it sets no minority apart."""
_WIDE = 4.0
"""In an exponential tail, one gap in fifty is this many times the usual."""


def widest_gaps(values: Floats, counts: Ints, rows: int) -> Floats:
    """Of distinct values that rise from the median of so many rows on. Shape (5, GAPS).

    In an exponential tail, a gap times the rows beyond it has the same distribution all the way out.
    """
    beyond, places = np.append(counts[::-1].cumsum()[::-1][1:], 1), np.arange(len(values))
    spacings = np.append(np.diff(values), 0) * np.sqrt(beyond * np.minimum(beyond, len(values) - places))
    total, first = np.append(0, spacings.cumsum()), np.maximum(places - _SPACINGS, 0)
    usual = (total[places] - total[first]) / np.maximum(places - first, 1)
    oddness = (spacings / np.where(usual > 0, usual, spacings / _WIDE + 1e-300))[:-1]
    kept = np.full(GAPS, len(values) - 1)
    outer = np.flatnonzero(beyond[:-1] <= _FARTHEST_IN * rows)
    if len(outer) > GAPS:  # A stable sort of them all is slow.
        outer = outer[~(oddness[outer] < -np.partition(-oddness[outer], GAPS)[GAPS])]
    kept[: min(len(outer), GAPS - 1)] = np.sort(outer[np.argsort(-oddness[outer], kind="stable")[: GAPS - 1]])
    inner, distinct = values[kept], np.maximum(len(values) - 1 - kept, 1)
    # Where nothing lies further in, as in a constant column, there is only the gap itself to go by.
    usual = np.maximum(np.where(usual[kept] > 0, usual[kept], np.abs(inner) / 10), 1 / HUGE)
    ends = np.append(values[1:], 10 * HUGE)[kept]
    return np.array([inner, ends, beyond[kept], distinct, np.sqrt(beyond[kept] * distinct) / usual])


def likeness(values: Floats, cuts: Ints, upper: Bools) -> Floats:
    """Whether the sorted values from each cut on, or else before it, are the others times a power of ten.

    Gives the log10 of the ratio of their median sizes, and how far that of five quantiles is from the
    nearest whole power, over the others' own spread. Zeros are left out, and signs play no part.
    """
    nonzero = values[values != 0] if values.any() else np.ones(1)
    cuts = np.append(0, (values != 0).cumsum())[cuts][..., None]
    before, after = cuts * _COMPARED, cuts + (len(nonzero) - cuts) * _COMPARED
    low, high = (
        np.sort(np.log10(np.abs(nonzero.take(each.astype(np.int64), mode="clip"))))
        for each in (before, after)
    )
    ratios, rest = np.where(upper[..., None], [high - low, low], [low - high, high])
    # A twentieth of a power of ten is added, or a constant column would have no spread to go by.
    mismatch = np.abs(ratios - np.rint(ratios[..., 2:3])).mean(axis=-1) / (
        rest[..., -1] - rest[..., 0] + 0.05
    )
    return np.where((cuts[..., 0] > 0) & (cuts[..., 0] < len(nonzero)), [ratios[..., 2], mismatch], _UNLIKE)


class Spread(msgspec.Struct, frozen=True, dict=True, eq=False):
    rows: int
    dates: bool
    quantiles: Floats
    knee: float
    """The log scale is linear below about this size."""
    gaps: Floats
    """Shape (scales, sides, 7, GAPS): plain, then log; lower and mirrored, then upper."""
    mirror: Floats
    """The `likeness` of the negative values to the positive ones."""
    repeated: Tally
    spikes: Floats
    """For each repeated value, the log of how many times commoner it is than its neighbours."""
    signs: Floats
    """The rows that are negative, zero and positive."""
    decimals: Floats
    """The rows other than zeros that need each number of decimals, from -MOST_ZEROS on."""

    def __post_init__(self) -> None:
        shapes = [
            each.shape
            for each in (self.quantiles, self.gaps, self.mirror, self.spikes, self.signs, self.decimals)
        ]
        if (
            shapes != [SHARES.shape, (2, 2, 7, GAPS), (2,), self.repeated.keys.shape, (3,), (RESOLUTIONS,)]
            or self.knee <= 0
        ):
            raise ValueError("the spread of a column is not all there")

    @classmethod
    def of(cls, values: Floats, dates: bool) -> "Spread":
        """`values` are in order."""
        values = values.clip(-HUGE, HUGE)
        distinct, counts = distinct_of_sorted(values)
        sizes = np.abs(values[values != 0])
        # A tenth of the size that one value in twenty is under.
        knee = (
            max(np.partition(sizes, len(sizes) // 20)[len(sizes) // 20] / 10, 1 / HUGE) if len(sizes) else 1
        )
        middle = int(distinct.searchsorted(values[len(values) // 2]))
        sides = ((-1, slice(middle, None, -1)), (1, slice(middle, None)))
        scales = (distinct, np.arcsinh(distinct / knee))
        gaps = np.array(
            [
                [widest_gaps(sign * each[own], counts[own], len(values)) for sign, own in sides]
                for each in scales
            ]
        )
        upper, beyond = np.array([[False], [True]]), gaps[:, :, BEYOND].astype(np.int64)
        copies = likeness(values, np.where(upper, len(values) - beyond, beyond), upper)
        copies[..., -1] = _UNLIKE  # Nothing lies past the furthest value.
        repeated = Tally.commonest(distinct, counts)
        at, total = distinct.searchsorted(repeated.keys), np.append(0, counts.cumsum())
        first, stop = np.maximum(at - _NEIGHBOURS, 0), np.minimum(at + _NEIGHBOURS + 1, len(counts))
        return cls(
            len(values),
            dates,
            values[np.rint(SHARES * (len(values) - 1)).astype(np.int64)],
            float(knee),
            np.concatenate([gaps, np.moveaxis(copies, 0, 2)], axis=2),
            likeness(values, np.array([values.searchsorted(0)]), np.array([False]))[:, 0],
            repeated,
            np.log(repeated.rows * (stop - first) / (total[stop] - total[first] - repeated.rows + 1)),
            np.bincount(np.sign(distinct).astype(np.int64) + 1, counts, 3).astype(np.float64),
            np.bincount(decimals(distinct) + MOST_ZEROS, counts * (distinct != 0), RESOLUTIONS).astype(
                np.float64
            ),
        )

    def quantile(self, share: float) -> float:
        return float(self.quantiles[np.abs(SHARES - share).argmin()])

    @cached_property
    def bulk(self) -> tuple[float, float]:
        """The values between which no wide gap cuts off a minority."""
        inner, outer, beyond, _, slope, *_ = np.moveaxis(self.gaps, 2, 0)
        cuts = ((outer - inner) * slope > _WIDE) & (beyond <= max(RARE * self.rows, 1))
        plain, logs = np.where(cuts, inner, inner[..., -1:]).min(axis=2)
        # Rounding must not put the edge itself outside.
        low, high = np.minimum(plain, np.sinh(logs) * self.knee * (1 + 1e-9 * np.sign(logs))).tolist()
        return -low, high

    @cached_property
    def natural_spike(self) -> float:
        """The highest of a value that is no code for missing. Prices have many, and 99 is one more."""
        return float(self.spikes[filler_likeness(self.repeated.keys, self.dates) == 0].max(initial=0))

    @cached_property
    def fillers(self) -> list[float]:
        """A minority's values that look like a code for missing, at an end of the column or in a spike."""
        keys, like = self.repeated.keys, filler_likeness(self.repeated.keys, self.dates)
        ends = (keys <= self.quantile(_END)) | (keys >= self.quantile(1 - _END))
        standing_out = (ends & (like > 0)) | ((self.spikes > max(_SPIKE, self.natural_spike)) & (like > 1))
        return list(keys[standing_out & (self.repeated.rows <= RARE * self.rows)])

    @cached_property
    def plausible(self) -> tuple[float, float]:
        """Where a true value may lie: a tenth past the range of all but one value in 1,000 at each end."""
        low, high = self.quantile(0.001), self.quantile(0.999)
        return low - (high - low) / 10, high + (high - low) / 10

    @cached_property
    def usual_decimals(self) -> int:
        """The most that more than a few rows need."""
        common = np.flatnonzero(self.decimals > RARE / 4 * self.rows)
        return max(int(common.max(initial=0)) - MOST_ZEROS, 0)


def spreads_of(sample: Scene) -> dict[str, Spread]:
    """Of each column of numbers or instants that has any."""
    names = [column.name for column in sample.schema.by_name if is_quantity(column)]
    found = for_each(partial(sample.shared, _spread), names)
    return {name: spread for name, spread in zip(names, found, strict=True) if spread}


def _spread(sample: Scene, name: str) -> Spread | None:
    values, rows, _ = sample.distinct(sample.schema[name])
    filled = values.repeat(rows * ~np.isnan(values))
    return Spread.of(filled, isinstance(sample.schema[name], Datetime)) if len(filled) else None
