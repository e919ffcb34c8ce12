"""From doubted cells to findings: which slip each is, and what the true value may be."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from oddrow.checks.attribution import deviation
from oddrow.checks.cells.candidates import CAUSES
from oddrow.checks.cells.forms import FORMS
from oddrow.checks.cells.judge import Judges, probability
from oddrow.checks.cells.measuring import Measured
from oddrow.checks.cells.repairs import Trials, compared, try_repairs
from oddrow.checks.cells.scene import Scene, runs
from oddrow.checks.cells.witnesses.base import Witness, one_of
from oddrow.checks.cells.witnesses.numbers import Numbers
from oddrow.checks.cells.witnesses.writing import FLAWS
from oddrow.checks.misfits import complaints
from oddrow.columns import names
from oddrow.columns.base import Column
from oddrow.columns.category import Category
from oddrow.columns.number import Number
from oddrow.columns.numerals import spell
from oddrow.columns.spelling import COMMON_ROWS, digits_masked
from oddrow.core.arrays import Floats, Ints
from oddrow.core.findings import Cause, Findings

LIKELY = 0.5
"""More likely than not."""
_GROUP = 0.8
"""Twice the share of rows that slips are ever planted in."""
_SETTLED, _ORDER_WEIGHT = -4, 3
"""They only choose the reason. A form is as odd as its share is below that of the forms of one row, or below
e^-4. A broken order is the plainest reason, so it counts three times."""
_RARE_FORM = math.log(0.02)
"""A code is ill-formed if under so many of its column's rows have its form. A judgement."""
_COMMON, _COMMONER = math.log(COMMON_ROWS), 1
"""The log of the rows of a common level, and of how many times more a true spelling has. A judgement."""
_MERELY_ODD = (Cause.UNEXPECTED, Cause.HIGH, Cause.LOW, Cause.EARLY, Cause.LATE, Cause.ORDER)
"""The causes that name no slip."""
_AMOUNTS_SPAN, _SMALL_AMOUNT = 3, 10
"""Usual amounts span this factor and pass this size, unlike heights or rates. They are judgements."""
_LONGEST_FILLER = 40
"""The characters of it that the name of its group shows."""


class Repair(NamedTuple):
    """What is more likely than not of a cell, given that it is a slip."""

    cause: Cause | None = None
    suggestion: str | None = None
    chance: float = 0.0
    """That the suggestion is the true value or, without one, that the cell is a filler."""
    from_row: bool = False
    """The rest of the row determines the suggestion."""
    guessed: bool = False
    """Nothing speaks for the suggestion but that comparable rows mostly have it."""
    same_form: bool = False
    """The suggestion has the same runs of letters, digits and marks as the cell."""
    renumbered: bool = False
    """It differs from the cell only in some digits."""
    rival: bool = False
    """The cell is a common level, and the suggestion is not much commoner."""
    given: float = math.nan
    meant: float = math.nan
    """The cell and the suggestion, in a column of numbers."""


def diagnosed(
    witnesses: Sequence[Witness],
    judges: Judges,
    scene: Scene,
    cells: Measured,
    confidence: Floats,
    suspects: Measured,
) -> Findings:
    """A finding, as yet without a score, for each of the cells."""
    columns, firsts = scene.schema.by_name, scene.schema.first_features[cells.columns]
    features = np.where(firsts < 0, -1, firsts + np.nan_to_num(cells["part"]).astype(np.int64))
    forest, nodes = scene.conditionals.forest, scene.nodes[features, cells.rows]
    expected = np.where(features < 0, np.nan, forest.usual[forest.node(features, nodes)])
    found = Findings.of(
        cells.rows,
        column=[columns[place].name for place in cells.columns.tolist()],
        cause=_plain_causes(scene, cells, features, expected),
        confidence=confidence,
        score=math.nan,
        surprise=cells["evidence"],
        feature=np.where(cells["misfit"] > 0, -1, features),
        expected=expected,
    )
    for place, own in runs(cells.columns):
        if len(misfits := own.start + np.flatnonzero(cells["misfit"][own])):
            made = complaints(columns[place], scene.parsed.columns[columns[place].name], cells.rows[misfits])
            found["cause"][misfits] = [complaint.cause for complaint in made]
            if judges.repair is None:
                found["suggestion"][misfits] = [complaint.suggestion for complaint in made]
    likely = np.flatnonzero(confidence > LIKELY)
    if judges.repair is not None and len(likely):
        trials = try_repairs(witnesses, scene, cells.take(likely), suspects)
        chances = probability(judges.repair.log_odds(compared(trials, judges)))
        for cell, text, repair in zip(likely.tolist(), trials.given, _repairs(trials, chances), strict=True):
            column, cause = columns[cells.columns[cell]], found["cause"][cell]
            if repair.cause is Cause.TYPO and (len(text.strip()) == 1 or repair.rival):
                # Any code of one letter is a slip of the finger from any other, and a common level is no
                # misspelling. So only the row can tell.
                if not repair.from_row:
                    continue
                repair = repair._replace(cause=None)
            if repair.cause and cause not in (Cause.UNREADABLE, Cause.IMPOSSIBLE, Cause.BLANK):
                cause = found["cause"][cell] = repair.cause
            found["suggestion"][cell], found["variant"][cell] = (
                repair.suggestion,
                _variant(cause, text, repair),
            )
            is_refund = repair.cause is Cause.SIGN and _has_refunds(witnesses, column)
            if not is_refund and _may_change(column, cause, repair, cells, cell):
                found["certainty"][cell] = confidence[cell] * repair.chance
    return found


