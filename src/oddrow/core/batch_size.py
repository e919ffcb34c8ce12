"""How many rows are worked on at a time."""

BATCH_ROWS, _BATCH_CELLS = 131_072, 6_000_000
"""A judgement: larger batches take more memory, and smaller ones more calls."""


def batch_rows(width: int) -> int:
    return max(min(BATCH_ROWS, _BATCH_CELLS // max(width, 1)), 1)
