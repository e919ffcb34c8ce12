"""The kinds `number` and `count`."""

import math
import re
from typing import Self

import msgspec
import numpy as np
import polars as pl

from oddrow.columns import names
from oddrow.columns.base import MOSTLY, Complaint, DecimalMark, Measure, Reading, Sample
from oddrow.columns.cells import Cells
from oddrow.columns.numerals import Units, check_mark, parse_numbers, rewritten, settle_mark, spell, widened
from oddrow.columns.sheet_formats import number_format
from oddrow.columns.units import shared_unit, spellings
from oddrow.core.arrays import Bools, Floats
from oddrow.core.encoded import Feature
from oddrow.core.errors import OddrowError
from oddrow.core.findings import Cause
from oddrow.core.sheet import Formatted

_LARGEST = float(np.finfo(np.float64).max)
_LONG_CODE_DIGITS = 16
"""Card numbers have so many, and a float no longer holds them all exactly."""

# These numbers are judgements. None is fitted. Each trades one wrong kind for another, which --type corrects.
NEARLY_UNIQUE = 0.98
"""The share of distinct values in a column of identifiers. It leaves room for a few repeated rows."""
_LOW_COUNTS = 0.005
"""The share of a count's positive cells that are 1 or 2. Ages and years have fewer, and are measurements."""
_MOST_SLIPS, _COUNTS_FOR_A_SLIP = 0.01, 20
"""A count may have this share of negatives and fractions, and one for every so many cells above 1. Without
the second limit, a rate that is nearly always 0 or 1 would pass."""
_FEWEST_TIMES, _VALID_TIMES = 60, 0.9
"""Of 60 different whole numbers that are not times, about 36 end below 60, and not nine in ten."""
_AFTER_MIDNIGHT, _BEFORE_MIDNIGHT, _DAYTIME = 200, 2300, 600
"""Times matter as such only if they come near midnight on both sides. Small amounts have a lower median."""
_MOST_LABELS, _LABEL_ROWS, LABEL_SHARE = 12, 3, 0.05
"""Among so few values, a word in so many rows and so large a share is a level and no slip."""
_LONG = 0.85
"""An example is longer than this share of the cells, so that it shows any thousands mark but is no stray."""
_ONE_CURRENCY = 0.97
"""The share of the cells with one currency sign from which another is a misfit. A larger mix is an alert."""
_WHOLE_CODES = 0.99
"""The share of the numbers that are whole in a column of codes. It leaves room for slips."""
_SMALLEST_CODE = 100
"""Counts and ranks are mostly small. Numbers that are handed out mostly have three digits or more."""
_PADDED = 0.01
"""The share of cells with a leading zero that makes a column codes. Fewer may be slips."""
_FEWEST_SERIALS, _FEWEST_RISING, _RISING = 10, 50, 0.98
"""Fewer numbers may be distinct, or rise, by chance. Serials rise at this share of their steps."""
_SERIAL_BULK, _DENSE_SPAN, _RISING_SPAN = (0.05, 0.95), 1.2, 10
"""Between these quantiles, serials span at most so many numbers for each row. Rising ones may have gaps."""


