"""The one way in which kernels are compiled."""

from collections.abc import Callable
from functools import partial
from typing import ParamSpec, TypeVar, cast

import numba

P = ParamSpec("P")
R = TypeVar("R")


def kernel(function: Callable[P, R]) -> Callable[P, R]:
    """Compile on first use, without the GIL, and keep the machine code on disk where that is possible."""
    compiled = partial(numba.njit, function, nogil=True, error_model="numpy")
    try:
        return cast(Callable[P, R], compiled(cache=True))
    except RuntimeError:  # Neither the package's folder nor the user's cache folder is writable.
        return cast(Callable[P, R], compiled(cache=False))
