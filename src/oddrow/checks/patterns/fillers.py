"""A value such as -999 or 1900-01-01 that stands for a blank."""

import re
from collections.abc import Iterator
from typing import cast

import numpy as np

from oddrow.checks.sampled import Sampled, SampledColumn, rough
from oddrow.columns.datetime import Datetime, spell_instant
from oddrow.columns.number import Number
from oddrow.columns.numerals import spell
from oddrow.core.alerts import Alert, AlertCheck
from oddrow.core.arrays import Floats
from oddrow.detectors.scales import HUGE

_CODE = re.compile(r"-?(9+[789]|8{3,}|7{3,}|6{4,}|1{4,})(\.9+)?|-1|-3276[78]|65535|-?214748364[78]")
"""Customary codes for missing: runs of one digit, -1, and the limits of 16-bit and 32-bit integers."""
_FEWEST_VALUES = 8
"""Among fewer other values, one that lies apart is a level like any other."""
_EPOCHS = {"0001-01-01", "1753-01-01", "1899-12-30", "1899-12-31", "1900-01-01", "1904-01-01", "1970-01-01"}
"""The day zero of common languages, databases and spreadsheets."""
_QUANTILES = (0.01, 0.25, 0.75, 0.99)
"""The outer two stand for the range of the other values, so that a few strays do not close the gap."""
_ZERO_IQRS, _ZERO_PART = 2, 3
"""Zero is often real. It is a filler if its gap to the others is two interquartile ranges and a third of
their range, and none of them lies in the nearest third of that gap."""


def fillers(sample: Sampled, fewest: float) -> Iterator[Alert]:
    for cells in sample.columns(Number):
        values = cells.encoded[~np.isnan(cells.encoded)]
        for end in (values.min(), values.max()) if len(values) else ():
            others = values[values != end]
            mostly_nothing = end == 0 and 2 * len(others) < len(values)  # As a fee that few rows pay is.
            if len(values) - len(others) >= fewest and not mostly_nothing and _is_filler(float(end), others):
                rest = f"from {rough(others.min())} to {rough(others.max())}"
                yield _alert(cells, spell(end), len(values) - len(others), f"; the other values are {rest}")
    for cells in sample.columns(Datetime):
        column = cast(Datetime, cells.column)
        if column.marker_day is not None and (day := spell_instant(column.marker_day)) in _EPOCHS:
            rows = cells.parsed.cells.spread(np.floor(column.parse(cells.parsed.cells)) == column.marker_day)
            if rows.sum() >= fewest:
                yield _alert(cells, day, int(rows.sum()), ", far from its other dates")


def _is_filler(value: float, others: Floats) -> bool:
    if not (value == 0 or _CODE.fullmatch(f"{value:.12g}")) or len(np.unique(others)) < _FEWEST_VALUES:
        return False
    least, low, high, most = np.quantile(others.clip(-HUGE, HUGE), _QUANTILES)
    gap = max(least - value, value - most)
    if value == 0:
        apart = gap > max(_ZERO_IQRS * (high - low), (most - least) / _ZERO_PART)
        return bool(apart and np.abs(others).min() > gap / _ZERO_PART)
    return bool(gap > most - least or (value < 0 <= others.min() and gap > 0))


def _alert(cells: SampledColumn, value: str, rows: int, why: str) -> Alert:
    message = (
        f"{cells.name} is {value} in {cells.rows_in_words(rows)}, which looks like a filler for a blank{why}"
    )
    return Alert(AlertCheck.FILLER, cells.name, cells.in_table(rows), message)
