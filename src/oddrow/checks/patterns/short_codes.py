"""Codes that have lost a digit, as postcodes lose a leading zero, and broken e-mail addresses."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from oddrow.checks.sampled import Sampled, SampledColumn, quoted
from oddrow.columns import names
from oddrow.columns.category import Category
from oddrow.columns.shapes import EMAIL, exact_shapes, wrong_shape
from oddrow.columns.text import Text
from oddrow.core.alerts import Alert, AlertCheck
from oddrow.core.arrays import Bools

_SOONER, _FEWEST_ROWS = 3, 10
"""The judge takes a rare form for a legitimate one from about 1% of rows, a third of the usual share."""


def short_codes(sample: Sampled, fewest: float) -> Iterator[Alert]:
    fewest = max(fewest / _SOONER, min(fewest, _FEWEST_ROWS))
    for cells in sample.columns():
        if not isinstance(cells.column, Category | Text) or not cells.column.shape:
            continue
        # Other numbers that vary in length are mostly serial ones.
        doubtful = ~cells.blank if names.is_postal(cells.name) else cells.misfit
        if doubtful.sum() < fewest:
            continue
        shape, short = (EMAIL, cells.misfit) if cells.column.shape == EMAIL else _shortened(cells)
        countries = (c for c in sample.columns(Category) if "country" in names.words(c.name))
        rows = int((short & doubtful).sum())
        if rows >= fewest and not any(country.accounts_for(short, ~cells.blank) for country in countries):
            message = (
                f"{cells.name} is malformed in {cells.rows_in_words(rows)}, such as "
                f"{quoted(cells.commonest(short & doubtful).text)}; {wrong_shape(shape).words}"
            )
            yield Alert(AlertCheck.FORM, cells.name, cells.in_table(rows), message)


def _shortened(cells: SampledColumn) -> tuple[str, Bools]:
    """The commonest shape, and the rows that have it but for one digit."""
    own, blank = cells.parsed.cells, cells.blank
    shapes = exact_shapes(own.text)
    filled = np.bincount(own.spread(np.arange(len(shapes)))[~blank], minlength=len(shapes))
    totals = pl.DataFrame({"shape": shapes, "rows": filled}).group_by("shape").sum()
    usual: str = totals.sort("rows", "shape", descending=True)["shape"][0]
    lost = [usual[:at] + usual[at + 1 :] for at, sign in enumerate(usual) if sign == "9"]
    return usual, own.spread(shapes.is_in(lost).to_numpy()) & ~blank
