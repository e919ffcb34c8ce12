"""Rows that can be fetched only once, kept on disk so that every reading gives the same ones."""

import os
import tempfile
import threading
import weakref
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import BinaryIO

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from oddrow.core.batch_size import batch_rows
from oddrow.core.batches import arrow_integers
from oddrow.core.errors import OddrowError
from oddrow.tables import arrays, limits
from oddrow.tables.base import Batch, Table

_LINES = "\0lines"


class Spool:
    """A temporary file, which several tables can share."""

    def __init__(self) -> None:
        self._file: BinaryIO | None = None
        self._lock = threading.Lock()

    @contextmanager
    def opened(self, name: str) -> Iterator[BinaryIO]:
        try:
            with self._lock:
                if self._file is None:
                    # It has no name, so nobody else can open it and even a kill leaves nothing behind.
                    self._file = tempfile.TemporaryFile()  # noqa: SIM115
                    weakref.finalize(self, getattr(self._file, "raw", self._file).close)
                yield self._file
                self._file.flush()
        except OSError as error:
            raise OddrowError(
                f"Cannot keep a temporary copy of {name}: {error.strerror or 'no space left'}. "
                "Set TMPDIR to a folder with room for it."
            ) from error


class SpooledTable(Table):
    """Filled with `append`. Batches may lack columns and differ in type, so each is its own IPC stream."""

    def __init__(self, name: str, spool: Spool | None = None) -> None:
        self.name, self.notices = name, []
        self._spool = spool or Spool()
        self._stored: list[tuple[int, list[str], int]] = []
        """The offset, column names and bytes of each batch."""

    def append(self, cells: pa.RecordBatch, lines: NDArray[np.int64] | None = None) -> None:
        # Lines of zero stand for none. The column also keeps the number of rows where no other is read.
        column = arrow_integers(np.zeros(len(cells), np.int64) if lines is None else lines)
        stored = pa.record_batch([column, *cells.columns], names=[_LINES, *cells.schema.names])
        names, options = stored.schema.names, pa.ipc.IpcWriteOptions(compression="lz4")
        for span in limits.spans(len(cells), cells.num_columns, lambda span: limits.nbytes(cells[span])):
            with self._spool.opened(self.name) as file:
                self._stored.append((file.seek(0, os.SEEK_END), names, limits.nbytes(cells[span])))
                with pa.ipc.new_stream(file, stored.schema, options=options) as stream:
                    stream.write_batch(stored[span])

    def extend(self, batches: Iterable[pa.RecordBatch]) -> None:
        """Append batches of the final schema's columns, joining small ones."""
        waiting: list[pa.RecordBatch] = []
        rows = size = 0
        for batch in batches:
            pairs = zip(batch.columns, self.schema.types, strict=True)
            columns = [arrays.conform(column, kind) for column, kind in pairs]
            waiting.append(arrays.assemble(columns, self.schema, batch.num_rows))
            rows, size = rows + batch.num_rows, size + limits.nbytes(waiting[-1])
            if 2 * rows >= batch_rows(len(self.schema)) or 2 * size >= limits.BATCH_BYTES:
                self.append(pa.concat_batches(waiting) if len(waiting) > 1 else waiting[0])
                waiting, rows, size = [], 0, 0
        if waiting:
            self.append(pa.concat_batches(waiting))

    def batches(self, columns: Sequence[str] | None = None) -> Iterator[Batch]:
        schema = arrays.select(self.schema, columns)
        wanted = {_LINES, *schema.names}
        for index, (offset, names, size) in enumerate(self._stored, start=1):
            fields = [position for position, name in enumerate(names) if name in wanted]
            # No threads: they can abort the process at exit if they hold memory owned by Python.
            options = pa.ipc.IpcReadOptions(included_fields=fields, use_threads=False)
            with self._spool.opened(self.name) as file:
                file.seek(offset)
                stored = pa.ipc.open_stream(file, options=options).read_next_batch()
            rows, present = len(stored), dict(zip(stored.schema.names, stored.columns, strict=True))
            lines = np.frombuffer(stored.column(0).buffers()[1], np.int64, rows).copy()
            filled = [
                arrays.conform(present[name], kind) if name in present else pa.nulls(rows, kind)
                for name, kind in zip(schema.names, schema.types, strict=True)
            ]
            cells = arrays.assemble(filled, schema, rows)
            batch = Batch(cells, lines if lines[0] else None, index / len(self._stored), size)
            yield from map(batch.part, limits.spans(rows, len(self.schema)))
