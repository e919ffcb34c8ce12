"""The kind `datetime`: an instant, a time of day and a weekday, as far as each can be odd."""

import math
from datetime import datetime, timedelta
from typing import Literal, Self

import msgspec
import numpy as np
import polars as pl

from oddrow.columns.base import MOSTLY, Column, DateOrder, Reading, Sample
from oddrow.columns.blanks import is_blank
from oddrow.columns.cells import Cells
from oddrow.columns.dates import MONTH_STARTS, SECONDS_A_DAY, evident_order, parse_dates, settle_order
from oddrow.detectors.base import Feature, Floats
from oddrow.errors import OddrowError

Part = Literal["instant", "hour", "weekday"]

_WEEKDAYS = ("Thursday", "Friday", "Saturday", "Sunday", "Monday", "Tuesday", "Wednesday")  # from day 0
_DATE_NAMES = {"date", "datum", "datetime", "timestamp", "epoch", "created", "updated", "at"}
_ORDERS = {"dmy": ", day first", "mdy": ", month first", "ymd": ", year first", None: ""}
_YEAR = 365.25


class Datetime(Column, frozen=True, kw_only=True):
    a_value = "a date or time"

    order: DateOrder | None
    numbers: bool
    utc: bool
    parts: tuple[Part, ...]
    weekdays: tuple[tuple[int, int], ...]
    """Day of the week and its rows, commonest first."""
    recent: float
    """A day late in the training period, which stands in for the days that follow that period."""
    end: float
    horizon: float
    later_is_usual: bool = False

    @classmethod
    def offer(cls, sample: Sample) -> Self | None:
        cells = sample.cells
        numbers = sample.declared or bool(_DATE_NAMES & set(sample.name_words))
        typed = cells.values.dtype == pl.Datetime
        if not (numbers or typed or (cells.is_text and _may_be_dates(sample))):
            return None
        order = settle_order(sample)
        days = parse_dates(cells, order, numbers)
        # Digits alone pass for dates only if they fall in living memory.
        bare = ~np.isnan(days) & cells.text.str.contains(r"^\s*\d+([.,]\d+)?\s*$").to_numpy()
        plausible = np.where(bare, days > 10 * _YEAR, days > -200 * _YEAR) & (days < 130 * _YEAR)
        if not (sample.declared or typed or sample.share(plausible) >= MOSTLY):
            return None
        if np.isnan(days).all():
            if not sample.filled.any():
                return None
            raise OddrowError(f"column {sample.name!r} is declared a datetime, but holds no date or time.")
        days = cells.spread(days)
        return cls._from_days(sample, np.sort(days[~np.isnan(days)]), order, numbers)

    @classmethod
    def _from_days(cls, sample: Sample, days: Floats, order: DateOrder | None, numbers: bool) -> Self:
        first, recent, last = map(float, np.quantile(days, [0.02, 0.9, 0.98], method="nearest"))
        dated = not (first >= -1 and last < 2 and days[-1] > days[0])
        timed = bool(np.mean(days % 1 != 0) > 0.5) and (last - first >= 2 or not dated)
        weekly = dated and len(np.unique(np.floor(days))) >= 14 and np.median(np.diff(np.unique(days))) < 28
        wanted: dict[Part, bool] = {"instant": dated or not timed, "hour": timed, "weekday": bool(weekly)}
        by_weekday = np.bincount(np.floor(days).astype(np.int64) % 7, minlength=7)
        end = float(days[days <= last + 0.1 * (last - first)][-1])
        zoned = sample.share(sample.cells.text.str.contains(r":\d\d(\.\d+)? ?(Z|UTC|[+-]\d\d)").to_numpy())
        utc = zoned > 0.5 or getattr(sample.cells.values.dtype, "time_zone", None) is not None
        span = f"dates from {_instant(math.floor(days[0]))} to {_instant(math.floor(days[-1]))}"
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
            horizon=end + max(10 * _YEAR, last - first),
        )

    @property
    def features(self) -> tuple[Feature, ...]:
        weekday = Feature("category", tuple(rows for _, rows in self.weekdays if rows))
        return tuple(
            weekday if part == "weekday" else Feature("number", cyclic=part == "hour") for part in self.parts
        )

    def read(self, cells: Cells) -> Reading:
        days = parse_dates(cells, self.order, self.numbers)
        unread = np.isnan(days)
        features = [self._part(part, days) for part in self.parts]
        if not unread.any():
            return Reading(features)
        blank = is_blank(cells.text)
        return Reading(features, blank, unread & ~blank)

    def _part(self, part: Part, days: Floats) -> Floats:
        if part == "hour":
            return np.round(days % 1 * SECONDS_A_DAY) / 3600
        if part == "weekday":
            seen = sum(rows > 0 for _, rows in self.weekdays)
            codes = np.argsort([day for day, _ in self.weekdays]).clip(max=seen)
            return np.where(np.isnan(days), np.nan, codes[np.floor(np.nan_to_num(days)).astype(np.int64) % 7])
        if self.later_is_usual:
            return np.where((days > self.end) & (days <= self.horizon), self.recent, days)
        return days

    def label(self, part: int) -> str:
        if self.parts[part] == "weekday":
            return f"the weekday of {self.name}"
        return f"the time of {self.name}" if part > 0 else self.name

    def show(self, part: int, value: float) -> str:
        if self.parts[part] == "weekday":
            return _WEEKDAYS[self.weekdays[int(value)][0]]
        if self.parts[part] == "instant":
            return _instant(value)
        minutes, seconds = divmod(round(value * 3600), 60)
        time = f"{minutes // 60:02}:{minutes % 60:02}:{seconds:02}".removesuffix(":00")
        return time + " UTC" * self.utc

    def too(self, high: bool) -> str:
        return "too late" if high else "too early"

    def rounded(self, part: int, value: float) -> float:
        return round(value * 60) / 60 if self.parts[part] == "hour" else float(round(value))

    def show_range(self, part: int, low: float, high: float) -> str:
        steps = 60 if self.parts[part] == "hour" else 1 if high - low > 3 else 24 * 60
        ends = math.floor(low * steps + 1e-6) / steps, math.ceil(high * steps - 1e-6) / steps
        return super().show_range(part, *ends)

    def show_cell(self, part: int, value: float, text: str) -> str:
        if self.parts[part] == "instant":
            return text.strip()
        if self.parts[part] == "hour":
            return self.show(part, value)
        [day] = parse_dates(Cells(pl.Series([text])), self.order, self.numbers)
        return _WEEKDAYS[math.floor(day) % 7]

    def for_new_rows(self, head: Sample) -> Self:
        order = head.notation.date_order
        if order is None and self.order is None:
            order = settle_order(head)
        elif order is None and head.cells.is_text:
            unread = np.isnan(parse_dates(head.cells, self.order)) & (head.filled > 0)
            order = evident_order(head.cells) if unread.sum() >= 3 else None
        return msgspec.structs.replace(self, order=order or self.order, later_is_usual=True)


def _may_be_dates(sample: Sample) -> bool:
    """A quick look that spares most columns the parsing. Decimals, ranges and versions do not pass."""
    text = sample.cells.text.str.to_lowercase()
    marks = r"\d:\d\d|\d[-/]\d+[-/]\d|\d\d\.\d\d\.\d\d|\d\. ?\d+\. ?\d{4}|\d{4}\.\d+\.\d"
    marks += r"|\d{4}-[01]\d\b|\d/\d{4}|年"
    marks = marks.replace(r"\d", "[0-9]") + rf"|(?:{MONTH_STARTS})[^0-9]{{1,12}}[0-9]"
    return sample.share(text.str.contains(marks).to_numpy()) >= MOSTLY


def _instant(days: float) -> str:
    seconds = round(min(max(days, -719_162), 2_932_896) * SECONDS_A_DAY)  # years 1 to 9999
    moment = (datetime(1970, 1, 1) + timedelta(seconds=seconds)).isoformat(" ")
    return moment.removesuffix(":00").removesuffix(" 00:00")
