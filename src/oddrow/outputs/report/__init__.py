"""The findings as one self-contained page."""

from oddrow.outputs.report.page import write_report

__all__ = ["write_report"]
