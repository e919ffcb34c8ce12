"""The rows of a batch that are copies of others. A row's result depends on it alone, so one is enough."""

from typing import NamedTuple, Self, cast

import numpy as np
import polars as pl

from oddrow.checks.fingerprints import hashes, row_hashes
from oddrow.columns.cells import Cells
from oddrow.columns.schema import Parsed
from oddrow.core.arrays import Ints, matches
from oddrow.core.findings import Findings

_MOST_DISTINCT = 0.7
"""Of the rows. With more, picking them out takes about as long as it saves."""
_FEWEST_ROWS = 2000
"""Checking fewer takes much the same time whatever their number."""


class Copies(NamedTuple):
    originals: Ints
    """The first row of each set of equal ones."""
    places: Ints
    """For each row, its own among the `originals`."""

    @classmethod
    def among(cls, parsed: Parsed) -> Self | None:
        """None if there are too few to matter."""
        rows, columns = len(parsed.encoded), [column.cells for column in parsed.columns.values()]
        # An identifier or a time rules them out at a glance.
        if rows < _FEWEST_ROWS or any(
            cells.index is not None and len(cells.values) > _MOST_DISTINCT * rows for cells in columns
        ):
            return None
        hashed = row_hashes(hashes(dict(enumerate(columns)), exact=True), rows)
        places = cast(Ints, Cells(pl.Series(hashed)).distinct().index).astype(np.int64)
        originals = np.flatnonzero(np.diff(np.maximum.accumulate(places), prepend=-1))
        return cls(originals, places) if len(originals) <= _MOST_DISTINCT * rows else None

    def spread(self, found: Findings) -> Findings:
        """From findings of the originals, which are in the order of their rows, to those of all rows."""
        rows = np.flatnonzero(np.isin(self.places, found["row"]))
        copies, which = matches(found["row"], self.places[rows])
        return found.take(which).replace(row=rows[copies])
