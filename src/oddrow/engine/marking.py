"""What is kept of each row, so that repeats, entities and periods can be found across a whole table."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import polars as pl
import pyarrow as pa

from oddrow.checks.entities import EntitySearch
from oddrow.checks.loads.volume import HOUR_ROUNDING
from oddrow.checks.repeats import RepeatSearch
from oddrow.checks.sampled import MOST_ROWS, Sampled
from oddrow.columns.dates import LAST_DAY
from oddrow.columns.schema import Parsed, Schema
from oddrow.columns.timeline import days_of
from oddrow.core.arrays import Bools, Ints
from oddrow.core.findings import Findings
from oddrow.engine.source import FEWEST_SAMPLED, Source
from oddrow.settings import Settings

_SAMPLE_CELLS = 2_000_000
"""A judgement, for memory."""


def sample_size(schema: Schema) -> int:
    """How many rows of a load are sampled to measure its columns."""
    return min(MOST_ROWS, max(FEWEST_SAMPLED, _SAMPLE_CELLS // len(schema.names)))


def sampled(schema: Schema, cells: pa.RecordBatch, table_rows: int) -> Sampled:
    """Parsed as they are. Scoring replaces drifted values of moving columns, but alerts must see them."""
    return Sampled(schema, replace(schema, moving=()).parse(cells), table_rows)


@dataclass(frozen=True)
class Marker:
    """Makes the `Marks` of each row: its position, hour and blamed column, and the hashes for searches."""

    schema: Schema
    repeats: RepeatSearch
    entities: EntitySearch | None = None

    @classmethod
    def of(cls, schema: Schema, settings: Settings, source: Source) -> Self:
        """With `by`, this samples the table, to choose what its entities are compared on."""
        entities = None
        if settings.by is not None:
            columns = list(dict.fromkeys([*schema.names, settings.by]))
            cells, rows = source.sample(columns, sample_size(schema), settings.seed or 0)
            if cells is not None:
                sample = sampled(schema, cells, rows)
                entities = EntitySearch.of(sample, cells[settings.by], settings.by, settings.focus)
        return cls(schema, RepeatSearch.of(schema, settings), entities)

    @property
    def columns(self) -> list[str]:
        """Those that `marks` reads."""
        by = [self.entities.by] if self.entities else []
        return list(dict.fromkeys([*self.schema.names, *self.repeats.key, *by]))

    def marks(
        self,
        cells: pa.RecordBatch,
        parsed: Parsed,
        first: int,
        found: Findings | None = None,
        flagged: Bools | None = None,
    ) -> pl.DataFrame:
        """For a batch that starts at row `first`. Rows that were not scored have no findings and no flags."""
        rows, time = len(cells), self.schema.time
        days = days_of(parsed.columns[time]) if time else np.full(rows, np.nan)
        hours = pl.Series(np.floor(days.clip(-LAST_DAY, LAST_DAY) * 24 + HOUR_ROUNDING), nan_to_null=True)
        # The index of the blamed column in the schema's names, one past them for any other, or -1 if not odd.
        blamed = np.full(rows, -1, np.int16)
        if found is not None and len(found):
            places = {name: place for place, name in enumerate(self.schema.names)}
            odd, firsts = np.unique(found["row"], return_index=True)
            blamed[odd] = [places.get(name, len(places)) for name in found["column"][firsts]]
        marks = {"at_row": first + np.arange(rows), "at_hour": hours.cast(pl.Int32), "blamed": blamed}
        frame = pl.DataFrame(marks | self.repeats.marks(cells, parsed))
        if self.entities and flagged is not None:
            frame = frame.with_columns(**self.entities.marks(cells, parsed, flagged))
        return frame


def located(
    marks: pl.DataFrame, file: str | None = None, lines: Ints | None = None, labels: list[str] | None = None
) -> pl.DataFrame:
    """The marks, with the file, line and label by which a person finds each row."""
    return marks.with_columns(
        at_file=pl.lit(file, pl.String),
        at_line=pl.lit(None, pl.Int64) if lines is None else pl.Series(lines, dtype=pl.Int64),
        label=pl.lit(None, pl.String) if labels is None else pl.Series(labels, dtype=pl.String),
    )
