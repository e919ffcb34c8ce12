"""The marks of a table on this machine: in memory while they are few, and then on disk for DuckDB."""

import shutil
import tempfile
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import polars as pl

from oddrow.core.errors import OddrowError

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

MOST_BYTES = 32 * 2**20
"""Held in memory before the marks go to disk. These limits trade memory for speed, and change no result."""
_DUCKDB_MEMORY = "400MB"
_ROWS_AT_A_TIME = 65_536


class Store:
    def __init__(self, threads: int) -> None:
        self._threads, self._bytes, self._files = threads, 0, 0
        self._held: list[pl.DataFrame] = []
        self._folder: Path | None = None

    def add(self, marks: pl.DataFrame) -> None:
        self._held.append(marks)
        self._bytes += int(marks.estimated_size())
        if self._bytes > MOST_BYTES:
            self._spill()

    def query(self, sql: str) -> pl.DataFrame:
        if self._folder is None:
            return pl.SQLContext(marks=pl.concat(self._held)).execute(sql, eager=True)
        with self._connected() as connection:
            return pl.DataFrame(connection.sql(sql).pl())

    def stream(self, sql: str) -> Iterator[pl.DataFrame]:
        if self._folder is None:
            yield from self.query(sql).iter_slices(_ROWS_AT_A_TIME)
            return
        with self._connected() as connection:
            yield from map(pl.DataFrame, connection.sql(sql).to_arrow_reader(_ROWS_AT_A_TIME))

    def _spill(self) -> None:
        with _on_disk(OSError, pl.exceptions.ComputeError):
            if self._folder is None:
                self._folder = Path(tempfile.mkdtemp(prefix="oddrow-"))
                weakref.finalize(self, shutil.rmtree, self._folder, ignore_errors=True)
            if self._held:
                pl.concat(self._held).write_parquet(
                    self._folder / f"{self._files}.parquet", compression="snappy"
                )
        self._held, self._bytes, self._files = [], 0, self._files + bool(self._held)

    @contextmanager
    def _connected(self) -> Iterator["DuckDBPyConnection"]:
        import duckdb

        self._spill()
        assert self._folder is not None
        config: dict[str, str | bool | int | float | list[str]] = {
            "memory_limit": _DUCKDB_MEMORY,
            "threads": min(self._threads, 2),  # Each needs its own share of that memory.
            "temp_directory": str(self._folder / "spill"),
            "autoinstall_known_extensions": False,
        }
        with (
            _on_disk(duckdb.IOException, duckdb.OutOfMemoryException),
            duckdb.connect(config=config) as connection,
        ):
            connection.execute("SET enable_progress_bar = false")
            files = [str(self._folder / f"{place}.parquet") for place in range(self._files)]
            connection.read_parquet(files).create_view("marks")
            yield connection


@contextmanager
def _on_disk(*errors: type[Exception]) -> Iterator[None]:
    try:
        yield
    except errors as error:
        raise OddrowError(
            f"Cannot compare the rows in the temporary folder {tempfile.gettempdir()}: "
            f"{str(error).splitlines()[0]}. Free some space there, or set TMPDIR to another folder."
        ) from error
