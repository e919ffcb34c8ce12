"""Rerun both papers' experiments. Prints Markdown tables, draws the plots, and exits 1 on a missed target."""

import argparse
import sys
import warnings
from pathlib import Path

from threadpoolctl import threadpool_limits

from benchmarks.papers import amcem_accuracy, amcem_scaling, energy_real, energy_stack, energy_synthetic
from benchmarks.papers.report import Report
from oddrow import OddrowNotice

PARTS = {
    "synthetic": energy_synthetic.run,
    "f-scores": energy_real.small_tables,
    "kdd": energy_real.kdd,
    "stack": energy_stack.run,
    "auc": amcem_accuracy.run,
    "times": amcem_scaling.run_times,
    "sampling": amcem_scaling.row_sampling,
}


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.papers", description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of the tables, or one that has it as papers/")
    parser.add_argument("--only", choices=PARTS, action="append", help="run this part; may be repeated")
    parser.add_argument("--images", type=Path, default=Path("docs/images"), help="where the plots go")
    arguments = parser.parse_args()
    folder = arguments.data / "papers" if (arguments.data / "papers").is_dir() else arguments.data
    if not any(folder.glob("*.schema.json")):
        parser.error(f"{folder} has no NAME.schema.json. docs/papers.md says what the folder must hold.")

    report = Report(arguments.images)
    with threadpool_limits(1), warnings.catch_warnings(action="ignore", category=OddrowNotice):
        for name in arguments.only or PARTS:
            print(f"\n## {name}", flush=True)
            PARTS[name](folder, report)
    return int(bool(report.missed))


if __name__ == "__main__":
    sys.exit(main())
