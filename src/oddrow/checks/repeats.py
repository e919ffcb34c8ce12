"""Rows that repeat an earlier one: exactly, but for an identifier, or in the columns of a key."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import polars as pl
import pyarrow as pa

from oddrow.checks.fingerprints import hashes, pairs_by_chance, row_hashes
from oddrow.checks.loads.volume import Hours
from oddrow.checks.marks import Marks
from oddrow.checks.sampled import Sampled, as_percent
from oddrow.checks.wording import listed
from oddrow.columns.blanks import is_blank
from oddrow.columns.cells import Cells
from oddrow.columns.number import Number
from oddrow.columns.schema import Parsed, Schema
from oddrow.columns.text import Text
from oddrow.core.alerts import Alert, AlertCheck
from oddrow.core.arrays import Floats, Ints
from oddrow.core.cached import cached_property
from oddrow.core.display import counted
from oddrow.core.findings import Cause
from oddrow.detectors.scales import HUGE
from oddrow.settings import Settings

_BY_CHANCE = 0.05
"""Repeats are reported if chance explains at most this share of the pairs of equal rows: the usual 5%."""
_BY_NATURE = 0.1
"""With more of its rows in sets of uneven sizes, a table lists things that are just alike. A judgement."""
_FEWEST_SETS = 20
"""So many sets all have an even size by chance once in a million."""
_SETS_KEPT = 100
"""For the summary and the report. The findings have every set."""
_ORDER = "stake DESC, size DESC, first_row"
_GROUP = pl.format("repeat of row {}", "first_row")


class Grouping(NamedTuple):
    """The sets of rows that share one of their marks."""

    mark: str
    name: str
    """Its key in `History.repeats`."""
    sets: pl.DataFrame
    """For each `size` of set, and `at_hour` of its last row: how many `sets` there are."""

    @property
    def repeats(self) -> int:
        return int(((self.sets["size"] - 1) * self.sets["sets"]).sum())

    @property
    def pairs(self) -> float:
        size = self.sets["size"].cast(pl.Float64)
        return float((size * (size - 1) / 2 * self.sets["sets"]).sum())

    def is_all_copies(self, rows: int) -> bool:
        """Whether a table of so many rows is a smaller one, twice or more times over."""
        size, sets = self.sets["size"].to_numpy(), self.sets["sets"].to_numpy()
        return bool(sets.sum() >= _FEWEST_SETS and size @ sets == rows and np.gcd.reduce(size) > 1)

    def by_hour(self) -> Hours:
        rows = (pl.col("size") - 1) * pl.col("sets")
        hours = self.sets.group_by(pl.col("at_hour").fill_null(0)).agg(rows=rows.sum()).sort("at_hour")
        return Hours(hours["at_hour"].to_numpy(), hours["rows"].to_numpy())


@dataclass(frozen=True)
class RepeatSearch:
    """Marks each row with a hash of all its cells, `exact`, and one of fewer, `loose`."""

    schema: Schema
    key: tuple[str, ...]
    amount: str | None
    """The number whose sum is at stake."""
    ignoring: bool

    @classmethod
    def of(cls, schema: Schema, settings: Settings) -> Self:
        amounts = [n for n in settings.focus if n in schema.kinds and isinstance(schema[n], Number)]
        return cls(schema, settings.key, next(iter(amounts), None), bool(settings.ignore))

    @cached_property
    def _identifiers(self) -> list[str]:
        names = [c.name for c in self.schema if isinstance(c, Text) and c.identifier]
        return names if len(names) < len(self.schema.columns) and not self.key else []

    def marks(self, cells: pa.RecordBatch, parsed: Parsed) -> dict[str, Ints | Floats]:
        rows = len(cells)
        exact = row_hashes(self._hashes(parsed, self._others), rows)
        marks: dict[str, Ints | Floats] = {}
        if self._identifiers:
            marks["loose"], exact = exact, exact + row_hashes(self._hashes(parsed, self._identifiers), rows)
        if self.key:
            key = [Cells.of(cells[name]) for name in self.key]
            # As in a database, a key with a blank in it equals no other.
            blank = np.any([part.spread(is_blank(part.text)) for part in key], axis=0)
            own = row_hashes(hashes(dict(enumerate(key, len(self.schema.columns)))), rows)
            marks["loose"] = np.where(blank, exact, own)
        if self.amount:
            marks["amount"] = np.nan_to_num(parsed.columns[self.amount].numbers).clip(-HUGE, HUGE)
        return marks | {"exact": exact}

    @cached_property
    def _others(self) -> list[str]:
        return [column.name for column in self.schema if column.name not in self._identifiers]

    def _hashes(self, parsed: Parsed, names: list[str]) -> Iterator[Ints]:
        return hashes({self.schema.places[name]: parsed.columns[name].cells for name in names})

    def groupings(self, marks: Marks) -> list[Grouping]:
        """The exact one, and then any looser one."""
        loose = listed([*self.key]) if self.key else "identifier"
        names = {"exact": "exact"} | ({"loose": loose} if self.key or self._identifiers else {})
        sql = """SELECT size, at_hour, COUNT(*) AS sets FROM (
            SELECT COUNT(*) AS size, MAX(at_hour) AS at_hour FROM marks GROUP BY {} HAVING COUNT(*) > 1
        ) AS repeated GROUP BY size, at_hour"""
        return [
            Grouping(mark, name, marks.query(sql.format(mark)).cast(pl.Int64)) for mark, name in names.items()
        ]

    def find(self, groupings: list[Grouping], sample: Sampled) -> "Repeats | None":
        """The loosest repeats that chance does not explain."""
        exact, loose, rows = groupings[0], groupings[-1], sample.table_rows
        if self.key:
            return Repeats(self, loose, rows, 1.0) if loose.repeats else None
        if loose.repeats > exact.repeats and not _by_nature(loose, rows):
            chance = pairs_by_chance(self._hashes(sample.parsed, self._others), rows) / (
                loose.pairs - exact.pairs
            )
            if chance <= _BY_CHANCE:
                return Repeats(self, loose, rows, 1 - chance)
        if exact.is_all_copies(rows):
            return Repeats(self, exact, rows, 1.0)
        if exact.repeats and not _by_nature(exact, rows):
            chance = pairs_by_chance(self._hashes(sample.parsed, list(self.schema.kinds)), rows) / exact.pairs
            if chance <= _BY_CHANCE:
                return Repeats(self, exact, rows, 1 - chance)
        return None

    def likeness(self, exact: bool) -> str:
        """Completes "rows that ..."."""
        if exact:
            return "are identical" + " but for ignored columns" * self.ignoring
        return f"share {listed([*self.key])}" if self.key else f"differ only in {listed(self._identifiers)}"


def _by_nature(grouping: Grouping, rows: int) -> bool:
    """Copying makes sets of one size, mostly pairs. Things that are just alike come in sets of any size."""
    by_size = (
        grouping.sets.group_by("size")
        .agg(pl.col("sets").sum())
        .sort("sets", "size", descending=[True, False])
    )
    return bool((by_size["size"] * by_size["sets"])[1:].sum() > _BY_NATURE * rows)


@dataclass(frozen=True)
class Repeats:
    """The repeats that are reported."""

    search: RepeatSearch
    grouping: Grouping
    table_rows: int
    confidence: float

    def alert(self, marks: Marks, usual_share: float | None) -> Alert:
        search, repeats = self.search, self.grouping.repeats
        message = f"{counted(repeats, 'row')} ({as_percent(repeats / self.table_rows)}"
        message += ")" if usual_share is None else f", usually {as_percent(usual_share)})"
        message += f" repeat{'s' * (repeats == 1)} an earlier row, in "
        message += f"{counted(int(self.grouping.sets['sets'].sum()), 'set')} of rows that "
        message += search.likeness(self.grouping.mark == "exact")
        if search.amount:
            stake = marks.query(f"SELECT SUM(stake) AS stake FROM ({self._sets()}) AS repeated").item()
            message += f"; {_money(stake)} of {search.amount} is at stake"
        return Alert(AlertCheck.REPEAT, search.key[0] if len(search.key) == 1 else None, repeats, message)

    def largest(self, marks: Marks) -> pl.DataFrame:
        """The first sets: group, row and line of the first row, rows, at_stake and reason."""
        sets = marks.query(f"SELECT * FROM ({self._sets()}) AS repeated ORDER BY {_ORDER} LIMIT {_SETS_KEPT}")
        return sets.select(
            group=_GROUP,
            row=pl.col("first_row").cast(pl.Int64),
            file=pl.col("first_file").cast(pl.String),
            line=pl.col("first_line").cast(pl.Int64),
            rows=pl.col("size").cast(pl.Int64),
            at_stake=pl.col("stake").cast(pl.Float64) if self.search.amount else pl.lit(None, pl.Float64),
            reason=self._said(sets),
        )

    @property
    def members(self) -> str:
        """The query whose result `findings` takes: every row of every set, in order."""
        return f"""SELECT * FROM (
            SELECT marks.at_row, marks.at_file, marks.at_line, marks.label, repeated.size, repeated.first_row,
                repeated.first_file, repeated.first_line, repeated.identical, repeated.total, repeated.stake
            FROM marks JOIN ({self._sets()}) AS repeated ON marks.{self.grouping.mark} = repeated.shared
        ) AS members ORDER BY {_ORDER}, at_row"""

    def findings(self, members: pl.DataFrame) -> pl.DataFrame:
        """The columns of a finding, with `file`, `line` and `id`."""
        elsewhere = pl.when(pl.col("first_file") != pl.col("at_file")).then(" of " + pl.col("first_file"))
        earlier = pl.format("repeats line {}{}: ", "first_line", elsewhere.otherwise(pl.lit("")))
        start = (
            pl.when(pl.col("at_row") == pl.col("first_row"))
            .then(pl.lit("is repeated later: "))
            .otherwise(earlier.fill_null("repeats an earlier row: "))
        )
        nothing = pl.lit(None, pl.String)
        return members.cast({"at_file": pl.String, "first_file": pl.String}).select(
            row=pl.col("at_row"),
            file=pl.col("at_file"),
            line=pl.col("at_line").cast(pl.Int64),
            column=nothing,
            value=nothing,
            cause=pl.lit(Cause.REPEAT.value),
            confidence=pl.lit(self.confidence, pl.Float64),
            suggestion=nothing,
            reason=start + pl.lit(self._said(members)),
            group=_GROUP,
            id=pl.col("label").cast(pl.String),
        )

    def _sets(self) -> str:
        mark, amount = self.grouping.mark, "amount" if self.search.amount else "0"
        return f"""SELECT sets.shared, sets.size, sets.first_row, sets.lowest = sets.highest AS identical,
                sets.total, marks.at_file AS first_file, marks.at_line AS first_line,
                ROUND(sets.total - {amount}, 4) AS stake
            FROM marks JOIN (
                SELECT {mark} AS shared, COUNT(*) AS size, MIN(at_row) AS first_row, MIN(exact) AS lowest,
                    MAX(exact) AS highest, {"SUM(amount)" if self.search.amount else "COUNT(*) * 0"} AS total
                FROM marks GROUP BY {mark} HAVING COUNT(*) > 1
            ) AS sets ON marks.at_row = sets.first_row"""

    def _said(self, sets: pl.DataFrame) -> pl.Series:
        def said(size: int, identical: bool, total: float, stake: float) -> str:
            words = f"{size:,} rows {self.search.likeness(identical)}"
            if not self.search.amount:
                return words
            return f"{words}; {self.search.amount} adds up to {_money(total)}, with {_money(stake)} at stake"

        facts = sets.select("size", "identical", "total", "stake")
        distinct = facts.unique()
        words = distinct.with_columns(
            said=pl.Series([said(*row) for row in distinct.iter_rows()], dtype=pl.String)
        )
        return facts.join(words, on=facts.columns, how="left", maintain_order="left")["said"]


def _money(amount: float) -> str:
    return f"{amount:,.2f}".removesuffix(".00") if 1 <= abs(amount) < 1e15 else f"{amount:.3g}"
