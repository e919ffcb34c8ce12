"""A column of codes that has a second form, such as INV-0042 beside INV0042."""

from collections.abc import Iterator

import polars as pl

from oddrow.checks.sampled import Sampled, quoted
from oddrow.columns.base import Measure
from oddrow.columns.shapes import exact_shapes
from oddrow.core.alerts import Alert, AlertCheck

_BOTH, _BOTH_IN_PREVIEW = 0.97, 0.9
"""Where two forms cover less than this, the codes have no fixed form. A preview allows for sampling error."""
_FEWEST_CODES, _FEWEST_OTHER_CODES = 20, 5
"""Distinct codes in the usual form and in the other. Fewer are just the levels of a category."""
_FEWEST_DIGITS, _MOST_SHAPES = 3, 4
"""What tells a code from a name or a phrase: it has digits, and comes in few lengths."""


def second_forms(sample: Sampled, fewest: float) -> Iterator[Alert]:
    for cells in sample.columns():
        own = cells.parsed.cells
        if isinstance(cells.column, Measure) or not own.is_text or len(own.values) < _FEWEST_CODES:
            continue
        preview = _forms(cells.preview())
        if len(preview) < 2 or sum(preview["rows"][:2]) < _BOTH_IN_PREVIEW * sum(preview["rows"]):
            continue
        filled = cells.text(~cells.blank)
        usual, other = _forms(filled).head(2).iter_rows(named=True)
        if (
            usual["rows"] + other["rows"] >= _BOTH * len(filled)
            and other["rows"] >= fewest
            and usual["codes"] >= _FEWEST_CODES
            and other["codes"] >= _FEWEST_OTHER_CODES
            and usual["layout"] != other["layout"]
            and all(form["digits"] >= _FEWEST_DIGITS and form["fixed"] for form in (usual, other))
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
        layout=pl.col("shape").str.replace_all("[A9]", "X").first(),
        rows=pl.len(),
        codes=pl.n_unique("text"),
        digits=pl.col("shape").str.count_matches("9").median(),
        fixed=pl.n_unique("shape") <= _MOST_SHAPES,
    )
    return forms.sort("rows", descending=True, maintain_order=True)
