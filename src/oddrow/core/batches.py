"""Small tools for streams of Arrow batches: picking rows and choosing a sample."""

import math

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

_KEYS_AT_A_TIME = 1 << 20
_SPARE_DEVIATIONS = 8
"""The number of keys under a bound is binomial. With this margin, too few is practically impossible."""


def arrow_integers(numbers: NDArray[np.integer]) -> pa.Array:
    """From the buffer, because pyarrow imports pandas when it is handed a numpy array."""
    buffer = pa.py_buffer(np.ascontiguousarray(numbers, np.int64))
    return pa.Array.from_buffers(pa.int64(), len(numbers), [None, buffer])


def pick(batch: pa.RecordBatch, rows: NDArray[np.integer]) -> pa.RecordBatch:
    """Some rows of a batch, with dictionaries decoded so that they do not keep the whole batch in memory."""
    picked = batch.take(arrow_integers(rows))
    columns = [c.dictionary_decode() if pa.types.is_dictionary(c.type) else c for c in picked.columns]
    return pa.RecordBatch.from_arrays(columns, names=batch.schema.names)


def nested_values(column: pa.Array) -> list[object]:
    """`to_pylist`, but a cell that holds a date outside Python's years 1 to 9999 has its dates as text."""
    try:
        return list(column.to_pylist())
    except (OverflowError, ValueError):
        if len(column) == 1:
            return list(column.cast(_dates_as_text(column.type)).to_pylist())
        half = len(column) // 2
        return nested_values(pa.concat_arrays([column[:half]])) + nested_values(
            pa.concat_arrays([column[half:]])
        )


def _dates_as_text(kind: pa.DataType) -> pa.DataType:
    if pa.types.is_struct(kind):
        return pa.struct([field.with_type(_dates_as_text(field.type)) for field in kind])
    if pa.types.is_map(kind):
        return pa.map_(_dates_as_text(kind.key_type), _dates_as_text(kind.item_type))
    if hasattr(kind, "value_field"):
        return pa.large_list(_dates_as_text(kind.value_type))
    return pa.string() if pa.types.is_temporal(kind) else kind


def sample_positions(rows: int, size: int, rng: np.random.Generator) -> NDArray[np.int64]:
    """A uniform sample of positions, in order. Each row gets a random key, and the `size` lowest are kept."""
    places, keys = [], []
    for first in range(0, rows, _KEYS_AT_A_TIME):
        drawn = rng.random(min(_KEYS_AT_A_TIME, rows - first))
        low = np.flatnonzero(drawn < highest_lot(rows, size))
        places.append(first + low)
        keys.append(drawn[low])
    return np.sort(np.concatenate(places)[np.argsort(np.concatenate(keys))[:size]])


def highest_lot(rows: int, size: int) -> float:
    """An upper bound on the `size` lowest of `rows` random keys that are uniform from 0 to 1."""
    return (size + _SPARE_DEVIATIONS * math.sqrt(size)) / rows
