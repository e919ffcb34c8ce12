"""Putting the page together, with each part that could grow held to its share of the size."""

import base64
import hashlib
import os
from collections.abc import Iterable
from functools import cache
from importlib.resources import files
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from oddrow.checks.wording import clipped, label
from oddrow.columns.inference import check_names
from oddrow.core.atomic import replacing
from oddrow.core.display import inert
from oddrow.engine.source import naming
from oddrow.outputs.outcome import Outcome
from oddrow.outputs.report.histogram import histogram
from oddrow.outputs.report.listing import Listing
from oddrow.tables import check_destination

_BYTES_FOR_ROWS = 3_600_000
_BYTES_FOR_COLUMNS = 400_000
_MOST_NOTICES = 20
_LONGEST_TEXT = 400


def write_report(outcome: Outcome, path: str | os.PathLike[str], id: str | None = None) -> None:
    """Write the page for a run. `id` is the column that names a row."""
    check_destination(path, outcome.table)
    with naming(outcome.table.name):
        check_names([id] if id else [], outcome.table.schema.names, "--id")
    page = _render(outcome, id or outcome.identifier)
    with replacing(path) as scratch:
        scratch.write_bytes(_encoded(page))


def _render(outcome: Outcome, identifier: str | None) -> str:
    templates, listing = _templates(), Listing(outcome, identifier)
    parts: Any = templates.get_template("parts.html").module
    readings = outcome.plan.schema.to_frame().iter_rows(named=True)
    columns = (parts.column(**line, blamed=listing.blamed[line["column"]]) for line in readings)
    rows = _within(_BYTES_FOR_ROWS, (parts.row(row, identifier) for row in listing.rows()))
    assets = files("oddrow.outputs.report") / "assets"
    style, script = ((assets / name).read_text("utf-8") for name in ("page.css", "page.js"))
    return templates.get_template("page.html").render(
        outcome=outcome,
        summary=outcome.summary,
        notices=outcome.notices[:_MOST_NOTICES],
        histogram=histogram(outcome.summary),
        listing=listing,
        rows=rows,
        flagged_listed=min(len(rows), listing.flagged),
        columns=_within(_BYTES_FOR_COLUMNS, columns),
        style=Markup(style),
        script=Markup(script),
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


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


def _printed(value: object) -> object:
    """Whatever a template prints is inert and bounded, even where the template forgets to see to it."""
    if isinstance(value, Markup) or not isinstance(value, str):
        return value
    return inert(value if len(value) <= _LONGEST_TEXT else value[: _LONGEST_TEXT - 3] + "...")


@cache
def _templates() -> Environment:
    templates = Environment(
        loader=PackageLoader("oddrow.outputs.report", "assets"),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_printed,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters.update(
        clipped=clipped,
        label=label,
        commas="{:,}".format,
        counted=lambda count, noun: f"{count:,} {noun}{'s' * (count != 1)}",
        css=lambda share: f"{100 * share:.4g}%",
        score=lambda score: f"{score:,.1f}" if abs(score) < 1e6 else f"{score:.1e}",
        share=lambda share: "under 0.01%" if 0 < share < 1e-4 else f"{100 * share:.{2 + (share >= 0.1)}g}%",
    )
    return templates
