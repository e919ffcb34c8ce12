"""python -m benchmarks.speed DATA_FOLDER [--part NAME]"""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.speed import cluster, commands, frames, stages
from benchmarks.tables import show

PARTS = {
    "start": commands.start,
    "files": commands.files,
    "stages": stages.stages,
    "growth": commands.growth,
    "frames": frames.frames,
    "spark": cluster.spark,
}


def main() -> None:
    parser = argparse.ArgumentParser(
        description="Measure speed and memory. Needs Linux and 2 GB of scratch space."
    )
    parser.add_argument("folder", type=Path, help="holds papers/kdd99_10.parquet")
    parser.add_argument("--part", choices=PARTS, action="append", help="all unless given")
    arguments = parser.parse_args()
    with TemporaryDirectory() as scratch:
        commands.warm_up(Path(scratch))
        for part in arguments.part or PARTS:
            for title, table in PARTS[part](arguments.folder, Path(scratch)):
                show(title, table, decimals=2)


main()
