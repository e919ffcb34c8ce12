"""Throughput on Spark, with two executors of one core each on this machine."""

import os
import sys
from pathlib import Path
from time import perf_counter

import numpy as np
import polars as pl

import oddrow
from benchmarks.speed import tables
from benchmarks.speed.commands import Figures

ROWS = 1_000_000
CORES = 2


def spark(folder: Path, scratch: Path) -> Figures:
    from pyspark.sql import SparkSession

    os.environ |= {"SPARK_LOCAL_IP": "127.0.0.1", "PYSPARK_PYTHON": sys.executable}
    settings = {
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.driver.host": "127.0.0.1",
    }
    (scratch / "in").mkdir()
    for part in range(8):
        tables.kdd(folder)(np.random.default_rng(part), ROWS // 8).write_parquet(
            scratch / "in" / f"{part}.parquet"
        )
    with (
        SparkSession.builder.master(f"local-cluster[{CORES},1,1024]")
        .config(map=settings)
        .getOrCreate() as session
    ):
        table, models = session.read.parquet(str(scratch / "in")), []
        jobs = {
            "fit": lambda: models.append(oddrow.spark.fit(table)),
            "score and write": lambda: oddrow.spark.score(models[0], table).write.parquet(
                str(scratch / "out")
            ),
            "only read and write": lambda: table.write.parquet(str(scratch / "copy")),
        }
        lines = []
        for name, job in jobs.items():
            start = perf_counter()
            job()
            seconds = perf_counter() - start
            lines.append(
                {
                    "job": name,
                    "seconds": seconds,
                    "core-hours for a billion rows": CORES * seconds / ROWS * 1e9 / 3600,
                }
            )
    yield f"Spark, {ROWS:,} KDD rows in Parquet", pl.DataFrame(lines)
