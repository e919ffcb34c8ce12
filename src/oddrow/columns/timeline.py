"""The column that says when each row happened."""

from collections.abc import Mapping

import numpy as np
import polars as pl

from oddrow.columns import names
from oddrow.columns.base import Column
from oddrow.columns.dates import SECONDS_A_DAY
from oddrow.columns.datetime import Datetime
from oddrow.columns.schema import ParsedColumn, Schema
from oddrow.core.arrays import Floats
from oddrow.core.errors import OddrowError

# These numbers are judgements. None is fitted. They are strict, since --time can name a column they miss.
_FEWEST_DAYS = 5
"""Fewer distinct days are no history."""
_FILLED = 0.98
"""The share of rows with a date. Every event has a time, but for a few slips."""
_IN_ORDER = 0.95
"""The rank correlation of a date with the position of its row, in a table that grows by being added to."""
_OF_AN_EVENT = {"date", "datum", "day", "time", "datetime", "timestamp", "ts", "dt", "at", "on", "created"}
_OF_A_THING = {"birth", "born", "dob", "birthday", "birthdate", "expiry", "expires", "expiration", "due"}
_OF_A_THING |= {"valid", "until", "end", "hire", "hired", "joined", "signup", "since", "first", "last"}


def days_of(parsed: ParsedColumn) -> Floats:
    """Each row's instant in a time column, in days since 1970, or NaN."""
    days = parsed.numbers
    return days if parsed.reading.ahead is None else np.round(days * SECONDS_A_DAY) / SECONDS_A_DAY


def _rank_correlation(a: Floats, b: Floats) -> float:
    known = ~np.isnan(a + b)
    ranks = [pl.Series(values[known]).rank().to_numpy() for values in (a, b)]
    return float(np.corrcoef(ranks)[0, 1]) if known.any() and all(map(np.ptp, ranks)) else 0.0


def time_column(schema: Schema, sample: Mapping[str, ParsedColumn], given: str | None) -> str | None:
    """The column that was given, or else the one that plainly is the time of each row."""
    if given is not None:
        if not _is_dated(schema[given]):
            raise OddrowError(
                f"--time names {given!r}, which holds no dates ({schema[given].why}). "
                "Name a column of dates, or declare this one a datetime with --type."
            )
        return given
    order = {}
    for column in filter(_is_dated, schema):
        days = days_of(sample[column.name])
        known = days[~np.isnan(days)]
        if (
            len(known) >= _FILLED * len(days)
            and len(np.unique(np.floor(known))) >= _FEWEST_DAYS
            and not _OF_A_THING & {*names.words(column.name)}
        ):
            order[column.name] = abs(_rank_correlation(days, np.arange(len(days), dtype=float)))
    best = max(sorted(order), key=order.__getitem__, default=None)
    if best is None or order[best] >= _IN_ORDER:
        return best
    return best if len(order) == 1 and _OF_AN_EVENT & {*names.words(best)} else None


def check_timeline(schema: Schema) -> None:
    """Raise ValueError unless the time and the moving columns of a model file are of kinds that can be."""
    if schema.time is not None and not _is_dated(schema[schema.time]):
        raise ValueError("the time is not a column of dates")
    for moving in schema.moving:
        [feature] = schema.features[schema.spans[moving.name]]
        if feature.discrete != (moving.horizon is None) or (feature.discrete and moving.recent != 0):
            raise ValueError("a column cannot move on in that way")


def _is_dated(column: Column) -> bool:
    return isinstance(column, Datetime) and column.parts[0] == "instant"
