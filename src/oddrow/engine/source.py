"""What the engine needs of a table, on this machine or on a cluster."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Protocol

import pyarrow as pa

from oddrow.checks.marks import Marks
from oddrow.columns.category import Tallies
from oddrow.core.errors import OddrowError

if TYPE_CHECKING:
    from oddrow.engine.marking import Marker

SAMPLING, FITTING = 0x0DD_0001, 0x0DD_0002
"""Arbitrary numbers that go with the user's seed, to give independent random streams. With the seed alone,
the sample of a table that was simulated from the same seed would be correlated with its values."""
FEWEST_SAMPLED = 2000
"""A wide table's sample shrinks to bound its cells, but not below this. A judgement: accuracy over memory."""
MOST_SAMPLE_BYTES = 128 * 2**20
"""A sample of long cells is halved until it fits. A judgement, which bounds memory at some cost in rows."""
HEAD_ROWS = 20_000
"""The first rows of a later table show how its numbers and dates are written. A judgement: more rows would
settle more sparse columns, but they are parsed before scoring can start."""


class Source(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def columns(self) -> list[str]: ...

    def head(self, columns: list[str]) -> pa.RecordBatch | None:
        """The first rows, or None if there are none."""

    def sample(self, columns: list[str], size: int, seed: int) -> tuple[pa.RecordBatch | None, int]:
        """At most `size` random rows (None if there are none), and the number of rows in all."""

    def note(self, notice: str) -> None:
        """Tell the user."""

    def tally(self, columns: list[str]) -> Tallies:
        """How often each level of these columns occurs in the whole table."""

    def marks(self, marker: "Marker") -> Marks:
        """The marks of every row, made without scoring it."""


@contextmanager
def naming(source: str) -> Iterator[None]:
    """Put the table's name before any error about its columns."""
    try:
        yield
    except OddrowError as error:
        raise OddrowError(f"{source}: {error.message}") from None
