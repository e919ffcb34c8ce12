"""From doubted cells to findings: which slip each is, and what the true value may be."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np
import polars as pl

from oddrow.checks.attribution import deviation
from oddrow.checks.cells.candidates import CAUSES
from oddrow.checks.cells.forms import FORMS
from oddrow.checks.cells.hearing import Measured
from oddrow.checks.cells.judge import Judges, probability
from oddrow.checks.cells.repairs import compared, try_repairs
from oddrow.checks.cells.scene import Scene, Witness
from oddrow.checks.misfits import complaints
from oddrow.columns.base import Column
from oddrow.columns.cells import Cells
from oddrow.columns.number import Number
from oddrow.core.arrays import Bools, Floats
from oddrow.core.findings import Cause, Finding, Findings

LIKELY = 0.5


class Repair(NamedTuple):
    """What is more likely than not of a cell, given that it is a slip."""

    cause: Cause | None = None
    suggestion: str | None = None
    chance: float = 0.0
    """That the suggestion is the true value or, without one, that the cell is a filler."""
    from_row: bool = False
    """The rest of the row determines the suggestion."""


def diagnosed(
    witnesses: Sequence[Witness],
    judges: Judges,
    scene: Scene,
    cells: Measured,
    kept: Bools,
    confidence: Floats,
) -> Findings:
    """A finding, as yet without a score, for each cell that is `kept`."""
    doubted, confidence = cells.take(kept), confidence[kept]
    likely = np.flatnonzero(confidence > LIKELY)
    repairs = {
        int(likely[cell]): repair
        for cell, repair in _repairs(witnesses, judges, scene, doubted.take(likely), cells)
    }
    own, findings, signs = scene.take(doubted.rows), [], strongest_signs(doubted)
    for cell, (row, place) in enumerate(zip(doubted.rows.tolist(), doubted.columns.tolist(), strict=True)):
        column, repair = scene.schema.by_name[place], repairs.get(cell, Repair())
        feature, expected, cause = -1, math.nan, Cause.BLANK if doubted["blank"][cell] else Cause.FORM
        if (first := scene.feature(column)) >= 0:
            feature = first + int(doubted["part"][cell])
            expected = float(scene.conditionals.trees[feature].usual[scene.nodes[feature][row]])
        if doubted["misfit"][cell]:
            [complaint] = complaints(column, own.parsed.columns[column.name], np.array([cell]))
            cause, feature = complaint.cause, -1
            if judges.repair is None:
                repair = Repair(suggestion=complaint.suggestion)
        elif signs[cell] == "order":
            cause = Cause.ORDER
        elif signs[cell] != "form" and feature >= 0 and not doubted["blank"][cell]:
            cause = deviation(
                scene.schema, feature, float(scene.parsed.encoded.values[feature, row]), expected
            )
        if repair.cause and cause not in (Cause.UNREADABLE, Cause.IMPOSSIBLE, Cause.BLANK):
            cause = repair.cause
        findings.append(
            Finding(
                row,
                column.name,
                cause,
                float(confidence[cell]),
                math.nan,
                surprise=float(doubted["blame"][cell]),
                feature=feature,
                expected=expected,
                suggestion=repair.suggestion,
                certainty=float(confidence[cell])
                * repair.chance
                * _may_change(column, cause, repair, bool(doubted["misfit"][cell])),
                variant=_variant(cause, column, own.text(column, cell), repair.suggestion),
            )
        )
    return Findings.listing(findings)


def _may_change(column: Column, cause: Cause, repair: Repair, misfit: bool) -> bool:
    """An identifier is never changed to one that is merely near it, and a well-formed one not at all."""
    if repair.suggestion is None:
        return cause is Cause.FILLER
    return not column.identifies or cause is Cause.SPELLING or (repair.from_row and misfit)


def strongest_signs(cells: Measured) -> list[str]:
    """What speaks most against each cell: "context", "order", "dependency" or "form". All are in nats."""
    flawed = (cells["padded"] > 0) | (cells["double space"] > 0) | (cells["broken"] > 0)
    rarest_form = -np.fmin.reduce(
        [cells[f"{form} share"] - cells[f"{form} singletons"].clip(-4) - 4 for form in FORMS]
    )
    signs = {
        "order": np.where(cells["marginal evidence"] > cells["order broken"], 0, 3 * cells["order broken"]),
        "context": cells["evidence"],
        "dependency": cells["outvoted"],
        "form": np.where(flawed, np.inf, rarest_form - 4),
    }
    return [
        list(signs)[place]
        for place in (np.nan_to_num([*signs.values()]) + np.array([0, 1e-6, 0, 0])[:, None]).argmax(axis=0)
    ]


def _repairs(
    witnesses: Sequence[Witness], judges: Judges, scene: Scene, slips: Measured, cells: Measured
) -> Iterator[tuple[int, Repair]]:
    if judges.repair is None or not len(slips):
        return
    trials = try_repairs(witnesses, scene, slips, cells)
    chances = probability(judges.repair.log_odds(compared(trials, judges.slip), len(trials.cells)))
    for cell, places in groupby(range(len(chances)), trials.cells.__getitem__):
        own = {trials.texts[place]: (float(chances[place]), trials.sorts[place]) for place in places}
        filler = own.pop("", (0.0, []))[0]
        total = max(sum(chance for chance, _ in own.values()), 1)  # Only one can be the true value.
        causes: Counter[Cause] = Counter()
        for chance, sorts in own.values():
            causes.update(
                {CAUSES[sort]: chance / total for sort in [sort for sort in CAUSES if sort in sorts][:1]}
            )
        cause = (
            Cause.FILLER
            if filler > LIKELY
            else next((c for c, chance in causes.items() if chance > LIKELY), None)
        )
        if cause is Cause.FILLER:  # Its digits say nothing of the true value.
            own = {
                text: each
                for text, each in own.items()
                if not CAUSES.keys() & each[1] or "dependency" in each[1]
            }
        best = max(own, key=lambda text: own[text][0], default=None)
        if best is not None and own[best][0] / total > LIKELY:
            yield int(cell), Repair(cause, best, own[best][0] / total, "dependency" in own[best][1])
        else:
            yield int(cell), Repair(cause, None, filler)


def factor(column: Column, text: str, suggestion: str | None) -> float | None:
    """The power of ten by which a number is too large, or too small if below 1."""
    if not isinstance(column, Number) or suggestion is None:
        return None
    given, meant = column.parse(Cells(pl.Series([text, suggestion]))).tolist()
    return float(10.0 ** round(math.log10(given / meant))) if meant and 0 < given / meant < math.inf else None


def _variant(cause: Cause, column: Column, text: str, suggestion: str | None) -> str:
    if cause is Cause.SCALE and (times := factor(column, text, suggestion)):
        return f"x{times:g}" if times > 1 else f"/{1 / times:g}"
    if cause is Cause.FILLER and isinstance(column, Number):
        return column.show(0, float(column.parse(Cells(pl.Series([text])))[0]))
    return text.strip()[:40] if cause is Cause.FILLER else ""
