"""Parquet output."""

import base64
from typing import BinaryIO

import pyarrow as pa
import pyarrow.parquet as pq

from oddrow.tables import arrays
from oddrow.tables.writers.spelling import as_text

_CELLS_AT_A_TIME = 8192
"""Of a column. Writing takes a sixth longer with pyarrow's 1,024."""


class ParquetOutput:
    def __init__(self, stream: BinaryIO, schema: pa.Schema) -> None:
        self._schema = pa.schema(
            [(field.name, field.type if _storable(field.type) else pa.string()) for field in schema]
        )
        self._writer = pq.ParquetWriter(
            stream,
            self._schema,
            store_schema=False,
            write_statistics=False,
            write_batch_size=_CELLS_AT_A_TIME,
        )
        # Dictionaries are written as they are, which is quick, but text must read back as text.
        declared = pa.schema(
            [
                field.with_type(arrays.value_type(field.type))
                if given.metadata == arrays.PLAIN_TEXT
                else field
                for field, given in zip(self._schema, schema, strict=True)
            ]
        )
        self._writer.add_key_value_metadata({"ARROW:schema": base64.b64encode(declared.serialize())})

    def write(self, cells: pa.RecordBatch, marked: pa.Array | None = None) -> None:
        if cells.num_rows:
            columns = [
                arrays.conform(column if _storable(column.type) else as_text(column), kind)
                for column, kind in zip(cells.columns, self._schema.types, strict=True)
            ]
            self._writer.write_batch(pa.record_batch(columns, schema=self._schema))

    def close(self) -> None:
        self._writer.close()


def _storable(kind: pa.DataType) -> bool:
    if pa.types.is_union(kind) or pa.types.is_interval(kind) or kind == pa.struct([]):
        return False
    return all(_storable(kind.field(index).type) for index in range(kind.num_fields))
