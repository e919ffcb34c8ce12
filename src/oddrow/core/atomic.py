"""Writing a file so that its name never holds a partial result."""

import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from oddrow.core.errors import OddrowError


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Give a scratch file beside `path`, which takes its place only if the block ends normally."""
    target = Path(path).resolve()
    if target.exists() and not target.is_file():
        raise OddrowError(f"{path} is not a regular file. Name a file to write.")
    scratch = target.with_name(f".oddrow-{uuid.uuid4().hex[:12]}.part")
    try:
        scratch.touch(exist_ok=False)
        if target.exists():
            shutil.copymode(target, scratch)
        yield scratch
        with scratch.open("rb+") as written:
            os.fsync(written.fileno())
        scratch.replace(target)
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno else str(error)
        raise OddrowError(f"Cannot write {path}: {cause}. Nothing was changed there.") from error
    finally:
        if scratch.exists():
            scratch.unlink()
