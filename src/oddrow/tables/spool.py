"""Rows that can be fetched only once, kept on disk so that every reading gives the same ones."""

import tempfile
import threading
import weakref
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from oddrow.errors import OddrowError
from oddrow.tables import arrays, limits
from oddrow.tables.base import Batch, Table


class SpooledTable(Table):
    """Filled with `append`. Batches may lack columns and differ in type from the final `schema`."""

    def __init__(self, name: str) -> None:
        self.name, self.notices = name, []
        with self._disk():
            # It has no name, so nobody else can open it and even a kill leaves nothing behind.
            self._file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._lock = threading.Lock()
        self._stored: list[tuple[int, int, int, bool]] = []

    def append(self, cells: pa.RecordBatch, lines: NDArray[np.int64] | None = None) -> None:
        for span in limits.spans(cells.num_rows, cells.num_columns):
            part = cells[span]
            with self._disk():
                start = self._file.tell()
                if lines is not None:
                    lines[span].tofile(self._file)
                sink = pa.BufferOutputStream()
                with pa.ipc.new_stream(
                    sink, part.schema, options=pa.ipc.IpcWriteOptions(compression="lz4")
                ) as out:
                    out.write_batch(part)
                np.frombuffer(sink.getvalue(), np.uint8).tofile(self._file)
                self._stored.append((start, self._file.tell() - start, part.num_rows, lines is not None))

    def extend(self, batches: Iterable[pa.RecordBatch]) -> None:
        """Append batches of the final schema's columns, joining small ones."""
        waiting: list[pa.RecordBatch] = []
        rows = 0
        for batch in batches:
            pairs = zip(batch.columns, self.schema.types, strict=True)
            columns = [arrays.conform(column, kind) for column, kind in pairs]
            waiting.append(arrays.assemble(columns, self.schema, batch.num_rows))
            rows += batch.num_rows
            if (
                2 * rows >= limits.batch_rows(len(self.schema))
                or batch.nbytes * len(waiting) > limits.BLOCK_BYTES
            ):
                self.append(pa.concat_batches(waiting))
                waiting, rows = [], 0
        if waiting:
            self.append(pa.concat_batches(waiting))

    def batches(self, columns: Sequence[str] | None = None) -> Iterator[Batch]:
        schema = arrays.select(self.schema, columns)
        for index, (start, size, rows, has_lines) in enumerate(self._stored, start=1):
            stored = pa.allocate_buffer(size)
            with self._disk(), self._lock:
                self._file.seek(start)
                self._file.readinto(memoryview(stored))
            lines = np.frombuffer(stored, np.int64, rows).copy() if has_lines else None
            cells = _decode(stored[8 * rows * has_lines :], schema, rows)
            for span in limits.spans(rows, len(self.schema)):
                yield Batch(cells[span], None if lines is None else lines[span], index / len(self._stored))

    @contextmanager
    def _disk(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise OddrowError(
                f"Cannot keep a temporary copy of {self.name}: {error.strerror or 'no space left'}. "
                "Set TMPDIR to a folder with room for it."
            ) from error


def _decode(stored: pa.Buffer, schema: pa.Schema, rows: int) -> pa.RecordBatch:
    wanted = set(schema.names)
    fields = [index for index, name in enumerate(pa.ipc.open_stream(stored).schema.names) if name in wanted]
    batch = pa.ipc.open_stream(
        stored, options=pa.ipc.IpcReadOptions(included_fields=fields)
    ).read_next_batch()
    present = dict(zip(batch.schema.names, batch.columns, strict=True))
    columns = [
        arrays.conform(present[field.name], field.type)
        if field.name in present
        else pa.nulls(rows, field.type)
        for field in schema
    ]
    return arrays.assemble(columns, schema, rows)
