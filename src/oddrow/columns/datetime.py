"""The kind `datetime`: an instant, a time of day and a weekday, as far as each can be odd."""

import math
from datetime import datetime, timedelta
from typing import Literal, Self

import msgspec
import numpy as np
import polars as pl

from oddrow.columns import names
from oddrow.columns.base import MOSTLY, Complaint, DateOrder, Measure, Reading, Sample
from oddrow.columns.cells import Cells
from oddrow.columns.dates import (
    FIRST_DAY,
    LAST_DAY,
    MONTH_STARTS,
    SECONDS_A_DAY,
    SHEET_EPOCH,
    check_order,
    is_in_other_order,
    parse_dates,
    settle_order,
)
from oddrow.columns.markers import is_repeated
from oddrow.columns.sheet_formats import date_format, rewritten
from oddrow.core.arrays import Floats, Ints
from oddrow.core.encoded import Feature
from oddrow.core.errors import OddrowError
from oddrow.core.findings import Cause
from oddrow.core.sheet import Formatted

Part = Literal["instant", "hour", "weekday"]

_WEEKDAYS = ("Thursday", "Friday", "Saturday", "Sunday", "Monday", "Tuesday", "Wednesday")  # from day 0
_DATE_NAMES = {"date", "datum", "datetime", "timestamp", "epoch", "created", "updated", "at"}
_ORDERS = {"dmy": ", day first", "mdy": ", month first", "ymd": ", year first", None: ""}
_YEAR = 365.25
_FIRST_SHEET_DAY = -25_508
"""A spreadsheet counts days correctly from March 1900."""

# These numbers are judgements. None is fitted.
_EARLIEST, _EARLIEST_BARE, _LATEST = -200 * _YEAR, 10 * _YEAR, 130 * _YEAR
"""Plausible dates run from 1770 to 2100. Bare digits count only from 1980, or most numbers would pass."""
_FIRST, _RECENT, _LAST = 0.02, 0.9, 0.98
"""Quantiles for the start of the period, a day well inside its end, and its end, safe from stray dates."""
_END_MARGIN = 0.1
"""The period ends at the latest date within this share of its length past `_LAST`. Later ones are strays."""
_FAR = 10 * _YEAR
"""A date is far from a period if it is further off than both this and the period's length."""
_FEWEST_DAYS_FOR_HOURS, _FEWEST_DAYS_FOR_WEEKDAYS = 2, 14
"""Two cycles. With fewer, the time of day or the weekday only repeats the instant."""
_MONTHLY_GAP = 28
"""Dates that are a month or more apart fall on any weekday."""
_SHORT = 0.15
"""An example is longer than only this share of the cells, so that it shows whether days are padded."""
_MARKER_BULK = (0.1, 0.9)
"""The quantiles of the distinct days from which a marker must be far."""
_EARLY_MARKER_SHARE = 0.1
"""A date far in the past is a marker in this share of the rows. In fewer, it is a filler to be reported."""


