"""Slips as people and programs make them. Each takes a cell and gives another, or None if it cannot apply.

Their sizes and weights are judgements of what is common. No record of real slips was fitted.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import date, timedelta

import numpy as np
from numpy.random import Generator

from oddrow.columns.numerals import times_ten

_KEYBOARD = ("1234567890", "qwertyuiop", "asdfghjkl", "zxcvbnm")
_UNITS = (2.54, 2.2046, 3.2808, 1.609, 12, 60, 24, 7, 16, 28.35, 3.785, 4.184, 18, 52)
_NUMBER_FILLERS = (
    "-1",
    "-9",
    "99",
    "-99",
    "999",
    "-999",
    "9999",
    "-9999",
    "99999",
    "999999",
    "999.9",
    "99.9",
    "998",
    "888",
    "9",
)
_WORD_FILLERS = (
    "xxx",
    "XXXX",
    "TBD",
    "test",
    "???",
    "--",
    "unknown",
    "UNKNOWN",
    "not given",
    "0",
    "999",
    "-1",
    "ZZ",
    "#REF!",
    "none",
    ".",
)
_DATE_FILLERS = (
    "1900-01-01",
    "1970-01-01",
    "1899-12-30",
    "9999-12-31",
    "0001-01-01",
    "1901-01-01",
    "2099-12-31",
)
_UNREADABLE = (
    "#REF!",
    "#DIV/0!",
    "#VALUE!",
    "error",
    "see note",
    "twelve",
    "tbc",
    "pending",
    "inf",
    "TRUE",
    "x",
)


@dataclass(frozen=True)
class Place:
    """A cell, and what a slip may know of its column."""

    text: str
    value: float
    """As a number, or as days since 1970. NaN for any other cell."""
    write: Callable[[float, str], str]
    column: list[str]
    values: np.ndarray
    """The whole column, as `text` and as `value`."""
    rng: Generator
    habit: Generator
    """Draws alike for every cell of one habit, so that they are all wrong in the same way."""


Slip = Callable[[Place], str | None]


def _pick(rng: Generator, options):
    return options[rng.integers(len(options))]


def _word(rng: Generator, shortest: int, too_long: int) -> str:
    return "".join(_pick(rng, "etaoinshrdlucmfp") for _ in range(rng.integers(shortest, too_long)))


def _spot(place: Place, pattern: str) -> re.Match[str] | None:
    found = list(re.finditer(pattern, place.text))
    return _pick(place.rng, found) if found else None


def _spliced(place: Place, pattern: str, new: Callable[[str], str]) -> str | None:
    spot = _spot(place, pattern)
    return spot and place.text[: spot.start()] + new(spot[0]) + place.text[spot.end() :]


def power_of_ten(place: Place) -> str:
    power = _pick(place.habit, (1, 1, 2, 2, 2, 3, 3, 4, 6, -1, -1, -2, -2, -3))
    return place.write(times_ten(place.value, power), place.text)


def lost_decimal_mark(place: Place) -> str:
    return place.text.replace(".", "") if len(place.text) < 10 else place.text


def other_unit(place: Place) -> str:
    factor = _pick(place.habit, _UNITS) ** _pick(place.habit, (1, -1))
    return place.write(round(place.value * factor, len(place.text.partition(".")[2])), place.text)


def wrong_sign(place: Place) -> str:
    return place.write(-place.value, place.text)


def number_filler(place: Place) -> str:
    return _pick(place.habit, _NUMBER_FILLERS)


def zero(place: Place) -> str:
    """What a program writes for a number that it does not have."""
    return "0"


def nines(place: Place) -> str:
    """The largest number that the field has room for, as surveys code an unknown."""
    width = max(len(cell.lstrip("-").partition(".")[0]) for cell in place.column[:200])
    return "9" * (width + int(place.habit.random() < 0.3))


def wild_number(place: Place) -> str:
    """A value from nowhere: a faulty sensor, or the wrong field."""
    factor = np.exp(place.rng.uniform(1.5, 9) * _pick(place.rng, (1, 1, 1, -1)))
    return place.write(round((place.value or 1) * factor, len(place.text.partition(".")[2])), place.text)


def past_the_end(place: Place) -> str | None:
    """Outside a closed scale: a 7 among ratings of 1 to 5, or 130 percent.

    A scale is closed at an end if its last tenth holds a twentieth of the rows. Past a tail that thins out,
    such a slip would only teach that every maximum is one.
    """
    side = _pick(place.habit, (1, 1, -1))
    values = side * place.values[np.isfinite(place.values)]
    distinct, span = np.unique(values), np.ptp(values)
    if not span or np.mean(values >= distinct[-1] - span / 10) < 0.05:
        return None
    step = np.median(np.diff(distinct))
    past = step * np.ceil(span * np.exp(place.habit.uniform(np.log(0.1), np.log(2))) / step)
    return place.write(round(side * (distinct[-1] + past), len(place.text.partition(".")[2])), place.text)


def doubled_digit(place: Place) -> str | None:
    return _spliced(place, r"\d", lambda digit: digit * 2)


def dropped_digit(place: Place) -> str | None:
    return _spliced(place, r"\d(?=\d)|(?<=\d)\d", lambda digit: "")


def wrong_digit(place: Place) -> str | None:
    return _spliced(place, r"(?<!\d\d)\d", lambda digit: str(place.rng.integers(10)))


def swapped_digits(place: Place) -> str | None:
    return _spliced(place, r"(?<!\d\d)\d\d", lambda pair: pair[::-1])


def letter_for_digit(place: Place) -> str | None:
    return _spliced(place, r"[0158]", {"0": "O", "1": "l", "5": "S", "8": "B"}.__getitem__)


def stray_mark(place: Place) -> str:
    mark = _pick(place.habit, ("?", "*", "`", "~", " approx", "..", "+", ";", "'", "\\", '"', "!"))
    return place.text + mark if place.habit.random() < 0.7 else mark.strip() + place.text


def decimal_comma(place: Place) -> str:
    return place.text.replace(".", ",")


def unreadable(place: Place) -> str:
    return _pick(place.habit, _UNREADABLE)


def spreadsheet_date(place: Place) -> str | None:
    """What a spreadsheet makes of 3.5, 1-2 or SEPT2."""
    day = date(2020, 1, 1) + timedelta(days=int(place.rng.integers(1500)))
    return _pick(
        place.habit, (f"{day.day}-{day:%b}", f"{day:%b}-{day:%y}", str(day), str(day.toordinal() - 693_594))
    )


def scientific(place: Place) -> str | None:
    """What a spreadsheet makes of a long code."""
    return f"{int(place.text):.2E}" if re.fullmatch(r"[0-9]{8,20}", place.text) else None


def imputed(place: Place) -> str:
    """The column's mean where a value was missing, with more decimals than the others have."""
    decimals = len(place.text.partition(".")[2]) + _pick(place.habit, (1, 2, 6))
    return place.write(round(np.mean(place.values[np.isfinite(place.values)]), decimals), place.text)


