"""Putting numbers and levels on a scale that a model can learn from, whatever their size or number."""

import math

import numpy as np

from oddrow.core.arrays import Floats, Ints
from oddrow.core.encoded import Feature
from oddrow.detectors.compiled import kernel

HUGE = 1e100
"""Values are clipped to it wherever they are squared or summed, so that the result is finite."""
MAX_EXPONENT = 700
"""exp overflows just above 709."""
CLIP = 5.0
"""Standard deviations at which a value is clipped for learning. A normal value hardly ever reaches it."""
FAR = 30.0
"""Standard deviations beyond which distance counts on a log scale, so that its square stays finite."""
GROSS, _OF_DISTINCT, _OF_ALL = 20.0, 0.9, 0.95
"""A value sets no scale if it is GROSS times as far from the median as these quantiles of the distinct
distances and of all. A judgement: a value 100 times too large is left out, and a long tail is kept."""
UNSEEN = 0.5
"""The count given to a level that was never seen, as in Jeffreys' prior."""


def bulk(values: Floats) -> Floats:
    """In order, the values that are neither missing nor gross outliers; a single zero if there are none."""
    return bulk_of_sorted(np.sort(values[~np.isnan(values)]))


def bulk_of_sorted(values: Floats) -> Floats:
    if len(values) == 0:
        return np.zeros(1)
    # Halves, here and below, because the difference of two finite values can overflow.
    middle = len(values) // 2
    distance = np.abs(values / 2 - values[middle] / 2)
    ordered = np.sort(np.append(distance[:middle][::-1], distance[middle:]), kind="stable")  # Only a merge.
    # Distinct distances, so that a column that is nearly all zeros keeps its other values.
    distinct = ordered[1:][ordered[1:] > ordered[:-1]]
    reach = distinct[int(_OF_DISTINCT * (len(distinct) - 1))] if len(distinct) else 0.0
    reach = max(reach, ordered[int(_OF_ALL * (len(ordered) - 1))])
    return np.asarray(values[distance / GROSS <= reach])


def distinct_of_sorted(values: Floats) -> tuple[Floats, Ints]:
    """As `np.unique` with its counts, which would sort them again."""
    starts = np.flatnonzero(np.append(True, values[1:] != values[:-1]))
    return values[starts], np.diff(starts, append=len(values))


def centre_and_spread(values: Floats) -> tuple[float, float]:
    """Mean and population standard deviation of the bulk. A constant has a spread of 1."""
    values = bulk(values)
    if values[0] == values[-1]:
        return float(values[0]), 1.0
    size = np.abs(values).max()
    return float((values / size).mean() * size), max(float((values / size).std() * size), 1e-300)


@kernel
def standardise(values: Floats, lines: Ints, centres: Floats, spreads: Floats, out: Floats) -> None:
    """Fills some `lines` of `out`. The other arrays have a line or an entry for each of its lines."""
    for j in lines:
        given, own, centre, spread, far = values[j], out[j], centres[j], spreads[j], False
        for i in range(len(given)):
            own[i] = (given[i] / 2 - centre / 2) / (spread / 2)
            far |= abs(own[i]) > FAR
        for i in range(len(given) if far else 0):
            if abs(own[i]) > FAR:
                log_distance = math.log(abs(given[i] / 2 - centre / 2)) - math.log(spread / 2)
                own[i] = math.copysign(FAR * (1 + log_distance - math.log(FAR)), own[i])


def unstandardise(z: Floats, centre: float, spread: float) -> Floats:
    with np.errstate(over="ignore"):
        return np.nan_to_num(centre + spread * z)


def own_levels(codes: Floats, most: int) -> int:
    """How many of the commonest levels to model singly: at most `most`, and all of them found in `codes`.

    The other levels share one more slot, the pool.
    """
    found = np.bincount(codes[codes < most].astype(np.int64), minlength=most + 1)
    return int(np.argmin(found > 0))


def pool_surprise(feature: Feature, own: int) -> Floats:
    """-log p(level | its slot) for each code, the unseen one last. It comes from the whole table's counts."""
    pooled = np.array([*feature.counts[own:], UNSEEN]).clip(min=UNSEEN)
    return np.concatenate([np.zeros(own), np.log(pooled.sum() / pooled)])


def xlogx(x: Floats) -> Floats:
    """x log x, with 0 log 0 = 0."""
    return np.asarray(x * np.log(np.where(x > 0, x, 1)))
