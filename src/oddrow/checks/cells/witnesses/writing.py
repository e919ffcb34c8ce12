"""How usual a text's length, shape and case are in its column."""

from collections.abc import Collection, Iterator
from functools import cached_property
from itertools import accumulate
from typing import Self

import msgspec
import numpy as np
from numpy.typing import ArrayLike

from oddrow.checks.cells import forms
from oddrow.checks.cells.forms import FORMS
from oddrow.checks.cells.scene import Scene, Selection
from oddrow.checks.cells.witnesses.base import RARE, Screens, Testimony, Witness, log_share
from oddrow.checks.cells.witnesses.tallies import Tallies, Tally
from oddrow.columns.base import Column, Measure
from oddrow.columns.schema import Schema
from oddrow.columns.text import Text
from oddrow.core.arrays import Bools, Floats, Ints

FLAWS = {
    "broken": forms.BROKEN,
    "control": forms.CONTROL,
    "dummy": forms.DUMMY,
    "padded": forms.PADDED,
    "double space": forms.DOUBLE_SPACE,
}
_CLASS_BITS = np.array(forms.CLASS_BITS)
_MOST_FORMS = 100
"""Of each sort that a column keeps. It bounds the model's size."""
_MANY = 0.004
"""A text that this share of rows repeat may be a filler. Habits are planted from 0.5% of rows."""
_SETTLED, _VERY_RARE = 0.05, 0.002
"""In a column of many forms, a very rare one is a suspect, unless over 5% of rows have their own."""


class Habit(msgspec.Struct, frozen=True, eq=False):
    """One form of one column."""

    rows: Tally
    values: Tally
    """Distinct values with each form."""


class Style(msgspec.Struct, frozen=True, dict=True, eq=False):
    rows: int
    habits: tuple[Habit, Habit, Habit, Habit, Habit]
    """For each of FORMS."""
    repeated: Tally
    """The texts that _MANY rows have, by fingerprint, in a column whose texts are not levels."""

    @classmethod
    def of(cls, sample: Scene, column: Column) -> "Style":
        written = sample.forms_at(column, np.flatnonzero(~sample.blank[sample.place(column)]))
        distinct = written[:, np.unique(written[forms.FINGERPRINT], return_index=True)[1]]
        a, b, c, d, e = (
            Habit(*(Tally.of(each[form], most=_MOST_FORMS) for each in (written, distinct)))
            for form in range(len(FORMS))
        )
        texts, rows = np.unique(written[forms.FINGERPRINT], return_counts=True)
        many = (rows >= max(_MANY * written.shape[1], 3)) & isinstance(column, Text)
        repeated = Tally.commonest(texts[many], rows[many])
        return cls(written.shape[1], (a, b, c, d, e), repeated)

    @cached_property
    def lengths(self) -> tuple[float, float]:
        """The shortest and the longest, but for a few rows at each end."""
        tally = self.habits[forms.LENGTH].rows
        if not len(tally.keys):
            return 0, np.inf
        ends = tally.rows.cumsum().searchsorted(np.array([RARE / 2, 1 - RARE / 2]) * tally.rows.sum())
        return tally.keys[ends[0]], tally.keys[ends[1]]

    def fewest(self, form: int) -> float:
        """The other rows that a cell needs with its form, or else it is a suspect."""
        rows = self.habits[form].rows.rows
        if self.rows - rows[rows > RARE * self.rows / 2].sum() <= 2 * RARE * self.rows:
            return RARE * self.rows / 2
        return _VERY_RARE * self.rows if self.rows - rows.sum() <= _SETTLED * self.rows else 0


class Writing(Witness, frozen=True):
    columns: dict[str, Style]

    @classmethod
    def learn(cls, sample: Scene) -> Self:
        texts = [c for c in sample.schema.by_name if not isinstance(c, Measure)]
        return cls(columns={column.name: Style.of(sample, column) for column in texts})

    def validate(self, schema: Schema) -> None:
        if not self.columns.keys() <= schema.places.keys():
            raise ValueError("a style is of no column")

    def suspects(self, scene: Scene, muted: Collection[str]) -> Iterator[Screens]:
        styles = self.prepared(_Styles, scene)
        columns = {n: scene.schema[n] for n in self.columns if scene.schema[n].kind() != "binary"}
        if columns:
            written, places = scene.forms([*columns.values()]), [scene.schema.places[n] for n in columns]
            sizes = [each.shape[1] for each in written]
            rare = styles.rare(styles.owners[places].repeat(sizes), np.hstack(written))
            passed = np.zeros((len(columns), len(scene)), bool)
            for name, stop, size, out in zip(columns, accumulate(sizes), sizes, passed, strict=True):
                if rare[stop - size : stop].any():
                    scene.parsed.columns[name].cells.spread(rare[stop - size : stop], out)
            yield Screens(places, passed & ~scene.blank[places])

    def measure(self, cells: Selection) -> Testimony:
        styles = self.prepared(_Styles, cells.scene)
        # Yes and no may be written in any words.
        spoken = np.where(cells.of_columns(lambda c: c.kind() == "binary"), cells.misfit, ~cells.blank)
        if len(which := np.flatnonzero(spoken & (styles.owners[cells.columns] >= 0))):
            yield which, styles.measured(styles.owners[cells.columns[which]], cells.forms[:, which])