def blanked(place: Place) -> str:
    return _pick(place.habit, ("", "", "", "N/A", "null"))


def other_row(place: Place) -> str:
    return _pick(place.rng, place.column)


def keyboard_typo(place: Place) -> str | None:
    def beside(letter: str) -> str:
        row = next(row for row in _KEYBOARD if letter.lower() in row)
        key = row[(row.index(letter.lower()) + _pick(place.rng, (1, -1))) % len(row)]
        return key.upper() if letter.isupper() else key

    return _spliced(
        place, "[A-Za-z0-9]", _pick(place.rng, (beside, beside, lambda letter: letter + beside(letter)))
    )


def wrong_letters(place: Place) -> str | None:
    """One letter misread wherever it stands, as by a scanner."""
    spot, letter = _spot(place, r"\w"), _pick(place.habit, "abcdefghijklmnopqrstuvwxyz_#")
    return spot and place.text.replace(spot[0], letter, _pick(place.habit, (1, -1)))


def garbled(place: Place) -> str | None:
    """Several typos in one long text."""
    for _ in range(2 + len(place.text) // 25):
        place = replace(place, text=_pick(place.rng, (keyboard_typo, wrong_letters))(place) or place.text)
    return place.text


def wrong_mark(place: Place) -> str | None:
    """A mark left out, doubled or mistyped, as the @ of an address."""
    return _spliced(place, r"[^\w\s]", lambda mark: _pick(place.habit, ("", "", mark * 2, ".", ",", " ")))


def dropped_letter(place: Place) -> str | None:
    return _spliced(place, r"\S", lambda letter: "") if len(place.text) > 1 else None


def doubled_letter(place: Place) -> str | None:
    return _spliced(place, r"\w", lambda letter: letter * 2)


def swapped_letters(place: Place) -> str | None:
    return _spliced(place, r"\w\w", lambda pair: pair[::-1])


def other_case(place: Place) -> str:
    return _pick(place.habit, (str.upper, str.lower, str.lower, str.title, str.swapcase))(place.text)


def stray_space(place: Place) -> str:
    ways = (
        lambda t: t + " ",
        lambda t: t + " ",
        lambda t: " " + t,
        lambda t: t.replace(" ", "  ", 1),
        lambda t: t.replace(" ", "", 1),
        lambda t: t + "\xa0",
    )
    return _pick(place.habit, ways)(place.text)


def cut_short(place: Place) -> str:
    return place.text[
        : max(1, _pick(place.habit, (1, 2, 3, 4, 5, 8, 12, len(place.text) // 2, len(place.text) - 1)))
    ]


def abbreviated(place: Place) -> str | None:
    """Calif., CA or NY, among names that are written in full."""
    words = place.text.split()
    if len(place.text) < 5 or not "".join(words).isalpha():
        return None
    letters = "".join(word[0] for word in words) + place.text[-1] * (len(words) == 1)
    return _pick(place.habit, (letters.upper(), place.text[: max(3, len(place.text) // 2)].strip() + "."))


def spelled_out(place: Place) -> str | None:
    """Texas, among codes like TX."""
    if len(place.text) > 4 or not (place.text.isalpha() and place.text.isupper()):
        return None
    rng = np.random.default_rng(list(place.text.encode()))
    return "".join(letter + _word(rng, 1, 4) for letter in place.text).title()


def broken_encoding(place: Place) -> str | None:
    if not place.text.isascii():
        return place.text.encode().decode("cp1252", "replace")
    return _spliced(place, "[aeiou' -]", lambda sign: _pick(place.habit, ("Ã©", "\ufffd", "â€™", "Â ")))


def word_filler(place: Place) -> str:
    return _pick(place.habit, _WORD_FILLERS)


def dummy_code(place: Place) -> str | None:
    """What gets past a form's check of the shape: 00000, 999-99-9999 or XXXXXX."""
    pattern, sign = _pick(place.habit, ((r"\d", "0"), (r"\d", "0"), (r"\d", "9"), (r"\w", "X")))
    return re.sub(pattern, sign, place.text) if len(re.findall(r"\d", place.text)) > 4 else None


def lost_marks(place: Place) -> str:
    """A code without its dashes, its leading zeros or its prefix, or with other marks."""
    pattern, new = _pick(place.habit, ((r"\W", ""), (r"^0+", ""), (r"^[A-Z]+\W?(?=\d)", ""), (r"\W", "_")))
    return re.sub(pattern, new, place.text)


def run_together(place: Place) -> str:
    return place.text + _pick(place.habit, ("", " ", ",", ";")) + _pick(place.rng, place.column)


def pasted(place: Place) -> str:
    """A whole list or document in one cell."""
    return " ".join(_pick(place.rng, place.column) for _ in range(round(10 ** place.rng.uniform(1, 2.5))))


def wrong_year(place: Place) -> str | None:
    years = _pick(place.habit, (100, -100, 10, -10, 1, -1, 90, 180, -900, 1000, 20, -20, 27))
    day = date(1970, 1, 1) + timedelta(days=place.value // 1)
    return place.write(place.value + (day.replace(year=day.year + years) - day).days, place.text)


def day_for_month(place: Place) -> str | None:
    day = date(1970, 1, 1) + timedelta(days=place.value // 1)
    if day.day > 12:
        return re.sub(r"(?<!\d)(\d\d?)([-/.])(\d\d?)(?![\d:])", r"\3\2\1", place.text, count=1)
    return place.write(place.value + (day.replace(day=day.month, month=day.day) - day).days, place.text)


def date_filler(place: Place) -> str:
    return _pick(place.habit, _DATE_FILLERS)


def near_miss(place: Place) -> str:
    """Too little to stand out, unless other columns fix the value."""
    factor = place.rng.uniform(1.08, 1.8) ** _pick(place.rng, (1, -1))
    return place.write(round(place.value * factor, len(place.text.partition(".")[2])), place.text)


def odd_moment(place: Place) -> str:
    """At night, or at the weekend."""
    day = date(1970, 1, 1) + timedelta(days=place.value // 1)
    if ":" in place.text and place.rng.random() < 0.5:
        return f"{day} {place.rng.integers(5):02}:{place.rng.integers(60):02}"
    return str(day + timedelta(days=_pick(place.rng, (5, 6)) - day.weekday())) + place.text[10:]


def foreign_word(place: Place) -> str:
    word = _word(place.rng, 2, 12)
    return f"{place.text};{word}" if any(";" in cell for cell in place.column[:50]) else word


def own_letter(place: Place) -> str:
    """A branch or a region has its own letter at one place of a code."""
    at, letter = (
        place.habit.integers(min(3, len(place.text))),
        _pick(place.habit, "abcdefghijklmnopqrstuvwxyz"),
    )
    return place.text[:at] + (letter.upper() if place.text.isupper() else letter) + place.text[at + 1 :]


NUMBERS_OF_A_MINORITY = (wrong_sign, power_of_ten, other_unit, blanked)
TEXTS_OF_A_MINORITY = (own_letter, own_letter, own_letter, lost_marks, blanked)
"""How a legitimate group may differ from the other rows."""
STRANGERS: dict[str, dict[Slip, float]] = {
    "number": {near_miss: 1, past_the_end: 1},
    "datetime": {odd_moment: 1},
    "text": {foreign_word: 1},
    "digits": {foreign_word: 1},
}
"""Slips that only an exact structure shows. Simulated tables, which have one, get more of them."""
FILLERS = {zero, number_filler, nines, word_filler, dummy_code, date_filler}

HABITS = FILLERS | {
    power_of_ten, other_unit, wrong_sign, other_case, stray_space, cut_short, day_for_month, broken_encoding,
    lost_marks, scientific, spreadsheet_date, abbreviated, spelled_out,
}  # fmt: skip
"""The slips that programs and conventions make. They are three times as likely in a habit."""

CONTRADICTIONS = {other_row, power_of_ten}
"""The slips that often only the rest of the row gives away."""
TYPING = {
    keyboard_typo,
    wrong_letters,
    garbled,
    dropped_letter,
    swapped_letters,
    letter_for_digit,
    doubled_digit,
}

_NUMBERS: dict[Slip, float] = {
    power_of_ten: 22, lost_decimal_mark: 3, other_unit: 6, wrong_sign: 8, number_filler: 10, nines: 4,
    wild_number: 4, doubled_digit: 5, dropped_digit: 4, wrong_digit: 3, swapped_digits: 4,
    letter_for_digit: 2, stray_mark: 2, decimal_comma: 1, unreadable: 3, spreadsheet_date: 1, blanked: 3,
    other_row: 6, zero: 8, wrong_letters: 1, near_miss: 8, past_the_end: 8,
}  # fmt: skip
_TEXT: dict[Slip, float] = {
    keyboard_typo: 10, wrong_letters: 5, dropped_letter: 7, doubled_letter: 4, swapped_letters: 6,
    other_case: 12, stray_space: 8, cut_short: 7, broken_encoding: 3, word_filler: 7, stray_mark: 2,
    lost_marks: 6, run_together: 1, spreadsheet_date: 1, blanked: 4, other_row: 18,
    garbled: 3, pasted: 2, dummy_code: 3, abbreviated: 4, spelled_out: 6, wrong_mark: 6,
}  # fmt: skip
_DATES: dict[Slip, float] = {
    wrong_year: 35, day_for_month: 15, date_filler: 15, wrong_digit: 5, dropped_digit: 4, unreadable: 3,
    number_filler: 3, cut_short: 2, blanked: 4, other_row: 12,
}  # fmt: skip
SLIPS: dict[str, dict[Slip, float]] = {
    "number": _NUMBERS | {imputed: 2},
    "datetime": _DATES,
    "text": _TEXT,
    "digits": {slip: weight / 2 for slip, weight in _NUMBERS.items()}
    | {other_row: 25, wrong_digit: 8, lost_marks: 4, dummy_code: 5, scientific: 4, dropped_digit: 8},
}
"""For each sort of column, its slips and their weights. "digits" are codes that look like numbers."""
