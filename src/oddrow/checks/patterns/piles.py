"""Amounts that pile up just under a round limit, as they do where a larger one needs approval."""

import math
from collections.abc import Iterator

import numpy as np

from oddrow.checks.sampled import Sampled
from oddrow.columns.number import Number
from oddrow.core.alerts import Alert, AlertCheck

_ROUND = (1, 1.5, 2, 2.5, 3, 4, 5, 7.5)
"""Times a power of ten, these are the limits that people set."""
_WIDTH, _BANDS_BEFORE = 0.04, 3
"""A band's width as a share of the limit, such as the 100 up to 2,500; and the bands it is compared with."""
_FEWEST_ROWS = 100
"""Fewer amounts leave hardly any in a band."""
_LOWEST, _HIGHEST = 50, 1_000_000
"""Small amounts need no approval, and a larger round number is more often the end of a block of serials."""
_CLIFF, _PILE = 4, 1.4
"""The band under a limit has at least these times the rows of the next, and of those before it."""
_ERRORS, _EXTRA_VARIANCE = 5, 4
"""Its excess is also five Poisson errors, since many limits are tried, and so at least ten rows."""
_SKEWED = 1.5
"""A limit is at least this times the median. Percentages and grades crowd under their maximum by nature."""
_FEWEST_VALUES = 10
"""Fewer different amounts than this are list prices, such as 99.99. So are two that fill half the band."""


def piles(sample: Sampled, fewest: float) -> Iterator[Alert]:
    """A pile is a small share of a table, so its own error decides, and `fewest` does not."""
    for cells in sample.columns(Number):
        values = np.sort(cells.encoded[cells.encoded > 0])
        if len(values) < _FEWEST_ROWS or values[-1] < _LOWEST:
            continue
        start = max(_LOWEST, _SKEWED * min(float(values[len(values) // 2]), 1e15))
        limits = np.outer(10.0 ** (math.floor(math.log10(start)) + np.arange(5)), _ROUND).ravel()
        limits = limits[(limits >= start) & (limits <= _HIGHEST)]
        bands = 1 + _WIDTH * np.array([-1 - _BANDS_BEFORE, -1, 0, 1])
        edges = np.searchsorted(values, np.outer(bands, limits), "right")
        before, under, over = np.diff(edges, axis=0)
        # People like round figures, so amounts at the limit itself prove nothing.
        short = np.searchsorted(values, limits) - edges[1]
        usual = before / _BANDS_BEFORE
        piled = (
            (short >= _PILE * usual)
            & (short - usual >= _ERRORS * np.sqrt(usual + _EXTRA_VARIANCE))
            & (short >= _CLIFF * over)
        )
        for place in np.flatnonzero(piled)[np.argsort(-short[piled], kind="stable")]:
            band = values[edges[1, place] : edges[1, place] + short[place]]
            counts = np.unique(band, return_counts=True)[1]
            if len(counts) >= _FEWEST_VALUES and 2 * np.sort(counts)[-2:].sum() <= len(band):
                about, limit = "about " * (len(sample) < sample.table_rows), float(limits[place])
                rows = cells.in_table(int(under[place]))
                message = (
                    f"{cells.name} piles up just under {limit:,.0f}: {about}{rows:,} rows are in the "
                    f"{_WIDTH * limit:,g} up to it, and {cells.in_table(int(over[place])):,} in the next"
                )
                yield Alert(AlertCheck.LIMIT, cells.name, rows, message)
                break
