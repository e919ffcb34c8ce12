"""Whole commands, from a CSV file to a Parquet file, start-up included."""

import os
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import NamedTemporaryFile
from time import perf_counter
from typing import NamedTuple

import polars as pl

from benchmarks.speed import tables

Figures = Iterator[tuple[str, pl.DataFrame]]

# A child starts with its parent's peak memory, so a small process in between runs the command.
_MEASURE = """import resource, subprocess, sys
subprocess.run(sys.argv[2:], check=True, stdout=subprocess.DEVNULL)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss, file=open(sys.argv[1], "w"))"""


class Cost(NamedTuple):
    seconds: float
    gibibytes: float


def cost(name: str, source: Path, scratch: Path, repeats: int = 1, **environment: str) -> Cost:
    """Of oddrow or a rival: the quickest of a few runs."""
    out = str(scratch / "out.parquet")
    rival = [str(Path(__file__).with_name("rivals.py")), name, str(source), out]
    command = [
        sys.executable,
        *(["-m", "oddrow", "scan", str(source), "-o", out] if name == "oddrow" else rival),
    ]
    costs = []
    for _ in range(repeats):
        with NamedTemporaryFile() as peak:
            start = perf_counter()
            subprocess.run(
                [sys.executable, "-Sc", _MEASURE, peak.name, *command],
                check=True,
                env=os.environ | environment,
            )
            costs.append(Cost(perf_counter() - start, int(peak.read()) / 2**20))
    return min(costs)


def _compared(label: str, source: Path, scratch: Path, repeats: int) -> dict[str, object]:
    seconds = {
        name: cost(name, source, scratch, repeats).seconds
        for name in ("oddrow", "script", "isotree", "floor")
    }
    ratios = {f"{name} / oddrow": seconds[name] / seconds["oddrow"] for name in ("script", "isotree")}
    return {
        "table": label,
        "oddrow, s": seconds["oddrow"],
        **ratios,
        "oddrow / floor": seconds["oddrow"] / seconds["floor"],
    }


def files(folder: Path, scratch: Path) -> Figures:
    cases = {
        "KDD, 2,000,000 x 41": (tables.kdd(folder), 2_000_000),
        "categorical, 1,000,000 x 20": (tables.categorical, 1_000_000),
        "wide, 100,000 x 500": (tables.wide(500), 100_000),
    }
    lines = [
        _compared(label, tables.write_csv(scratch / "in.csv", *case), scratch, 2)
        for label, case in cases.items()
    ]
    yield "CSV in, Parquet out", pl.DataFrame(lines)


def growth(folder: Path, scratch: Path) -> Figures:
    cases = {
        "KDD, 1,000,000 rows": (tables.kdd(folder), 1_000_000),
        "KDD, 10,000,000 rows": (tables.kdd(folder), 10_000_000),
        "100,000 rows, 50 columns": (tables.wide(50), 100_000),
        "100,000 rows, 500 columns": (tables.wide(500), 100_000),
    }
    lines = [
        {"table": label, **cost("oddrow", tables.write_csv(scratch / "in.csv", *case), scratch)._asdict()}
        for label, case in cases.items()
    ]
    yield "Time and peak memory of a scan", pl.DataFrame(lines)


def start(folder: Path, scratch: Path) -> Figures:
    example = Path(__file__).parents[2] / "examples" / "orders.csv"
    seconds = {
        "oddrow, first run (compiles)": cost(
            "oddrow", example, scratch, NUMBA_CACHE_DIR=str(scratch / "empty")
        ),
        "oddrow": cost("oddrow", example, scratch, 5),
        "script": cost("script", example, scratch, 5),
    }
    yield "The example table", pl.DataFrame([{"command": name, **c._asdict()} for name, c in seconds.items()])