class Number(Measure, frozen=True, kw_only=True):
    a_value = "a number"

    decimal: DecimalMark | None = None
    unit: str = ""
    unit_spellings: Units = ()
    percent: bool = False
    currency: str = ""
    """The sign that nearly all cells have, if any."""
    clock: bool = False
    """They are times of day such as 2359, which is next to 0."""

    @classmethod
    def offer(cls, sample: Sample) -> "Number | None":
        whole_column, sample = sample, sample.without_markers
        if not sample.declared and sample.cells.is_text and not _may_be_numbers(sample):
            return None
        unit = shared_unit(sample)
        units = spellings(unit)
        decimal = settle_mark(sample, units)
        numbers = parse_numbers(sample.cells, decimal, units)
        parsed = sample.share(~np.isnan(numbers))
        if sample.declared and sample.filled.any() and not parsed:
            raise OddrowError(f"column {sample.name!r} is declared a {cls.kind()}, but holds no number.")
        if not sample.declared and (
            parsed < MOSTLY
            or _are_codes(sample, numbers)
            or _are_labels(whole_column if unit else sample, numbers)
        ):
            return None
        clock = not sample.declared and _are_clock_times(sample, numbers)
        kind = cls if sample.declared else Count if not clock and _are_counts(sample, numbers) else Number
        why = "times of day, written as 2359" if clock else kind._why(numbers)
        if decimal == ",":
            why += ", with a decimal comma"
        why += "".join(f", or {marker}" for marker in sample.markers)
        if parsed < 1 and sample.filled.any():
            why += f"; something else in {sample.filled[np.isnan(numbers)].sum():,} of the cells"
        formatted = sample.cells.is_text and not sample.is_plain
        percent = formatted and sample.share(sample.cells.text.str.contains("%").to_numpy()) > 0.5
        return kind(
            name=sample.name,
            why=why,
            markers=sample.markers,
            example=_example(sample, ~np.isnan(numbers)),
            decimal=decimal,
            unit=unit,
            unit_spellings=units,
            percent=percent,
            currency=_currency(sample) if formatted else "",
            clock=clock,
        )

    @staticmethod
    def _why(numbers: Floats) -> str:
        return "numbers" + _extent(numbers)

    @property
    def features(self) -> tuple[Feature, ...]:
        return (Feature("number", cyclic=self.clock),)

    def parse(self, cells: Cells) -> Floats:
        return parse_numbers(cells, self.decimal, self.unit_spellings)

    def values(self, cells: Cells) -> pl.Series:
        return pl.Series(self.parse(cells), nan_to_null=True)

    def for_sheet(self, cells: Cells) -> list[Formatted | None]:
        return [
            Formatted(number, number_format(text, self.decimal or ".", number < 0))
            if math.isfinite(number)
            else None
            for text, number in zip(cells.text, self.parse(cells).tolist(), strict=True)
        ]

    def read(self, cells: Cells) -> Reading:
        numbers = self.parse(cells)
        if np.isfinite(numbers).all() and not self.currency:
            return Reading([numbers])
        blank, misfit = self.unread(cells, np.isnan(numbers))
        if self.currency:
            misfit |= self._in_other_currency(cells.text) & ~np.isnan(numbers)
        return Reading([numbers.clip(-_LARGEST, _LARGEST)], blank, misfit | np.isinf(numbers))

    def _in_other_currency(self, text: pl.Series) -> Bools:
        return text.str.contains(rf"[\p{{Sc}}--{pl.escape_regex(self.currency)}]").to_numpy()

    def _complain(self, text: str) -> Complaint:
        if self.currency and self._in_other_currency(pl.Series([text]))[0]:
            return Complaint(
                Cause.FORM, f"an amount in {self.currency}", f"the others are in {self.currency}"
            )
        if text.strip().lower().lstrip("+-") in ("inf", "infinity"):
            return Complaint(Cause.UNREADABLE, self.a_value, "not a finite number")
        other, name = (".", "point") if self.decimal == "," else (",", "comma")
        if re.fullmatch(rf"\s*-?\d+[{other}]\d+\s*", text):
            return Complaint(Cause.UNREADABLE, self.a_value, f"has a decimal {name}, unlike the others")
        return Complaint(Cause.UNREADABLE, self.a_value, "not a number")

    def write(self, value: float, like: str) -> str:
        return rewritten(value, like, self.decimal or ".", self.unit_spellings)

    def rounded(self, part: int, value: float) -> float:
        return float(round(value)) if 1000 <= abs(value) < 1e12 else float(f"{value:.3g}")

    def show(self, part: int, value: float) -> str:
        return spell(100 * value) + "%" if self.percent else f"{spell(value)} {self.unit}".rstrip()

    def show_range(self, part: int, low: float, high: float) -> str:
        return super().show_range(part, *widened(low, high))

    def show_cell(self, part: int, value: float, text: str) -> str:
        return self.show(part, value)

    def for_new_rows(self, head: Sample) -> Self:
        if head.notation.decimal:
            return msgspec.structs.replace(self, decimal=head.notation.decimal)
        if head.cells.is_text:
            check_mark(head, self.decimal, self.unit_spellings)
        return self


class Count(Number, frozen=True, kw_only=True):
    a_value = "a whole number from 0 up"

    @classmethod
    def offer(cls, sample: Sample) -> Number | None:
        """Unless one is declared, `Number.offer` tells counts from other numbers, once it has read them."""
        return super().offer(sample) if sample.declared else None

    @staticmethod
    def _why(numbers: Floats) -> str:
        return "whole numbers" + _extent(numbers[_could_count(numbers)])

    @property
    def features(self) -> tuple[Feature, ...]:
        return (Feature("count"),)

    def read(self, cells: Cells) -> Reading:
        reading = super().read(cells)
        [numbers] = reading.features
        impossible = numbers < 0
        if not cells.values.dtype.is_integer():
            impossible |= numbers > np.floor(numbers)
        if not impossible.any():
            return reading
        misfit = impossible if reading.misfit is None else impossible | reading.misfit
        return Reading([np.where(numbers < 0, np.nan, numbers)], reading.blank, misfit)

    def _complain(self, text: str) -> Complaint:
        [number] = self.parse(Cells(pl.Series([text])))
        if math.isfinite(number) and (number < 0 or number % 1):
            words = f"a count cannot be {'negative' if number < 0 else 'a fraction'}"
            return Complaint(Cause.IMPOSSIBLE, self.a_value, words)
        return super()._complain(text)

    def rounded(self, part: int, value: float) -> float:
        return float(round(value))


