"""A column of codes that has a second form, such as INV-0042 beside INV0042."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from oddrow.checks.sampled import Sampled, quoted
from oddrow.columns.base import Measure
from oddrow.columns.shapes import exact_shapes
from oddrow.core.alerts import Alert, AlertCheck

_GLANCE = 300
_BOTH = 0.97
"""Where two forms cover less than this, the codes have no fixed form."""
_FEWEST_CODES = 20
_SHORTEST = 4


def second_forms(sample: Sampled, fewest: float) -> Iterator[Alert]:
    for cells in sample.columns():
        own = cells.parsed.cells
        if isinstance(cells.column, Measure) or not own.is_text or len(own.values) < _FEWEST_CODES:
            continue
        filled = np.flatnonzero(~cells.blank)
        glance = _forms(cells.text(filled[:: len(filled) // _GLANCE + 1]))
        if len(glance) < 2 or sum(glance["rows"][:2]) < 0.9 * sum(glance["rows"]):
            continue
        forms = _forms(cells.text(filled))
        usual, other = forms.head(2).iter_rows(named=True)
        if (
            usual["rows"] + other["rows"] >= _BOTH * len(filled)
            and other["rows"] >= fewest
            and usual["codes"] >= _FEWEST_CODES
            and other["codes"] >= _FEWEST_CODES / 4
            and all(form["digits"] >= _SHORTEST - 1 and form["fixed"] for form in (usual, other))
        ):
            message = (
                f"{cells.name} has a second form of code: like {quoted(other['text'])} in "
                f"{cells.rows_in_words(other['rows'])}, and like {quoted(usual['text'])} in the others"
            )
            yield Alert(AlertCheck.FORM, cells.name, cells.in_table(other["rows"]), message)


def _forms(text: pl.Series) -> pl.DataFrame:
    """The commonest first. A run of digits or letters may be of any length."""
    shapes = exact_shapes(text)
    frame = pl.DataFrame(
        {"text": text, "shape": shapes, "form": shapes.str.replace_all("9+", "9").str.replace_all("A+", "A")}
    )
    forms = frame.group_by("form", maintain_order=True).agg(
        pl.first("text"),
        rows=pl.len(),
        codes=pl.n_unique("text"),
        digits=pl.col("shape").str.count_matches("9").median(),
        fixed=pl.n_unique("shape") <= 4,
    )
    return forms.sort("rows", descending=True, maintain_order=True)