class Datetime(Measure, frozen=True, kw_only=True):
    a_value = "a date or time"

    order: DateOrder | None
    numbers: bool
    """Whether digits alone are dates too."""
    utc: bool
    parts: tuple[Part, ...]
    weekdays: tuple[tuple[int, int], ...]
    """Day of the week and its rows, commonest first."""
    recent: float
    """A day late in the training period, which stands in for the days that follow that period."""
    end: float
    horizon: float
    """Later days than this are faults, even in new rows."""
    marker_day: float | None = None
    """A day that is a marker, such as 9999-12-31 for "no end"."""
    later_is_usual: bool = False
    """Set for new rows, in which a day between `end` and `horizon` is read as `recent`."""

    @classmethod
    def offer(cls, sample: Sample) -> Self | None:
        sample = sample.without_markers
        cells = sample.cells
        numbers = sample.declared or bool(_DATE_NAMES & set(names.words(sample.name)))
        typed = cells.values.dtype == pl.Datetime
        if not (numbers or typed or (cells.is_text and not sample.is_plain and _may_be_dates(sample))):
            return None
        order = settle_order(sample)
        days = parse_dates(cells, order, numbers)
        bare = ~np.isnan(days) & cells.text.str.contains(r"^\s*\d+([.,]\d+)?\s*$").to_numpy()
        plausible = np.where(bare, days > _EARLIEST_BARE, days > _EARLIEST) & (days < _LATEST)
        marker_day = _marker_day(days, sample.filled)
        marked = np.floor(days) == marker_day
        if not (
            sample.declared
            or typed
            or sample.share(plausible & ~marked) >= MOSTLY * (1 - sample.share(marked))
        ):
            return None
        if np.isnan(days).all():
            if not sample.filled.any():
                return None
            raise OddrowError(f"column {sample.name!r} is declared a datetime, but holds no date or time.")
        example = sample.example(~np.isnan(days) & ~marked, _SHORT)
        days = cells.spread(np.where(marked, np.nan, days))
        column = cls._from_days(sample, np.sort(days[~np.isnan(days)]), order, numbers)
        markers = (*sample.markers, *([] if marker_day is None else [spell_instant(marker_day)]))
        why = column.why + "".join(f", or {marker}" for marker in markers)
        return msgspec.structs.replace(
            column, why=why, markers=markers, marker_day=marker_day, example=example
        )

    @classmethod
    def _from_days(cls, sample: Sample, days: Floats, order: DateOrder | None, numbers: bool) -> Self:
        first, recent, last = map(float, np.quantile(days, [_FIRST, _RECENT, _LAST], method="nearest"))
        # Bare times are on day 0, or a day to either side once their zone is taken off.
        dated = not (first >= -1 and last < 2 and days[-1] > days[0])
        timed = bool(np.mean(days % 1 != 0) > 0.5) and (last - first >= _FEWEST_DAYS_FOR_HOURS or not dated)
        weekly = (
            dated
            and len(np.unique(np.floor(days))) >= _FEWEST_DAYS_FOR_WEEKDAYS
            and np.median(np.diff(np.unique(days))) < _MONTHLY_GAP
        )
        wanted: dict[Part, bool] = {"instant": dated or not timed, "hour": timed, "weekday": bool(weekly)}
        by_weekday = np.bincount(np.floor(days).astype(np.int64) % 7, minlength=7)
        end = float(days[days <= last + _END_MARGIN * (last - first)][-1])
        zoned = sample.share(sample.cells.text.str.contains(r":\d\d(\.\d+)? ?(Z|UTC|[+-]\d\d)").to_numpy())
        utc = zoned > 0.5 or getattr(sample.cells.values.dtype, "time_zone", None) is not None
        span = f"dates from {spell_instant(math.floor(days[0]))} to {spell_instant(math.floor(days[-1]))}"
        return cls(
            name=sample.name,
            why=(span if dated else "times of day") + _ORDERS[order],
            order=order,
            numbers=numbers,
            utc=utc,
            parts=tuple(part for part, on in wanted.items() if on),
            weekdays=tuple((int(d), int(by_weekday[d])) for d in np.argsort(-by_weekday, kind="stable")),
            recent=recent,
            end=end,
            horizon=end + max(_FAR, last - first),
        )

    @property
    def features(self) -> tuple[Feature, ...]:
        weekday = Feature("category", tuple(rows for _, rows in self.weekdays if rows))
        return tuple(
            weekday if part == "weekday" else Feature("number", cyclic=part == "hour") for part in self.parts
        )

    def parse(self, cells: Cells) -> Floats:
        return parse_dates(cells, self.order, self.numbers)

    def values(self, cells: Cells) -> pl.Series:
        micros = pl.Series(np.round(self.parse(cells) * SECONDS_A_DAY) * 1e6, nan_to_null=True)
        instants = micros.cast(pl.Int64, strict=False).cast(pl.Datetime("us"))
        return instants if "instant" in self.parts else instants.dt.time()

    def for_sheet(self, cells: Cells) -> list[Formatted | None]:
        def held(text: str, days: float) -> Formatted | None:
            if not _FIRST_SHEET_DAY <= days < LAST_DAY + 1 or not (found := date_format(text, self.order)):
                return None
            form, fraction = found
            return Formatted(days + fraction / SECONDS_A_DAY + SHEET_EPOCH * (form[0] != "h"), form)

        return list(map(held, cells.text, self.parse(cells).tolist()))

    def read(self, cells: Cells) -> Reading:
        days = self.parse(cells)
        blank, misfit = self.unread(cells, np.isnan(days))
        if self.marker_day is not None:
            days = np.where(np.floor(days) == self.marker_day, np.nan, days)
        features, ahead = [self._part(part, days) for part in self.parts], None
        later = (days > self.end) & (days <= self.horizon)
        if self.later_is_usual and self.parts[0] == "instant" and later.any():
            features[0], ahead = np.where(later, self.recent, days), np.where(later, days - self.recent, 0)
        return Reading(features, blank, misfit, ahead)

    def _part(self, part: Part, days: Floats) -> Floats:
        if part == "hour":
            return np.round(days % 1 * SECONDS_A_DAY) / 3600
        if part == "weekday":
            seen = sum(rows > 0 for _, rows in self.weekdays)
            codes = np.argsort([day for day, _ in self.weekdays]).clip(max=seen)
            return np.where(np.isnan(days), np.nan, codes[np.floor(np.nan_to_num(days)).astype(np.int64) % 7])
        return days

    def _complain(self, text: str) -> Complaint:
        if is_in_other_order(text, self.order):
            return Complaint(Cause.UNREADABLE, self.a_value, "its parts are not in the others' order")
        return super()._complain(text)

    def label(self, part: int) -> str:
        if self.parts[part] == "weekday":
            return f"the weekday of {self.name}"
        return f"the time of {self.name}" if part > 0 else self.name

    def show(self, part: int, value: float) -> str:
        if self.parts[part] == "weekday":
            return _WEEKDAYS[self.weekdays[int(value)][0]]
        if self.parts[part] == "instant":
            return spell_instant(value)
        minutes, seconds = divmod(round(value * 3600), 60)
        time = f"{minutes // 60:02}:{minutes % 60:02}:{seconds:02}".removesuffix(":00")
        return time + " UTC" * self.utc

    def write(self, value: float, like: str) -> str:
        [days] = self.parse(Cells(pl.Series([like])))
        return rewritten(value, like, self.order, days) or spell_instant(value)

    def too(self, part: int, high: bool) -> Cause:
        return Cause.LATE if high else Cause.EARLY

    def rounded(self, part: int, value: float) -> float:
        return round(value * 60) / 60 if self.parts[part] == "hour" else float(round(value))

    def show_range(self, part: int, low: float, high: float) -> str:
        # To whole minutes, or to whole days if the range is longer than three.
        steps = 60 if self.parts[part] == "hour" else 1 if high - low > 3 else 24 * 60
        ends = math.floor(low * steps + 1e-6) / steps, math.ceil(high * steps - 1e-6) / steps
        return super().show_range(part, *ends)

    def show_cell(self, part: int, value: float, text: str) -> str:
        if self.parts[part] == "instant":
            return text.strip()
        if self.parts[part] == "hour":
            return self.show(part, value)
        [day] = self.parse(Cells(pl.Series([text])))
        return _WEEKDAYS[math.floor(day) % 7]

    def for_new_rows(self, head: Sample) -> Self:
        if head.cells.is_text and not head.notation.date_order:
            check_order(head, self.order)
        return msgspec.structs.replace(
            self, order=head.notation.date_order or self.order, later_is_usual=True
        )


