"""Boosting trees with LightGBM, and turning them into a judge's arrays."""

from collections.abc import Collection, Sequence

import lightgbm
import numpy as np

from oddrow.checks.cells.judge import FEATURE, LEFT, MOST_LEAVES, Judge
from oddrow.checks.cells.measuring import Measured

_LARGEST = 1e30


def stacked(parts: Sequence[Measured]) -> Measured:
    """The cells of several tables, with every measurement that any has."""
    names = {
        name: line for line, name in enumerate(sorted({name for part in parts for name in part.names}), 1)
    }
    table = np.hstack([part.table[[0, *(part.names.get(name, 0) for name in names)]] for part in parts])
    rows, columns = (
        np.concatenate([getattr(part, field) for part in parts]) for field in ("rows", "columns")
    )
    return Measured(rows, columns, names, table)


def boosted(
    cells: Measured,
    labels: np.ndarray,
    weights: np.ndarray | None = None,
    start: np.ndarray | None = None,
    rising: Collection[str] = (),
    falling: Collection[str] = (),
    **settings: float,
) -> Judge:
    """The trees add to the log odds `start`. `settings` are LightGBM's."""
    names = list(cells.names)
    parameters = {
        "objective": "binary", "num_leaves": MOST_LEAVES, "max_depth": 7, "min_data_in_leaf": 80,
        "lambda_l2": 1.5, "feature_fraction": 0.25, "max_bin": 63, "max_delta_step": 3,
        "monotone_constraints": [(name in rising) - (name in falling) for name in names],
        "deterministic": True, "force_col_wise": True, "verbosity": -1,
    } | settings  # fmt: skip
    table = cells.table[list(cells.names.values())].T.clip(-_LARGEST, _LARGEST)
    return as_data(
        lightgbm.train(parameters, lightgbm.Dataset(table, labels, weight=weights, init_score=start)), names
    )


def as_data(booster: lightgbm.Booster, names: list[str]) -> Judge:
    nodes, values, used = [], [], {}

    def add(node: dict) -> int:
        place = len(nodes)
        nodes.append((-1, 0, 0, 0))
        values.append(node.get("leaf_value"))
        if "leaf_value" not in node:
            cut = min(node["threshold"], float(np.finfo(np.float32).max))
            # Rounded down, so that a 32-bit measurement falls on the side that it did.
            rounded = np.float32(cut)
            values[place] = np.nextafter(rounded, np.float32(-np.inf)) if float(rounded) > cut else rounded
            left, right = add(node["left_child"]), add(node["right_child"])
            # A measurement that was never missing is taken for 0 when it is.
            missing_left = node["default_left"] if node["missing_type"] == "NaN" else cut >= 0
            feature = used.setdefault(names[node["split_feature"]], len(used))
            nodes[place] = (feature, left, right, left if missing_left else right)
        return place

    roots = [add(tree["tree_structure"]) for tree in booster.dump_model()["tree_info"]]
    return Judge(
        tuple(used), np.array(roots, np.int32), np.array(nodes, np.int32), np.array(values, np.float32)
    )


def mean_of(judges: Sequence[Judge]) -> Judge:
    """One judge with the trees of all, whose log odds are the mean of theirs."""
    names = sorted({name for judge in judges for name in judge.names})
    roots, nodes, values, first = [], [], [], 0
    for judge in judges:
        own, inner = judge.nodes.copy(), judge.nodes[:, FEATURE] >= 0
        own[inner, FEATURE] = np.searchsorted(names, judge.names)[own[inner, FEATURE]]
        own[inner, LEFT:] += first
        roots.append(judge.roots + first)
        nodes.append(own)
        values.append(np.where(inner, judge.values, judge.values / len(judges)))
        first += len(own)
    return Judge(tuple(names), *map(np.concatenate, (roots, nodes, values)))