def _plain_causes(scene: Scene, cells: Measured, features: Ints, expected: Floats) -> list[Cause]:
    """How each cell is odd, whatever slip may have made it so."""
    values, causes = scene.parsed.encoded.values[features, cells.rows], []
    for sign, blank, feature, value, usual in zip(
        strongest_signs(cells),
        *(each.tolist() for each in (cells["blank"], features, values, expected)),
        strict=True,
    ):
        if blank:
            causes.append(Cause.BLANK)
        elif sign in ("order", "form"):
            causes.append(Cause(sign))
        else:
            causes.append(deviation(scene.schema, feature, value, usual))
    return causes


def _has_refunds(witnesses: Sequence[Witness], column: Column) -> bool:
    """Whether it may, however few: it has a currency, the name of an amount, or cents and a wide range."""
    if not isinstance(column, Number) or not (spread := one_of(witnesses, Numbers).columns.get(column.name)):
        return False
    low, high = sorted(abs(spread.quantile(share)) for share in (0.1, 0.9))
    in_cents = spread.usual_decimals == 2 and high >= max(_AMOUNTS_SPAN * low, _SMALL_AMOUNT)
    return bool(column.currency) or names.is_booked(column.name) or in_cents


def _may_change(column: Column, cause: Cause, repair: Repair, cells: Measured, cell: int) -> bool:
    """An identifier is never changed to one that is merely near it, and a well-formed one not at all. A level
    that differs from its suggestion only in digits counts as one, and so does a number with a code's name.

    Nor is a cell that stands apart in a way that nearly always goes with a label in its row. Such cells may
    be a group of their own, as a region with its own codes is. A number that many rows hold may be a tier of
    its own, so only its row can replace it. And a value that fits its column and that no slip explains stays,
    since such exceptions are often true and nothing would be left of it.
    """
    misfit, rare_form = bool(cells["misfit"][cell]), bool(cells["runs share"][cell] < _RARE_FORM)
    if repair.suggestion is None:
        return cause is Cause.FILLER and (rare_form or not column.identifies)
    if repair.guessed or (cells["companion precision"][cell] >= _GROUP and cause is not Cause.FILLER):
        return False
    if cells["same value"][cell] >= _COMMON and not (misfit or repair.from_row or cause is Cause.FILLER):
        return False
    is_code = column.identifies or (
        repair.renumbered if isinstance(column, Category) else names.names_a_code(column.name)
    )
    if is_code and cause is not Cause.SPELLING:
        return repair.from_row and (misfit or (rare_form and not repair.same_form))
    return misfit or cause not in _MERELY_ODD


def strongest_signs(cells: Measured) -> list[str]:
    """What speaks most against each cell: "context", "order", "dependency" or "form". All are in nats."""
    flawed = np.any([cells[flaw] > 0 for flaw in FLAWS], axis=0)
    form = -np.fmin.reduce([cells[f"{f} share"] - cells[f"{f} singletons"].clip(_SETTLED) for f in FORMS])
    order = cells["order broken"]
    signs = {
        "context": cells["evidence"],
        "order": np.where(cells["marginal evidence"] > order, 0, _ORDER_WEIGHT * order),
        "dependency": cells["outvoted"],
        "form": np.where(flawed, np.inf, form),
    }
    return list(np.array([*signs])[np.nan_to_num([*signs.values()]).argmax(axis=0)].tolist())


def _repairs(trials: Trials, chances: Floats) -> Iterator[Repair]:
    """One for each slip, since a blank is always among its candidates."""
    for cell, run in runs(trials.cells):
        own = {trials.texts[place]: place for place in range(run.start, run.stop)}
        filler = float(chances[own.pop("")])
        total = max(sum(chances[place] for place in own.values()), 1)  # Only one can be the true value.
        causes: defaultdict[Cause | None, float] = defaultdict(float)
        for place in own.values():
            causes[next((CAUSES[sort] for sort in CAUSES if sort in trials.sorts[place]), None)] += (
                chances[place] / total
            )
        cause = (
            Cause.FILLER
            if filler > LIKELY
            else next((c for c, chance in causes.items() if chance > LIKELY), None)
        )
        places = [
            place
            for place in own.values()
            # A filler says nothing of the true value, so only its row can.
            if cause is not Cause.FILLER or {"dependency", "relation"} & {*trials.sorts[place]}
        ]
        best, given = max(places, key=chances.__getitem__, default=None), float(trials.numbers[cell])
        if best is not None and chances[best] / total > LIKELY:
            yield Repair(
                cause,
                trials.texts[best],
                chances[best] / total,
                from_row="dependency" in trials.sorts[best],
                guessed=trials.sorts[best] == ["commonest"],
                same_form=trials.before["runs share"][best] == trials.after["runs share"][best],
                renumbered=digits_masked(trials.texts[best]) == digits_masked(trials.given[cell]),
                rival=trials.before["alike"][best] >= max(trials.after["alike"][best] - _COMMONER, _COMMON),
                given=given,
                meant=float(trials.repaired_numbers[best]),
            )
        else:
            yield Repair(cause, None, filler, given=given)


def _variant(cause: Cause, text: str, repair: Repair) -> str:
    if cause is Cause.SCALE and repair.meant and 0 < repair.given / repair.meant < math.inf:
        power = round(math.log10(repair.given / repair.meant))
        return f"x{10**power:,}" if power > 0 else f"/{10**-power:,}"
    if cause is Cause.FILLER:
        return text.strip()[:_LONGEST_FILLER] if math.isnan(repair.given) else spell(repair.given)
    return ""
