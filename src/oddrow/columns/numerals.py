"""Numbers as people type them: reading them, settling the decimal mark, and writing them back."""

import math
import re
from decimal import Decimal
from functools import lru_cache

import numpy as np
import polars as pl

from oddrow.columns.base import MOSTLY, DecimalMark, Sample, is_written_otherwise
from oddrow.columns.cells import Cells
from oddrow.core.arrays import Floats
from oddrow.core.errors import OddrowError

Units = tuple[str, ...]
"""The spellings of a column's unit, in lower case."""

PARTS = re.compile(r"(\D*?)([.,]?\d(?:[\d.,'\u2019\s]*\d)?)([eE][+-]?\d+)?(\D*)")
"""Of a cell: what comes before the number, its digits, its exponent, and what follows."""
_CURRENCY = (
    r"[A-Z]{0,3}\p{Sc}|\b(?:USD|EUR|GBP|JPY|CHF|CAD|AUD|NZD|CNY|INR|BRL|MXN|SEK|NOK|DKK|PLN|CZK|ZAR)"
    r"|\b(?:kr|Fr|Rs)\b\.?|zł|Kč"
)
_KNOWN_AFFIX = r"[\s%.$€£¥₹]|\b[A-Z]{3}\b|\b(?:kr|Fr|Rs)\b|zł|Kč"
_PLAINLY_A_POINT = r"^[+-]?0\.[0-9]|[0-9]\.(?:[0-9]{1,2}$|[0-9]{4})"
_DIGITS = {
    mark: rf"^[+-]?(?:\d*|[1-9]\d{{0,2}}(?:[{group} ']\d{{2,3}})*[{group} ']\d{{3}})"
    rf"(?:[{mark}]\d*)?(?:[eE][+-]?\d+)?$"
    for mark, group in (".,", ",.")
}
_EVIDENCE = 0.02
"""The share of cells that must speak for a mark. A judgement: one slip must not settle thousands of cells."""
_FEWEST_FOR_PROOF, _ONE_IN_FOR_PROOF = 200, 8
"""The first values, which are tried for a quick proof. They change only the time."""


def parse_numbers(cells: Cells, mark: DecimalMark | None, units: Units = ()) -> Floats:
    """The number in each of `cells.values`, or NaN. "12%" is 0.12."""
    if cells.values.dtype.is_numeric():
        return cells.values.to_numpy().astype(np.float64, copy=False)
    text, numbers = cells.text, cells.floats.copy()
    formatted = np.isnan(numbers)
    if formatted.any():
        formatted[formatted] = text.filter(formatted).str.contains(r"\p{N}").to_numpy()
    if mark == ",":
        formatted |= text.str.contains(".", literal=True).to_numpy()
    if formatted.any():
        numbers[formatted] = _parse_formatted(text.filter(formatted), mark or ".", units)
    return numbers


def _parse_formatted(text: pl.Series, mark: DecimalMark, units: Units) -> Floats:
    cell, percent = pl.col("cell"), pl.col("percent")
    tidy = cell.str.replace_all(r"\s+", " ").str.strip_chars()
    if units:
        tidy = tidy.str.replace(rf"(?i)([\d .])(?:{'|'.join(map(pl.escape_regex, units))})\.?$", "${1}")
    tidy = tidy.str.normalize("NFKC").str.replace_many(
        ["\N{MINUS SIGN}", "\N{RIGHT SINGLE QUOTATION MARK}"], ["-", "'"]
    )
    bare = cell.str.replace(_CURRENCY, "").str.replace("%", "", literal=True).str.strip_chars()
    bare = bare.str.replace(r"^(?:\( ?(.*?) ?\)|(.*\d) ?-)$", "-${1}${2}").str.replace(r"^([+-]) ", "${1}")
    digits = cell.str.replace_all(rf"[{',' if mark == '.' else '.'} ']", "").str.replace(",", ".")
    # An exponent, not a division, so that "12.3%" is the very same float as "0.123".
    number = pl.when(percent).then(digits + "e-2").otherwise(digits).cast(pl.Float64, strict=False)
    frame = pl.DataFrame({"cell": text}).select(tidy).select(bare, percent=cell.str.contains("%"))
    return frame.select(pl.when(cell.str.contains(_DIGITS[mark])).then(number)).to_series().to_numpy()


