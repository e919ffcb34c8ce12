"""The findings as one self-contained page."""

from oddrow.report.page import write_report

__all__ = ["write_report"]
