"""A formula that failed in many rows."""

from collections.abc import Iterator

from oddrow.checks.sampled import Sampled, quoted
from oddrow.columns.sheet_errors import is_sheet_error
from oddrow.core.alerts import Alert, AlertCheck


def sheet_errors(sample: Sampled, fewest: float) -> Iterator[Alert]:
    for cells in sample.columns():
        if cells.misfit.sum() >= fewest:
            own = cells.parsed.cells
            failed = own.spread(is_sheet_error(own.text))
            if (rows := int(failed.sum())) >= fewest:
                error, where = quoted(cells.commonest(failed).text), cells.rows_in_words(rows)
                message = f"{cells.name} has a spreadsheet's error, such as {error}, in {where}"
                yield Alert(AlertCheck.UNREADABLE, cells.name, cells.in_table(rows), message)
