"""Fitting the two judges, and turning scikit-learn's trees into data."""

import numpy as np
import polars as pl
from sklearn.ensemble import HistGradientBoostingClassifier

from oddrow.checks.cells.judge import Judge, Judges
from oddrow.checks.cells.repairs import compared
from training.examples import Examples

_SHORT_TABLE = 500
"""Tables count alike whatever their length, but a cell of a shorter one counts for no more."""
_RISING = (
    "evidence", "node evidence", "marginal evidence", "relation evidence", "past the last bin", "plain z",
    "log z", "plain reach", "log reach", "plain gap", "log gap", "plain gap to bulk", "log gap to bulk",
    "outvoted", "order broken", "blame", "blame lead", "relation distance",
)  # fmt: skip
"""More of these never makes a cell less likely a slip."""


def fit(examples: list[Examples], seed: int) -> Judges:
    cells = pl.concat(
        [
            each.cells.with_columns(pl.col("weight") * _SHORT_TABLE / max(each.rows, _SHORT_TABLE))
            for each in examples
        ],
        how="diagonal_relaxed",
    )
    measurements = cells.drop("row", "slip", "weight")
    rising = {name: 1 for name in _RISING if name in measurements}
    slip = _boosted(
        measurements, cells["slip"].is_not_null(), cells["weight"], seed, max_iter=500, monotonic_cst=rising
    )

    tried = [each for each in examples if each.trials]
    trials = pl.concat([pl.DataFrame(compared(each.trials, slip)) for each in tried], how="diagonal_relaxed")
    right = pl.Series(np.concatenate([each.right for each in tried]))
    return Judges(slip, _boosted(trials, right, None, seed, max_iter=200))


def _boosted(
    table: pl.DataFrame, labels: pl.Series, weights: pl.Series | None, seed: int, **options
) -> Judge:
    table = table.select(
        sorted(name for name in table.columns if table[name].fill_nan(None).drop_nulls().n_unique() > 1)
    )
    if "monotonic_cst" in options:
        options["monotonic_cst"] = [options["monotonic_cst"].get(name, 0) for name in table.columns]
    model = HistGradientBoostingClassifier(
        learning_rate=0.07, max_leaf_nodes=28, min_samples_leaf=60, l2_regularization=10, max_features=0.25,
        max_bins=63, early_stopping=False, random_state=seed, **options,
    )  # fmt: skip
    values = table.to_numpy().astype(np.float32)
    model.fit(values, labels.to_numpy(), None if weights is None else weights.to_numpy())
    judge = as_data(model, table.columns)
    few = slice(None, None, 50)
    if not np.allclose(
        judge.log_odds(dict(zip(table.columns, values[few].T, strict=True)), len(values[few])),
        model.decision_function(values[few]),
        atol=1e-3,
    ):
        raise RuntimeError("scikit-learn's trees are no longer laid out as they are read here")
    return judge


def as_data(model: HistGradientBoostingClassifier, names: list[str]) -> Judge:
    trees = [predictors[0].nodes for predictors in model._predictors]
    roots = np.cumsum([0, *map(len, trees)])[:-1]
    nodes, offsets = np.concatenate(trees), np.repeat(roots, [len(tree) for tree in trees])
    leaf, left, right = nodes["is_leaf"] == 1, nodes["left"] + offsets, nodes["right"] + offsets
    used, features = np.unique(nodes["feature_idx"][~leaf], return_inverse=True)
    table = np.column_stack(
        [np.full(len(nodes), -1), left, right, np.where(nodes["missing_go_to_left"], left, right)]
    )
    table[~leaf, 0], table[leaf, 1:] = features, 0
    # Rounded down, so that a 32-bit measurement falls on the side that it did.
    cuts = nodes["num_threshold"].clip(max=np.finfo(np.float32).max)
    rounded = cuts.astype(np.float32)
    rounded = np.where(rounded > cuts, np.nextafter(rounded, np.float32(-np.inf)), rounded)
    values = np.where(leaf, nodes["value"], rounded).astype(np.float32)
    base = float(model._baseline_prediction.item())
    return Judge(
        tuple(names[place] for place in used), roots.astype(np.int32), table.astype(np.int32), values, base
    )
