"""The one way in which kernels are compiled.

Every fresh install pays for compiling, so a kernel is plain loops over arrays that its caller has made. A
call of numpy inside one costs up to two seconds, and an array of another type or layout compiles it again.
numba's memory management is switched off, so a kernel that makes or returns an array does not compile.
"""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any, ParamSpec, TypeVar, cast

import numba
from numba.core.caching import FunctionCache

P = ParamSpec("P")
R = TypeVar("R")


_compiled = partial(
    numba.njit, nogil=True, error_model="numpy", no_cfunc_wrapper=True, no_rewrites=True, _nrt=False
)


class _Cache(FunctionCache):  # type: ignore[misc]
    """To load machine code, numba would import its whole compiler and scipy. Kernels need neither."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        return super().load_overload(signature, context.subtarget(refresh=lambda: None))

    def _index_key(self, signature: Any, codegen: Any) -> Any:
        """Code that was cached with other options would call into the memory management, and crash."""
        return super()._index_key(signature, codegen), repr(_compiled.keywords)


def kernel(function: Callable[P, R]) -> Callable[P, R]:
    """Compile on first use, without the GIL, and keep the machine code on disk where that is possible."""
    compiled = _compiled(function)
    with suppress(RuntimeError):  # Neither the package's folder nor the user's cache folder is writable.
        compiled._cache = _Cache(function)
    return cast(Callable[P, R], compiled)


def part(function: Callable[P, R]) -> Callable[P, R]:
    """A function that only kernels of its own module call."""
    return cast(Callable[P, R], _compiled(function, no_cpython_wrapper=True))
