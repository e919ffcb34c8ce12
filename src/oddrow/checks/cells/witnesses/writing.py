"""How usual a text's length, shape and case are in its column."""

from collections.abc import Collection, Iterator
from functools import cached_property
from typing import Self

import msgspec
import numpy as np
from numpy.typing import ArrayLike

from oddrow.checks.cells import forms
from oddrow.checks.cells.forms import FORMS
from oddrow.checks.cells.scene import Scene, Selection
from oddrow.checks.cells.witnesses.base import RARE, Screen, Tally, Testimony, Witness, log_share
from oddrow.columns.base import Column, Measure
from oddrow.columns.text import Text
from oddrow.core.arrays import Bools, Ints

_FLAWS = {"padded": forms.PADDED, "double space": forms.DOUBLE_SPACE, "broken": forms.BROKEN}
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


class Writing(Witness, frozen=True):
    columns: dict[str, Style]

    @classmethod
    def learn(cls, sample: Scene) -> Self:
        texts = [c for c in sample.schema.by_name if not isinstance(c, Measure)]
        return cls(columns={column.name: Style.of(sample, column) for column in texts})

    def suspects(self, scene: Scene, muted: Collection[str]) -> Iterator[Screen]:
        for place, column in enumerate(scene.schema.by_name):
            if (style := self.columns.get(column.name)) and column.kind() != "binary":
                yield Screen(place, self._rare_forms(scene, column, style))

    @staticmethod
    def _rare_forms(scene: Scene, column: Column, style: Style) -> Bools:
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
                suspect |= habit.rows.others(keys) < _VERY_RARE * style.rows
        if isinstance(column, Text):
            (shortest, longest), length = style.lengths, written[forms.LENGTH]
            suspect |= ((length < shortest / 2) | (length > 2 * longest)) & (not shaped)
            suspect |= style.repeated.others(written[forms.FINGERPRINT]) > 0
        suspect |= written[forms.CLASSES] & sum(_FLAWS.values()) > 0
        return np.asarray(
            scene.parsed.columns[column.name].cells.spread(suspect) & ~scene.blank[scene.place(column)]
        )

    def measure(self, cells: Selection) -> Testimony:
        for column, own in cells.by_column:
            if style := self.columns.get(column.name):
                # Yes and no may be written in any words.
                spoken = cells.misfit[own] if column.kind() == "binary" else ~cells.blank[own]
                if len(which := own.start + np.flatnonzero(spoken)):
                    yield which, _measured(style, cells.scene.forms_at(column, cells.rows[which]))


def _measured(style: Style, written: Ints) -> dict[str, ArrayLike]:
    measured: dict[str, ArrayLike] = {}
    for name, habit, keys in zip(FORMS, style.habits, written, strict=False):
        measured |= {
            f"{name} share": log_share(habit.rows.others(keys), style.rows),
            f"{name} values": np.log1p(habit.values.others(keys)),
            f"{name} variety": log_share(style.rows - habit.rows.rows.max(initial=0), style.rows),
            f"{name} singletons": log_share(style.rows - habit.rows.rows.sum(), style.rows),
        }
    lengths, classes = style.habits[forms.LENGTH].rows, style.habits[forms.CLASSES].rows
    length, own, up_to = written[forms.LENGTH], written[forms.CLASSES], np.append(0, lengths.rows.cumsum())
    # For each class of character, the rows that are like the cell in having it or not.
    bits = 1 << np.arange(9)
    with_class = classes.rows @ (classes.keys.astype(np.int64)[:, None] & bits > 0)
    agreeing = np.where(own[:, None] & bits > 0, with_class, classes.rows.sum() - with_class)
    return measured | {
        "length": np.log1p(length),
        "length short by": np.log1p(np.maximum(style.lengths[0] - length, 0)),
        "length over by": np.log1p(np.maximum(length - style.lengths[1], 0)),
        "length range": np.log((style.lengths[1] + 1) / (style.lengths[0] + 1)),
        "same text share": log_share(style.repeated.others(written[forms.FINGERPRINT]), style.rows),
        "shorter": log_share(up_to[lengths.keys.searchsorted(length)], style.rows),
        "longer": log_share(up_to[-1] - up_to[lengths.keys.searchsorted(length, "right")], style.rows),
        "rarest class": log_share(np.maximum(agreeing.min(axis=1) - 1, 0), style.rows),
        "which class": agreeing.argmin(axis=1),
        "digits": own & forms.DIGIT > 0,
        "letters": own & (forms.UPPER | forms.LOWER) > 0,
        **{name: own & bit > 0 for name, bit in _FLAWS.items()},
    }
