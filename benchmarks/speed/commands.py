"""Whole commands, from a CSV file to a Parquet file, start-up included."""

import compileall
import os
import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import NamedTemporaryFile, mkdtemp
from time import perf_counter
from typing import NamedTuple

import polars as pl

import oddrow
from benchmarks.speed import tables
from benchmarks.speed.rounds import Rounds

Figures = Iterator[tuple[str, pl.DataFrame]]

_EXAMPLE = Path(__file__).parents[2] / "examples" / "orders.csv"
# A child starts with its parent's peak memory, so a small process in between runs the command.
_MEASURE = """import resource, subprocess, sys
subprocess.run(sys.argv[2:], check=True, stdout=subprocess.DEVNULL)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss, file=open(sys.argv[1], "w"))"""


class Cost(NamedTuple):
    seconds: float
    gibibytes: float


def cost(name: str, source: Path, scratch: Path, fresh: bool = False) -> Cost:
    """Of one run of oddrow or a rival. A `fresh` run finds no compiled kernels."""
    out = str(scratch / "out.parquet")
    rival = [str(Path(__file__).with_name("rivals.py")), name, str(source), out]
    arguments = ["-m", "oddrow", "scan", str(source), "-o", out] if name == "oddrow" else rival
    environment = {"NUMBA_CACHE_DIR": mkdtemp(dir=scratch)} if fresh else {}
    with NamedTemporaryFile() as peak:
        command = [sys.executable, "-Sc", _MEASURE, peak.name, sys.executable, *arguments]
        start = perf_counter()
        subprocess.run(command, check=True, env=os.environ | environment)
        return Cost(perf_counter() - start, int(peak.read()) / 2**20)


def warm_up(scratch: Path) -> None:
    """Byte-compile oddrow, as pip does for the rivals when it installs them, and compile its kernels."""
    compileall.compile_dir(Path(oddrow.__file__).parent, quiet=1)
    cost("oddrow", _EXAMPLE, scratch)


def _compared(label: str, source: Path, scratch: Path) -> dict[str, object]:
    names = ("oddrow", "script", "isotree", "floor")
    seconds = Rounds.of({name: lambda name=name: cost(name, source, scratch).seconds for name in names})
    return {
        "table": label,
        "oddrow, s": seconds.median("oddrow"),
        **{f"{name} / oddrow": seconds.ratio(name, "oddrow") for name in ("script", "isotree")},
        "oddrow / floor": seconds.ratio("oddrow", "floor"),
    }


def large_tables(folder: Path) -> dict[str, tuple[tables.Maker, int]]:
    return {
        "KDD, 2,000,000 x 41": (tables.kdd(folder), 2_000_000),
        "categorical, 1,000,000 x 20": (tables.categorical, 1_000_000),
        "wide, 50,000 x 500": (tables.wide(500), 50_000),
    }


def files(folder: Path, scratch: Path) -> Figures:
    lines = [
        _compared(label, tables.write_csv(scratch / "in.csv", *case), scratch)
        for label, case in large_tables(folder).items()
    ]
    yield "CSV in, Parquet out", pl.DataFrame(lines)


def _tenfold(label: str, small: Path, large: Path, scratch: Path) -> dict[str, object]:
    peaks = []

    def scan(source: Path) -> float:
        seconds, gibibytes = cost("oddrow", source, scratch)
        peaks.append(gibibytes)
        return seconds

    seconds = Rounds.of({"small": partial(scan, small), "large": partial(scan, large)})
    return {
        "from, and to ten times as many": label,
        "from, s": seconds.median("small"),
        "to, s": seconds.median("large"),
        "ratio": seconds.ratio("large", "small"),
        "peak, GiB": max(peaks),
    }


def growth(folder: Path, scratch: Path) -> Figures:
    kdd = tables.kdd(folder)
    cases = {
        "1,000,000 rows of KDD": ((kdd, 1_000_000), (kdd, 10_000_000)),
        "50 columns, in 50,000 rows": ((tables.wide(50), 50_000), (tables.wide(500), 50_000)),
        "2,000 levels, in 200,000 rows": ((tables.sales(2000), 200_000), (tables.sales(20_000), 200_000)),
    }
    lines = [
        _tenfold(
            label,
            tables.write_csv(scratch / "small.csv", *small),
            tables.write_csv(scratch / "in.csv", *large),
            scratch,
        )
        for label, (small, large) in cases.items()
    ]
    yield "Time and peak memory of a scan", pl.DataFrame(lines)


def start(folder: Path, scratch: Path) -> Figures:
    seconds = Rounds.of(
        {
            "oddrow, first run (compiles)": lambda: cost("oddrow", _EXAMPLE, scratch, fresh=True).seconds,
            "oddrow": lambda: cost("oddrow", _EXAMPLE, scratch).seconds,
            "script": lambda: cost("script", _EXAMPLE, scratch).seconds,
        }
    )
    lines = [
        {"command": name, "seconds": seconds.median(name), "over the script's": seconds.ratio(name, "script")}
        for name in seconds
    ]
    yield "The example table", pl.DataFrame(lines)
