"""The kinds `number` and `count`."""

import math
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


class Number(Measure, frozen=True, kw_only=True):
    a_value = "a number"

    decimal: DecimalMark | None = None
    unit: str = ""
    unit_spellings: Units = ()
    percent: bool = False
    clock: bool = False
    """They are times of day such as 2359, which is next to 0."""

    @classmethod
    def offer(cls, sample: Sample) -> "Number | None":
        whole_column, sample = sample, sample.beside_markers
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
            or are_codes(sample, numbers)
            or _are_labels(whole_column if unit else sample, numbers)
        ):
            return None
        clock = not sample.declared and _go_round_the_clock(sample, numbers)
        kind = cls if sample.declared else Count if not clock and _are_counts(sample, numbers) else Number
        why = "times of day, written as 2359" if clock else kind._why(numbers)
        if decimal == ",":
            why += ", with a decimal comma"
        why += "".join(f", or {marker}" for marker in sample.markers)
        if parsed < 1 and sample.filled.any():
            why += f"; something else in {sample.filled[np.isnan(numbers)].sum():,} of the cells"
        dressed = sample.cells.is_text and not sample.is_plain
        percent = dressed and sample.share(sample.cells.text.str.contains("%").to_numpy()) > 0.5
        return kind(
            name=sample.name,
            why=why,
            markers=sample.markers,
            decimal=decimal,
            unit=unit,
            unit_spellings=units,
            percent=percent,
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
        if np.isfinite(numbers).all():
            return Reading([numbers])
        blank, misfit = self.unread(cells, np.isnan(numbers))
        return Reading([numbers.clip(-_LARGEST, _LARGEST)], blank, misfit | np.isinf(numbers))

    def complain(self, text: str) -> Complaint:
        if text.strip().lower().lstrip("+-") in ("inf", "infinity"):
            return Complaint(Cause.UNREADABLE, self.a_value, "not a finite number")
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

    def complain(self, text: str) -> Complaint:
        [number] = self.parse(Cells(pl.Series([text])))
        if math.isfinite(number):
            words = f"a count cannot be {'negative' if number < 0 else 'a fraction'}"
            return Complaint(Cause.IMPOSSIBLE, self.a_value, words)
        return super().complain(text)

    def rounded(self, part: int, value: float) -> float:
        return float(round(value))


def _could_count(numbers: Floats) -> Bools:
    return np.asarray((numbers >= 0) & (numbers == np.floor(numbers)))


def _are_counts(sample: Sample, numbers: Floats) -> bool:
    # Counts start at the bottom. Whole numbers that do not, such as ages and years, are measurements.
    starts_low = sample.share((numbers == 1) | (numbers == 2)) >= 0.005 * sample.share(numbers > 0)
    # Slips are judged against the cells above 1, or a rate that is nearly always 0 or 1 would pass.
    slips = sample.share(~_could_count(numbers) & ~np.isnan(numbers))
    return starts_low and slips <= min(0.01, sample.share(numbers > 1) / 20)


def _may_be_numbers(sample: Sample) -> bool:
    """A quick look that spares most columns the parsing."""
    pattern = r"^[^a-z]*(?:[a-z]{1,2}[^a-z]*)?[0-9]"
    return sample.is_plain or sample.share(sample.cells.text.str.contains(pattern).to_numpy()) >= 0.5


def _go_round_the_clock(sample: Sample, numbers: Floats) -> bool:
    """Whether these are hours and minutes on both sides of midnight.

    Of 60 different whole numbers of any other sort, about 36 end below 60, and not nine in ten.
    """
    with np.errstate(invalid="ignore"):
        fit = (
            (numbers >= 0)
            & (numbers <= 2400)
            & (numbers % 100 < 60)
            & (numbers % 1 == 0)
            & (sample.filled > 0)
        )
    times = numbers[fit]
    nearly_all = min(sample.share(fit), len(times) / max(int(np.count_nonzero(sample.filled)), 1)) >= 0.9
    return bool(
        len(times) >= 60
        and nearly_all
        and times.min() < 200
        and times.max() >= 2300
        and np.median(times) >= 600
    )


def _are_labels(sample: Sample, numbers: Floats) -> bool:
    """Whether these are a few levels, such as "30 days", "60 days" and "prepaid"."""
    if not sample.cells.is_text or np.count_nonzero(sample.filled) > 12:
        return False
    words = np.isnan(numbers) & ~sample.cells.text.str.starts_with("#").to_numpy()
    return bool(np.max(sample.filled * words, initial=0) >= max(3, 0.05 * sample.filled.sum()))


def are_codes(sample: Sample, numbers: Floats) -> bool:
    """Whether these digits name things instead of measuring them."""
    whole = np.isfinite(numbers) & (numbers == np.floor(numbers))
    if sample.share(whole) < MOSTLY or sample.share(whole) < 0.99 * sample.share(~np.isnan(numbers)):
        return False
    if names.names_a_code(sample.name):
        return True
    # Counts and ranks are mostly small. Numbers that are handed out mostly have three digits or more.
    if names.may_name_a_code(sample.name) and sample.share(numbers >= 100) >= 0.5:
        return True
    if sample.cells.values.dtype.is_integer() and sample.share(np.abs(numbers) >= 1e15) > 0.5:
        return True
    if sample.cells.is_text:
        long, padded = (
            sample.cells.text.str.contains(rf"^\s*{digits}\s*$") for digits in (r"\d{16,}", r"0\d+")
        )
        if sample.share(long.to_numpy()) > 0.5 or sample.share(padded.to_numpy()) > 0.01:
            return True
    return is_counter(sample, numbers[whole])


def is_counter(sample: Sample, serials: Floats) -> bool:
    """Whether these numbers, in order of appearance, are handed out one to a row."""
    if sample.distinct_share < 0.98 or len(np.unique(serials)) < max(10, 0.98 * len(serials)):
        return False
    low, high = np.quantile(serials, [0.05, 0.95], method="nearest")
    rising = len(serials) >= 50 and np.mean(serials[1:] > serials[:-1]) > 0.98
    return bool(high / 2 - low / 2 <= (5 if rising else 0.6) * sample.table_rows)


def _extent(numbers: Floats) -> str:
    finite = numbers[np.isfinite(numbers)]
    if not len(finite):
        return ""
    return " from {} to {}".format(*map(spell, widened(float(finite.min()), float(finite.max()))))
