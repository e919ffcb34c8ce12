"""Putting slips into a table, and legitimate minorities that look like slips."""

import re
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date, timedelta
from functools import cached_property
from itertools import permutations

import numpy as np
import polars as pl
from numpy.random import Generator

from oddrow.columns.base import Column
from oddrow.columns.blanks import means_blank
from oddrow.columns.category import Category
from oddrow.columns.cells import Cells
from oddrow.columns.datetime import Datetime
from oddrow.columns.number import Number
from oddrow.columns.schema import Schema
from training import slips
from training.slips import Place, Slip

_PLAIN_NUMBER = re.compile(r"-?\d+(\.\d+)?")

Truth = dict[tuple[int, str], tuple[str, str]]
"""For each row and column with a slip: the true cell, and the slip's name."""


@dataclass
class Planter:
    cells: dict[str, list[str]]
    schema: Schema
    rng: Generator
    truth: Truth = field(default_factory=dict)
    _values: dict[str, np.ndarray] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(next(iter(self.cells.values())))

    def contradict(self, share: float, rows: np.ndarray) -> None:
        """One category takes its values from other rows, as after a faulty join."""
        if categories := [column for column in self.schema if isinstance(column, Category)]:
            column = categories[self.rng.integers(len(categories))]
            for row in self.rng.permutation(rows)[: max(1, round(share * len(rows)))].tolist():
                any(self._apply(slips.other_row, column, row, 0) for _ in range(10))

    def scatter(self, share: float, rows: np.ndarray, only: Collection[Slip] = ()) -> None:
        """Slips of every sort, or `only` of some where a column has any of them, each in a row of its own."""
        for row in self.rng.permutation(rows)[: max(1, round(share * len(rows)))].tolist():
            if not only and self.rng.random() < 0.06:
                self._misplace([row])
            elif self._ordered and self.rng.random() < (0.4 if slips.other_row in only else 0.1):
                self._reverse(row)
            else:
                for _ in range(10):
                    column = self._column()
                    if self._apply(self._slip(column, only, 1000), column, row, self._seed()):
                        break

    def habit(self, share: float, rows: np.ndarray, only: Column | None = None) -> None:
        """One column, wrong in one way in many rows. An unknown is often unknown in further columns too."""
        count = max(2, round(share * len(rows)))
        if not only and self.rng.random() < 0.06:
            self._misplace(self.rng.permutation(rows)[:count].tolist())
            return
        for _ in range(10):
            column, seed = only or self._column(), self._seed()
            slip = self._slip(column, slips.HABITS, 3)
            # What is unknown is seldom so at random.
            leaning = slip in slips.FILLERS and self.rng.random() < 0.4
            chosen = (self._leaning(rows, column) if leaning else self.rng.permutation(rows))[:count]
            if self.rng.random() < 0.15:  # One bad batch, not one bad clerk.
                chosen = np.roll(rows, -self.rng.integers(len(rows)))[: len(chosen)]
            if sum(self._apply(slip, column, row, seed) for row in chosen.tolist()):
                break
        while (
            not only and slip in (slips.zero, slips.number_filler, slips.nines) and self.rng.random() < 0.45
        ):
            if isinstance(other := self._column(), Number):
                for row in chosen[self.rng.random(len(chosen)) < self.rng.uniform(0.4, 1.3)].tolist():
                    self._apply(slip, other, row, seed)

    def minority(self) -> None:
        """A small group of rows that differ, and that another column marks. A few strays lack the mark."""
        rng, count = self.rng, max(5, round(np.exp(self.rng.uniform(np.log(0.005), np.log(0.1))) * len(self)))
        rows = rng.permutation(len(self))[:count]
        numbers = [column for column in self.schema if isinstance(column, Number)]
        mark = rng.choice(["level", "code", "day", "flag"])
        if mark == "day":
            first, step = (
                date(2015, 1, 1) + timedelta(days=int(rng.integers(3000))),
                max(1, len(self) // int(rng.integers(200, 1500))),
            )
            days = [first + timedelta(days=row // step) for row in range(len(self))]
            shift, due = int(rng.choice([0, 0, 1])), int(rng.choice([1, 1, 1, 15, 25]))
            rows = np.flatnonzero([(day + timedelta(days=shift)).day == due for day in days])
            self.cells["booked"] = list(map(str, days))
        else:
            usual, rare = {
                "level": (lambda row: f"sort {'ABCD'[row % int(1 + count % 4)]}", lambda row: "special"),
                "code": (
                    lambda row: str(500_000 + row // (1 + count % 9)),
                    lambda row: f"{'CRX'[count % 3]}{500_000 + row // (1 + count % 9)}",
                ),
                "flag": (lambda row: "0", lambda row: "1"),
            }[mark]
            name, group = {"level": "sort", "code": "document", "flag": "flag"}[mark], set(rows.tolist())
            self.cells[name] = [(rare if row in group else usual)(row) for row in range(len(self))]
        if len(rows) < 5:
            return
        of_numbers = numbers and rng.random() < 0.7
        chosen = numbers if of_numbers else [column for column in self.schema if self._sort(column) == "text"]
        ways = slips.NUMBERS_OF_A_MINORITY if of_numbers else slips.TEXTS_OF_A_MINORITY
        for column in [chosen[place] for place in rng.permutation(len(chosen))[: rng.integers(1, 3)]]:
            slip, seed = ways[rng.integers(len(ways))], self._seed()
            for row in rows.tolist():
                self._apply(slip, column, row, seed)
                self.truth.pop((row, column.name), None)
            for row in np.setdiff1d(rng.integers(len(self), size=rng.integers(4)), rows).tolist():
                self._apply(slip, column, row, seed)

    def credits(self, share: float) -> None:
        """Amounts that are rightly negative, as refunds are. Some sorts of row have far more than others."""
        amounts = [
            c for c in self.schema if isinstance(c, Number) and len(np.unique(self._all_values(c))) > 50
        ]
        if amounts and len(self.schema.columns) > 1:
            column = amounts[self.rng.integers(len(amounts))]
            for row in self._leaning(np.arange(len(self)), column)[
                : max(10, round(share * len(self)))
            ].tolist():
                self._apply(slips.wrong_sign, column, row, 0)
                self.truth.pop((row, column.name), None)

    def _leaning(self, rows: np.ndarray, column: Column) -> np.ndarray:
        """The rows in a random order, with some values of a category, or another column, mostly early."""
        others = [each for each in self.schema if each is not column] or [column]
        others = [each for each in others if isinstance(each, Category)] or others
        other = others[self.rng.integers(len(others))]
        if isinstance(other, Number | Datetime):
            groups = np.argsort(np.argsort(self._all_values(other))) * 5 // len(self)
        else:
            groups = np.unique(self.cells[other.name], return_inverse=True)[1]
        keys = self.rng.normal(0, 2.5, groups.max() + 1)[groups[rows]] + self.rng.gumbel(size=len(rows))
        return rows[np.argsort(-keys)]

    def frame(self) -> pl.DataFrame:
        return pl.DataFrame(self.cells)

    def _misplace(self, rows: list[int]) -> None:
        """Two cells change places, or some move one column along."""
        names = list(self.schema.kinds)
        first = int(self.rng.integers(len(names)))
        moved = names[first : first + self.rng.choice([2, 2, 2, 3, 4])]
        for row in rows:
            given = [self.cells[name][row] for name in moved]
            for name, text in zip(moved, [*given[1:], given[0]], strict=True):
                self._set(row, self.schema[name], text, "misplaced")

    @cached_property
    def _ordered(self) -> list[tuple[Column, Column, float]]:
        """The pairs of dates that are in order in every row, and how far apart they usually are."""
        dates = [column for column in self.schema if isinstance(column, Datetime)]
        pairs = [(a, b, self._all_values(b) - self._all_values(a)) for a, b in permutations(dates, 2)]
        return [
            (a, b, np.nanmedian(gaps)) for a, b, gaps in pairs if (gaps > 0).any() and not (gaps < 0).any()
        ]

    def _reverse(self, row: int) -> None:
        """An end a little before its start."""
        start, end, usual = self._ordered[self.rng.integers(len(self._ordered))]
        column, other, sign = (end, start, -1) if self.rng.random() < 0.7 else (start, end, 1)
        text, days = self.cells[column.name][row], np.round(max(usual, 2) ** self.rng.uniform(0, 1.2))
        if np.isfinite(value := self._value(other, row) + sign * days) and not means_blank(text):
            self._set(row, column, column.write(value, text), "reversed")

    def _apply(self, slip: Slip, column: Column, row: int, habit: int) -> bool:
        text, sort = self.cells[column.name][row], self._sort(column)
        value = self._value(column, row)
        if (
            means_blank(text)
            or (row, column.name) in self.truth
            or (sort != "text" and not np.isfinite(value))
        ):
            return False
        write = column.write if isinstance(column, Number | Datetime) else Number(name="", why="").write
        with suppress(ValueError, OverflowError):  # There is no such date.
            cells, values = self.cells[column.name], self._all_values(column)
            new = slip(Place(text, value, write, cells, values, self.rng, np.random.default_rng(habit)))
            return new is not None and self._set(row, column, new, slip.__name__)
        return False

    def _set(self, row: int, column: Column, new: str, name: str) -> bool:
        old = self.cells[column.name][row]
        numeric = all(map(_PLAIN_NUMBER.fullmatch, (old, new))) and self._sort(column) == "number"
        if new == old or (means_blank(new) and means_blank(old)) or (numeric and float(new) == float(old)):
            return False
        self.cells[column.name][row] = new
        self.truth[row, column.name] = self.truth.get((row, column.name), (old,))[0], name
        return True

    def _value(self, column: Column, row: int) -> float:
        return float(self._all_values(column)[row])

    def _all_values(self, column: Column) -> np.ndarray:
        if column.name not in self._values:
            reader = column if isinstance(column, Number | Datetime) else Number(name="", why="")
            self._values[column.name] = reader.parse(Cells(pl.Series(self.cells[column.name])))
        return self._values[column.name]

    def _sort(self, column: Column) -> str:
        if isinstance(column, Number | Datetime):
            return "number" if isinstance(column, Number) else "datetime"
        return "digits" if np.isfinite(self._all_values(column)[:200]).mean() > 0.5 else "text"

    def _slip(self, column: Column, favoured: Collection[Slip], times: float) -> Slip:
        strangers = slips.STRANGERS[self._sort(column)]
        options = strangers if strangers.keys() <= {*favoured} else slips.SLIPS[self._sort(column)]
        weights = np.array([w * (times if slip in favoured else 1) for slip, w in options.items()], float)
        return list(options)[self.rng.choice(len(options), p=weights / weights.sum())]

    def _column(self) -> Column:
        return self.schema.columns[self.rng.integers(len(self.schema.columns))]

    def _seed(self) -> int:
        return int(self.rng.integers(2**32))
