"""Where the time of a scan goes."""

from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack, redirect_stdout
from io import StringIO
from pathlib import Path
from time import perf_counter
from unittest.mock import patch

import polars as pl

from benchmarks.speed import tables
from benchmarks.speed.commands import Figures, cost, large_tables
from oddrow.checks.cells.check import Slips
from oddrow.cli.commands import app
from oddrow.columns.schema import Schema
from oddrow.detectors.auto.scorer import AutoScorer
from oddrow.engine import learning, local
from oddrow.engine.scoring import BatchScorer
from oddrow.tables.delimited import DelimitedTable
from oddrow.tables.writers.parquet import ParquetOutput

_SURVEY = "count, sample and infer kinds"
_STAGES = {
    _SURVEY: [(learning, "survey")],
    "learn": [(local, "learn")],
    "parse": [(DelimitedTable, "parse"), (Schema, "parse")],
    "rank": [(AutoScorer, "score")],
    "judge": [(Slips, "find")],
    "reasons": [(BatchScorer, "results")],
    "write": [(ParquetOutput, "write")],
}
"""The functions of each. What they call counts with them, except that learning calls the first stage."""
_REST = "the rest"


def _seconds(source: Path, scratch: Path) -> Counter[str]:
    """Of each stage of one scan on one thread, without imports."""
    seconds: Counter[str] = Counter()
    running = [_REST]

    def timed(stage: str, function: Callable[..., object]) -> Callable[..., object]:
        def call(*arguments: object, **keywords: object) -> object:
            running.append(stage if running[-1] == _REST or stage == _SURVEY else running[-1])
            start = perf_counter()
            try:
                return function(*arguments, **keywords)
            finally:
                taken = perf_counter() - start
                seconds[running.pop()] += taken
                seconds[running[-1]] -= taken

        return call

    with ExitStack() as patches, redirect_stdout(StringIO()):
        for stage, functions in _STAGES.items():
            for owner, name in functions:
                patches.enter_context(patch.object(owner, name, timed(stage, getattr(owner, name))))
        arguments = ["scan", str(source), "-o", str(scratch / "out.parquet"), "--threads", "1"]
        start = perf_counter()
        app(arguments, obj={text: text for text in arguments}, standalone_mode=False)
    seconds[_REST] += perf_counter() - start
    return seconds


def stages(folder: Path, scratch: Path) -> Figures:
    columns = {"stage": [*_STAGES, _REST, "all", "script, on all cores"]}
    for label, case in large_tables(folder).items():
        source = tables.write_csv(scratch / "in.csv", *case)
        seconds = _seconds(source, scratch)
        own = [seconds[stage] for stage in (*_STAGES, _REST)]
        columns[label] = [*own, sum(own), cost("script", source, scratch).seconds]
    yield "Seconds of each stage on one thread", pl.DataFrame(columns)
