"""python -m training DATA_FOLDER [--seed N]: rebuild the judges from the `train` tables of everyday/."""

import argparse
import multiprocessing
import os
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from importlib.resources import files
from itertools import chain
from pathlib import Path

import polars as pl

from oddrow.checks.cells.judge import packed
from training import judges
from training.examples import Examples, examples_of
from training.spoiling import INVENTED


def gathered(folder: Path, seed: int) -> list[Examples]:
    names = pl.read_csv(folder / "everyday" / "sources.csv").filter(use="train")["name"]
    paths = [folder / "everyday" / f"{name}.csv.gz" for name in names]
    os.environ |= {"POLARS_MAX_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}  # The workers take a core each.
    with ProcessPoolExecutor(mp_context=multiprocessing.get_context("spawn")) as workers:
        tables = workers.map(partial(examples_of, seed=seed), [*paths, *INVENTED])
        return sorted(chain.from_iterable(tables), key=lambda each: each.table)


def main() -> None:
    parser = argparse.ArgumentParser(description="Train the judges, and write them into the package.")
    parser.add_argument("folder", type=Path, help="holds everyday/, with its sources.csv")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    examples = gathered(arguments.folder, arguments.seed)
    target = Path(str(files("oddrow.checks.cells") / "judges.msgpack.gz"))
    size = target.write_bytes(packed(judges.fit(examples, arguments.seed)))
    print(f"Wrote {target}: {size:,} bytes, from {sum(len(each.cells) for each in examples):,} cells")


if __name__ == "__main__":
    main()
