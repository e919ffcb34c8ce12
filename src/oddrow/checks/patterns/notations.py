"""One column written in two ways: with and without a percent sign, in two units, or in two date formats."""

import math
from collections.abc import Callable, Iterator

import numpy as np
import polars as pl

from oddrow.checks.sampled import Sampled, SampledColumn, quoted, rough
from oddrow.columns.category import Category
from oddrow.columns.datetime import Datetime
from oddrow.columns.number import Number
from oddrow.columns.units import quantity, spellings
from oddrow.core.alerts import Alert, AlertCheck
from oddrow.core.arrays import Floats

_MOST_WITHOUT = 0.2
"""If a larger share of the cells has no notation at all, the column is not one of measures or dates."""
_FACTORS = (100, 1000, 1_000_000)
"""Between common units, such as cents and euros, or grams and kilograms. Ten is too often a real gap."""
_GAP, _OFF_FACTOR = 0.3, 0.15
"""In log10. Two clusters are a factor of 2 apart at their edges, and within 1.4 of a unit's at the median."""
_SPREAD_RATIO = 2
"""A change of unit keeps the spread of the logarithms, so the clusters' may differ by no more."""
_FEWEST_VALUES = 5
"""A cluster with fewer distinct values is a list of prices or codes."""


def mixed_notations(sample: Sampled, fewest: float) -> Iterator[Alert]:
    for cells in sample.columns():
        own = cells.parsed.cells
        if not own.is_text or (
            isinstance(cells.column, Number) and (own.spread(own.plain) | cells.blank).all()
        ):
            continue
        notation: Callable[[pl.Series], pl.Series] = _units
        if isinstance(cells.column, Number | Datetime):
            notation = _number_notations if isinstance(cells.column, Number) else _date_notations
        preview = notation(cells.preview())
        if preview.drop_nulls().n_unique() < 2 or preview.null_count() > _MOST_WITHOUT * len(preview):
            continue
        text = cells.text(~cells.blank)
        forms = pl.DataFrame({"text": text, "form": notation(text)}).drop_nulls()
        forms = forms.group_by("form", maintain_order=True).agg(pl.first("text"), pl.len())
        (_, usual, _), (_, other, rows), *_ = forms.sort("len", descending=True, maintain_order=True).rows()
        if rows >= fewest and (notation is not _units or _are_of_one_quantity(forms["form"])):
            message = (
                f"{cells.name} mixes notations: it is written like {quoted(other)} in "
                f"{cells.rows_in_words(rows)}, and mostly like {quoted(usual)}"
            )
            yield Alert(AlertCheck.NOTATION, cells.name, cells.in_table(rows), message)


def _number_notations(text: pl.Series) -> pl.Series:
    """Each cell's currency, unit or decimal mark, if that varies, or else whether it has a percent sign.

    A cell that shows none gets the commonest.
    """
    cell = pl.first()
    percent = pl.when(cell.str.contains("%", literal=True)).then(pl.lit("%"))
    currency = cell.str.extract(r"(\p{Sc})")
    number = cell.str.contains("[1-9]") & ~cell.str.contains("^[<>]")
    comma = pl.when(cell.str.contains(r"\d,\d\d?\D*$")).then(pl.lit(","))
    point = pl.when(cell.str.contains(r"\d\.\d\d?\D*$")).then(pl.lit("."))
    frame = text.to_frame()
    for signs in (currency, pl.lit(_units(text)), pl.coalesce(comma, point)):
        if (found := frame.select(signs).to_series()).drop_nulls().n_unique() > 1:
            return found.fill_null(found.drop_nulls().mode().sort()[0])
    plain = percent.otherwise(pl.lit(""))
    found = frame.select(pl.when(number).then(plain)).to_series()
    return found.fill_null(found.drop_nulls().mode().sort()[0] if found.count() else "")


def _units(text: pl.Series) -> pl.Series:
    """The unit after each number, in one spelling."""
    units = text.str.extract(r"^\s*-?\d[\d.,]* ?([°\pL][\pL/]*)\.?\s*$").str.to_lowercase()
    return units.replace({unit: spellings(unit)[0] for unit in units.drop_nulls().unique()})


def _are_of_one_quantity(units: pl.Series) -> bool:
    """Pounds among kilograms are a mixture. Durations are given in whichever unit suits."""
    return len(units) == 2 and quantity(units[0]) == quantity(units[1]) is not None


def _date_notations(text: pl.Series) -> pl.Series:
    """The order of a date's parts and the marks between them, whatever follows."""
    date = text.str.extract(r"^\s*(\w+[-/. ]+\w+[-/., ]+\d+)")
    return date.str.replace_all(r"\d{4}", "Y").str.replace_all(r"\d+", "9").str.replace_all(r"\pL{3,}", "M")


def mixed_units(sample: Sampled, fewest: float) -> Iterator[Alert]:
    """Numbers in two clusters, a round factor apart, that no category accounts for."""
    for cells in sample.columns(Number):
        values = cells.encoded
        sizes = np.sort(values[values > 0])
        edge = math.ceil(fewest)
        if len(sizes) < 2 * edge + 2 or np.any(values < 0):
            continue
        logs = np.log10(sizes)
        cut = edge + int(np.diff(logs)[edge - 1 : len(logs) - edge].argmax())
        low, high = logs[:cut], logs[cut:]
        apart, spreads = np.median(high) - np.median(low), (low.std(), high.std())
        factor = min(_FACTORS, key=lambda factor: abs(math.log10(factor) - apart))
        if (
            high[0] - low[-1] >= _GAP
            and abs(math.log10(factor) - apart) <= _OFF_FACTOR
            and max(spreads) <= _SPREAD_RATIO * min(spreads)
            and min(len(np.unique(low)), len(np.unique(high))) >= _FEWEST_VALUES
            and not any(c.accounts_for(values >= sizes[cut], values > 0) for c in sample.columns(Category))
        ):
            yield _two_units(cells, factor, sizes[:cut], sizes[cut:])


def _two_units(cells: SampledColumn, factor: int, low: Floats, high: Floats) -> Alert:
    few, most = sorted((low, high), key=len)
    message = (
        f"{cells.name} seems to mix two units, {factor:,} times apart: "
        f"it is about {rough(float(np.median(few)))} in {cells.rows_in_words(len(few))}, "
        f"and about {rough(float(np.median(most)))} in the others"
    )
    return Alert(AlertCheck.NOTATION, cells.name, cells.in_table(len(few)), message)
