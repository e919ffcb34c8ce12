"""The default method's check: witnesses measure each cell, and a trained judge says if it is a slip."""

from oddrow.checks.cells.check import Slips

__all__ = ["Slips"]
