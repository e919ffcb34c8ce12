"""How marks leave the page: where the browser keeps them, the verdict file, and the command to run next."""

import hashlib
import json
import re
from itertools import count
from pathlib import Path
from typing import NamedTuple

import polars as pl

from oddrow.checks.wording import clipped
from oddrow.core.display import inert
from oddrow.outputs.outcome import Outcome
from oddrow.outputs.report.overview import Overview
from oddrow.tables import arrays
from oddrow.tables.writers.delimited import would_run

_LONGEST_HEADER, _LONGEST_COMMAND = 50_000, 2000
"""In characters."""


class Handover(NamedTuple):
    table: str
    """Tells this table from any other, so that its marks show on its own pages alone."""
    columns: list[str]
    """Those whose cells the page carries."""
    possible: bool
    """Whether these are all the columns, as a verdict file needs."""
    file: str
    command: str
    """Empty if the run was made in Python, or its command is too long to show."""
    verdicts: list[str]
    """The verdict files of this run, and then the new one."""

    @classmethod
    def of(cls, overview: Overview, page: str) -> "Handover":
        outcome = overview.outcome
        possible = sum(map(len, overview.names)) <= _LONGEST_HEADER
        earlier = outcome.table.other_inputs
        file = _new_name(outcome.table.name, {path.name for path in earlier})
        command = outcome.command_line("--verdicts", file, "--report", page)
        return cls(
            _fingerprint(outcome),
            overview.names if possible else overview.columns,
            possible,
            file,
            command if outcome.command and len(command) <= _LONGEST_COMMAND else "",
            [*map(str, earlier), file],
        )

    def data(self) -> dict[str, object]:
        """For the script."""
        names = self.columns if self.possible else []
        return {
            "table": self.table,
            "file": self.file,
            "names": names,
            "guarded": formula_like(names),
            "labels": [inert(clipped(name)) for name in self.columns],
        }


def formula_like(cells: list[str]) -> list[int]:
    """The places of the cells that get an apostrophe in a CSV file."""
    return pl.Series(would_run(arrays.texts(cells))).arg_true().to_list()


def _fingerprint(outcome: Outcome) -> str:
    """Of the table's name, its columns and the cells of every row."""
    summary, table = outcome.summary, outcome.table
    # The hashes are reduced by a prime first, so that their sum cannot overflow.
    cells = summary.rows and summary.store.query("SELECT SUM(exact % 1000000007) AS cells FROM marks").item()
    facts = [Path(table.name).name, table.schema.names, summary.rows, int(cells)]
    return hashlib.blake2b(json.dumps(facts).encode(), digest_size=12).hexdigest()


def _new_name(table: str, taken: set[str]) -> str:
    """Never that of an earlier verdict file, whose rows the page may no longer list."""
    stem = re.sub(r"[^\w-]+", "-", Path(table).name.partition(".")[0])[:40].strip("-") or "table"
    names = (f"{stem}-verdicts{f'-{turn}' * (turn > 1)}.csv" for turn in count(1))
    return next(name for name in names if name not in taken)
