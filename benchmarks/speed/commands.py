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


def cost(name: str, source: Path, scratch: Path, **environment: str) -> Cost:
    """Of one run of oddrow or a rival."""
    out = str(scratch / "out.parquet")
    rival = [str(Path(__file__).with_name("rivals.py")), name, str(source), out]
    arguments = ["-m", "oddrow", "scan", str(source), "-o", out] if name == "oddrow" else rival
    with NamedTemporaryFile() as peak:
        command = [sys.executable, "-Sc", _MEASURE, peak.name, sys.executable, *arguments]
        start = perf_counter()
        subprocess.run(command, check=True, env=os.environ | environment)
        return Cost(perf_counter() - start, int(peak.read()) / 2**20)


def _quickest(names: tuple[str, ...], source: Path, scratch: Path, rounds: int) -> dict[str, Cost]:
    """The commands take turns, so that a slow spell of the machine falls on all of them."""
    runs = [{name: cost(name, source, scratch) for name in names} for _ in range(rounds)]
    return {name: min(run[name] for run in runs) for name in names}


def _compared(label: str, source: Path, scratch: Path) -> dict[str, object]:
    costs = _quickest(("oddrow", "script", "isotree", "floor"), source, scratch, 2)
    own = costs["oddrow"].seconds
    ratios = {f"{name} / oddrow": costs[name].seconds / own for name in ("script", "isotree")}
    return {"table": label, "oddrow, s": own, **ratios, "oddrow / floor": own / costs["floor"].seconds}


def files(folder: Path, scratch: Path) -> Figures:
    cases = {
        "KDD, 2,000,000 x 41": (tables.kdd(folder), 2_000_000),
        "categorical, 1,000,000 x 20": (tables.categorical, 1_000_000),
        "wide, 100,000 x 500": (tables.wide(500), 100_000),
    }
    lines = [
        _compared(label, tables.write_csv(scratch / "in.csv", *case), scratch)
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
        **_quickest(("oddrow", "script"), example, scratch, 7),
    }
    yield "The example table", pl.DataFrame([{"command": name, **c._asdict()} for name, c in seconds.items()])
