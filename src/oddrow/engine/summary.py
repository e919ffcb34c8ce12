"""A bounded summary of any number of scored rows, for the terminal and the report."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import polars as pl
import pyarrow as pa

from oddrow.core.arrays import Floats, Ints
from oddrow.core.batches import pick
from oddrow.engine.across import Across
from oddrow.engine.store import Store
from oddrow.tables import Batch

# These bound memory, and so what the terminal and the page can list. They change no score, flag or count.
ROWS_KEPT = 1000
_FEWEST_KEPT = 10
_BYTES_KEPT = 64 * 2**20
_BYTES_OF_FLAGGED = 32 * 2**20
_KEPT_FOR_EACH_GROUP = 3
_BINS_PER_UNIT = 200
"""Bins for each unit of arcsinh(score - threshold): 0.005 wide near the threshold, and 0.5% far from it."""


class Scored(NamedTuple):
    """A batch and what was found in it."""

    batch: Batch
    first: int
    """The position of its first row in the table."""
    rows: pl.DataFrame
    """The file (if there are several) and line (if it is a file), then the columns of ROWS."""
    findings: pl.DataFrame
    changes: pl.DataFrame


class Kept(NamedTuple):
    """Some rows, with their cells."""

    cells: pa.RecordBatch
    rows: pl.DataFrame
    """As in `Scored`, with the `row` and the first finding's `cause` and `group`."""

    @classmethod
    def joined(cls, parts: Sequence["Kept"]) -> "Kept":
        """A column that some parts lack is null in their rows."""
        cells, rows = zip(*parts, strict=True)
        return cls(pa.concat_batches(cells), pl.concat(rows, how="diagonal"))

    def take(self, places: Ints) -> "Kept":
        return Kept(pick(self.cells, places), self.rows[places])


@dataclass
class Summary:
    threshold: float
    rows: int = 0
    flagged: int = 0
    findings: int = 0
    above_threshold: int = 0
    causes: Counter[tuple[str, str]] = field(default_factory=Counter)
    """Flagged rows for each blamed column and cause."""
    groups: Counter[str] = field(default_factory=Counter)
    """Flagged rows for the group of each first finding."""
    highest: Kept | None = None
    """The highest rows, and the highest few of each group, from the top down."""
    first_flagged: list[Kept] = field(default_factory=list)
    """The flagged rows in the table's order, as many as fit in 32 MiB."""
    lowest_flagged: float = np.inf
    across: Across = field(init=False)
    store: Store = field(init=False)
    """This and `across` are set once every row has been seen."""
    _bin_counts: Counter[int] = field(default_factory=Counter)
    _flagged_bytes: int = 0

    def add(self, scored: Scored) -> None:
        scores = scored.rows["score"].to_numpy()
        blamed = scored.findings[np.unique(scored.findings["row"].to_numpy(), return_index=True)[1]]
        self.rows += len(scores)
        self.flagged += len(blamed)
        self.findings += len(scored.findings)
        self.above_threshold += int((scores > self.threshold).sum())
        self.causes.update(zip(blamed["column"].to_list(), blamed["cause"].to_list(), strict=True))
        self.groups.update(blamed["group"])
        bins, rows = np.unique(
            np.floor(np.arcsinh(scores - self.threshold) * _BINS_PER_UNIT), return_counts=True
        )
        self._bin_counts.update(dict(zip(bins.astype(int).tolist(), rows.tolist(), strict=True)))
        self._keep_highest(scored, scores, blamed)
        self._keep_flagged(scored, scores, blamed)

    def _keep_flagged(self, scored: Scored, scores: Floats, blamed: pl.DataFrame) -> None:
        places = np.flatnonzero(scored.rows["is_outlier"].to_numpy())
        self.lowest_flagged = float(scores[places].min(initial=self.lowest_flagged))
        if len(places) and (room := _BYTES_OF_FLAGGED - self._flagged_bytes) > 0:
            cells, rows = pick(scored.batch.cells, places), _rows_at(scored, places, blamed)
            size = cells.nbytes + int(rows.estimated_size())
            if size > room:
                fitting = np.arange(max(1, len(places) * room // size))
                cells, rows = pick(cells, fitting), rows[fitting]
            self.first_flagged.append(Kept(cells, rows))
            self._flagged_bytes += size

    def _keep_highest(self, scored: Scored, scores: Floats, blamed: pl.DataFrame) -> None:
        most = min(ROWS_KEPT, max(_FEWEST_KEPT, _BYTES_KEPT * len(scores) // max(scored.batch.nbytes, 1)))
        kept = self.highest
        high = scores > (kept.rows["score"][most - 1] if kept and len(kept.rows) >= most else -np.inf)
        if high.sum() > most:
            high = scores >= np.partition(scores, -most)[-most]
        places = np.flatnonzero(high | scored.rows["is_outlier"].to_numpy())
        rows = _rows_at(scored, places, blamed)
        best = _worth_keeping(rows, most)
        cells, rows = pick(scored.batch.cells, places[best]), rows[best]
        self.highest = Kept(cells, rows)
        if kept:
            joined = Kept.joined([kept, self.highest])
            self.highest = joined.take(_worth_keeping(joined.rows, most))

    def histogram(self) -> tuple[Floats, Floats]:
        """Scores, each the middle of a narrow bin that does not span the threshold, and their rows."""
        bins = np.array(sorted(self._bin_counts))
        counts = np.array([self._bin_counts[each] for each in bins])
        return self.threshold + np.sinh((bins + 0.5) / _BINS_PER_UNIT), counts

    @property
    def blamed(self) -> Counter[str]:
        """Flagged rows for each blamed column."""
        blamed: Counter[str] = Counter()
        for (column, _), rows in self.causes.items():
            blamed[column] += rows
        return blamed


def _rows_at(scored: Scored, places: Ints, blamed: pl.DataFrame) -> pl.DataFrame:
    """`blamed` has a line for each flagged row, in order."""
    flagged = scored.rows["is_outlier"].to_numpy()
    lines = pl.Series(flagged.cumsum()[places] - 1).scatter(np.flatnonzero(~flagged[places]), None)
    added = [blamed[name].gather(lines) for name in ("cause", "group")]
    return scored.rows[places].hstack([pl.Series("row", scored.first + places), *added])


def _worth_keeping(rows: pl.DataFrame, most: int) -> Ints:
    ranked = np.lexsort((rows["row"].to_numpy(), -rows["score"].to_numpy()))
    if len(ranked) <= most:
        return ranked
    place = pl.int_range(pl.len())
    example = pl.col("is_outlier") & (place.over("group") < _KEPT_FOR_EACH_GROUP)
    kept = rows["is_outlier", "group"][ranked].select((place < most) | example)
    return np.asarray(ranked[kept.to_series().to_numpy()])
