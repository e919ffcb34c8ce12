"""Cells of any Arrow type as text, for the formats that have few types."""

import json
import math
from decimal import Decimal

import pyarrow as pa
import pyarrow.compute as pc

from oddrow.core.batches import nested_values
from oddrow.tables import arrays

_DECIMALS = {"s": 0, "ms": 3, "us": 6, "ns": 9}


def as_text(column: pa.Array) -> pa.Array:
    """Null stays null. Nested values become JSON, bytes hexadecimal, and durations ISO 8601."""
    kind, types = column.type, pa.types
    if types.is_dictionary(kind):
        return as_text(column.dictionary).take(column.indices)
    if isinstance(kind, pa.BaseExtensionType):
        if kind.extension_name == "arrow.uuid" or kind.extension_name.startswith("pandas."):
            values = column.to_pylist() if kind == pa.uuid() else column.to_pandas().tolist()
            gone = column.is_null().to_pylist()
            return arrays.texts(
                [None if null else str(value) for value, null in zip(values, gone, strict=True)]
            )
        return as_text(column.storage)
    if types.is_nested(kind):
        return arrays.texts([None if value is None else to_json(value) for value in nested_values(column)])
    if types.is_binary(kind) or types.is_large_binary(kind) or types.is_fixed_size_binary(kind):
        return arrays.texts([None if value is None else value.hex() for value in column.to_pylist()])
    if types.is_duration(kind):
        counts = column.cast(pa.int64()).to_pylist()
        seconds = [
            None if count is None else Decimal(count).scaleb(-_DECIMALS[kind.unit]) for count in counts
        ]
        return arrays.texts([None if value is None else _duration(value) for value in seconds])
    if types.is_interval(kind):
        return arrays.texts([None if value is None else _interval(*value) for value in column.to_pylist()])
    if types.is_timestamp(kind) and (kind.tz or "").startswith(("+", "-")):
        # Older releases of pyarrow look for an offset in the database of time zones, and fail.
        offset = kind.tz.replace(":", "").ljust(5, "0")
        ahead = int(f"{offset[0]}60") * (60 * int(offset[1:3]) + int(offset[3:]))
        shift = arrays.texts([str(ahead)]).cast(pa.int64()).cast(pa.duration("s"))[0]
        local = as_text(pc.add(column.cast(pa.timestamp(kind.unit)), shift))
        return pc.replace_substring_regex(local, "(.)$", rf"\1{offset}")
    text = column.cast(pa.string())
    if types.is_timestamp(kind) or types.is_time(kind):
        return pc.replace_substring_regex(text, r"\.0+($|[Z+-])", r"\1")
    return text


def to_json(value: object) -> str:
    return json.dumps(_jsonable(value), ensure_ascii=False, separators=(",", ":"))


def _jsonable(value: object) -> object:
    if isinstance(value, dict):
        return {key: _jsonable(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_jsonable(item) for item in value]
    if isinstance(value, bytes):
        return value.hex()
    if value is None or isinstance(value, int | str) or (isinstance(value, float) and math.isfinite(value)):
        return value
    return str(value)


def _duration(seconds: Decimal) -> str:
    return f"PT{seconds.normalize():f}S"


def _interval(months: int, days: int, nanoseconds: int) -> str:
    return f"P{months}M{days}D{_duration(Decimal(nanoseconds).scaleb(-9))[1:]}"
