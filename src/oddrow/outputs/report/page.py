"""Putting the page together, with each part that could grow held to its share of the size."""

import base64
import hashlib
import os
from collections.abc import Iterable
from functools import partial
from importlib.metadata import version
from importlib.resources import files
from typing import Any

from markupsafe import Markup

from oddrow.columns.inference import check_names
from oddrow.core.atomic import replacing
from oddrow.engine.source import naming
from oddrow.outputs.outcome import Outcome
from oddrow.outputs.report.handover import Handover
from oddrow.outputs.report.histogram import histogram
from oddrow.outputs.report.listing import Listing
from oddrow.outputs.report.markup import templates
from oddrow.outputs.report.overview import Overview
from oddrow.outputs.report.selection import select_rows
from oddrow.tables import check_destination

_BYTES_FOR_PAGE = 4_900_000
"""The manual promises under 5 MB. The rest is for the lines that say what was left out."""
_BYTES_FOR_COLUMNS = 400_000
_MOST_NOTICES, _MOST_ALERTS = 20, 50
_STYLES = ("page.css", "rows.css", "figures.css", "print.css")
_SCRIPTS = ("dom.js", "rows.js", "marks.js", "download.js", "list.js", "panel.js", "review.js")


def write_report(outcome: Outcome, path: str | os.PathLike[str], id: str | None = None) -> None:
    """Write the page for a run. `id` is the column that names a row."""
    check_destination(path, outcome.table)
    with naming(outcome.table.name):
        check_names([id] if id else [], outcome.table.schema.names, "--id")
    page = _render(Overview(outcome, id or outcome.identifier), os.fspath(path))
    with replacing(path) as scratch:
        scratch.write_bytes(_encoded(page))


def _render(overview: Overview, path: str) -> str:
    outcome, handover = overview.outcome, Handover.of(overview, path)
    parts: Any = templates().get_template("parts.html").module
    readings = outcome.plan.schema.to_frame().iter_rows(named=True)
    columns = (parts.column(**line, blamed=overview.blamed[line["column"]]) for line in readings)
    assets = files("oddrow.outputs.report") / "assets"
    style, script = (
        "\n".join((assets / name).read_text("utf-8") for name in names) for names in (_STYLES, _SCRIPTS)
    )
    selected = select_rows(overview)
    page = partial(
        templates().get_template("page.html").render,
        outcome=outcome,
        summary=outcome.summary,
        overview=overview,
        handover=handover,
        notices=outcome.notices[:_MOST_NOTICES],
        alerts=outcome.alerts[:_MOST_ALERTS],
        histogram=histogram(outcome.summary),
        from_file=selected is not None and "line" in selected.rows,
        columns=_within(_BYTES_FOR_COLUMNS, columns),
        version=version("oddrow"),
        style=Markup(style),
        script=Markup(script),
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
    empty = page(rows=[], flagged_listed=0)
    if selected is None:
        return empty
    listed = Listing(overview, handover).rows(selected)
    rows = _within(_BYTES_FOR_PAGE - len(_encoded(empty)), (parts.row(row, overview) for row in listed))
    kept = selected.rows.head(len(rows)).with_row_index("place")
    order = kept.sort("score", "row", descending=[True, False])["place"]
    return page(rows=[rows[place] for place in order], flagged_listed=kept["is_outlier"].sum())


def _within(budget: int, pieces: Iterable[Markup]) -> list[Markup]:
    """The first pieces, as many as fit in so many bytes."""
    kept = []
    for piece in pieces:
        budget -= len(_encoded(piece))
        if budget < 0:
            break
        kept.append(piece)
    return kept


def _encoded(text: str) -> bytes:
    return text.encode(errors="backslashreplace")  # A file name need not be valid Unicode.
