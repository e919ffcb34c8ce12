"""Flags, confidence and cleaning on ordinary tables that the judge was not trained on."""

import json
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.metrics import average_precision_score

import oddrow
from benchmarks.accuracy.cells import repairs

_CONFIDENCES = [0.6, 0.7, 0.8, 0.9, 0.99]


def run(folder: Path, seed: int, cache: Path) -> Iterator[tuple[str, pl.DataFrame]]:
    slips = pl.read_csv(folder / "everyday" / "slips.csv", infer_schema=False).with_columns(
        pl.col("row").cast(pl.Int64), pl.col("text").fill_null("")
    )
    lines, findings = [], []
    for name in pl.read_csv(folder / "everyday" / "sources.csv").filter(use="test")["name"]:
        path = folder / "everyday" / f"{name}.csv.gz"
        table = pl.read_csv(path, infer_schema=False).fill_null("")
        line = {"untouched rows flagged, %": 100 * oddrow.scan(path, seed=seed).rows["is_outlier"].mean()}
        for protocol, planted in slips.filter(table=name).group_by("protocol", maintain_order=True):
            dirty = table.clone()
            for row, column, text in planted.select("row", "column", "text").iter_rows():
                dirty[row, column] = text
            with tempfile.TemporaryDirectory() as scratch:
                dirty.write_csv(Path(scratch, "table.csv"))
                result = oddrow.scan(Path(scratch, "table.csv"), seed=seed)
                cleaned = result.cleaned()
            flagged = (
                result.rows.with_row_index("row")
                .filter("is_outlier")
                .with_columns(pl.col("row").cast(pl.Int64))
            )
            found = len(planted.join(flagged, on=["row", "column"])) / len(planted)
            if protocol == ("habit",):
                line["habits found"] = found
                continue
            line |= {"slips found": found, "precision": flagged["row"].is_in(planted["row"].to_list()).mean()}
            line |= repairs(table, dirty, cleaned)
            first = result.findings.filter(pl.col("cause") != "repeat").unique("row", keep="first")
            findings.append(first.select("confidence", slip=pl.col("row").is_in(planted["row"].to_list())))
        lines.append(line)
    yield "Everyday test tables, mean over tables", pl.DataFrame(lines, infer_schema_length=None).mean()
    flags = pl.concat(findings)
    bands = flags.with_columns(band=np.searchsorted(_CONFIDENCES, flags["confidence"])).group_by("band")
    yield (
        "Confidence, with scattered slips",
        bands.agg(pl.len().alias("rows"), pl.mean("confidence"), pl.mean("slip").alias("hold a planted slip"))
        .sort("band")
        .drop("band"),
    )


def documented(folder: Path, seed: int, cache: Path) -> Iterator[tuple[str, pl.DataFrame]]:
    lines = []
    for name, record in json.loads((folder / "documented" / "errors.json").read_text()).items():
        rows = oddrow.scan(folder / "documented" / f"{name}.csv.gz", seed=seed).rows
        wrong = np.isin(np.arange(len(rows)), record["rows"])
        flagged = rows["is_outlier"].to_numpy()
        lines.append(
            (
                name,
                wrong.sum(),
                average_precision_score(wrong, rows["score"]),
                (flagged & wrong).sum(),
                (flagged & ~wrong).sum(),
            )
        )
    table = pl.DataFrame(
        lines,
        ["table", "rows with errors", "average precision", "flagged", "other rows flagged"],
        orient="row",
    )
    total = table.select(pl.lit("all").alias("table"), pl.exclude("table").sum()).with_columns(
        pl.col("average precision") / len(table)
    )
    yield "Tables with errors on record", pl.concat([table, total])
