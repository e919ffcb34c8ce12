"""A uniform sample of a table whose length is not known, taken while it is read for another purpose."""

import numpy as np
import pyarrow as pa

from oddrow.core.batches import pick
from oddrow.engine.source import MOST_SAMPLE_BYTES, SAMPLING


class Reservoir:
    """Gives each row a uniform random key, and keeps the rows with the lowest.

    `Source.sample` draws the same keys, so that both keep the same rows.
    """

    def __init__(self, size: int, seed: int) -> None:
        self._size, self._rng = size, np.random.default_rng([seed, SAMPLING])
        self._parts: list[pa.RecordBatch] = []
        self._keys, self._key_limit = np.empty(0), 1.0

    def add(self, cells: pa.RecordBatch) -> None:
        keys = self._rng.random(len(cells))
        candidates = np.flatnonzero(keys < self._key_limit)
        self._parts.append(pick(cells, candidates))
        self._keys = np.concatenate([self._keys, keys[candidates]])
        if sum(part.nbytes for part in self._parts) > MOST_SAMPLE_BYTES:
            self._size = max(1, min(self._size, len(self._keys) // 2))
        if len(self._keys) >= 2 * self._size:
            self._thin()

    def sample(self) -> pa.RecordBatch:
        self._thin()
        return self._parts[0]

    def _thin(self) -> None:
        kept = np.sort(np.argsort(self._keys)[: self._size])
        self._parts, self._keys = [pick(pa.concat_batches(self._parts), kept)], self._keys[kept]
        if len(kept) == self._size:
            self._key_limit = float(self._keys.max())
