"""The command line: a thin front over the same model as the Python interface."""

import atexit
import ctypes
import gc
import os
import platform
import re
import signal
import sys

from oddrow.cli.commands import app
from oddrow.cli.terminal import tell
from oddrow.core.display import without_password
from oddrow.core.errors import OddrowError

BAD_INPUT = 2
_ADDRESS = re.compile(r"[\w+.-]+://")
_MALLOC_OPTIONS = {-1: 2**30, -2: 2**26, -3: 2**25, -8: 1}
"""glibc's M_TRIM_THRESHOLD, M_TOP_PAD and M_MMAP_THRESHOLD in bytes, the last at the most that it allows;
and M_ARENA_MAX, so that what one thread frees serves the others. The first two only need to exceed what all
batches in flight, and one array of a batch, take."""


def main() -> None:
    # These signals raise SystemExit, so that scratch files are removed on the way out.
    for name in ("SIGTERM", "SIGHUP"):
        if hasattr(signal, name) and signal.getsignal(getattr(signal, name)) != signal.SIG_IGN:
            signal.signal(getattr(signal, name), lambda number, _: sys.exit(128 + number))
    # The work is spread over threads of our own; idle BLAS threads would only spin beside them.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Imports make many objects that are never freed. Spare the garbage collector from scanning them.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    _keep_freed_memory()
    # A misplaced argument is quoted in a usage error, so the parser never sees a password.
    arguments = [without_password(text) if _ADDRESS.match(text) else text for text in sys.argv[1:]]
    try:
        app(arguments, prog_name="oddrow", obj=dict(zip(arguments, sys.argv[1:], strict=True)))
    except OddrowError as error:
        tell(f"error: {error.message}")
        sys.exit(BAD_INPUT)
    except MemoryError:
        tell("error: out of memory. Use --threads 1, or --ignore columns with very long cells.")
        sys.exit(BAD_INPUT)


def _keep_freed_memory() -> None:
    """glibc would hand each batch's memory back to the system, and the next would fault it in again."""
    if platform.libc_ver()[0] == "glibc":
        for option, size in _MALLOC_OPTIONS.items():
            ctypes.CDLL(None).mallopt(option, size)
