"""Running the engine on a Spark cluster: a frame as a source, and scoring it on the executors."""

import math
import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import cast

import numpy as np
import polars as pl
import pyarrow as pa
from pyspark.sql import DataFrame, Window
from pyspark.sql import functions as F
from pyspark.sql.pandas.types import from_arrow_schema
from pyspark.sql.types import StructType

from oddrow.checks.sampled import Sampled
from oddrow.columns.category import MOST_LEVELS, Tallies, tally_columns
from oddrow.columns.cells import Cells
from oddrow.columns.inference import OWN_PREFIX, check_names
from oddrow.core.batch_size import batch_rows
from oddrow.core.batches import highest_lot, pick
from oddrow.core.errors import OddrowError, OddrowNotice, in_python
from oddrow.engine.across import Across
from oddrow.engine.adapting import adapted
from oddrow.engine.marking import Marker, located, sample_size, sampled
from oddrow.engine.quota import Cut, Quota
from oddrow.engine.scoring import FINDINGS, OWN_COLUMNS, ROWS, BatchScorer
from oddrow.engine.source import HEAD_ROWS, SAMPLING
from oddrow.model.plan import Plan
from oddrow.settings import Settings
from oddrow.tables import limits

_NAME = "the Spark frame"
_ROW_BITS = 33
"""A row's place is Spark's increasing id: its partition, followed by this many bits for the row in it."""


