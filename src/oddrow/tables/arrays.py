"""Small operations on Arrow arrays.

`pa.array`, `pa.scalar` and `to_numpy` import pandas where it is installed, which takes longer than
reading a small file. The conversions here do not.
"""

from collections.abc import Sequence

import pyarrow as pa
import pyarrow.compute as pc

CODED_TEXT = pa.dictionary(pa.int32(), pa.string())
_USUAL = {kind.id for kind in (pa.int64(), pa.float64(), pa.string(), pa.large_string())}

# Field metadata by which a reader tells the writers what a column was in the source.
PLAIN_TEXT = {b"oddrow": b"text"}
JSON_TEXT = {b"oddrow": b"json"}


def texts(values: Sequence[str | None]) -> pa.Array:
    import polars as pl

    return pl.Series(values, dtype=pl.String).to_arrow().cast(pa.string())


def is_text(kind: pa.DataType) -> bool:
    return bool(pa.types.is_string(kind) or pa.types.is_large_string(kind))


def value_type(kind: pa.DataType) -> pa.DataType:
    return kind.value_type if pa.types.is_dictionary(kind) else kind


def _compact(column: pa.Array) -> pa.Array:
    """Drop the unused values of a dictionary that is larger than its column."""
    if not pa.types.is_dictionary(column.type) or len(column.dictionary) <= len(column):
        return column
    used = column.indices.unique().drop_null().sort()
    indices = pc.index_in(column.indices, used).cast(column.type.index_type)
    return pa.DictionaryArray.from_arrays(indices, column.dictionary.take(used), ordered=column.type.ordered)


def workable_type(kind: pa.DataType) -> pa.DataType:
    """The nearest type that pyarrow can take, filter and compute on."""
    types = pa.types
    if kind.id in _USUAL:
        return kind
    if types.is_string_view(kind):
        return pa.large_string()
    if types.is_binary_view(kind):
        return pa.large_binary()
    if types.is_float16(kind):
        return pa.float32()
    if types.is_run_end_encoded(kind):
        return workable_type(kind.value_type)
    if types.is_dictionary(kind):
        return pa.dictionary(kind.index_type, workable_type(kind.value_type), kind.ordered)
    if types.is_struct(kind):
        return pa.struct([_workable_field(field) for field in kind])
    if types.is_map(kind):
        return pa.map_(_workable_field(kind.key_field), _workable_field(kind.item_field))
    if types.is_list(kind):
        return pa.list_(_workable_field(kind.value_field))
    if types.is_fixed_size_list(kind):
        return pa.list_(_workable_field(kind.value_field), kind.list_size)
    if types.is_large_list(kind) or types.is_list_view(kind) or types.is_large_list_view(kind):
        return pa.large_list(_workable_field(kind.value_field))
    return kind


def _workable_field(field: pa.Field) -> pa.Field:
    return field.with_type(workable_type(field.type))


def workable_schema(schema: pa.Schema) -> pa.Schema:
    return pa.schema([pa.field(field.name, workable_type(field.type)) for field in schema])


def conform(column: pa.Array, kind: pa.DataType) -> pa.Array:
    """The same values as type `kind`, with no oversized dictionary."""
    if pa.types.is_run_end_encoded(column.type):
        column = pc.run_end_decode(column)
    elif pa.types.is_list_view(column.type) or pa.types.is_large_list_view(column.type):
        # pyarrow's cast misreads the offsets of a list view.
        column = pa.array(column.to_pylist(), kind)
    return _compact(column if column.type == kind else column.cast(kind))


def select(schema: pa.Schema, columns: Sequence[str] | None) -> pa.Schema:
    if columns is None or columns == schema.names:
        return schema
    return pa.schema([schema.field(name) for name in columns])


def assemble(columns: Sequence[pa.Array], schema: pa.Schema, rows: int) -> pa.RecordBatch:
    """A batch that keeps its number of rows even without columns."""
    if not columns:
        return pa.record_batch([pa.nulls(rows)], names=[""]).select([])
    return pa.record_batch(list(columns), schema=schema)
