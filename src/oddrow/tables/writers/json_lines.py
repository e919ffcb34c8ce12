"""JSON Lines output."""

import json
import math
from typing import BinaryIO

import msgspec
import pyarrow as pa

from oddrow.tables import arrays
from oddrow.tables.limits import ROWS_AS_OBJECTS
from oddrow.tables.writers.spelling import as_text, to_json

_ENCODER = msgspec.json.Encoder(decimal_format="number")


class JsonLinesOutput:
    def __init__(self, stream: BinaryIO, schema: pa.Schema) -> None:
        self._stream, self._schema = stream, schema

    def write(self, cells: pa.RecordBatch, marked: pa.Array | None = None) -> None:
        names = self._schema.names
        for start in range(0, cells.num_rows, ROWS_AS_OBJECTS):
            part = cells.slice(start, ROWS_AS_OBJECTS)
            columns = [
                _values(column, field) for column, field in zip(part.columns, self._schema, strict=True)
            ]
            rows = [dict(zip(names, row, strict=True)) for row in zip(*columns, strict=True)]
            self._stream.write(_ENCODER.encode_lines(rows))


def _values(column: pa.Array, field: pa.Field) -> list[object]:
    if pa.types.is_dictionary(column.type):
        column = column.dictionary_decode()
    kind = column.type
    if pa.types.is_floating(kind):
        # Through text, or 0.1 in 32 bits would gain digits. JSON has no number for NaN and infinity.
        numbers = (column if kind == pa.float64() else as_text(column).cast(pa.float64())).to_pylist()
        return [number if number is None or math.isfinite(number) else str(number) for number in numbers]
    if pa.types.is_integer(kind) or pa.types.is_boolean(kind) or pa.types.is_decimal(kind):
        return list(column.to_pylist())
    texts = as_text(column).to_pylist()
    if pa.types.is_nested(kind):
        return [text and msgspec.Raw(text) for text in texts]
    if field.metadata == arrays.JSON_TEXT:
        return [text and msgspec.Raw(to_json(json.loads(text))) for text in texts]
    return list(texts)