@dataclass(frozen=True)
class SparkSource:
    """A Spark frame as a `Source`."""

    frame: DataFrame
    """Its columns are named by position, since Spark ignores case in names and reads dots as nesting."""
    columns: list[str]
    name: str = _NAME

    @classmethod
    def of(cls, df: DataFrame) -> "SparkSource":
        if not isinstance(df, DataFrame):
            raise OddrowError(
                f"oddrow.spark takes a Spark DataFrame, not a {type(df).__module__}.{type(df).__name__}. "
                "For other tables use oddrow.fit and Model.score."
            )
        if df.isStreaming:
            raise OddrowError(f"{_NAME} is a stream. Score each of its batches, inside foreachBatch.")
        limits.check_names(df.columns, _NAME)
        return cls(df.toDF(*(f"c{place}" for place in range(len(df.columns)))), df.columns)

    def note(self, notice: str) -> None:
        warnings.warn(in_python(notice), OddrowNotice, stacklevel=2)

    def select(self, columns: list[str]) -> DataFrame:
        aliases = dict(zip(self.columns, self.frame.columns, strict=True))
        return self.frame.select(*(aliases[name] for name in columns))

    def map(
        self, columns: list[str], work: Callable[[pa.RecordBatch, int], pa.Table], schema: StructType | str
    ) -> DataFrame:
        """What `work` makes, on the executors, of each batch and the place of its first row."""

        def run(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
            for batch in filter(len, batches):
                cells = pa.record_batch([_in_utc(column) for column in batch.columns[:-1]], names=columns)
                yield from work(cells, batch["place"][0].as_py()).to_batches()

        return (
            self.select(columns).withColumn("place", F.monotonically_increasing_id()).mapInArrow(run, schema)
        )

    def head(self, columns: list[str]) -> pa.RecordBatch | None:
        most = min(HEAD_ROWS, batch_rows(len(columns)))
        rows = self.select(columns).limit(most).toArrow().rename_columns(columns)
        return pa.concat_batches(rows.to_batches()) if len(rows) else None

    def positions(self) -> tuple[Callable[[int], int], int]:
        """What turns a row's place into its position from 0, and the number of rows."""
        counts = sorted(self.frame.groupBy(F.spark_partition_id()).count().collect())
        *before, rows = accumulate((count for _, count in counts), initial=0)
        starts = {partition: start for (partition, _), start in zip(counts, before, strict=True)}

        def position(place: int) -> int:
            partition, row = divmod(place, 2**_ROW_BITS)
            return int(starts[partition] + row if partition in starts else place)

        return position, rows

    def sample(self, columns: list[str], size: int, seed: int) -> tuple[pa.RecordBatch | None, int]:
        """Each row gets the random key that it would get in `LocalSource`, so both learn the same model."""
        position, rows = self.positions()
        if not rows:
            return None, 0
        key_limit = highest_lot(rows, size)

        def candidates(cells: pa.RecordBatch, first: int) -> pa.Table:
            rng = np.random.Generator(np.random.PCG64([seed, SAMPLING]).advance(position(first)))
            keys = rng.random(len(cells))
            return pa.table([*cells.columns, keys], names=schema.names).filter(keys < key_limit)

        schema = StructType([*self.select(columns).schema]).add("lot", "double")
        drawn = self.map(columns, candidates, schema).toArrow()
        cells = pa.concat_batches(drawn.drop_columns("lot").rename_columns(columns).to_batches())
        return pick(cells, np.sort(np.argsort(drawn["lot"].to_numpy())[:size])), rows

    def tally(self, columns: list[str]) -> Tallies:
        def counted(cells: pa.RecordBatch, first: int) -> pa.Table:
            lines = [
                (name, *level) for name, levels in tally_columns(cells).items() for level in levels.items()
            ]
            return pa.table(list(zip(*lines, strict=True)), names=["name", "text", "rows"])

        parts = self.map(columns, counted, "name string, text string, rows long")
        totals = parts.groupBy("name", "text").agg(F.sum("rows").alias("rows"))
        rank = F.row_number().over(Window.partitionBy("name").orderBy(F.desc("rows"), "text"))
        commonest = totals.withColumn("rank", rank).where(F.col("rank") <= 2 * MOST_LEVELS)
        tallies: Tallies = {name: Counter() for name in columns}
        for name, text, rows, _ in commonest.collect():
            tallies[name][text] = rows
        return tallies

    def marks(self, marker: Marker) -> "SparkMarks":
        def marked(cells: pa.RecordBatch, first: int) -> pl.DataFrame:
            return located(marker.marks(cells, marker.schema.parse(cells), first))

        return self.marked(marker.columns, marked)

    def marked(self, columns: list[str], work: Callable[[pa.RecordBatch, int], pl.DataFrame]) -> "SparkMarks":
        """The marks that `work` makes of each batch and the position of its first row. They are made once."""
        position, _ = self.positions()
        empty = pa.record_batch([pa.nulls(0, pa.string())] * len(columns), names=columns)
        schema = from_arrow_schema(_arrow(work(empty, 0)).schema)
        frame = self.map(columns, lambda cells, first: _arrow(work(cells, position(first))), schema)
        return SparkMarks(frame.localCheckpoint())


@dataclass(frozen=True)
class SparkMarks:
    frame: DataFrame

    def sql(self, sql: str) -> DataFrame:
        own = sql.replace("FROM marks", "FROM {marks} AS marks")
        return self.frame.sparkSession.sql(own, marks=self.frame)

    def query(self, sql: str) -> pl.DataFrame:
        return pl.DataFrame(self.sql(sql).toArrow())


@dataclass(frozen=True)
class SparkRun:
    """One frame against one plan. With a quota, making one ranks the frame."""

    source: SparkSource
    scorer: BatchScorer
    cut: Cut

    @classmethod
    def score(cls, plan: Plan, source: SparkSource, settings: Settings) -> "SparkRun":
        scorer, quota = BatchScorer(adapted(plan, source, settings)), Quota.of(settings)
        cut = _cut(source, scorer, quota) if quota.given else Cut(plan.calibration.threshold)
        if cut.last_row >= 0:
            # The cut splits equal scores by place, and a shuffle may move a row on each reading.
            source = SparkSource(source.frame.localCheckpoint(), source.columns)
            cut = _cut(source, scorer, quota)
        return cls(source, scorer, cut)

    def rows(self) -> DataFrame:
        """The frame, and the columns of ROWS with their prefix."""
        scorer, cut = self.scorer, self.cut
        kept = [name for name in self.source.columns if name not in OWN_COLUMNS]

        def scored(cells: pa.RecordBatch, first: int) -> pa.Table:
            rows = _arrow(scorer.results(scorer.score(cells), cut, first)[0], OWN_PREFIX)
            return pa.table([*cells.columns, *rows.columns], names=[*kept, *rows.column_names])

        given = self.source.select(kept).toDF(*kept).schema
        added = from_arrow_schema(_arrow(pl.DataFrame(schema=ROWS), OWN_PREFIX).schema)
        return self.source.map(kept, scored, StructType([*given, *added]))

    def findings(self) -> DataFrame:
        """The columns of FINDINGS, and `id` if a column names the rows."""
        scorer, cut, (position, _) = self.scorer, self.cut, self.source.positions()
        named = list(filter(None, [scorer.plan.settings.id or scorer.plan.schema.identifier]))
        check_names(named, self.source.columns, "--id")

        def found(cells: pa.RecordBatch, first: int) -> pa.Table:
            findings = scorer.results(scorer.score(cells), cut, first)[1]
            places = (findings["row"] - first).to_numpy()
            ids = [
                pl.Series("id", Cells.of(cells[name]).take(places).row_text(), pl.String) for name in named
            ]
            return _arrow(findings.with_columns(pl.Series("row", position(first) + places), *ids))

        empty = pl.DataFrame(schema={**FINDINGS, **({"id": pl.String} if named else {})})
        columns = list(dict.fromkeys([*scorer.plan.schema.names, *named]))
        schema = from_arrow_schema(_arrow(empty).schema)
        of_cells, across = self.source.map(columns, found, schema), self.across(named)
        if (repeats := across.repeats) is None:
            return of_cells

        def repeated(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
            for members in filter(len, batches):
                yield from _arrow(repeats.findings(pl.DataFrame(members)).select(empty.columns)).to_batches()

        return of_cells.union(
            cast(SparkMarks, across.marks).sql(repeats.members).mapInArrow(repeated, schema)
        )

    def across(self, named: Sequence[str] = ()) -> Across:
        """Scores the frame now. The column in `named` gives each row its label."""
        scorer, cut, source, plan = self.scorer, self.cut, self.source, self.scorer.plan
        marker = Marker.of(plan.schema, plan.settings, source)
        position, rows = source.positions()
        cut = Cut(cut.score, position(cut.last_row)) if cut.last_row >= 0 else cut

        def marked(cells: pa.RecordBatch, first: int) -> pl.DataFrame:
            checked = scorer.score(cells)
            marks = marker.marks(
                cells, checked.rows.parsed, first, checked.findings, cut.flags(checked.scores, first)
            )
            return located(marks, labels=Cells.of(cells[named[0]]).row_text() if named else None)

        def draw() -> Sampled:
            cells, _ = source.sample(plan.schema.names, sample_size(plan.schema), plan.settings.seed or 0)
            return sampled(plan.schema, cells, rows)

        marks = source.marked(list(dict.fromkeys([*marker.columns, *named])), marked)
        return Across(plan, marker, marks, source.columns, rows, draw, True)


def _cut(source: SparkSource, scorer: BatchScorer, quota: Quota) -> Cut:
    """`Quota.cut`, with the ranking left to the executors: only the two rows around the cut come back."""

    def scored(cells: pa.RecordBatch, first: int) -> pa.Table:
        return pa.table({"score": scorer.score(cells).scores, "place": first + np.arange(len(cells))})

    floor, most = max(scorer.plan.scorer.floor(), scorer.plan.floor), quota.most(source.frame.count())
    if not most:
        return Cut(math.inf)
    scores = source.map(scorer.plan.schema.names, scored, "score double, place long")
    ranked = scores.where(F.col("score") > floor).orderBy(F.desc("score"), "place")
    edge = ranked.offset(most - 1).limit(2).collect()
    if len(edge) < 2:
        return Cut(floor)
    last, next_row = edge
    return Cut(next_row.score, last.place if quota.top is not None and last.score == next_row.score else -1)


def _in_utc(column: pa.Array) -> pa.Array:
    """Spark shows instants to the driver in UTC, but to the executors in the zone that it is set to."""
    return column.cast(pa.timestamp("us", "UTC")) if getattr(column.type, "tz", None) else column


def _arrow(frame: pl.DataFrame, prefix: str = "") -> pa.Table:
    """With the plain string type that Spark expects."""
    table = frame.select(pl.all().name.prefix(prefix)).to_arrow()
    kinds = [pa.string() if kind == pa.large_string() else kind for kind in table.schema.types]
    return table.cast(pa.schema(zip(table.column_names, kinds, strict=True)))
