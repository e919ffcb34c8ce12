"""Learning a model from a table of any size: a bounded sample, plus level counts from all of it."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Protocol

import numpy as np
import pyarrow as pa
from threadpoolctl import threadpool_limits

from oddrow.batches import in_parallel, lowest_lots, thread_count
from oddrow.check import Check
from oddrow.columns.base import Notation
from oddrow.columns.category import Tallies, merge_tallies, tally_columns
from oddrow.columns.schema import Schema, infer, modelled, naming
from oddrow.detectors import DETECTORS, Detector
from oddrow.detectors.base import Encoded
from oddrow.errors import OddrowError
from oddrow.findings.calibration import fit_calibrated
from oddrow.findings.flags import Quota
from oddrow.model import Model, Training
from oddrow.passes import Progress, cells_at, count_rows, quiet, read
from oddrow.tables import Table

FEWEST_ROWS = 10
SAMPLING, _FITTING = 0x0DD_0001, 0x0DD_0002
"""Streams of our own. With the bare seed, a table simulated from that seed would decide its own sample."""
_MOST_SAMPLE_CELLS = 8_000_000


@dataclass(frozen=True)
class Settings:
    """The user's choices about learning."""

    detector: Detector
    types: Mapping[str, str]
    ignore: Collection[str]
    seed: int
    notation: Notation

    @classmethod
    def of(
        cls,
        method: str | Detector,
        types: Mapping[str, str] | None,
        ignore: Collection[str] | None,
        seed: int,
        notation: Notation,
    ) -> "Settings":
        """The settings from arguments as users pass them."""
        if method not in list(DETECTORS) and type(method) not in DETECTORS.values():
            raise OddrowError(f"{method!r} is not a method. Use {', '.join(DETECTORS)}.")
        if not isinstance(seed, Integral) or seed < 0:
            raise OddrowError(f"--seed is {seed!r}, but must be a whole number, 0 or more.")
        detector = DETECTORS[method]() if isinstance(method, str) else method
        names = [ignore] if isinstance(ignore, str) else [] if ignore is None else map(str, ignore)
        return cls(
            detector, {str(name): kind for name, kind in (types or {}).items()}, [*names], seed, notation
        )


class Source(Protocol):
    """Where a table is, on this machine or on a cluster."""

    @property
    def name(self) -> str: ...

    @property
    def columns(self) -> list[str]: ...

    def sample(self, columns: list[str], size: int, seed: int) -> tuple[pa.RecordBatch | None, int]:
        """At most `size` random rows (None if there are none), and the number of rows in all."""

    def tally(self, columns: list[str]) -> Tallies: ...


@dataclass(frozen=True)
class LocalSource:
    table: Table
    threads: int | None = None
    progress: Progress = quiet

    @property
    def name(self) -> str:
        return self.table.name

    @property
    def columns(self) -> list[str]:
        return list(self.table.schema.names)

    def sample(self, columns: list[str], size: int, seed: int) -> tuple[pa.RecordBatch | None, int]:
        if not (rows := count_rows(self.table, self.progress)):
            return None, 0
        chosen = lowest_lots(rows, size, np.random.default_rng([seed, SAMPLING]))
        cells = cells_at(
            read(self.table, columns, self.progress, "sampling"), chosen, thread_count(self.threads)
        )
        self.progress("learning", None)
        return cells, rows

    def tally(self, columns: list[str]) -> Tallies:
        batches = read(self.table, columns, self.progress, "counting")
        tallies = merge_tallies(
            in_parallel(lambda b: tally_columns(b.cells), batches, thread_count(self.threads))
        )
        self.progress("learning", None)
        return tallies


def survey(source: Source, settings: Settings) -> tuple[Schema, pa.RecordBatch, int]:
    """A table's schema, the sample that it was inferred from, and the table's rows."""
    with naming(source.name):
        columns = modelled(source.columns, settings.types, settings.ignore)
    if not columns:
        raise OddrowError(
            f"{source.name} has no column to learn from{': all are ignored' * bool(settings.ignore)}."
        )
    size = min(settings.detector.sample_rows, max(2000, _MOST_SAMPLE_CELLS // len(columns)))
    sample, rows = source.sample(columns, size, settings.seed)
    if sample is None:
        raise OddrowError(f"{source.name} has no rows, so there is nothing to learn from.")
    with naming(source.name):
        schema = infer(sample, rows, settings.types, settings.notation)
    if len(sample) < rows and schema.to_count:
        schema = schema.counted(sample, source.tally(schema.to_count), settings.types)
    return schema, sample, rows


def learn(source: Source, settings: Settings) -> tuple[Model, Encoded]:
    """The model, and the rows that it was fitted and calibrated on."""
    schema, sample, rows = survey(source, settings)
    if rows < FEWEST_ROWS:
        raise OddrowError(
            f"{source.name} has only {rows} row{'s' * (rows != 1)}: too few to learn what is usual. "
            f"At least {FEWEST_ROWS} are needed, and 100 or more are better."
        )
    parsed = schema.encode(sample)
    encoded = replace(parsed.encoded, table_rows=rows)
    if not any(np.fmin.reduce(values) < np.fmax.reduce(values) for values in encoded.values):
        raise OddrowError(
            f"{source.name} has no usable column: each is blank, constant, an identifier or ignored. "
            "`oddrow schema` shows how they were read, and --type overrides it."
        )
    detector = settings.detector
    # BLAS rounds differently with more threads, and they only slow down matrices this small.
    with threadpool_limits(1, "blas"):
        scorer, calibration, learned_rows = fit_calibrated(
            detector, encoded, np.random.default_rng([settings.seed, _FITTING])
        )
    [method] = (name for name, kind in DETECTORS.items() if kind is type(detector))
    odd = np.any([np.zeros(len(sample), dtype=bool), *parsed.misfits.values()], axis=0).mean()
    odd += np.mean(calibration.reference > calibration.threshold)
    return Model(
        method, schema, scorer, calibration, Training(rows, learned_rows, min(float(odd), 1.0))
    ), encoded


def learn_and_check(source: LocalSource, settings: Settings, quota: Quota) -> tuple[Model, Check]:
    """A scan: the model, and the check of the table that it came from."""
    model, encoded = learn(source, settings)
    rows = model.training.table_rows
    learned = model.scorer.score_learned(encoded) if model.training.learned_rows == rows else None
    threads = thread_count(source.threads)
    return model, Check(
        source.table, model.judge(model.schema), quota, threads, source.progress, rows, learned
    )
