"""What a spreadsheet did to many rows: a formula failed, or labels became dates."""

from collections.abc import Iterator

from oddrow.checks.sampled import Sampled, quoted
from oddrow.columns.category import Category
from oddrow.columns.sheet_errors import is_sheet_error
from oddrow.core.alerts import Alert, AlertCheck

_MONTH = "(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)"
_SHEET_DATE = rf"^(?:\d\d?-{_MONTH}|{_MONTH}-\d\d)$"
"""What a spreadsheet shows for 5-9, 3/4 or 10-14."""
_RANGE = r"^(?:\d\d?[-/]\d{1,3}|[<>]=? ?\d+|\d+\+)$"


def sheet_errors(sample: Sampled, fewest: float) -> Iterator[Alert]:
    for cells in sample.columns():
        if cells.misfit.sum() >= fewest:
            own = cells.parsed.cells
            failed = own.spread(is_sheet_error(own.text))
            if (rows := int(failed.sum())) >= fewest:
                error, where = quoted(cells.commonest(failed).text), cells.rows_in_words(rows)
                message = f"{cells.name} has a spreadsheet's error, such as {error}, in {where}"
                yield Alert(AlertCheck.UNREADABLE, cells.name, cells.in_table(rows), message)


def sheet_dates(sample: Sampled, fewest: float) -> Iterator[Alert]:
    """Dates among ranges or fractions."""
    for cells in sample.columns(Category):
        own = cells.parsed.cells
        dates = own.spread(own.text.str.contains(_SHEET_DATE).to_numpy())
        if (rows := int(dates.sum())) >= fewest:
            ranges = own.spread(own.text.str.contains(_RANGE).to_numpy())
            if 2 * ranges.sum() > len(cells) - cells.blank.sum() - rows:
                message = (
                    f"{cells.name} seems turned into dates by a spreadsheet in {cells.rows_in_words(rows)}, "
                    f"such as {quoted(cells.commonest(dates).text)} among labels like "
                    f"{quoted(cells.commonest(ranges).text)}"
                )
                yield Alert(AlertCheck.FORM, cells.name, cells.in_table(rows), message)
