"""Dates and times as people type them, as days since 1970.

polars parses ISO 8601. The rest has a pattern of our own, because its formats know only English month
names, start two-digit years in 1970, and take the 24 of 24/1/5 for a year.
"""

import numpy as np
import polars as pl

from oddrow.columns.base import MOSTLY, DateOrder, Sample, is_written_otherwise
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
    for iso in _ISO_FORMATS:
        if (todo := np.isnan(days) & text.str.contains(r"^\d{4}-").to_numpy()).any():
            days[todo] = _days(text.filter(todo).str.to_datetime(iso, strict=False, time_unit="us"))
    if (todo := np.isnan(days) & text.str.contains(r"\d").to_numpy()).any():
        days[todo] = _parse_spelled(text.filter(todo), order)
    return days


def _days(instants: pl.Series) -> Floats:
    return np.asarray((instants.dt.epoch("ms") // 1000).cast(pl.Float64).to_numpy() / SECONDS_A_DAY)


def _parse_numeric(text: pl.Series) -> Floats:
    number = text.str.replace(",", ".").cast(pl.Float64, strict=False).to_numpy()
    compact = _days(text.str.extract(r"^(\d{8})$").str.to_datetime("%Y%m%d", strict=False, time_unit="us"))
    number = np.where((number > 0) & (number < 1e14), number, np.nan)
    serial = np.round((number - SHEET_EPOCH) * SECONDS_A_DAY)
    seconds = np.select([number < 1e5, number < 1e8, number < 1e11], [serial, np.nan, number], number / 1000)
    return np.where(np.isnan(compact), np.floor(seconds) / SECONDS_A_DAY, compact)


def _parse_spelled(text: pl.Series, order: DateOrder | None) -> Floats:
    fields = text.str.to_lowercase().str.replace_all(r"\s+", " ").str.extract_groups(_PATTERN).struct.unnest()
    a, b, c = pl.col("a"), pl.col("b"), pl.col("c")

    def whole(field: pl.Expr) -> pl.Expr:
        return field.replace(_MONTHS).cast(pl.Int64, strict=False)

    def named(field: pl.Expr) -> pl.Expr:
        return field.is_in(list(_MONTHS))

    def arranged(year: pl.Expr, month: pl.Expr, day: pl.Expr) -> pl.Expr:
        century = pl.when(year.str.len_chars() == 4).then(0).when(year.str.len_chars() == 2)
        full_year = whole(year) + century.then(pl.when(whole(year) < 50).then(2000).otherwise(1900))
        return pl.format("{}-{}-{}", full_year, whole(month), day)

    first = pl.lit("1")
    orders = {"dmy": arranged(c, b, a), "mdy": arranged(c, a, b), "ymd": arranged(a, b, c)}
    date = (
        pl.when(a.is_null() & pl.col("hour").is_not_null()).then(pl.lit("1970-01-01"))
        .when(c.is_null() & (a.str.len_chars() == 4) & ~named(a)).then(arranged(a, b, first))
        .when(c.is_null() & (named(a) | (b.str.len_chars() == 4))).then(arranged(b, a, first))
        .when(named(a)).then(orders["mdy"])
        .when(a.str.len_chars() == 4).then(orders["ymd"])
        .when(named(b)).then(orders["dmy"])
        .otherwise(orders[order] if order else None)
    )  # fmt: skip

    def clock(name: str) -> pl.Expr:
        return pl.col(name).str.replace(",", ".").cast(pl.Float64, strict=False).fill_null(0).floor()

    half, hour = pl.col("half"), clock("hour")
    valid = (hour <= pl.when(half.is_null()).then(24).otherwise(12)) & (clock("minute") < 60)
    hour = pl.when(half.is_null()).then(hour).otherwise(hour % 12 + 12 * (half == "p"))
    west = pl.col("zone").str.starts_with("-").fill_null(False)
    offset = 60 * clock("zone") + pl.when(west).then(-1).otherwise(1) * clock("zone_minute")
    time = 60 * (60 * hour + clock("minute") - offset) + clock("second")
    day = date.str.to_date("%Y-%m-%d", strict=False).cast(pl.Int64)
    seconds = fields.select(pl.when(valid & (clock("second") <= 60)).then(day * SECONDS_A_DAY + time))
    return np.asarray(seconds.to_series().to_numpy() / SECONDS_A_DAY)


def _open_to_order(cells: Cells) -> pl.Series:
    """Which values start with a day and a month in digits. "1.2.10" is a version, not one of them."""
    return cells.text.str.contains(r"^\s*(?:\d\d?[-/]\d\d?[-/]\d\d|\d\d?\. ?\d\d?\. ?\d{4}|\d\d\.\d\d\.\d\d)")


def evident_order(cells: Cells) -> DateOrder | None:
    """The order of day and month that a column's own cells prove."""
    if not cells.is_text or not (unordered := _open_to_order(cells)).any():
        return None
    counts, doubtful = cells.counts[unordered.to_numpy()], Cells(cells.text.filter(unordered))
    day_first, month_first = (~np.isnan(parse_dates(doubtful, order)) for order in ("dmy", "mdy"))
    only_day, only_month = counts[day_first & ~month_first].sum(), counts[month_first & ~day_first].sum()
    if only_day > 4 * only_month:
        return "dmy"
    return "mdy" if only_month > 4 * only_day else None


def settle_order(sample: Sample) -> DateOrder | None:
    """The order of day and month, or None if it makes no difference. Raises if it does and is unknown."""
    if sample.notation.date_order or not sample.cells.is_text:
        return sample.notation.date_order
    unordered = _open_to_order(sample.cells).to_numpy()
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
    unordered = _open_to_order(head.cells).to_numpy()
    if not unordered.any():
        return
    own = parse_dates(head.cells, learned)
    others: dict[DateOrder, Floats] = {o: parse_dates(head.cells, o) for o in ("dmy", "mdy") if o != learned}
    best = max(others, key=lambda order: head.share(~np.isnan(others[order])))
    theirs = others[best]
    only_theirs, only_own = np.isnan(own) & ~np.isnan(theirs), unordered & np.isnan(theirs) & ~np.isnan(own)
    widespread = head.share(only_theirs) > 1 - MOSTLY
    if only_theirs.any() and not widespread and (unordered & ~np.isnan(own)).any():
        # The first twelve days of a month parse either way, but the wrong way scatters them over a year.
        widespread = 2 * np.ptp(theirs[unordered & ~np.isnan(theirs)]) < np.ptp(
            own[unordered & ~np.isnan(own)]
        )
    if is_written_otherwise(head, only_theirs, only_own, widespread):
        reads = f"reads dates as {learned}" if learned else "learned no order of day and month"
        remedy = f"--date-order {best}" if learned else "--date-order dmy or --date-order mdy"
        raise OddrowError(
            f"column {head.name!r} has dates such as {head.cells.text.filter(only_theirs)[0].strip()!r}, "
            f"but the model {reads}. Give {remedy}"
        )
