"""Turning a file of each older format into one of the next. They work on plain JSON and arrays alone."""

from collections.abc import Callable
from typing import Any

from oddrow.model.container import Document


def _from_format_1(document: Document) -> Document:
    model, arrays = document.model, document.arrays
    calibration = model["calibration"]
    reference = arrays[calibration["reference"]]
    step = max(calibration["threshold"] - float(reference[len(reference) // 2]), 1.0) / 10
    changed = {
        "options": {},
        "settings": {},
        "columns": [_column_of_format_1(column) for column in model["columns"]],
        "unmodelled": [],
        "time": None,
        "moving": [],
        "history": None,
        "calibration": calibration | {"step": step},
        "checks": [{"check": "misfits"}, {"check": "outliers"}],
        "training": model["training"] | {"version": "0.1.0"},
    }
    return Document(2, model | changed, arrays)


def _column_of_format_1(column: dict[str, Any]) -> dict[str, Any]:
    added: dict[str, Any] = {"missing": []}
    if column["kind"] in ("number", "count"):
        unit = column["unit"].lower().removesuffix(".")
        added |= {"markers": [], "unit_spellings": [unit] if unit else []}
    elif column["kind"] == "datetime":
        added |= {"markers": [], "marker_day": None}
    elif column["kind"] in ("category", "binary"):
        added |= {"identifiers": False, "salt": ""}
    return column | added


MIGRATIONS: dict[int, Callable[[Document], Document]] = {1: _from_format_1}
