"""What is measured of one column, in each period of the history and in a load."""

from enum import StrEnum

import numpy as np

from oddrow.checks.loads.limits import ERRORS, Measured
from oddrow.checks.loads.periods import Periods
from oddrow.checks.sampled import SampledColumn
from oddrow.columns.base import Measure
from oddrow.columns.category import Category
from oddrow.columns.datetime import Datetime
from oddrow.columns.moving import Moving
from oddrow.columns.number import Number
from oddrow.core.arrays import Bools, Floats, Ints

_MEDIAN_ERROR = 1.253 / 1.349
"""The standard error of a normal sample's median, in interquartile ranges over the root of its size."""
_FEWEST_ROWS = 10
"""For a quantile. With fewer, it is too unsteady to compare."""
_LONG, _LENGTH_ERROR = 0.9, 0.25
"""Cutting shortens the longest cells, so a high quantile of the lengths is watched. The standard error of
its logarithm is not measured: it is taken as 0.25 over the root of the rows."""
_UNSEEN_PART = 3
"""A model may be used for a third as long as its history, so its levels are taken to be that old."""


class Statistic(StrEnum):
    """All are shares of rows, but for SIZE and LENGTH, which are logarithms."""

    BLANK = "blank"
    MISFIT = "misfit"
    ALIKE = "alike"
    """Rows with the period's commonest value."""
    NEW = "new"
    NEWCOMER = "newcomer"
    """Rows with the commonest new level."""
    STRAY = "stray"
    """Rows with the commonest cell that is misspelt or malformed, in a category."""
    LEADER = "leader"
    """Rows with the history's commonest level."""
    LENGTH = "length"
    """The length that nine cells in ten do not exceed."""
    SIZE = "size"
    """The median of the numbers that are not 0, without their signs."""
    NEGATIVE = "negative"
    BEYOND = "beyond"
    """Rows outside the horizon of a number that moves on."""


Statistics = dict[Statistic, Measured]


def measure(cells: SampledColumn, periods: Periods, moving: Moving | None, new: Bools | None) -> Statistics:
    """`new` marks the rows whose level had not been seen, in a category."""
    column, blank = cells.column, cells.blank
    if cells.parsed.reading.blank is None and not isinstance(column, Measure):
        return {}
    filled, found = ~blank, {Statistic.BLANK: periods.share(blank)}
    if moving and moving.horizon is None and moving.familiar is None:
        return found
    if not isinstance(column, Category):
        found[Statistic.MISFIT] = periods.share(cells.misfit, filled)
    if isinstance(column, Datetime):  # The rows of a healthy load often share their date.
        return found
    found[Statistic.ALIKE] = Measured.share(periods.most_alike(_codes(cells), filled), periods.rows(filled))
    if isinstance(column, Number):
        return found | _of_numbers(cells.encoded, periods, moving)
    found[Statistic.LENGTH] = _length(cells, periods)
    if isinstance(column, Category) and new is not None:
        found[Statistic.NEW] = periods.share(new, filled)
        found[Statistic.NEWCOMER] = Measured.share(
            periods.most_alike(_codes(cells), new), periods.rows(filled)
        )
        found[Statistic.STRAY] = Measured.share(
            periods.most_alike(_codes(cells), cells.misfit), periods.rows(filled)
        )
        if not moving:
            found[Statistic.LEADER] = periods.share(cells.encoded == 0, filled)
    return found


def unknown_levels(cells: SampledColumn) -> Bools | None:
    """The rows of a category whose cell is none of its levels."""
    if not isinstance(cells.column, Category) or not cells.column.levels:
        return None
    return np.asarray((cells.encoded == len(cells.column.levels)) | cells.misfit)


def late_levels(cells: SampledColumn, periods: Periods) -> Bools | None:
    """What `unknown_levels` would have given for each period, without it and the third of the history before.

    The first periods have no past, and so are compared with the last ones.
    """
    unknown = unknown_levels(cells)
    if unknown is None or not isinstance(cells.column, Category):
        return None
    known = ~unknown & ~cells.blank
    codes, index = cells.encoded[known].astype(np.int64), periods.index[known]
    if periods.count == 1:
        unknown[known] = np.array(cells.column.counts)[codes] == 1  # Good-Turing
        return unknown
    first, last = (
        np.full(len(cells.column.levels), periods.count),
        np.zeros(len(cells.column.levels), np.int64),
    )
    np.minimum.at(first, codes, index)
    np.maximum.at(last, codes, index)
    gap = periods.count // _UNSEEN_PART
    unknown[known] = np.where(
        2 * index >= periods.count, first[codes] >= index - gap, last[codes] <= index + gap
    )
    return unknown


def _codes(cells: SampledColumn) -> Ints:
    """The same number for the same cell."""
    own = cells.parsed.cells
    index = own.index if own.is_text and own.index is not None else own.distinct().index
    return np.asarray(index, np.int64)


def _of_numbers(values: Floats, periods: Periods, moving: Moving | None) -> Statistics:
    known = ~np.isnan(values)
    if moving and moving.horizon:
        return {
            Statistic.BEYOND: periods.share(
                (values < moving.horizon[0]) | (values > moving.horizon[1]), known
            )
        }
    sized = known & (values != 0)
    low, median, high = np.log(periods.quantiles(np.abs(values), sized, [0.25, 0.5, 0.75]))
    rows = periods.rows(sized)
    # Among a few common values the median jumps, so its error is also read off the quantiles that lie ERRORS
    # standard errors of a share to either side of it.
    margin = np.clip(ERRORS / 2 / np.sqrt(max(float(np.median(rows)), 1)), 0, 0.5)
    under, over = np.log(periods.quantiles(np.abs(values), sized, [0.5 - margin, 0.5 + margin]))
    errors = np.maximum(
        _MEDIAN_ERROR * (high - low) / np.sqrt(rows.clip(1)),
        np.maximum(over - median, median - under) / ERRORS,
    )
    return {
        Statistic.SIZE: Measured(np.where(rows >= _FEWEST_ROWS, median, np.nan), errors),
        Statistic.NEGATIVE: periods.share(values < 0, sized),
    }


def _length(cells: SampledColumn, periods: Periods) -> Measured:
    own, filled = cells.parsed.cells, ~cells.blank
    lengths = own.spread(own.text.str.strip_chars().str.len_chars().to_numpy()).clip(1).astype(float)
    [longest], rows = np.log(periods.quantiles(lengths, filled, [_LONG])), periods.rows(filled)
    return Measured(np.where(rows >= _FEWEST_ROWS, longest, np.nan), _LENGTH_ERROR / np.sqrt(rows.clip(1)))
