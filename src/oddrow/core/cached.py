"""`cached_property` for objects that several threads work on."""

import functools
from collections.abc import Callable
from contextlib import nullcontext
from typing import Any, TypeVar

T = TypeVar("T")


class cached_property(functools.cached_property[T]):
    """Python 3.11 holds one lock for all instances of a class, so threads would wait for each other.

    This one has no lock, as in Python 3.12, so two threads may both compute the same value.
    """

    def __init__(self, function: Callable[[Any], T]) -> None:
        super().__init__(function)
        self.lock = nullcontext()
