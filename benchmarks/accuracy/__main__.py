"""python -m benchmarks.accuracy DATA_FOLDER [--part NAME] [--seed N]"""

import argparse
import warnings
from pathlib import Path

import oddrow
from benchmarks.accuracy import ablation, audits, cells, everyday, flags, loads, ranking, review
from benchmarks.tables import show

PARTS = {
    "ranking": ranking.run,
    "blame": ranking.blame,
    "review": review.run,
    "audits": audits.run,
    "everyday": everyday.run,
    "documented": everyday.documented,
    "flags": flags.run,
    "cells": cells.run,
    "ablation": ablation.run,
    "loads": loads.run,
}


def main() -> None:
    parser = argparse.ArgumentParser(description="Measure the default method's accuracy.")
    parser.add_argument("folder", type=Path, help="holds the folders that docs/benchmarks.md lists")
    parser.add_argument("--part", choices=PARTS, action="append", help="all unless given")
    parser.add_argument("--seed", type=int, default=0, help="draws the rows, and seeds every detector")
    parser.add_argument("--cache", type=Path, default=Path(".cache/peers"), help="keeps the peers' scores")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", oddrow.OddrowNotice)
    for part in arguments.part or PARTS:
        for title, table in PARTS[part](arguments.folder, arguments.seed, arguments.cache):
            show(title, table)


main()
