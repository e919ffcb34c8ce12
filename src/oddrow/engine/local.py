"""Running the engine on one machine: a table as a source, and scoring it as a stream."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl
import pyarrow as pa

from oddrow.checks.sampled import Sampled
from oddrow.columns.category import Tallies, merge_tallies, tally_columns
from oddrow.columns.inference import check_names
from oddrow.core.arrays import Floats
from oddrow.core.batches import sample_positions
from oddrow.core.cached import cached_property
from oddrow.core.threads import in_parallel, thread_count
from oddrow.engine.across import Across
from oddrow.engine.adapting import adapted
from oddrow.engine.learning import FEWEST_ROWS, learn
from oddrow.engine.marking import Marker, located, sample_size, sampled
from oddrow.engine.passes import Progress, cells_at, measure, numbered, quiet, read
from oddrow.engine.quota import Cut, Quota
from oddrow.engine.reservoir import Reservoir
from oddrow.engine.scoring import BatchScorer, Checked
from oddrow.engine.source import HEAD_ROWS, MOST_SAMPLE_BYTES, SAMPLING, naming
from oddrow.engine.store import Store
from oddrow.engine.summary import Scored, Summary
from oddrow.model.plan import Plan
from oddrow.settings import Settings
from oddrow.tables import Batch, Table, open_table

Sink = Callable[[Scored], None]
"""Is given each batch in turn."""

_FEWEST_AFTER_HALVING = 2 * FEWEST_ROWS
"""However long its cells, a sample keeps enough rows to learn from, with a margin."""


@dataclass(frozen=True)
class LocalSource:
    table: Table
    threads: int
    progress: Progress = quiet

    @classmethod
    def open(cls, table: object, settings: Settings, progress: Progress = quiet) -> "LocalSource":
        options = {name: value for name, value in settings.given("Reading").items() if name != "threads"}
        source = cls(open_table(table, **options), thread_count(settings.threads), progress)
        source.table.other_inputs = [
            Path(each) for each in settings.verdicts if isinstance(each, str | PathLike)
        ]
        with naming(source.name):
            check_names([settings.id] if settings.id else [], source.columns, "--id")
        return source

    @property
    def name(self) -> str:
        return self.table.name

    @cached_property
    def columns(self) -> list[str]:
        return list(self.table.schema.names)

    def note(self, notice: str) -> None:
        self.table.note(notice)

    def head(self, columns: list[str]) -> pa.RecordBatch | None:
        return next((batch.cells.slice(0, HEAD_ROWS) for batch in self.table.batches(columns)), None)

    def sample(self, columns: list[str], size: int, seed: int) -> tuple[pa.RecordBatch | None, int]:
        rows, nbytes = measure(self.table, self.progress)
        if not rows:
            return None, 0
        # By halves, so that formats whose rows differ a little in size nearly always give the same sample.
        while min(size, rows) * nbytes > MOST_SAMPLE_BYTES * rows and size // 2 >= _FEWEST_AFTER_HALVING:
            size //= 2
        chosen = sample_positions(rows, size, np.random.default_rng([seed, SAMPLING]))
        cells = cells_at(read(self.table, columns, self.progress, "sampling"), chosen, self.threads)
        self.progress("learning", None)
        return cells, rows

    def tally(self, columns: list[str]) -> Tallies:
        batches = read(self.table, columns, self.progress, "counting")
        tallies = merge_tallies(in_parallel(lambda batch: tally_columns(batch.cells), batches, self.threads))
        self.progress("learning", None)
        return tallies

    def marks(self, marker: Marker) -> Store:
        def marked(item: tuple[int, Batch]) -> pl.DataFrame:
            first, batch = item
            return located(marker.marks(batch.cells, marker.schema.parse(batch.cells), first))

        store, batches = Store(self.threads), read(self.table, marker.columns, self.progress, "comparing")
        for marks in in_parallel(marked, numbered(batches), self.threads):
            store.add(marks)
        return store


class Step(NamedTuple):
    scored: Scored
    marks: Callable[[], pl.DataFrame]


@dataclass(frozen=True)
class Run:
    """One table against one plan."""

    source: LocalSource
    scorer: BatchScorer
    quota: Quota
    new_rows: bool
    learned: tuple[Floats, float] | None = None
    """The detector's scores and floor, in a scan that learned from every row."""
    sample: Sampled | None = None
    """In a scan, the rows that were sampled to learn from."""

    @classmethod
    def scan(cls, source: LocalSource, settings: Settings) -> "Run":
        plan, scores, sample = learn(source, settings)
        return cls(source, BatchScorer(plan), Quota.of(settings), False, scores, sample)

    @classmethod
    def score(cls, plan: Plan, source: LocalSource, settings: Settings) -> "Run":
        return cls(source, BatchScorer(adapted(plan, source, settings)), Quota.of(settings), True)

    def execute(self, sinks: Sequence[Sink] = ()) -> Summary:
        """Score the table, and hand each batch to the sinks, in the table's order."""
        return self.summary_of(self.steps(sinks))

    def steps(self, sinks: Sequence[Sink]) -> Iterator[Step]:
        """Each batch in turn, once the sinks have had it."""
        source, cut, marker = self.source, self.cut(), self._marker

        def step(item: tuple[int, Batch]) -> Step:
            (first, batch), checked = item, self._checked(item)
            rows, findings = self.scorer.results(checked, cut, first)
            places = pl.DataFrame({} if batch.lines is None else {"line": batch.lines})
            if batch.file is not None:
                places = places.select(pl.lit(batch.file).alias("file"), pl.all())
            findings, changes = (
                _located(each, places, first) for each in (findings, self.scorer.changes(checked, first))
            )
            scored = Scored(batch, first, pl.DataFrame([*places, *rows]), findings, changes)

            def marks() -> pl.DataFrame:
                flagged = rows["is_outlier"].to_numpy()
                made = marker.marks(batch.cells, checked.rows.parsed, first, checked.findings, flagged)
                return located(made, batch.file, batch.lines)

            # Those of a lone row may never be asked for. All others are made here, on a worker's thread.
            made = marks() if len(batch) > 1 else None
            return Step(scored, marks if made is None else lambda: made)

        batches = numbered(read(source.table, None, source.progress, "scoring"))
        for each in in_parallel(step, batches, source.threads):
            for sink in sinks:
                sink(each.scored)
            yield each

    def summary_of(self, steps: Iterable[Step]) -> Summary:
        source, plan = self.source, self.scorer.plan
        summary = Summary(plan.calibration.threshold)
        store, reservoir = Store(source.threads), Reservoir(sample_size(plan.schema), plan.settings.seed or 0)
        for scored, marks in steps:
            summary.add(scored)
            store.add(marks())
            if self.sample is None:
                reservoir.add(scored.batch.cells.select(plan.schema.names))

        rows = summary.rows

        def draw() -> Sampled:
            return self.sample or sampled(plan.schema, reservoir.sample(), rows)

        source.progress("comparing", None)
        summary.store = store
        summary.across = Across(plan, self._marker, store, source.columns, rows, draw, self.new_rows)
        return summary

    def scores(self) -> Iterator[Floats]:
        """The scores of each batch, without the cost of wording any reason."""
        batches = read(self.source.table, self.scorer.plan.schema.names, self.source.progress, "ranking")
        return in_parallel(lambda item: self._checked(item).scores, numbered(batches), self.source.threads)

    def cut(self) -> Cut:
        plan, quota = self.scorer.plan, self.quota
        if not quota.given:
            return Cut(plan.calibration.threshold)
        rows = quota.top or plan.training.table_rows
        if quota.top is None and self.new_rows:
            rows, _ = measure(self.source.table, self.source.progress)
        floor = self.learned[1] if self.learned else plan.scorer.floor()
        return quota.cut(self.scores(), rows, max(floor, plan.floor))

    @cached_property
    def _marker(self) -> Marker:
        return Marker.of(self.scorer.plan.schema, self.scorer.plan.settings, self.source)

    def _checked(self, item: tuple[int, Batch]) -> Checked:
        first, batch = item
        return self.scorer.score(
            batch.cells, self.learned[0][first : first + len(batch)] if self.learned else None
        )


def with_null_lines(findings: pl.DataFrame) -> pl.DataFrame:
    row, *others = findings.get_columns()
    return pl.DataFrame([row, row.clear(len(row)).alias("line"), *others])


def _located(findings: pl.DataFrame, places: pl.DataFrame, first: int) -> pl.DataFrame:
    """With the file, if there are several, and the line, which is null where the table is no file."""
    if "line" not in places:
        return with_null_lines(findings)
    return pl.DataFrame([findings["row"], *places[findings["row"] - first], *findings.drop("row")])
