"""Marks: the few numbers that are kept of every row, so that rows can be compared across a whole table."""

from typing import Protocol

import polars as pl


class Marks(Protocol):
    """A table `marks`, with a line for each row. Queries keep to the SQL that polars, DuckDB and Spark share.

    They hold names of our own and nothing of the user's.
    """

    def query(self, sql: str) -> pl.DataFrame:
        """For a small result."""
