"""Dates and times as people type them, as days since 1970.

polars parses ISO 8601. The rest has a pattern of our own, because its formats know only English month
names, start two-digit years in 1970, and take the 24 of 24/1/5 for a year.
"""

import re

import numpy as np
import polars as pl

from oddrow.columns.base import CLEAR_MAJORITY, MOSTLY, DateOrder, Sample, is_written_otherwise
from oddrow.columns.cells import Cells
from oddrow.core.arrays import Floats
from oddrow.core.errors import OddrowError

SECONDS_A_DAY = 86_400
FIRST_DAY, LAST_DAY = -719_162, 2_932_896
"""Of the years 1 to 9999, which are all that Python can write."""
SHEET_EPOCH = 25_569
"""A spreadsheet's number for 1970-01-01."""

_MONTH_NAMES = (  # English, German, French, Spanish, Italian, Portuguese, Dutch
    "january januar janvier enero gennaio janeiro januari jän",
    "february februar février febrero febbraio fevereiro februari fevrier",
    "march märz mars marzo março maart mrz mrt",
    "april avril abril aprile",
    "may mai mayo maggio maio mei",
    "june juni juin junio giugno junho",
    "july juli juillet julio luglio julho",
    "august août agosto augustus aout",
    "september septembre septiembre settembre setembro",
    "october oktober octobre octubre ottobre outubro",
    "november novembre noviembre novembro",
    "december dezember décembre diciembre dicembre dezembro decembre",
)
_MONTHS = {
    name[:length]: str(month)
    for month, names in enumerate(_MONTH_NAMES, 1)
    for name in names.split()
    for length in (3, 4, len(name))
    if name[:length] != "jui"
}
MONTH_STARTS = "|".join(sorted({name[:3] for name in _MONTHS}))
_GAP = r"(?:st|nd|rd|th|er)?(?: of | de |[-/., 年月]+)"
_PATTERN = (
    r"^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? )?"
    rf"(?:(?P<a>\d{{1,4}}|[^\W\d_]{{3,10}}){_GAP}(?P<b>\d{{1,4}}|[^\W\d_]{{3,10}})"
    rf"(?:{_GAP}(?P<c>\d{{1,4}})[.日]?)?)?"
    r"(?:(?:^|t|,? (?:at )?)(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d(?:[.,]\d+)?))?"
    r" ?(?:(?P<half>[ap])\.? ?m\.?)? ?(?:z|utc|gmt)?(?:(?P<zone>[+-]\d\d):?(?P<zone_minute>\d\d)?)?)?$"
)
_PIVOT = 50
"""Years of two digits run from 1950 to 2049, which is a common convention."""
_SERIAL_BELOW, _SECONDS_FROM, _MILLISECONDS_FROM, _MILLISECONDS_BELOW = 1e5, 1e8, 1e11, 1e14
"""The size of a bare number tells its unit: a spreadsheet's days up to the year 2173, and Unix seconds or
milliseconds from 1973 to 5138."""
_SCATTER = 2
"""Dates that span this many times as long in one order as in the other are misread in it. A judgement."""
_DAY_AND_MONTH = r"^\s*(?:\d\d?[-/]\d\d?[-/]\d\d|\d\d?\. ?\d\d?\. ?\d{4}|\d\d\.\d\d\.\d\d)"
"""A date that starts with both in digits. "1.2.10" is a version, not one of them."""
_ISO_FORMATS = ("%Y-%m-%d", "%Y-%m-%d %H:%M:%S%.f", "%Y-%m-%dT%H:%M:%S%.f")


def parse_dates(cells: Cells, order: DateOrder | None, numbers: bool = False) -> Floats:
    """Each of `cells.values` in days since 1970 (UTC, if it has a zone), or NaN. A bare time is on day 0.

    With `numbers`, digits alone are a date too: 20240131, a spreadsheet's day number, or Unix time.
    """
    if cells.values.dtype == pl.Datetime:
        return _days(cells.values)
    days = np.full(len(cells.values), np.nan)
    text = cells.text.str.strip_chars()
    if numbers:
        days = _parse_numeric(text)
    year_first = text.str.contains(r"^\d{4}-").to_numpy()
    for iso in _ISO_FORMATS:
        if (todo := np.isnan(days) & year_first).any():
            days[todo] = _days(text.filter(todo).str.to_datetime(iso, strict=False, time_unit="us"))
    if np.isnan(days).any() and (todo := np.isnan(days) & text.str.contains(r"\d").to_numpy()).any():
        days[todo] = _parse_spelled(text.filter(todo), order)
    return days