def _marker_day(days: Floats, rows: Ints) -> float | None:
    """A repeated day far from all the others. One far in the past is a filler, unless it is common."""
    read = ~np.isnan(days)
    distinct, places = np.unique(np.floor(days[read]), return_inverse=True)
    if len(distinct) < 3:
        return None
    counts = np.bincount(places, rows[read]).astype(np.int64)
    first = np.quantile(distinct, _MARKER_BULK[0], method="higher")
    last = np.quantile(distinct, _MARKER_BULK[1], method="lower")
    reach, common = max(_FAR, last - first), counts >= _EARLY_MARKER_SHARE * counts.sum()
    far = counts * ((distinct > last + reach) | ((distinct < first - reach) & common))
    commonest = int(far.argmax())
    alone = 2 * far[commonest] > far.sum()
    return float(distinct[commonest]) if alone and is_repeated(far, int(counts.sum()))[commonest] else None


def _may_be_dates(sample: Sample) -> bool:
    """A quick look that spares most columns the parsing. Decimals, ranges and versions do not pass."""
    text = sample.cells.text.str.to_lowercase()
    marks = r"\d:\d\d|\d[-/]\d+[-/]\d|\d\d\.\d\d\.\d\d|\d\. ?\d+\. ?\d{4}|\d{4}\.\d+\.\d"
    marks += r"|\d{4}-[01]\d\b|\d/\d{4}|年"
    marks = marks.replace(r"\d", "[0-9]") + rf"|(?:{MONTH_STARTS})[^0-9]{{1,12}}[0-9]"
    return sample.share(text.str.contains(marks).to_numpy()) >= MOSTLY


def spell_instant(days: float) -> str:
    seconds = round(min(max(days, FIRST_DAY), LAST_DAY) * SECONDS_A_DAY)
    moment = (datetime(1970, 1, 1) + timedelta(seconds=seconds)).isoformat(" ")
    return moment.removesuffix(":00").removesuffix(" 00:00")
