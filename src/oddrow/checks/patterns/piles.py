"""Amounts that pile up just under a round limit, as they do where a larger one needs approval."""

import math
from collections.abc import Iterator

import numpy as np

from oddrow.checks.sampled import Sampled
from oddrow.columns.number import Number
from oddrow.core.alerts import Alert, AlertCheck

_ROUND = (1, 1.5, 2, 2.5, 3, 4, 5, 7.5)
_WIDTH = 0.04
"""Of a band, as a share of the limit: the 100 up to 2,500."""
_LOWEST, _HIGHEST = 50, 1_000_000
"""Round numbers above these are more often where a block of serial numbers ends."""
_CLIFF, _PILE, _ERRORS = 4, 1.4, 5
"""The band under a limit has four times the rows of the next, and clearly more than those before it."""
_SKEWED = 1.5
"""Limits cut into the upper tail. Percentages and marks crowd under their maximum, near their median."""
_FEWEST_VALUES = 10
"""Fewer different amounts than this are list prices, such as 99.99."""


def piles(sample: Sampled, fewest: float) -> Iterator[Alert]:
    """A pile is a small share of a table, so its own error decides, and `fewest` does not."""
    for cells in sample.columns(Number):
        values = np.sort(cells.encoded[cells.encoded > 0])
        if len(values) < 100 or values[-1] < _LOWEST:
            continue
        start = max(_LOWEST, _SKEWED * min(float(values[len(values) // 2]), 1e15))
        limits = np.outer(10.0 ** (math.floor(math.log10(start)) + np.arange(5)), _ROUND).ravel()
        limits = limits[(limits >= start) & (limits <= _HIGHEST)]
        edges = np.searchsorted(values, np.outer(1 + _WIDTH * np.array([-4, -1, 0, 1]), limits), "right")
        before, under, over = np.diff(edges, axis=0)
        # People like round figures, so amounts at the limit itself prove nothing.
        short = np.searchsorted(values, limits) - edges[1]
        usual = before / 3
        piled = (
            (short >= _PILE * usual)
            & (short - usual >= _ERRORS * np.sqrt(usual + 4))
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