def _days(instants: pl.Series) -> Floats:
    return np.asarray((instants.dt.epoch("ms") // 1000).cast(pl.Float64).to_numpy() / SECONDS_A_DAY)


def _parse_numeric(text: pl.Series) -> Floats:
    number = text.str.replace(",", ".").cast(pl.Float64, strict=False).to_numpy()
    compact = _days(text.str.extract(r"^(\d{8})$").str.to_datetime("%Y%m%d", strict=False, time_unit="us"))
    number = np.where((number > 0) & (number < _MILLISECONDS_BELOW), number, np.nan)
    serial = np.round((number - SHEET_EPOCH) * SECONDS_A_DAY)
    sizes = [number < _SERIAL_BELOW, number < _SECONDS_FROM, number < _MILLISECONDS_FROM]
    seconds = np.select(sizes, [serial, np.nan, number], number / 1000)
    return np.where(np.isnan(compact), np.floor(seconds) / SECONDS_A_DAY, compact)


def _parse_spelled(text: pl.Series, order: DateOrder | None) -> Floats:
    fields = text.str.to_lowercase().str.replace_all(r"\s+", " ").str.extract_groups(_PATTERN).struct.unnest()
    day = _day(pl.concat(fields.select("a", "b", "c").get_columns()), order)
    day[(fields["a"].is_null() & fields["hour"].is_not_null()).to_numpy()] = 0
    return np.asarray((day * SECONDS_A_DAY + _clock(fields)) / SECONDS_A_DAY)


def _day(parts: pl.Series, order: DateOrder | None) -> Floats:
    """Days since 1970, or NaN. `parts` has the first part of every date, then the second, then the third."""
    lengths, months, numbers = (
        column.cast(pl.Float64, strict=False).to_numpy().reshape(3, -1)
        for column in (parts.str.len_chars(), parts.replace_strict(_MONTHS, default=None), parts)
    )
    numbers = np.where(np.isfinite(numbers), numbers, np.nan)  # "inf" is a word.
    named, long, two_parts = ~np.isnan(months), lengths == 4, np.isnan(lengths[2])
    # The places of the year, the month and the day. A date without a day is on the first of its month.
    places = {"dmy": (2, 1, 0), "mdy": (2, 0, 1), "ymd": (0, 1, 2), "ym": (0, 1, 3), "my": (1, 0, 3)}
    cases = [
        (two_parts & long[0] & ~named[0], "ym"),
        (two_parts & (named[0] | long[1]), "my"),
        (named[0], "mdy"),
        (long[0], "ymd"),
        (named[1], "dmy"),
        (np.full(len(two_parts), order is not None), order or "dmy"),
    ]
    applies, rows = np.array([where for where, _ in cases]), np.arange(len(two_parts))
    y, m, d = np.array([places[form] for _, form in cases])[applies.argmax(axis=0)].T
    year, short = numbers[y, rows], lengths[y, rows] == 2
    year = np.where(long[y, rows], year, np.where(short, year + np.where(year < _PIVOT, 2000, 1900), np.nan))
    month = np.fmax(months, numbers)[m, rows]
    day = np.vstack([np.where(lengths <= 2, numbers, np.nan), np.ones(len(rows))])[d, rows]
    valid = applies.any(axis=0) & (month >= 1) & (month <= 12) & (day >= 1) & ~np.isnan(year)
    start = np.where(valid, 12 * (year - 1970) + month - 1, 0).astype(np.int64).astype("datetime64[M]")
    first, following = (each.astype("datetime64[D]").astype(np.float64) for each in (start, start + 1))
    return np.where(valid & (day <= following - first), first + day - 1, np.nan)


def _clock(fields: pl.DataFrame) -> Floats:
    """The seconds since midnight in UTC: 0 without a time, and NaN for one that no clock shows."""
    parts = pl.concat(fields.select("hour", "minute", "second", "zone", "zone_minute").get_columns())
    numbers = parts.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False).to_numpy()
    hour, minute, second, zone, zone_minute = np.floor(np.nan_to_num(numbers)).reshape(5, -1)
    am, pm = (fields["half"].eq_missing(half).to_numpy() for half in "ap")
    valid = (hour <= np.where(am | pm, 12, 24)) & (minute < 60) & (second <= 60)
    hour = np.where(am | pm, hour % 12 + 12 * pm, hour)
    offset = 60 * zone + np.copysign(zone_minute, zone)
    return np.where(valid, 60 * (60 * hour + minute - offset) + second, np.nan)


def _needs_order(cells: Cells) -> pl.Series:
    return cells.text.str.contains(_DAY_AND_MONTH)


def is_in_other_order(text: str, order: DateOrder | None) -> bool:
    """Whether a cell that `order` cannot read starts with a day and a month that another would."""
    if not re.match(_DAY_AND_MONTH, text):
        return False
    first, second = map(int, re.findall(r"\d+", text)[:2])
    month = {"dmy": second, "mdy": first}.get(order or "")
    return 1 <= min(first, second) <= 12 and max(first, second) <= 31 and (month is None or month > 12)


def evident_order(cells: Cells) -> DateOrder | None:
    """The order of day and month that a column's own cells prove."""
    if not cells.is_text or not (unordered := _needs_order(cells)).any():
        return None
    counts, doubtful = cells.counts[unordered.to_numpy()], Cells(cells.text.filter(unordered))
    day_first, month_first = (~np.isnan(parse_dates(doubtful, order)) for order in ("dmy", "mdy"))
    only_day, only_month = counts[day_first & ~month_first].sum(), counts[month_first & ~day_first].sum()
    if only_day > CLEAR_MAJORITY * only_month:
        return "dmy"
    return "mdy" if only_month > CLEAR_MAJORITY * only_day else None


def settle_order(sample: Sample) -> DateOrder | None:
    """The order of day and month, or None if it makes no difference. Raises if it does and is unknown."""
    if sample.notation.date_order or not sample.cells.is_text:
        return sample.notation.date_order
    unordered = _needs_order(sample.cells).to_numpy()
    if sample.share(unordered) <= 1 - MOSTLY:
        return None
    if order := evident_order(sample.cells):
        return order
    day_first, month_first = parse_dates(sample.cells, "dmy"), parse_dates(sample.cells, "mdy")
    if sample.share(~np.isnan(day_first) | ~np.isnan(month_first)) < MOSTLY:
        return None
    differ = unordered & (day_first != month_first) & ~(np.isnan(day_first) & np.isnan(month_first))
    conflict = (differ & (np.isnan(day_first) | np.isnan(month_first))).any()
    doubtful = sample.cells.text.filter(differ)
    if not conflict and doubtful.str.contains(r"^\s*\d+\.").all():  # Nobody puts the month first with dots.
        return "dmy"
    elsewhere = {order for cells in sample.table.values() if (order := evident_order(cells))}
    if len(elsewhere) == 1 and not conflict:
        return elsewhere.pop()
    cause = (
        "some dates have the day first and others the month"
        if conflict
        else f"{doubtful[0].strip()!r} could have the day or the month first, and no cell settles it"
    )
    raise OddrowError(f"column {sample.name!r}: {cause}. Say which with --date-order dmy or --date-order mdy")


def check_order(head: Sample, learned: DateOrder | None) -> None:
    """Raise if new rows are written throughout in another order of day and month than a model's."""
    unordered = _needs_order(head.cells).to_numpy()
    if not unordered.any():
        return
    own = parse_dates(head.cells, learned)
    others: dict[DateOrder, Floats] = {o: parse_dates(head.cells, o) for o in ("dmy", "mdy") if o != learned}
    best = max(others, key=lambda order: head.share(~np.isnan(others[order])))
    theirs = others[best]
    only_theirs, only_own = np.isnan(own) & ~np.isnan(theirs), unordered & np.isnan(theirs) & ~np.isnan(own)
    widespread = head.share(only_theirs) > 1 - MOSTLY
    own_days, their_days = (days[unordered & ~np.isnan(days)] for days in (own, theirs))
    if not widespread and len(own_days) and len(their_days):
        # The first twelve days of a month parse either way, but the wrong way scatters them over a year.
        widespread = _SCATTER * np.ptp(their_days) < np.ptp(own_days)
    if is_written_otherwise(head, only_theirs, only_own, widespread):
        reads = f"reads dates as {learned}" if learned else "learned no order of day and month"
        remedy = f"--date-order {best}" if learned else "--date-order dmy or --date-order mdy"
        raise OddrowError(
            f"column {head.name!r} has dates such as {head.cells.text.filter(only_theirs)[0].strip()!r}, "
            f"but the model {reads}. Give {remedy}"
        )
