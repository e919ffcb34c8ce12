"""Files, frames and databases to Arrow batches, and back."""

from oddrow.tables.base import Batch, ReadOptions, Table
from oddrow.tables.opening import open_table
from oddrow.tables.output import Output, check_destination, check_output, open_output

__all__ = [
    "Batch",
    "Output",
    "ReadOptions",
    "Table",
    "check_destination",
    "check_output",
    "open_output",
    "open_table",
]
