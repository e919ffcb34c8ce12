"""The look of a number or date as a spreadsheet's format, so that another value can be given that look."""

import math
import re
from datetime import date, timedelta

from oddrow.columns.base import DateOrder, DecimalMark
from oddrow.columns.dates import FIRST_DAY, LAST_DAY, SECONDS_A_DAY
from oddrow.columns.numerals import PARTS

_CLOCK = re.compile(r"(\d\d?):\d\d(:\d\d(?:[.,](\d+))?)?(\s*[ap]\.?\s?m\.?)?", re.IGNORECASE)
_WEEKDAY = re.compile(r"(mon|tue|wed|thu|fri|sat|sun)[a-z]*", re.IGNORECASE)
_FIELD = re.compile(r"\d+|[^\W\d_]{3,}")
_MOST_DAYS_APART, _SAME_TIME = 3e6, 1e-6
"""In days: about 8,000 years, which rules out NaN and infinity, and under a tenth of a second."""


def _literal(text: str) -> str:
    """Text that a format shows as it is. A percent sign stays live, since 12% is stored as 0.12."""
    return "".join(sign if sign in " %" else "\\" + sign for sign in text)


def number_format(text: str, mark: DecimalMark, negative: bool) -> str:
    """The marks for thousands and decimals are those of the reader's own spreadsheet."""
    if not (parts := PARTS.fullmatch(text.strip())):
        return "General"
    before, digits, exponent, after = parts.groups()
    whole, _, decimals = digits.partition(mark)
    body = (
        ("0" if whole.isdigit() or not whole else "#,##0")
        + "." * bool(decimals)
        + "0" * min(len(decimals), 20)
    )
    form = _literal(before) + body + "E+00" * bool(exponent) + _literal(after)
    if not negative or (before, after) == ("-", ""):
        return form.removeprefix(_literal("-"))
    return f"{body};{form}"  # The second section is for numbers below zero, and has its own sign or brackets.


def date_format(text: str, order: DateOrder | None) -> tuple[str, float] | None:
    """The format, and the fraction of a second in the text. None if a sheet cannot hold all that it says."""
    text = text.strip()
    clock = _CLOCK.search(text)
    day = text[: clock.start()] if clock else text
    if day.isdigit():
        return ("yyyymmdd", 0.0) if len(day) == 8 else None
    if not clock:
        return (form, 0.0) if (form := _day_format(day, order)) else None
    hour, seconds, fraction, half = clock.groups("")
    if text[clock.end() :] or fraction[3:].strip("0"):  # A zone, or less than a millisecond.
        return None
    time = "h" * len(hour) + ":mm" + ":ss" * bool(seconds) + ("." + "0" * len(fraction[:3])) * bool(fraction)
    form = _day_format(day, order) if day else ""
    return None if form is None else (form + time + " AM/PM" * bool(half), float(f"0.{fraction}0"))


def _day_format(text: str, order: DateOrder | None) -> str | None:
    form = ""
    if weekday := _WEEKDAY.match(text):
        form, text = "dddd" if len(weekday[0]) > 3 else "ddd", text[weekday.end() :]
    fields, gaps = _FIELD.findall(text), _FIELD.split(text)
    if len(fields) not in (2, 3):
        return None
    if fields[0].isdigit() and len(fields[0]) == 4:
        roles = "ymd"
    elif len(fields) == 2:
        roles = "my"
    else:
        roles = "mdy" if not fields[0].isdigit() else "dmy" if not fields[1].isdigit() else order or "dmy"
    for gap, field, role in zip(gaps, fields, roles, strict=False):
        # An ordinal's ending would be wrong for any other day.
        form += _literal(re.sub("^(st|nd|rd|th|er)", "", gap)) + role * min(len(field), 4)
    return form + _literal(gaps[-1])


def rewritten(days: float, like: str, order: DateOrder | None, like_days: float) -> str | None:
    """Another instant, written as the cell `like` is. None if that cannot be done."""
    shift = days - like_days
    if not abs(shift) < _MOST_DAYS_APART:
        return None
    like = like.strip()
    clock = _CLOCK.search(like)
    day, time = (like[: clock.start()], like[clock.start() :]) if clock else (like, "")
    if abs(shift - round(shift)) > _SAME_TIME:
        if not clock or not (other := _time_like(days, clock)):
            return None
        time = other + like[clock.end() :]
    form = "yyyymmdd" if day.isdigit() and len(day) == 8 else _day_format(day, order)
    # With a zone, the day that is written need not be the day in UTC.
    if form is None or re.search(r"[+-](?!00:?00|00$)\d", time) or not FIRST_DAY <= days < LAST_DAY + 1:
        return None
    new = date(1970, 1, 1) + timedelta(days=math.floor(days + 1e-7))
    fields = {
        "yyyy": f"{new.year:04}", "yy": f"{new.year % 100:02}",
        "mmmm": f"{new:%B}", "mmm": f"{new:%b}", "mm": f"{new.month:02}", "m": str(new.month),
        "dddd": f"{new:%A}", "ddd": f"{new:%a}", "dd": f"{new.day:02}", "d": str(new.day),
    }  # fmt: skip
    return re.sub(r"\\(.)|y+|m+|d+", lambda field: field[1] or fields.get(field[0], ""), form) + time


def _time_like(days: float, clock: re.Match[str]) -> str | None:
    """None if the clock has no room for all of the time."""
    hour, seconds, fraction, half = clock.groups("")
    exact = (days + 1e-7) % 1 * SECONDS_A_DAY
    minutes, second = divmod(int(exact), 60)
    if exact % 1 > _SAME_TIME * SECONDS_A_DAY or (second and not seconds):
        return None
    hours = minutes // 60
    if half:
        letter = "ap"[hours >= 12]
        hours, half = hours % 12 or 12, re.sub("[ap]", letter, re.sub("[AP]", letter.upper(), half))
    rest = f":{second:02}{seconds[3:4]}{'0' * len(fraction)}" * bool(seconds)
    return f"{hours:0{len(hour)}}:{minutes % 60:02}{rest}{half}"
