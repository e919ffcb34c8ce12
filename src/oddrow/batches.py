"""Small tools for streams of Arrow batches: picking rows, sampling them and working on them in parallel."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from itertools import islice
from typing import TypeVar

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from oddrow.errors import OddrowError

T = TypeVar("T")
R = TypeVar("R")


def pick(batch: pa.RecordBatch, rows: NDArray[np.integer]) -> pa.RecordBatch:
    """Some rows of a batch, with dictionaries undone so that they hold on to nothing else."""
    indices = np.ascontiguousarray(rows, dtype=np.int64)
    # From the buffer, because pyarrow imports pandas when it is handed a numpy array.
    picked = batch.take(pa.Array.from_buffers(pa.int64(), len(indices), [None, pa.py_buffer(indices)]))
    columns = [c.dictionary_decode() if pa.types.is_dictionary(c.type) else c for c in picked.columns]
    return pa.RecordBatch.from_arrays(columns, names=batch.schema.names)


@dataclass
class Reservoir:
    """A uniform sample of bounded size, in the table's order, whatever the sizes of the batches."""

    size: int
    rng: np.random.Generator
    rows: int = 0
    _parts: list[tuple[NDArray[np.float64], pa.RecordBatch]] = field(default_factory=list)
    _bar: float = 1.0

    def add(self, batch: pa.RecordBatch) -> None:
        """Every row draws a lot, and the lowest lots are kept."""
        lots = self.rng.random(len(batch))
        if len(lots) > self.size:
            self._bar = min(self._bar, np.partition(lots, self.size)[self.size])
        lucky = np.flatnonzero(lots < self._bar)
        self._parts.append((lots[lucky], pick(batch, lucky)))
        self.rows += len(batch)
        if sum(len(lots) for lots, _ in self._parts) > 1.5 * self.size:
            self.sample()

    def sample(self) -> pa.RecordBatch:
        lots = np.concatenate([lots for lots, _ in self._parts])
        batch = pa.concat_batches([batch for _, batch in self._parts])
        if len(lots) > self.size:
            self._bar = np.partition(lots, self.size)[self.size]
            lucky = np.flatnonzero(lots < self._bar)
            lots, batch = lots[lucky], pick(batch, lucky)
        self._parts = [(lots, batch)]
        return batch


def thread_count(threads: int | None) -> int:
    if threads is None:
        return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    if threads < 1:
        raise OddrowError(f"--threads is {threads}, but must be 1 or more.")
    return threads


def in_parallel(work: Callable[[T], R], items: Iterable[T], threads: int) -> Iterator[R]:
    """`map`, with the items read ahead on one thread and worked on by others. Few are held at a time."""
    if threads == 1:
        yield from map(work, items)
        return
    source = iter(items)
    pending: deque[Future[list[R]]] = deque()

    def work_on(reading: Future[list[T]]) -> list[R]:
        return [work(item) for item in reading.result()]

    with ThreadPoolExecutor(1) as reader, ThreadPoolExecutor(threads) as workers:
        try:
            while True:
                while len(pending) <= threads:
                    pending.append(workers.submit(work_on, reader.submit(lambda: list(islice(source, 1)))))
                if not (results := pending.popleft().result()):
                    return
                yield results.pop()
        finally:
            for future in pending:
                future.cancel()