class _Styles:
    """The styles as arrays, with a line for each. A text's owner is the line of its column."""

    def __init__(self, writing: Writing, scene: Scene) -> None:
        styles, columns = [*writing.columns.values()], [scene.schema[name] for name in writing.columns]
        self.owners = np.full(len(scene.schema.columns), -1)
        self.owners[[scene.place(column) for column in columns]] = np.arange(len(columns))
        habits = [habit for style in styles for habit in style.habits]
        self._by_rows, self._by_values = (
            Tallies([h.rows for h in habits]),
            Tallies([h.values for h in habits]),
        )
        self._repeated = Tallies([style.repeated for style in styles])
        self._up_to = np.append(0, self._by_rows.rows.cumsum())
        self._rows = np.array([style.rows for style in styles])
        self._commonest = np.array([habit.rows.rows.max(initial=0) for habit in habits])
        self._counted = np.array([habit.rows.rows.sum() for habit in habits])
        self._lengths = np.array([style.lengths for style in styles]).reshape(-1, 2)
        classes = (style.habits[forms.CLASSES].rows for style in styles)
        self._with_class = np.array(
            [c.rows @ (c.keys.astype(np.int64)[:, None] & _CLASS_BITS > 0) for c in classes]
        )
        self._free = np.array([isinstance(column, Text) and column.shape is None for column in columns])
        self._fewest = np.array([style.fewest(form) for style in styles for form in range(len(FORMS))])
        # Codes are held to their shape, which may leave a serial number room to grow.
        shaped = [isinstance(column, Text) and column.shape is not None for column in columns]
        self._fewest[np.outer(shaped, np.arange(len(FORMS)) != forms.CASE).ravel().nonzero()] = 0

    def rare(self, owners: Ints, written: Ints) -> Bools:
        habits, length, (shortest, longest) = _habits(owners), written[forms.LENGTH], self._lengths[owners].T
        return np.asarray(
            (self._by_rows.others(habits, written[: len(FORMS)]) < self._fewest[habits]).any(axis=0)
            | (((length < shortest / 2) | (length > 2 * longest)) & self._free[owners])
            | (self._repeated.find(owners, written[forms.FINGERPRINT]) > 0)
            | (written[forms.CLASSES] & sum(FLAWS.values()) > 0)
        )

    def measured(self, owners: Ints, written: Ints) -> dict[str, ArrayLike]:
        habits, rows, keys = _habits(owners), self._rows[owners], written[: len(FORMS)]
        of_forms = {
            "share": log_share(self._by_rows.others(habits, keys), rows),
            "values": np.log1p(self._by_values.others(habits, keys)),
            "variety": log_share(rows - self._commonest[habits], rows),
            "singletons": log_share(rows - self._counted[habits], rows),
        }
        length, own, (shortest, longest) = (
            written[forms.LENGTH],
            written[forms.CLASSES],
            self._lengths[owners].T,
        )
        shorter, no_longer = (self._rows_up_to(habits[forms.LENGTH], most) for most in (length - 1, length))
        # For each class of character, the rows that are like the cell in having it or not.
        with_class, counted = self._with_class[owners], self._counted[habits[forms.CLASSES], None]
        agreeing = np.where(own[:, None] & _CLASS_BITS > 0, with_class, counted - with_class)
        return {
            **{
                f"{form} {name}": each[line]
                for name, each in of_forms.items()
                for line, form in enumerate(FORMS)
            },
            "length": np.log1p(length),
            "length short by": np.log1p(np.maximum(shortest - length, 0)),
            "length over by": np.log1p(np.maximum(length - longest, 0)),
            "length range": np.log((longest + 1) / (shortest + 1)),
            "same text share": log_share(self._repeated.others(owners, written[forms.FINGERPRINT]), rows),
            "shorter": log_share(shorter, rows),
            "longer": log_share(self._counted[habits[forms.LENGTH]] - no_longer, rows),
            "rarest class": log_share(np.maximum(agreeing.min(axis=1) - 1, 0), rows),
            "which class": agreeing.argmin(axis=1),
            "digits": own & forms.DIGIT > 0,
            "letters": own & (forms.UPPER | forms.LOWER) > 0,
            **{name: own & bit > 0 for name, bit in FLAWS.items()},
        }

    def _rows_up_to(self, habits: Ints, keys: Ints) -> Floats:
        return np.asarray(
            self._up_to[self._by_rows.above(habits, keys)] - self._up_to[self._by_rows.starts[habits]]
        )


def _habits(owners: Ints) -> Ints:
    """The place of each owner's habit of each form. Shape (FORMS, texts)."""
    return owners * len(FORMS) + np.arange(len(FORMS))[:, None]
