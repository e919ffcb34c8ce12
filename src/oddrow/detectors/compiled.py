"""The one way in which kernels are compiled.

Every fresh install pays for compiling, so a kernel is plain loops over arrays that its caller has made. A
call of numpy inside one costs up to two seconds, and an array of another type or layout compiles it again.
"""

from collections.abc import Callable
from functools import partial
from typing import ParamSpec, TypeVar, cast

import numba

P = ParamSpec("P")
R = TypeVar("R")


_compiled = partial(numba.njit, nogil=True, error_model="numpy", no_cfunc_wrapper=True)


def kernel(function: Callable[P, R]) -> Callable[P, R]:
    """Compile on first use, without the GIL, and keep the machine code on disk where that is possible."""
    try:
        return cast(Callable[P, R], _compiled(function, cache=True))
    except RuntimeError:  # Neither the package's folder nor the user's cache folder is writable.
        return cast(Callable[P, R], _compiled(function))


def part(function: Callable[P, R]) -> Callable[P, R]:
    """A function that only kernels of its own module call."""
    return cast(Callable[P, R], _compiled(function, no_cpython_wrapper=True))
