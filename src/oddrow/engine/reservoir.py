"""A uniform sample of a table whose length is not known, taken while it is read for another purpose."""

import numpy as np
import pyarrow as pa

from oddrow.core.batches import pick
from oddrow.engine.source import MOST_SAMPLE_BYTES, SAMPLING


class Reservoir:
    """Every row draws the lot that it draws in `Source.sample`, so that both keep the same rows."""

    def __init__(self, size: int, seed: int) -> None:
        self._size, self._rng = size, np.random.default_rng([seed, SAMPLING])
        self._parts: list[pa.RecordBatch] = []
        self._lots, self._bar = np.empty(0), 1.0

    def add(self, cells: pa.RecordBatch) -> None:
        lots = self._rng.random(len(cells))
        lucky = np.flatnonzero(lots < self._bar)
        self._parts.append(pick(cells, lucky))
        self._lots = np.concatenate([self._lots, lots[lucky]])
        if sum(part.nbytes for part in self._parts) > MOST_SAMPLE_BYTES:
            self._size = max(1, min(self._size, len(self._lots) // 2))
        if len(self._lots) >= 2 * self._size:
            self._thin()

    def sample(self) -> pa.RecordBatch:
        self._thin()
        return self._parts[0]

    def _thin(self) -> None:
        kept = np.sort(np.argsort(self._lots)[: self._size])
        self._parts, self._lots = [pick(pa.concat_batches(self._parts), kept)], self._lots[kept]
        if len(kept) == self._size:
            self._bar = float(self._lots.max())
