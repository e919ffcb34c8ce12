"""The AMCEM paper's run times, and row sampling on large tables. Times are processor time, on arrays."""

from collections.abc import Callable
from pathlib import Path
from time import process_time

import numpy as np
from scipy.stats import spearmanr

from benchmarks.papers.generated import latent_classes
from benchmarks.papers.report import Report
from benchmarks.papers.rivals.cnb import cnb
from benchmarks.papers.rivals.coded import Coded
from benchmarks.papers.rivals.fpof import fpof
from benchmarks.papers.rivals.single_type import isolation_forest
from oddrow.core.encoded import Encoded
from oddrow.detectors import AMCEM, Detector, Holoentropy

BASE = {"rows": 20_000, "columns": 10, "share": 0.02}
SWEEPS = {
    "rows": (5000, 20_000, 80_000, 320_000),
    "columns": (5, 10, 20, 40),
    "share": (0.01, 0.02, 0.05, 0.1, 0.2),
}
LARGE_SEEDS = range(3)


def run_times(folder: Path, report: Report) -> None:
    _seconds(1000, 3, 0.02)  # Compiles the kernels.
    with report.plot("amcem-times", 3) as panels:
        for axes, (varied, values) in zip(panels, SWEEPS.items(), strict=True):
            runs = [_seconds(**BASE | {varied: value}) for value in values]
            times = {name: [run[name] for run in runs] for name in runs[0]}
            report.table(f"seconds, by {varied}", values, times)
            for name, seconds in times.items():
                axes.loglog(values, seconds, "o-", label=name)
            axes.set(xlabel="share of outliers" if varied == "share" else varied, ylabel="seconds")
            axes.set_xticks(values, [f"{value:,}" for value in values])
            axes.set_xticks([], minor=True)
        panels[-1].legend(fontsize=8, loc="center left", bbox_to_anchor=(1, 0.5))


def row_sampling(folder: Path, report: Report) -> None:
    """Calls the detector itself, since `oddrow.fit` would hand it only a sample of such tables."""
    drawn, seconds, correlations = np.empty((2, len(LARGE_SEEDS)), int), np.empty((3, len(LARGE_SEEDS))), []
    for seed in LARGE_SEEDS:
        million, scores = latent_classes(1_000_000, 12, 0.01, seed), []
        fits = [("rows", million), ("rows", latent_classes(10_000_000, 12, 0.01, seed)), ("exact", million)]
        for place, (sampling, table) in enumerate(fits):
            start = process_time()
            scorer = AMCEM(sampling=sampling).fit(table, np.random.default_rng(seed))
            seconds[place, seed] = process_time() - start
            if sampling == "rows":
                drawn[place, seed] = sum(trace.drawn for trace in scorer.traces)
            if table is million:
                scores.append(scorer.score(million))
        correlations.append(spearmanr(*scores).statistic)
    rows = {
        "rows drawn, 1 million": map("{:,}".format, drawn[0]),
        "rows drawn, 10 million": map("{:,}".format, drawn[1]),
        "rank correlation with exact EM, 1 million": map("{:.4f}".format, correlations),
        "seconds to fit, 1 million": map("{:.1f}".format, seconds[0]),
        "seconds to fit, 10 million": map("{:.1f}".format, seconds[1]),
        "seconds to fit, 1 million, exact EM": map("{:.1f}".format, seconds[2]),
    }
    report.table("seed", LARGE_SEEDS, rows)
    report.check("the lowest rank correlation with exact EM", min(correlations), 0.99)
    report.check("the ratio of rows drawn, 1 million to 10 million", drawn[0].sum() / drawn[1].sum(), 2 / 3)


def _seconds(rows: int, columns: int, share: float) -> dict[str, float]:
    """To learn from a table and score it."""
    table = latent_classes(rows, columns, share, seed=0)
    coded = Coded(np.empty((rows, 0)), table.values.T.astype(np.int64) + 1, rows)
    methods = {
        "ITB-SP": _job(Holoentropy(), table),
        "ITB-SS": _job(Holoentropy("ss", picks=round(share * rows)), table),
        "AMCEM, exact": _job(AMCEM(sampling="exact"), table),
        "AMCEM, row sampling": _job(AMCEM(sampling="rows"), table),
        "FPOF": lambda: fpof(coded),
        "CNB": lambda: cnb(coded),
        "Forest on dummies": lambda: isolation_forest(coded.dummies(), rows, seed=0),
    }
    seconds = {}
    for name, method in methods.items():
        start = process_time()
        method()
        seconds[name] = process_time() - start
    return seconds


def _job(detector: Detector, table: Encoded) -> Callable[[], np.ndarray]:
    return lambda: detector.fit(table, np.random.default_rng(0)).score(table)