def _example(sample: Sample, read: Bools) -> str:
    """With the commonest currency or spelling of a unit."""
    if not sample.cells.is_text or not (read & ~sample.cells.plain).any():
        return ""
    dresses = sample.cells.text.str.replace_all(r"[\d\s.,'()+-]", "").rank("dense").to_numpy().astype(np.intp)
    return sample.example(read & (dresses == np.bincount(dresses, sample.filled * read).argmax()), _LONG)


def _currency(sample: Sample) -> str:
    signs = sample.cells.text.str.extract(r"(\p{Sc})").fill_null("")
    return next((s for s in signs.unique() if sample.share((signs == s).to_numpy()) >= _ONE_CURRENCY), "")


def _could_count(numbers: Floats) -> Bools:
    return np.asarray((numbers >= 0) & (numbers == np.floor(numbers)))


def _are_counts(sample: Sample, numbers: Floats) -> bool:
    starts_low = sample.share((numbers == 1) | (numbers == 2)) >= _LOW_COUNTS * sample.share(numbers > 0)
    slips = sample.share(~_could_count(numbers) & ~np.isnan(numbers))
    return starts_low and slips <= min(_MOST_SLIPS, sample.share(numbers > 1) / _COUNTS_FOR_A_SLIP)


def _may_be_numbers(sample: Sample) -> bool:
    """A quick look that spares most columns the parsing."""
    pattern = r"^[^a-z]*(?:[a-z]{1,2}[^a-z]*)?[0-9]"
    return sample.is_plain or sample.share(sample.cells.text.str.contains(pattern).to_numpy()) >= 0.5


def _are_clock_times(sample: Sample, numbers: Floats) -> bool:
    """Whether these are hours and minutes, such as 2359, on both sides of midnight."""
    if not (numbers >= _BEFORE_MIDNIGHT).any():
        return False
    with np.errstate(invalid="ignore"):
        fit = (
            (numbers >= 0)
            & (numbers <= 2400)
            & (numbers % 100 < 60)
            & (numbers % 1 == 0)
            & (sample.filled > 0)
        )
    times = numbers[fit]
    valid = min(sample.share(fit), len(times) / max(int(np.count_nonzero(sample.filled)), 1))
    return bool(
        len(times) >= _FEWEST_TIMES
        and valid >= _VALID_TIMES
        and times.min() < _AFTER_MIDNIGHT
        and times.max() >= _BEFORE_MIDNIGHT
        and np.median(times) >= _DAYTIME
    )


def _are_labels(sample: Sample, numbers: Floats) -> bool:
    """Whether these are a few levels, such as "30 days", "60 days" and "prepaid"."""
    if not sample.cells.is_text or np.count_nonzero(sample.filled) > _MOST_LABELS:
        return False
    commonest_word = np.max(sample.filled * np.isnan(numbers), initial=0)
    return bool(commonest_word >= max(_LABEL_ROWS, LABEL_SHARE * sample.filled.sum()))


def _are_codes(sample: Sample, numbers: Floats) -> bool:
    """Whether these digits name things instead of measuring them."""
    whole = np.isfinite(numbers) & (numbers == np.floor(numbers))
    if sample.share(whole) < MOSTLY or sample.share(whole) < _WHOLE_CODES * sample.share(~np.isnan(numbers)):
        return False
    if names.names_a_code(sample.name):
        return True
    if names.may_name_a_code(sample.name) and sample.share(numbers >= _SMALLEST_CODE) >= 0.5:
        return True
    if (
        sample.cells.values.dtype.is_integer()
        and sample.share(np.abs(numbers) >= 10.0 ** (_LONG_CODE_DIGITS - 1)) > 0.5
    ):
        return True
    if sample.cells.is_text:
        long = sample.cells.text.str.contains(rf"^\s*\d{{{_LONG_CODE_DIGITS},}}\s*$")
        padded = sample.cells.text.str.contains(r"^\s*0\d+\s*$")
        if sample.share(long.to_numpy()) > 0.5 or sample.share(padded.to_numpy()) > _PADDED:
            return True
    return is_counter(sample, numbers[whole])


def is_counter(sample: Sample, serials: Floats) -> bool:
    """Whether these numbers, in order of appearance, are serial numbers of the rows."""
    fewest = max(_FEWEST_SERIALS, NEARLY_UNIQUE * len(serials))
    if sample.distinct_share < NEARLY_UNIQUE or len(np.unique(serials)) < fewest:
        return False
    low, high = np.quantile(serials, _SERIAL_BULK, method="nearest")
    rising = len(serials) >= _FEWEST_RISING and np.mean(serials[1:] > serials[:-1]) > _RISING
    # In halves, so that the difference cannot overflow.
    return bool(high / 2 - low / 2 <= (_RISING_SPAN if rising else _DENSE_SPAN) / 2 * sample.table_rows)


def _extent(numbers: Floats) -> str:
    finite = numbers[np.isfinite(numbers)]
    if not len(finite):
        return ""
    return " from {} to {}".format(*map(spell, widened(float(finite.min()), float(finite.max()))))
