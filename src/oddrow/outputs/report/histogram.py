"""The layout of the score distribution."""

import math
from typing import NamedTuple

import numpy as np

from oddrow.columns.numerals import spell
from oddrow.core.arrays import Floats
from oddrow.engine.summary import Summary

_BARS = 48
_FEWEST_BARS_EACH_SIDE, _LEAST_REACH = 4, 0.3
"""So that the threshold is never at an edge. The reach is on the warped scale."""
_TICK_GAP = 0.13
"""The share of the width that a label needs."""
_NARROWEST_SCALE = 0.2
"""The summary's own bins would show through on a finer scale."""


class Bar(NamedTuple):
    rows: int
    flagged: int
    height: float


class Histogram(NamedTuple):
    """Places and heights are shares of the plot."""

    bars: list[Bar]
    threshold: float
    score_ticks: list[tuple[float, str]]
    row_ticks: list[tuple[float, int]]


def histogram(summary: Summary) -> Histogram | None:
    """Linear around the threshold and logarithmic far from it, so that one huge score hides nothing."""
    if not summary.rows:
        return None
    scores, rows = summary.histogram()
    median = scores[np.searchsorted(np.cumsum(rows), summary.rows / 2)]
    scale = max(abs(summary.threshold - median), _NARROWEST_SCALE)

    def warped(values: Floats) -> Floats:
        distances: Floats = (values.clip(-1e300, 1e300) - summary.threshold) / scale
        return np.arcsinh(distances)

    # Bars are counted from the threshold, so that none of them spans it.
    positions = warped(scores)
    width = (max(positions[-1], _LEAST_REACH) - min(positions[0], -_LEAST_REACH)) / _BARS
    slots = np.floor(positions / width).astype(np.int64)
    first = min(int(slots[0]), -_FEWEST_BARS_EACH_SIDE)
    counts = np.bincount(slots - first, rows, minlength=_FEWEST_BARS_EACH_SIDE - first).astype(np.int64)
    # The flagged rows are the highest, whether a quota or the threshold chose them.
    flagged = (summary.flagged - (summary.rows - np.cumsum(counts))).clip(0, counts)

    def height(count: int) -> float:
        return math.log(2 * count) / math.log(2 * max(counts.max(), 10)) if count else 0

    ticks: list[tuple[float, str]] = []
    candidates = _round_numbers(summary.threshold + scale * np.sinh((first + np.arange(len(counts))) * width))
    for value, place in zip(candidates, (warped(candidates) / width - first) / len(counts), strict=True):
        if 0.01 < place < 0.98 and all(abs(place - taken) > _TICK_GAP for taken, _ in ticks):
            ticks.append((place, spell(value) if abs(value) < 1e6 else f"{value:.2g}"))
    powers = [10**power for power in range(len(str(counts.max())))]
    return Histogram(
        [
            Bar(count, odd, height(count))
            for count, odd in zip(counts.tolist(), flagged.tolist(), strict=True)
        ],
        -first / len(counts),
        ticks,
        [(height(count), count) for count in powers],
    )


def _round_numbers(near: Floats) -> Floats:
    """Numbers near these, the roundest first."""
    return np.array([0, *(float(f"{value:.{digits}g}") for digits in (1, 2, 3) for value in near)])
