"""Working on several threads, with results in order."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import islice
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")

_MOST_FOR_LEARNING = 4
"""A judgement: much of the work on a column holds the GIL, so more threads would mostly wait."""
_allowed: ContextVar[int] = ContextVar("threads", default=1)


def thread_count(threads: int | None) -> int:
    if threads is None:
        return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return threads


def in_parallel(work: Callable[[T], R], items: Iterable[T], threads: int) -> Iterator[R]:
    """`map`, with the items read ahead on one thread and worked on by others. Few are held at a time."""
    if threads == 1:
        yield from map(work, items)
        return
    source = iter(items)
    pending: deque[Future[list[R]]] = deque()

    def work_on(reading: Future[list[T]]) -> list[R]:
        return [work(item) for item in reading.result()]

    with ThreadPoolExecutor(1) as reader, ThreadPoolExecutor(threads) as workers:
        try:
            while True:
                while len(pending) <= threads:
                    pending.append(workers.submit(work_on, reader.submit(lambda: list(islice(source, 1)))))
                if not (results := pending.popleft().result()):
                    return
                yield results.pop()
        finally:
            for future in pending:
                future.cancel()


@contextmanager
def allowing(threads: int) -> Iterator[None]:
    """Let `for_each` use up to `threads` threads anywhere inside this block. Elsewhere it uses one."""
    token = _allowed.set(min(threads, _MOST_FOR_LEARNING))
    try:
        yield
    finally:
        _allowed.reset(token)


def for_each(work: Callable[..., R], *items: Iterable[object]) -> list[R]:
    """`map`, for the parts of learning: a table's columns, or blocks of its sample."""
    if _allowed.get() == 1:
        return list(map(work, *items))
    with ThreadPoolExecutor(_allowed.get()) as workers:
        return list(workers.map(work, *items))