def evident_mark(cells: Cells, units: Units = ()) -> DecimalMark | None:
    """The decimal mark that a column's own cells prove, by parsing under it and not under the other."""
    if not cells.is_text:
        return None
    # A cell that is plainly "0.5" or "1.25" is the usual proof, and spares the column the other reading.
    rows = cells.counts.sum()
    if cells.counts[cells.plain].sum() >= (1 - _EVIDENCE) * rows:
        few = slice(max(_FEWEST_FOR_PROOF, len(cells.values) // _ONE_IN_FOR_PROOF))
        proof = cells.plain[few] & cells.text[few].str.contains(_PLAINLY_A_POINT).to_numpy()
        if cells.counts[few][proof].sum() > _EVIDENCE * rows:
            return "."
    if not cells.text.str.contains(r"\d[.,]\d").any():
        return None
    dot, comma = parse_numbers(cells, ".", units), parse_numbers(cells, ",", units)
    by_dot, by_comma = ~np.isnan(dot), ~np.isnan(comma)
    only_dot, only_comma = cells.counts[by_dot & ~by_comma].sum(), cells.counts[by_comma & ~by_dot].sum()
    either = cells.counts[by_dot & by_comma & (dot != comma)].sum()
    numeric = cells.counts[by_dot | by_comma].sum() >= 0.5 * cells.counts[(cells.text != "").to_numpy()].sum()
    if not numeric or max(only_dot, only_comma) <= _EVIDENCE * either:
        return None
    return "." if only_dot >= only_comma else ","


def settle_mark(sample: Sample, units: Units) -> DecimalMark | None:
    """The column's decimal mark, or None if it makes no difference. Raises if it does and is unknown."""
    if sample.notation.decimal or not sample.cells.is_text:
        return sample.notation.decimal
    if mark := evident_mark(sample.cells, units):
        return mark
    text = sample.cells.text
    if not text.str.contains("[.,]").any():
        return None
    dot, comma = parse_numbers(sample.cells, ".", units), parse_numbers(sample.cells, ",", units)
    two_ways = ~np.isnan(dot) & ~np.isnan(comma) & (dot != comma)
    if not two_ways.any() or sample.share(~np.isnan(dot)) < MOSTLY:
        return None
    elsewhere = {mark for cells in sample.table.values() if (mark := evident_mark(cells))}
    doubtful = text.filter(two_ways)
    example: str = doubtful[0]
    # Whole numbers among "12,500" and "3,120" are the ones too small to need a thousands mark.
    grouped = sample.share((dot == comma) & (np.abs(dot) < 1000)) >= _EVIDENCE
    if len(elsewhere) == 1 and (elsewhere == {"."} or "." in example or not grouped):
        return elsewhere.pop()
    if "," in example and elsewhere != {","} and (grouped or re.search("[$£¥]", example)):
        return "."
    if "." in example and not grouped:
        return "."
    # A program that writes 12 without decimals would write 12.5, so 12.500 has a thousands mark.
    if "." in example and doubtful.str.contains(r"\.\d\d0").any():
        return ","
    raise OddrowError(
        f"column {sample.name!r}: {example.strip()!r} could be {dot[two_ways][0]:g} or "
        f"{comma[two_ways][0]:g}, and no cell settles it. Say which with --decimal . or --decimal ,"
    )


def check_mark(head: Sample, learned: DecimalMark | None, units: Units) -> None:
    """Raise if new rows are written throughout with another decimal mark than a model's."""
    mark: DecimalMark = learned or "."
    other: DecimalMark = "," if mark == "." else "."
    own, theirs = parse_numbers(head.cells, mark, units), parse_numbers(head.cells, other, units)
    only_theirs = np.isnan(own) & ~np.isnan(theirs)
    if is_written_otherwise(
        head, only_theirs, np.isnan(theirs) & ~np.isnan(own), head.share(only_theirs) > 1 - MOSTLY
    ):
        raise OddrowError(
            f"column {head.name!r} has numbers such as {head.cells.text.filter(only_theirs)[0].strip()!r}, "
            f"but the model reads a decimal {'comma' if mark == ',' else 'point'}. Give --decimal {other}"
        )


def times_ten(number: float, power: int) -> float:
    """The same digits, with the decimal mark moved. Multiplying would change the last ones."""
    return float(Decimal(repr(float(number))).scaleb(power))


def rewritten(number: float, like: str, mark: DecimalMark, units: Units) -> str:
    """A number with the currency, unit, percent sign and thousands marks of the cell `like`."""
    before, group, old_fraction, after = _format_of(like, mark, units)
    size = times_ten(abs(number), 2 * ("%" in before + after))
    if not 1e-9 < size < 1e16 and size:
        return "-" * bool(number < 0) + before + repr(size).replace(".", mark) + after
    whole, _, fraction = np.format_float_positional(size, trim="-").partition(".")
    if group:
        whole = f"{int(whole):,}".replace(",", group)
    # Amounts keep their cents, but not the decimals that a slip of the mark gave them.
    fraction = fraction.ljust(2 * (len(old_fraction) == 2 and bool(fraction or old_fraction == "00")), "0")
    return "-" * bool(number < 0) + before + whole + mark * bool(fraction) + fraction + after


@lru_cache(8)  # A cell's candidates are written one after another.
def _format_of(cell: str, mark: DecimalMark, units: Units) -> tuple[str, str, str, str]:
    """What stands before its digits, its thousands mark, its decimals, and what stands after them."""
    parts = PARTS.fullmatch(cell.strip())
    before, digits, _, after = parts.groups() if parts else ("",) * 4
    before, after = (re.sub("[-+()\N{MINUS SIGN}]", "", side) for side in (before, after))
    other_text = re.sub(_KNOWN_AFFIX, "", before + after).lower()
    if other_text and other_text not in units:
        before = after = ""
    whole, _, fraction = digits.partition(mark)
    group = re.search(r"\D", whole)
    return before, group[0] if group else "", fraction, after


def spell(number: float) -> str:
    """A number for a person to read: in full if it is whole, and else exact to twelve digits."""
    if 10_000 <= abs(number) < 1e16 and number == round(number):
        return f"{number:,.0f}"
    return f"{number + 0.0:,.12g}" if abs(number) >= 10_000 else f"{number + 0.0:.12g}"


def widened(low: float, high: float) -> tuple[float, float]:
    """The range, moved outward to figures that are round for its width."""
    width = high - low
    if not 1e-300 < width < 1e300:
        return low, high

    def step(end: float) -> float:
        return float(10.0 ** (math.floor(math.log10(max(min(width, abs(end) or width), 1e-300))) - 1))

    return (
        math.floor(low / step(low) + 1e-9) * step(low),
        math.ceil(high / step(high) - 1e-9) * step(high),
    )
