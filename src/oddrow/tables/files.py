"""A file that gives the same bytes each time it is read."""

import gzip
import os
import shutil
import sys
import tempfile
import weakref
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, cast

from oddrow.core.errors import OddrowError


@contextmanager
def reading(name: str) -> Iterator[None]:
    """Turn the failures of the system and of gzip into a message."""
    try:
        yield
    except FileNotFoundError as error:
        raise OddrowError(f"{name}: no such file. Check the name and the folder.") from error
    except (OSError, EOFError, zlib.error) as error:
        if isinstance(error, OSError) and error.errno:
            raise OddrowError(f"Cannot read {name}: {os.strerror(error.errno)}.") from error
        raise OddrowError(f"{name} is damaged or cut short ({error}). Copy or export it again.") from error


class File:
    """A regular file, or a private copy of a pipe that lasts as long as this object."""

    def __init__(self, path: Path | None, name: str) -> None:
        """A `path` of None means standard input."""
        self.name = name
        self.origin = Path("/dev/stdin") if path is None else path.absolute()
        with reading(name):
            if path is None:
                if sys.stdin is None or sys.stdin.isatty():
                    raise OddrowError("Nothing is piped to standard input. Pipe a table in, or name a file.")
                self.path = self._copy(sys.stdin.buffer)
            elif path.is_file():
                self.path = self.origin
            elif path.is_char_device() and path.resolve() != Path(os.devnull):
                raise OddrowError(f"{name} is a device. Name a file or a pipe.")
            else:
                with path.open("rb") as pipe:
                    self.path = self._copy(pipe)
            self._stamp = self._current_stamp()
            self.size = self.path.stat().st_size
            with self.path.open("rb") as stream:
                self.magic = stream.read(16)

    @contextmanager
    def unpacked(self) -> Iterator[tuple[BinaryIO, BinaryIO]]:
        """The content, without gzip if it has any, and the stream of stored bytes beneath it."""
        self.check_unchanged()
        with reading(self.name), self.path.open("rb") as raw:
            yield (
                cast(BinaryIO, gzip.GzipFile(fileobj=raw)) if self.magic.startswith(b"\x1f\x8b") else raw,
                raw,
            )
        self.check_unchanged()

    def _copy(self, pipe: BinaryIO) -> Path:
        with tempfile.NamedTemporaryFile(prefix="oddrow-", delete=False) as copy:
            path = Path(copy.name)
            weakref.finalize(self, path.unlink, missing_ok=True)
            shutil.copyfileobj(pipe, copy)
        return path

    def _current_stamp(self) -> tuple[int, int, int]:
        status = self.path.stat()
        return status.st_ino, status.st_size, status.st_mtime_ns

    def check_unchanged(self) -> None:
        if not self.path.exists() or self._current_stamp() != self._stamp:
            raise OddrowError(f"{self.name} changed while it was being read. Run again once it is complete.")
