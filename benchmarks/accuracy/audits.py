"""Whole ledgers: where the largest amounts rank, and how many of the highest sales reports are frauds."""

from collections.abc import Iterator
from pathlib import Path
from unittest.mock import patch

import numpy as np
import polars as pl

import oddrow
from benchmarks.accuracy.cases import cases
from oddrow.detectors.auto import fitting
from training.ranking import cross_validated

AMOUNTS = {"purchase_cards": "AMOUNT", "supplier_payments": "Amount"}


def run(folder: Path, seed: int, cache: Path) -> Iterator[tuple[str, pl.DataFrame]]:
    lines = []
    for name, column in AMOUNTS.items():
        result = oddrow.scan(path := folder / "ledgers" / f"{name}.csv.gz", seed=seed)
        amounts = result.model.encode(path).values[result.model.schema.spans[column].start]
        scores, row = result.rows["score"].to_numpy(), np.nanargmax(amounts)
        lines.append(
            (name, amounts[row], int((scores >= scores[row]).sum()), result.rows["is_outlier"].sum())
        )
    yield (
        "The largest amount",
        pl.DataFrame(lines, ["table", "amount", "place", "rows flagged"], orient="row"),
    )

    examples = cases(folder, seed, cache)
    weights = cross_validated(examples, seed)[[case.task.table for case in examples].index("sales_fraud")]
    sales, lines = pl.read_parquet(folder / "mixed" / "sales_fraud.parquet"), []
    for focus in ([], ["Val"]):
        with patch.object(fitting, "trained_weights", return_value=weights):
            result = oddrow.scan(sales.drop("is_outlier"), top=100, focus=focus, seed=seed)
        lines.append(
            {"focus": "".join(focus), "frauds": sales["is_outlier"].filter(result.rows["is_outlier"]).sum()}
        )
    yield "The top 100 of sales_fraud, with weights fitted without it", pl.DataFrame(lines)
