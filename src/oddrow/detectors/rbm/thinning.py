"""Keeping a flood of identical rows from being learned as the most normal thing in the table."""

import numpy as np

from oddrow.core.encoded import Encoded


def without_floods(rows: Encoded, copies: int) -> Encoded:
    """At most `copies` of any row, if most rows are unique. Otherwise repeats are normal, and stay."""
    # One bit pattern for every NaN and for both zeros, so that rows can be compared as bytes.
    cells = np.where(np.isnan(rows.values), np.inf, rows.values + 0.0).T.copy()
    _, first, counts = np.unique(cells.view(f"V{cells[0].nbytes}"), return_index=True, return_counts=True)
    if counts.max() <= copies or (counts == 1).sum() <= len(rows) / 2:
        return rows
    return rows.take(np.sort(np.repeat(first, np.minimum(counts, copies))))
