"""Fitting the two judges, and turning LightGBM's trees into data."""

import zlib
from collections.abc import Collection
from itertools import compress

import lightgbm
import numpy as np
import polars as pl

from oddrow.checks.cells.judge import Judge, Judges, dirt, probability
from oddrow.checks.cells.repairs import compared
from training.examples import Examples

_SHORT_TABLE = 500
"""Tables count alike whatever their length, but a cell of a shorter one counts for no more."""
_RISING = (
    "evidence", "node evidence", "marginal evidence", "relation evidence", "past the last bin", "plain z",
    "log z", "plain reach", "log reach", "plain gap", "log gap", "plain gap to bulk", "log gap to bulk",
    "outvoted", "order broken", "blame", "blame lead", "relation distance", "node gap", "node reach",
    "relation node gap", "relation node reach",
)  # fmt: skip
"""More of these never makes a cell less likely a slip."""


def fit(examples: list[Examples], seed: int) -> Judges:
    cells = pl.concat(
        [each.cells.with_columns(weight=_weights(each)) for each in examples], how="diagonal_relaxed"
    )
    labels, weights = cells["slip"].is_not_null().to_numpy(), cells["weight"].to_numpy()
    slip = _boosted(cells.drop("row", "column", "slip", "weight"), labels, weights, 500, seed, _RISING)

    tried = [each for each in examples if each.trials]
    trials = pl.concat([pl.DataFrame(compared(each.trials, slip)) for each in tried], how="diagonal_relaxed")
    repair = _boosted(trials, np.concatenate([each.right for each in tried]), None, 150, seed)
    return Judges(slip, repair, _dirt_weight(examples, labels, weights, seed))


def _weights(examples: Examples) -> pl.Series:
    """A simulated table has no errors of its own among its negatives, so its cells count double."""
    table = 2 if examples.table.startswith("simulated") else 1
    return examples.cells["weight"].cast(pl.Float64) * table * _SHORT_TABLE / max(examples.rows, _SHORT_TABLE)


def _dirt_weight(examples: list[Examples], labels: np.ndarray, weights: np.ndarray, seed: int) -> float:
    """The slope of a logistic regression on `dirt`, beside a judge that has not seen the tables."""
    held = np.array([zlib.crc32(each.table.encode()) % 3 == 0 for each in examples])
    in_held = np.repeat(held, [len(each.cells) for each in examples])
    cells = pl.concat([each.cells for each in compress(examples, ~held)], how="diagonal_relaxed")
    judge = _boosted(
        cells.drop("row", "column", "slip", "weight"), labels[~in_held], weights[~in_held], 120, seed, _RISING
    )
    parts = []
    for each in compress(examples, held):
        columns = each.cells["column"].to_numpy()
        log_odds = judge.log_odds(
            {name: each.cells[name].to_numpy() for name in judge.names if name in each.cells}, len(columns)
        )
        parts.append(
            [log_odds, dirt(log_odds, columns, each.cells["weight"].to_numpy(), each.rows, 1)[columns]]
        )
    log_odds, dirts = np.concatenate(parts, axis=1)
    terms, slopes = np.array([dirts, log_odds, np.ones(len(dirts))]), np.array([0.0, 1.0, 0.0])
    for _ in range(20):  # Newton's method
        chances = probability(slopes @ terms)
        curvature = (terms * weights[in_held] * chances * (1 - chances)) @ terms.T
        slopes += np.linalg.solve(curvature, terms @ (weights[in_held] * (labels[in_held] - chances)))
    return float(slopes[0] / slopes[1])


def _boosted(
    table: pl.DataFrame,
    labels: np.ndarray,
    weights: np.ndarray | None,
    trees: int,
    seed: int,
    rising: Collection[str] = (),
) -> Judge:
    names = sorted(table.columns)
    parameters = {
        "objective": "binary", "learning_rate": 40 / (trees + 50), "num_leaves": 36, "min_data_in_leaf": 80,
        "lambda_l2": 1.5, "feature_fraction": 0.25, "max_bin": 63, "max_delta_step": 3,
        "monotone_constraints": [int(name in rising) for name in names],
        "monotone_constraints_method": "intermediate",
        "seed": seed, "deterministic": True, "force_col_wise": True, "verbosity": -1,
    }  # fmt: skip
    data = lightgbm.Dataset(table.select(names).cast(pl.Float32).to_numpy(), labels, weight=weights)
    return as_data(lightgbm.train(parameters, data, trees), names)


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
