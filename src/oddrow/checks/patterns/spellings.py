"""One name spelled in several ways, each too common to be a slip."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from oddrow.checks.sampled import Sampled, quoted
from oddrow.columns.category import TRUTH, Category
from oddrow.core.alerts import Alert, AlertCheck
from oddrow.core.display import counted

_MOST_TRUTH_WORDS = 12
"""A column of yes and no has only a few spellings of each, so no other is looked up."""
_FEW_CODES = 60
"""Among so few two-letter codes, such as states, "ny" is "NY". Among more, case may tell two apart."""


def spellings(sample: Sampled, fewest: float) -> Iterator[Alert]:
    for cells in sample.columns(Category):
        own = cells.parsed.cells
        if not own.is_text:
            continue
        blank = cells.parsed.reading.blank
        counts = own.counts if blank is None else own.counts * ~blank
        text = own.text.filter(counts > 0)
        names = pl.DataFrame({"text": text, "rows": counts[counts > 0], "name": _names(text)})
        if names["name"].drop_nulls().n_unique() == names["name"].count():
            continue
        names = names.drop_nulls().sort("rows", "text", descending=[True, False])
        names = names.group_by("name", maintain_order=True).agg("text", others=pl.col("rows").slice(1).sum())
        names = names.filter(pl.col("others") > 0).sort("others", descending=True, maintain_order=True)
        if (rows := int(np.sum(names["others"].to_numpy()))) >= fewest:
            usual, other, *_ = names["text"][0]
            message = (
                f"{cells.name} spells {counted(len(names), 'name')} in more than one way, such as "
                f"{quoted(other)} for {quoted(usual)}, in {cells.rows_in_words(rows)}"
            )
            yield Alert(AlertCheck.SPELLING, cells.name, cells.in_table(rows), message)


def _names(text: pl.Series) -> pl.Series:
    """What the spellings of one name share. Null for a short code, in which case and marks can matter."""
    lower = text.str.strip_chars().str.to_lowercase()
    if (
        len(text) <= _MOST_TRUTH_WORDS
        and lower.is_in(list(TRUTH)).all()
        and len({TRUTH[word] for word in lower}) == 2
    ):
        return lower.replace_strict({word: str(truth) for word, truth in TRUTH.items()})
    plain = (
        lower.str.normalize("NFKD")
        .str.replace_all(r"[\pM\s'_]|[.,-](\D)|\.$", "${1}")
        .str.replace_all(r"\s", "")
    )
    worded = lower.str.contains(r"\pL{3}|\pL\.\pL") | (
        lower.str.contains(r"^\pL\pL$") & (len(text) <= _FEW_CODES)
    )
    return plain.set(~worded, None)
