"""Sources in which every cell has a type of its own: JSON Lines and SQLite."""

import json
from collections.abc import Mapping, Sequence
from types import NoneType
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa
from numpy.typing import NDArray

from oddrow.tables import arrays, limits
from oddrow.tables.spool import Spool, SpooledTable

_MAX_INT64 = 2**63 - 1


class LooseTable(SpooledTable):
    """Cells are kept as text, and a column gets the narrowest type that holds all of them exactly."""

    def __init__(self, name: str, spool: Spool | None = None) -> None:
        super().__init__(name, spool)
        self.schema = pa.schema([])
        self._types: dict[str, set[type]] = {}
        self._largest: dict[str, int] = {}

    def add(self, columns: Mapping[str, Sequence[Any]], lines: NDArray[np.int64] | None = None) -> None:
        spelled = [self._as_text(name, values) for name, values in columns.items()]
        limits.check_width(len(self._types), self.name)
        self.schema = pa.schema([self._field(name) for name in self._types])
        stored = pa.schema([(name, pa.string()) for name in columns])
        self.append(arrays.assemble(spelled, stored, 0 if lines is None else len(lines)), lines)

    def _as_text(self, name: str, values: Sequence[Any]) -> pa.Array:
        types = set(map(type, values)) - {NoneType}
        self._types.setdefault(name, set()).update(types)
        if int in types:
            whole = (
                filter(None, values) if types == {int} else (value for value in values if type(value) is int)
            )
            self._largest[name] = max(max(map(abs, whole), default=0), self._largest.get(name, 0))
        if types == {float} or (types == {int} and self._largest[name] <= _MAX_INT64):
            numbers = pl.Series(values, dtype=pl.Float64 if float in types else pl.Int64)
            return numbers.cast(pl.String).to_arrow().cast(pa.string())
        return arrays.texts(values if types <= {str} else [_spell(value) for value in values])

    def _field(self, name: str) -> pa.Field:
        types, largest = self._types[name], self._largest.get(name, 0)
        if types == {bool}:
            return pa.field(name, pa.bool_())
        if types == {int} and largest <= _MAX_INT64:
            return pa.field(name, pa.int64())
        if types and types <= {int, float} and largest <= limits.MAX_EXACT_FLOAT:
            return pa.field(name, pa.float64())
        nested = types and types <= {list, dict}
        return pa.field(name, pa.string(), metadata=arrays.JSON_TEXT if nested else None)


def _spell(value: object) -> str | None:
    if value is None or isinstance(value, str):
        return value
    if type(value) in (int, float):
        return repr(value)
    if isinstance(value, bytes):
        return value.hex()
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))
