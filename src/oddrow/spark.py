"""Learning and scoring on a Spark cluster, with the same models as on one machine."""

import math
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import accumulate

import numpy as np
import polars as pl
import pyarrow as pa
from pyspark.sql import DataFrame, Window
from pyspark.sql import functions as F
from pyspark.sql.pandas.types import from_arrow_schema
from pyspark.sql.types import StructType

from oddrow.batches import highest_lot, pick
from oddrow.columns.base import DateOrder, DecimalMark, Notation
from oddrow.columns.category import MOST_LEVELS, Tallies, tally_columns
from oddrow.columns.schema import OWN_PREFIX
from oddrow.detectors import DEFAULT, Detector
from oddrow.errors import OddrowError
from oddrow.findings.flags import Cut, Quota
from oddrow.findings.judge import FINDINGS, OWN_COLUMNS, Judge
from oddrow.learning import SAMPLING, Settings, learn
from oddrow.model import Model
from oddrow.tables import limits
from oddrow.tables.frames import FrameTable

_NAME = "the Spark frame"
_ROW_BITS = 33
"""A row's place is Spark's increasing id: its partition, followed by this many bits for the row in it."""


def fit(
    df: DataFrame,
    method: str | Detector = DEFAULT,
    types: Mapping[str, str] | None = None,
    ignore: Collection[str] = (),
    seed: int = 0,
    *,
    decimal: DecimalMark | None = None,
    date_order: DateOrder | None = None,
) -> Model:
    """`oddrow.fit` for a Spark frame. The executors count and sample, and the driver learns from that."""
    settings = Settings.of(method, types, ignore, seed, Notation(decimal, date_order))
    return learn(_Source.of(df), settings)[0]


def score(
    model: Model,
    df: DataFrame,
    top: int | None = None,
    contamination: float | None = None,
    *,
    decimal: DecimalMark | None = None,
    date_order: DateOrder | None = None,
) -> DataFrame:
    """The frame with the columns of `Result.rows` added, prefixed `oddrow_`, in place of earlier ones.

    `top` and `contamination` apply to the whole frame, and so rank it before this returns.
    """
    if not isinstance(model, Model):
        raise OddrowError(f"score takes a model first, not a {type(model).__name__}. Use fit or oddrow.load.")
    quota, notation, source = Quota(top, contamination), Notation(decimal, date_order), _Source.of(df)
    # Notation is settled here, once, since partitions that each guessed might disagree.
    judge = model.judge(model.schema_for(source.head(model.schema.kinds), notation))
    cut = _cut(source, judge, quota) if quota.given else Cut(judge.calibration.threshold)
    if cut.last_row >= 0:
        # The cut splits equal scores by place, and a shuffle may give a row another place on each reading.
        source = _Source(source.frame.localCheckpoint(), source.columns)
        cut = _cut(source, judge, quota)

    kept = [name for name in source.columns if name not in OWN_COLUMNS]

    def judged(cells: pa.RecordBatch, first: int) -> pa.Table:
        parsed = judge.schema.encode(cells)
        scores = judge.scores(parsed)
        findings = _arrow(judge.findings(cells, parsed, scores, cut.flags(scores, first)).select(*FINDINGS))
        return pa.table([*cells.columns, *findings.columns], names=[*kept, *findings.column_names])

    added = from_arrow_schema(_arrow(pl.DataFrame(schema=FINDINGS)).schema)
    return source.map(kept, judged, StructType([*(df.schema[name] for name in kept), *added]))


@dataclass(frozen=True)
class _Source:
    """A Spark frame as `learning.Source`."""

    frame: DataFrame
    """Its columns are named by position, since Spark ignores case in names and reads dots as nesting."""
    columns: list[str]
    name: str = _NAME

    @classmethod
    def of(cls, df: DataFrame) -> "_Source":
        if not isinstance(df, DataFrame):
            raise OddrowError(
                f"oddrow.spark takes a Spark DataFrame, not a {type(df).__module__}.{type(df).__name__}. "
                "For other tables use oddrow.fit and Model.score."
            )
        if df.isStreaming:
            raise OddrowError(f"{_NAME} is a stream. Score each of its batches, inside foreachBatch.")
        limits.check_names(df.columns, _NAME)
        return cls(df.toDF(*(f"c{place}" for place in range(len(df.columns)))), df.columns)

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

    def head(self, wanted: Collection[str]) -> FrameTable:
        """The first batch of rows, with those of the wanted columns that the frame has."""
        columns = [name for name in self.columns if name in wanted]
        rows = (
            self.select(columns).limit(limits.batch_rows(len(columns))).toArrow() if columns else pa.table({})
        )
        return FrameTable(rows.rename_columns(columns), self.name)

    def sample(self, columns: list[str], size: int, seed: int) -> tuple[pa.RecordBatch | None, int]:
        """Each row draws the lot that it would draw in `LocalSource`, so the two learn the same model."""
        counts = sorted(self.frame.groupBy(F.spark_partition_id()).count().collect())
        *before, rows = accumulate((count for _, count in counts), initial=0)
        if not rows:
            return None, 0
        starts = {partition: start for (partition, _), start in zip(counts, before, strict=True)}
        bar = highest_lot(rows, size)

        def lucky(cells: pa.RecordBatch, first: int) -> pa.Table:
            partition, row = divmod(first, 2**_ROW_BITS)
            skipped = starts[partition] + row if partition in starts else first
            rng = np.random.Generator(np.random.PCG64([seed, SAMPLING]).advance(skipped))
            lots = rng.random(len(cells))
            return pa.table([*cells.columns, lots], names=schema.names).filter(lots < bar)

        schema = StructType([*self.select(columns).schema]).add("lot", "double")
        drawn = self.map(columns, lucky, schema).toArrow()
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


def _cut(source: _Source, judge: Judge, quota: Quota) -> Cut:
    """`Quota.cut`, with the ranking left to the executors: only the two rows around the cut come back."""

    def scored(cells: pa.RecordBatch, first: int) -> pa.Table:
        scores = judge.scores(judge.schema.encode(cells))
        return pa.table({"score": scores, "place": first + np.arange(len(scores))})

    floor, most = judge.scorer.floor(), quota.most(source.frame.count())
    if not most:
        return Cut(math.inf)
    scores = source.map(list(judge.schema.kinds), scored, "score double, place long")
    ranked = scores.where(F.col("score") > floor).orderBy(F.desc("score"), "place")
    edge = ranked.offset(most - 1).limit(2).collect()
    if len(edge) < 2:
        return Cut(floor)
    last, spared = edge
    return Cut(spared.score, last.place if quota.top is not None and last.score == spared.score else -1)


def _in_utc(column: pa.Array) -> pa.Array:
    """Spark shows instants to the driver in UTC, but to the executors in the zone that it is set to."""
    return column.cast(pa.timestamp("us", "UTC")) if getattr(column.type, "tz", None) else column


def _arrow(findings: pl.DataFrame) -> pa.Table:
    """With the prefixed names, and the plain string type that Spark expects."""
    table = findings.select(pl.all().name.prefix(OWN_PREFIX)).to_arrow()
    kinds = [pa.string() if kind == pa.large_string() else kind for kind in table.schema.types]
    return table.cast(pa.schema(zip(table.column_names, kinds, strict=True)))
