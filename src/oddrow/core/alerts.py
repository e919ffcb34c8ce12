"""An alert: something that is wrong with a column or a table as a whole."""

from enum import StrEnum
from typing import NamedTuple


class AlertCheck(StrEnum):
    """What an alert is about. Programs rely on these words, and docs/alerts.md explains them."""

    EMPTY = "empty"
    ROWS = "rows"
    STALE = "stale"
    SKIPPED = "skipped"
    REPEAT = "repeat"
    ADDED = "added"
    SWAPPED = "swapped"
    BLANK = "blank"
    UNREADABLE = "unreadable"
    CUT = "cut"
    RENAMED = "renamed"
    CONSTANT = "constant"
    NEW = "new"
    LOST = "lost"
    SCALE = "scale"
    SIGN = "sign"
    MIX = "mix"
    FLAGGED = "flagged"
    FILLER = "filler"
    NOTATION = "notation"
    SPELLING = "spelling"
    FORM = "form"
    DEPENDENCY = "dependency"
    BURST = "burst"
    LIMIT = "limit"


class Alert(NamedTuple):
    check: AlertCheck
    column: str | None
    """None for the whole table."""
    rows: int
    """How many rows it concerns."""
    message: str
