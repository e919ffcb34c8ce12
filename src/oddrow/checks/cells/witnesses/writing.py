"""How usual a text's length, shape and case are in its column."""

from typing import Self

import msgspec
import numpy as np

from oddrow.checks.cells import forms
from oddrow.checks.cells.forms import FORMS
from oddrow.checks.cells.scene import RARE, Measurements, Scene, Tally, Witness, log_share
from oddrow.columns.base import Column, Measure
from oddrow.columns.text import Text
from oddrow.core.arrays import Bools, Ints

_FLAWS = {"padded": forms.PADDED, "double space": forms.DOUBLE_SPACE, "broken": forms.BROKEN}
_MOST_FORMS = 100
_SETTLED = 0.05
"""A rare form says nothing where more rows than this have a form of their own."""


class Habit(msgspec.Struct, frozen=True, eq=False):
    """One form of one column."""

    rows: Tally
    values: Tally
    """Distinct values with each form."""


class Style(msgspec.Struct, frozen=True, eq=False):
    rows: int
    habits: tuple[Habit, Habit, Habit, Habit, Habit]
    """For each of FORMS."""

    @classmethod
    def of(cls, sample: Scene, column: Column) -> "Style":
        written = sample.forms(column)[
            :, sample.places(column, np.flatnonzero(~sample.marked(column, "blank")))
        ]
        distinct = written[:, np.unique(written[forms.FINGERPRINT], return_index=True)[1]]
        a, b, c, d, e = (
            Habit(*(Tally.of(each[form], most=_MOST_FORMS) for each in (written, distinct)))
            for form in range(len(FORMS))
        )
        return cls(written.shape[1], (a, b, c, d, e))


class Writing(Witness, frozen=True):
    columns: dict[str, Style]

    @classmethod
    def learn(cls, sample: Scene) -> Self:
        texts = [c for c in sample.schema.by_name if not isinstance(c, Measure)]
        return cls(columns={column.name: Style.of(sample, column) for column in texts})

    def suspects(self, scene: Scene, column: Column) -> Bools | None:
        if (style := self.columns.get(column.name)) is None or column.kind() == "binary":
            return None
        written = scene.forms(column)
        suspect = np.zeros(written.shape[1], dtype=bool)
        # Codes are held to their shape, which may leave a serial number room to grow.
        shaped = isinstance(column, Text) and column.shape is not None
        for form, (habit, keys) in enumerate(zip(style.habits, written, strict=False)):
            if shaped and form != forms.CASE:
                continue
            rare = habit.rows.rows <= RARE * style.rows / 2
            if style.rows - habit.rows.rows[~rare].sum() <= 2 * RARE * style.rows:
                suspect |= habit.rows.others(keys) < RARE * style.rows / 2
            elif style.rows - habit.rows.rows.sum() <= _SETTLED * style.rows:
                suspect |= habit.rows.others(keys) < 0.002 * style.rows
        suspect |= written[forms.CLASSES] & sum(_FLAWS.values()) > 0
        return np.asarray(
            scene.parsed.columns[column.name].cells.spread(suspect) & ~scene.marked(column, "blank")
        )

    def measure(self, scene: Scene, column: Column, rows: Ints) -> Measurements:
        if (style := self.columns.get(column.name)) is None:
            return {}
        written = scene.forms(column)[:, scene.places(column, rows)]
        measured: Measurements = {}
        for name, habit, keys in zip(FORMS, style.habits, written, strict=False):
            measured |= {
                f"{name} share": log_share(habit.rows.others(keys), style.rows),
                f"{name} values": np.log1p(habit.values.others(keys)),
                f"{name} variety": log_share(style.rows - habit.rows.rows.max(initial=0), style.rows),
                f"{name} singletons": log_share(style.rows - habit.rows.rows.sum(), style.rows),
            }
        lengths, classes = style.habits[forms.LENGTH].rows, style.habits[forms.CLASSES].rows
        length, own = written[forms.LENGTH], written[forms.CLASSES]
        shorter = (lengths.rows * (lengths.keys < length[:, None])).sum(axis=1)
        longer = (lengths.rows * (lengths.keys > length[:, None])).sum(axis=1)
        # For each class of character, the rows that are like the cell in having it or not.
        bits = 1 << np.arange(9)
        with_class = classes.rows @ (classes.keys.astype(np.int64)[:, None] & bits > 0)
        agreeing = np.where(own[:, None] & bits > 0, with_class, classes.rows.sum() - with_class)
        measured |= {
            "length": np.log1p(length),
            "shorter": log_share(shorter, style.rows),
            "longer": log_share(longer, style.rows),
            "rarest class": log_share(np.maximum(agreeing.min(axis=1) - 1, 0), style.rows),
            "which class": agreeing.argmin(axis=1),
            "digits": own & forms.DIGIT > 0,
            "letters": own & (forms.UPPER | forms.LOWER) > 0,
            **{name: own & bit > 0 for name, bit in _FLAWS.items()},
        }
        # Yes and no may be written in any words.
        unspoken = (
            scene.marked(column, "blank")[rows]
            | (column.kind() == "binary") & ~scene.marked(column, "misfit")[rows]
        )
        return {name: np.where(unspoken, np.nan, each) for name, each in measured.items()}
