"""Turning a file of each older format into one of the next. They work on plain JSON and arrays alone.

The numbers here are frozen with their formats. They restate how the older one scored, or fill in what the
newer one added, and must not follow later changes to the code that learns.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from oddrow.model.container import Arrays, Document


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
        "verdicts": None,
        "calibration": calibration | {"step": step},
        "checks": [{"check": "misfits"}, {"check": "outliers"}],
        "training": model["training"] | {"version": "0.1.0"},
    }
    if model["method"] == "rbm":
        changed["scorer"] = model["scorer"] | {"above": None}
    if model["method"] == "auto":
        check, judge = _thresholds_as_a_judge(len(model["scorer"]["features"]), len(model["columns"]))
        scorer, rank = _rank_as_views(model["scorer"], arrays)
        changed |= {"scorer": scorer, "checks": [check], "calibration": calibration | {"step": 25.0}}
        arrays = arrays | judge | rank
    return Document(2, model | changed, arrays)


def _rank_as_views(scorer: dict[str, Any], arrays: Arrays) -> tuple[dict[str, Any], Arrays]:
    """Format 1's ranking score, as a weighted sum of format 2's views. Its cells count above their median."""
    conditionals, added = scorer["conditionals"], {}
    marginal, conditional, contrast, relation, level_contrast = arrays[scorer["cell_weights"]]
    for target, (grid, tree) in enumerate(zip(conditionals["grids"], conditionals["trees"], strict=True)):
        surprise = arrays[tree["surprise"]]
        if target < len(scorer["features"]):
            table = marginal * np.minimum(arrays[tree["evidence"]][0], 10) + conditional * surprise
            weight = contrast + level_contrast * (grid["type"] == "Levels")
            table += weight * np.logaddexp(0, 2 * (surprise - surprise[0] - 1.5)) / 2
        else:
            table = relation * (surprise - surprise.min(axis=1, keepdims=True))
            table[:, -1] = relation / 2
        added[f"term {target}"] = table.astype(np.float32)
    terms = [{"target": target, "table": name} for target, name in enumerate(added)]
    others = [*arrays[scorer["group_weights"]], 1.0, 0.0, 0.0]
    vectors = {
        "centres": np.array([scorer["cell_median"]] + [0.0] * len(others)),
        "spreads": np.ones(1 + len(others)),
        "below": np.array([0.0, *others]),
        "above": np.array([1.0, *others]),
    }
    # No view reaches this knee, so all stay linear.
    squeeze = {"knee": 1e9, "midpoint": 8 + scorer["group_median"], "width": 8.0}
    migrated = {
        "features": scorer["features"],
        "conditionals": conditionals,
        "views": {"sums": [{"terms": terms}], "groups": scorer["groups"], "machine": None, "baselines": []},
        "weighting": {name: f"rank {name}" for name in vectors} | squeeze,
    }
    return migrated, added | {f"rank {name}": vector for name, vector in vectors.items()}


def _thresholds_as_a_judge(features: int, columns: int) -> tuple[dict[str, Any], Arrays]:
    """One tree: a misfit is a slip, and so are the blamed cells of a row with enough evidence."""
    names = ["misfit", "blank where required", "row evidence", "blame lead", "blame"]
    enough, slip, no_slip = math.log(features) + 7.5, 2.0, -9.0
    tree = [  # A measurement, its cut or a leaf's log odds, and where to go if it is not above the cut.
        (0, 0.5, 2), (-1, slip + 1, 0),
        (1, 0.5, 4), (-1, slip + 1, 0),
        (2, enough, 10),
        (3, 0.0, 7), (-1, slip, 0),
        (4, 10.0, 9), (-1, slip / 2, 0),
        (-1, no_slip, 0), (-1, no_slip, 0),
    ]  # fmt: skip
    nodes = [(name, low, node + 1, low) for node, (name, _, low) in enumerate(tree)]
    arrays = {
        "judge roots": np.zeros(1, np.int32),
        "judge nodes": np.array(nodes, np.int32),
        "judge values": np.array([value for _, value, _ in tree], np.float32),
    }
    judge = {"names": names, **{field: f"judge {field}" for field in ("roots", "nodes", "values")}}
    check = {
        "check": "slips",
        "witnesses": [
            {"witness": "fit", "columns": {}},
            {"witness": "context", "ragged": {}, "least": 4.5},
            {"witness": "blame"},
        ],
        "judges": {"screen": judge, "cleared": -4.5, "slip": judge, "habit": None, "repair": None},
        "rates": None,
        "muted": [],
        "cleanness": 0.0,
        "floor": {"log_odds": 0.0, "cases": []},
        "distance_weight": 0.25,
        "widest": columns,
        "least_log_odds": -4.0,
        "cells_pooled": 2,
        "most_pooled": 0.95,
        "most_for_spelling": 3.0,
    }
    return check, arrays


def _column_of_format_1(column: dict[str, Any]) -> dict[str, Any]:
    added: dict[str, Any] = {"missing": []}
    if column["kind"] in ("number", "count"):
        unit = column["unit"].lower().removesuffix(".")
        added |= {"markers": [], "example": "", "unit_spellings": [unit] if unit else []}
        added |= {"currency": "", "clock": False}
    elif column["kind"] == "datetime":
        added |= {"markers": [], "example": "", "marker_day": None}
    elif column["kind"] in ("category", "binary"):
        added |= {"identifiers": False, "salt": ""}
    elif column["kind"] == "text":
        added |= {"any_number_is_usual": False}
    return column | added


MIGRATIONS: dict[int, Callable[[Document], Document]] = {1: _from_format_1}
