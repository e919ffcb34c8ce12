"""From parsed rows to findings."""

from oddrow.checks.base import Check
from oddrow.checks.cells import Slips
from oddrow.checks.misfits import Misfits
from oddrow.checks.outliers import Outliers
from oddrow.checks.rules import Rules

CHECKS: tuple[type[Check], ...] = (Rules, Slips, Misfits, Outliers)
"""Where two checks find fault with the same cell, the earlier one's finding is kept."""
