"""Which rows the page lists."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress

import numpy as np
import polars as pl

from oddrow.columns.cells import Cells
from oddrow.core.arrays import Ints
from oddrow.core.errors import OddrowError
from oddrow.engine.passes import numbered
from oddrow.engine.summary import Kept
from oddrow.outputs.report.overview import Overview
from oddrow.tables import Batch

_PRIORITY_ROWS = 200
"""So many of the highest rows, and of those with the most at stake, come before repeats and entities."""
_UNFLAGGED_ROWS = 10
_ROWS_OF_EACH = 10
"""Of a set of repeats, or of an entity."""
_ROWS_TRIED = 200
"""An entity's highest rows are sought among its first so many."""
_MOST_BYTES = 32 * 2**20


def select_rows(overview: Overview) -> Kept | None:
    """The rows to list, most important first, since the page drops the last ones that do not fit.

    Beside the columns of `Kept` they have `next_highest`, true for the rows that just missed a flag, and for
    a row of a set of repeats its `set` and what `repeats` says of it.
    """
    if (highest := overview.outcome.summary.highest) is None:
        return None
    flags = highest.rows["is_outlier"]
    missed = ~flags & ((~flags).cum_sum() <= _UNFLAGGED_ROWS)
    highest = Kept(highest.cells, highest.rows.with_columns(next_highest=missed))
    groups, listed = highest.rows["group"], (flags | missed).arg_true().to_numpy().astype(np.int64)
    examples = groups.is_first_distinct() & groups.is_in(list(overview.groups))
    parts = [highest.take(examples.arg_true().to_numpy()), highest.take(listed[:_PRIORITY_ROWS])]
    if overview.flagged and overview.stakes is not None:
        parts.append(overview.flagged.take(np.argsort(-overview.stakes, kind="stable")[:_PRIORITY_ROWS]))
    repeats = _repeats(overview)
    # A result's file may be gone by now. Its repeats and entities are then listed without their rows.
    with suppress(OddrowError):
        parts += _read_again(overview, repeats["row"].to_numpy())
    every = Kept.joined([*parts, highest.take(listed[_PRIORITY_ROWS:])])

    # What the run found in a row counts for more than what scoring it again gives.
    found = pl.concat([highest.rows, *([overview.flagged.rows] if overview.flagged else [])], how="diagonal")
    rows = every.rows.update(found.unique("row", keep="first"), on="row")
    rows = rows.join(repeats, on="row", how="left", maintain_order="left")
    return Kept(every.cells, rows).take(rows["row"].is_first_distinct().arg_true().to_numpy())


def _repeats(overview: Overview) -> pl.DataFrame:
    """The first rows of each set that the overview has."""
    parts = [pl.DataFrame(schema={"row": pl.Int64, "set": pl.String, "repeats": pl.String})]
    for findings in overview.outcome.repeat_findings():
        own = findings.select(pl.col("row").cast(pl.Int64), set="group", repeats="reason")
        own = own.filter(pl.col("set").is_in(list(overview.repeats)))
        parts.append(own.group_by("set", maintain_order=True).head(_ROWS_OF_EACH).select(own.columns))
        if len(own) < len(findings):
            break
    return pl.concat(parts)


def _read_again(overview: Overview, repeats: Ints) -> list[Kept]:
    """The rows of the repeats, and the highest rows of each entity."""
    if not (len(repeats) or overview.entities) or not (parts := list(_candidates(overview, repeats))):
        return []
    (cells, rows), outcome = Kept.joined(parts), overview.outcome
    scores = outcome.run.scorer.score(cells).scores
    # Past the flagged rows that the summary kept, flags are told from scores. `select_rows` has the others.
    known = overview.flagged.rows["row"].to_numpy().max(initial=-1) if overview.flagged else -1
    unknown = (pl.col("row") > known) & (overview.counted < outcome.summary.flagged)
    rows = rows.with_columns(score=scores, p_value=outcome.plan.calibration.p_values(scores))
    rows = rows.with_columns(is_outlier=unknown & (pl.col("score") >= outcome.summary.lowest_flagged))
    rank = pl.col("score").rank("ordinal", descending=True).over("entity")
    wanted = pl.col("row").is_in(repeats.tolist()) | (
        pl.col("entity").is_not_null() & (rank <= _ROWS_OF_EACH)
    )
    return [Kept(cells, rows.drop("entity")).take(rows.select(wanted.arg_true()).to_series().to_numpy())]


def _candidates(overview: Overview, repeats: Ints) -> Iterator[Kept]:
    by, room = overview.outcome.plan.settings.by, _MOST_BYTES
    lacking = Counter({name: min(each.rows, _ROWS_TRIED) for name, each in overview.entities.items()})
    for first, batch in numbered(overview.outcome.table.batches()):
        entities = _first_rows(batch, by, lacking) if by else {}
        places = np.union1d(repeats[(repeats >= first) & (repeats < first + len(batch))] - first, [*entities])
        places = places.astype(np.int64)[: room * len(batch) // max(batch.nbytes, 1)]
        if len(places):
            rows = pl.DataFrame({"row": first + places}).with_columns(
                entity=pl.Series([entities.get(place) for place in places.tolist()], dtype=pl.String),
                **{} if batch.lines is None else {"line": pl.Series(batch.lines[places])},
                **{} if batch.file is None else {"file": pl.lit(batch.file)},
            )
            yield Kept(cells := batch.picked(places), rows)
            room -= cells.nbytes
        if room <= 0 or not (lacking.total() or (repeats >= first + len(batch)).any()):
            return


def _first_rows(batch: Batch, by: str, lacking: Counter[str]) -> dict[int, str]:
    """The entity of each row that is still wanted. `lacking` is counted down."""
    cells, found = Cells.of(batch.cells[by]), dict[int, str]()
    names = cells.text.str.strip_chars()
    for name in list(+lacking):
        places = np.flatnonzero(cells.spread((names == name).to_numpy()))[: lacking[name]]
        found |= dict.fromkeys(places.tolist(), name)
        lacking[name] -= len(places)
    return found
