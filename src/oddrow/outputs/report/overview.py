"""What the page leads with: groups of findings, sets of repeats, entities and the commonest values."""

from collections import Counter
from functools import cached_property
from typing import NamedTuple

import polars as pl
import pyarrow as pa

from oddrow.checks.wording import label
from oddrow.columns.category import Category
from oddrow.columns.cells import Cells
from oddrow.columns.inference import OWN_PREFIX
from oddrow.core.arrays import Floats
from oddrow.engine.summary import Kept
from oddrow.outputs.outcome import Outcome, stakes
from oddrow.tables.writers.spelling import as_text

_MOST_GROUPS, _MOST_SETS, _MOST_ENTITIES, _MOST_VALUES = 60, 30, 20, 6
_MOST_COLUMNS = 40
"""These keep the page short enough to read, and within its size."""


class Choice(NamedTuple):
    """A line of the overview. Choosing it lists the rows that carry its tag."""

    tag: str
    column: str
    title: str
    rows: int
    stake: float | None
    text: str = ""


class Overview:
    def __init__(self, outcome: Outcome, identifier: str | None) -> None:
        self.outcome, self.identifier, summary = outcome, identifier, outcome.summary
        self.flagged = Kept.joined(summary.first_flagged) if summary.first_flagged else None
        self.counted = len(self.flagged.rows) if self.flagged else 0
        """The flagged rows that counts of values and sums at stake cover. Nearly always that is all."""
        self.names = [name for name in outcome.table.schema.names if not name.startswith(OWN_PREFIX)]
        others, self.blamed = [name for name in self.names if name != identifier], summary.blamed
        shown = set(sorted(others, key=lambda name: -self.blamed[name])[:_MOST_COLUMNS])
        self.columns = [name for name in others if name in shown]
        """Those that the list shows."""
        self.columns_left_out = len(others) - len(shown)
        self._counts: dict[str, Counter[str]] = {}

    @cached_property
    def stakes(self) -> Floats | None:
        """Of the flagged rows."""
        amount = self.outcome.amount
        return stakes(self.outcome.plan, amount, self.flagged.cells) if amount and self.flagged else None

    @cached_property
    def groups(self) -> dict[str, Choice]:
        """By the name of each group. The most at stake come first, or else the largest."""
        summary = self.outcome.summary
        if summary.highest is None or self.flagged is None:
            return {}
        sums = self._sums(self.flagged.rows["group"].to_list())
        examples = summary.highest.rows.filter("is_outlier").unique(
            "group", keep="first", maintain_order=True
        )
        ranked = sorted(
            examples.select("group", "column", "cause", "reason").rows(),
            key=lambda each: (-sums.get(each[0], 0), -summary.groups[each[0]]),
        )
        return {
            group: Choice(
                f"g{place}",
                column,
                label(cause) + _variant(group.removeprefix(f"{column}: {cause}").strip()),
                summary.groups[group],
                sums.get(group),
                reason,
            )
            for place, (group, column, cause, reason) in enumerate(ranked[:_MOST_GROUPS])
        }

    @cached_property
    def repeats(self) -> dict[str, Choice]:
        """By the group of each set."""
        return {
            own["group"]: Choice(f"r{place}", "", place_of(own), own["rows"], own["at_stake"], own["reason"])
            for place, own in enumerate(self.outcome.repeats.head(_MOST_SETS).iter_rows(named=True))
        }

    @cached_property
    def entities(self) -> dict[str, Choice]:
        """By the name of each entity, the oddest first. At stake are its flagged rows."""
        entities, by = self.outcome.entities, self.outcome.plan.settings.by
        if entities is None or by is None:
            return {}
        sums = self._sums([text.strip() for text in self._texts(by)])
        return {
            name: Choice(
                f"e{place}", by, name, rows, sums.get(name), why + f"; {flagged:,} flagged" * (flagged > 0)
            )
            for place, (name, rows, flagged, _, why) in enumerate(entities.head(_MOST_ENTITIES).rows())
        }

    @cached_property
    def values(self) -> dict[str, dict[str, Choice]]:
        """For each column that is shown, its commonest values among the flagged rows."""
        values = {}
        for place, name in enumerate(self.columns if self.counted else ()):
            sums = self._sums(self._texts(name))
            values[name] = {
                text: Choice(f"v{place}.{rank}", name, text, rows, sums.get(text))
                for rank, (text, rows) in enumerate(self.counts(name).most_common(_MOST_VALUES))
            }
        return values

    @cached_property
    def first_values(self) -> str | None:
        """The column whose values are shown at first: that of the entities, or else a category."""
        plan = self.outcome.plan
        categories = [column.name for column in plan.schema if isinstance(column, Category)]
        wanted = [plan.settings.by, *categories, *self.values]
        return next((name for name in wanted if name in self.values), None)

    def counts(self, name: str) -> Counter[str]:
        """The flagged rows that hold each value of a column."""
        if name not in self._counts:
            self._counts[name] = Counter(self._texts(name))
        return self._counts[name]

    def _texts(self, name: str) -> list[str]:
        return cell_texts(self.flagged.cells[name]) if self.flagged else []

    def _sums(self, keys: list[str]) -> dict[str, float]:
        """What is at stake in the flagged rows with each key. Nothing, if no amount is in focus."""
        if self.stakes is None:
            return {}
        rows = pl.DataFrame({"key": pl.Series(keys, dtype=pl.String), "stake": self.stakes})
        return dict(rows.group_by("key").sum().rows())


def cell_texts(column: pa.Array) -> list[str]:
    """As a verdict file must spell them. An instant keeps its offset, or it would be read as another."""
    if pa.types.is_timestamp(column.type) and column.type.tz:
        return [text or "" for text in as_text(column).to_pylist()]
    return Cells.of(column).row_text()


def place_of(row: dict[str, int | str | None]) -> str:
    """Such as "line 12 of march.csv". Where there is no file, rows count from 1."""
    if row.get("line") is None:
        return f"row {int(row['row'] or 0) + 1}"
    return f"line {row['line']}" + (f" of {row['file']}" if row.get("file") else "")


def _variant(words: str) -> str:
    return f" ({words})" if words else ""
