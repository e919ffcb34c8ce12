"""The judge's findings in words: the slip, the value that would fit, and what comparable rows hold."""

import math
from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from oddrow.checks.attribution import describe_features
from oddrow.checks.base import Rows
from oddrow.checks.cells.diagnosis import strongest_signs
from oddrow.checks.cells.forms import FORMS
from oddrow.checks.cells.measuring import Measured, measure_quickly
from oddrow.checks.cells.scene import Scene, Selection
from oddrow.checks.cells.witnesses.base import RARE, Witness, one_of
from oddrow.checks.cells.witnesses.dependencies import BLANK, Dependencies, Dependency
from oddrow.checks.cells.witnesses.orders import Orders
from oddrow.checks.cells.witnesses.scales import Scales
from oddrow.checks.cells.witnesses.serials import Serials
from oddrow.checks.misfits import complaints
from oddrow.checks.wording import Statement, clipped, contrasted, percent
from oddrow.columns.base import Column, Measure
from oddrow.columns.category import Category
from oddrow.columns.datetime import Datetime
from oddrow.columns.text import Text
from oddrow.core.findings import Cause, Finding
from oddrow.detectors.base import Condition, Peers

_NO_MAJORITY = math.log(0.5)
_SLIPS = {
    Cause.SIGN: "probably with the wrong sign",
    Cause.DIGITS: "probably with a digit doubled or two swapped",
    Cause.DATE: "probably a mistyped date",
    Cause.SWAP: "probably swapped with another cell",
    Cause.SCALE: "probably off by a power of ten",
}
_MISSPELT = {
    Cause.TYPO: ("may be a typo for", "may be a typo"),
    Cause.SPELLING: ("differs only in case or spaces from", "its case or spacing is unusual"),
    Cause.CUT: ("may be cut short from", "may be cut short"),
    Cause.ENCODING: ("may be a wrong decoding of", "may be wrongly decoded"),
}
_FLAWS = {
    "broken": "has broken characters",
    "control": "has a control character",
    "dummy": "only repeats one character",
    "padded": "begins or ends with a space",
    "double space": "has a double space",
}
_FORM_NAMES = dict(
    zip(FORMS, ("length", "pattern", "pattern", "mix of characters", "use of capitals"), strict=True)
)


def describe(
    witnesses: Sequence[Witness], scene: Scene, rows: Rows, findings: list[Finding]
) -> Iterator[Statement]:
    places = np.array([(scene.schema.places[f.column], f.row) for f in findings], np.int64).reshape(-1, 2).T
    order = np.argsort(places[0], kind="stable")
    cells = measure_quickly(witnesses, Selection(scene, *places[:, order])).take(np.argsort(order))
    compared, signs = describe_features(rows, findings), strongest_signs(cells)
    for cell, (finding, comparison) in enumerate(zip(findings, compared, strict=True)):
        column, text = scene.schema[finding.column], rows.text(finding.row, finding.column)
        misfit = cells["misfit"][cell] or cells["blank where required"][cell]
        if finding.cause in _MISSPELT and not (misfit and finding.suggestion is None):
            yield _misspelt(finding, text, comparison)
            continue
        if misfit:
            [complaint] = complaints(column, scene.parsed.columns[column.name], np.array([finding.row]))
            comparison = rows.wording.misfit(column, text, complaint)
        elif cells["off its scale"][cell] > 0:
            comparison = _off_its_scale(witnesses, column, text, scene.values(column)[finding.row])
        elif cells["serial distance"][cell] > math.log1p(1):
            comparison = _out_of_range(witnesses, column, text)
        elif signs[cell] == "order":
            comparison = _out_of_order(witnesses, scene, column, finding.row)
        elif signs[cell] == "dependency":
            comparison = _outvoted(witnesses, scene, rows, finding)
        elif (
            signs[cell] == "context"
            and cells["dependants broken"][cell] > 0
            and cells["node impurity"][cell] > _NO_MAJORITY
            and isinstance(column, Category)
        ):
            comparison = _out_of_place(witnesses, scene, rows, finding, comparison.expected)
        elif signs[cell] == "form" or finding.feature < 0 or _is_habit(comparison, cells, cell):
            comparison = _ill_formed(column, text, cells, cell)
        elif isinstance(column, Text) and finding.cause is Cause.FILLER:  # Its length is beside the point.
            comparison = Statement("a value", f'{column.name} is "{clipped(text)}"')
        yield _with_slip(finding, comparison, np.fmax(cells["same value"][cell], cells["alike"][cell]))


def _is_habit(comparison: Statement, cells: Measured, cell: int) -> bool:
    """Among many rare levels a habit can be the commonest. Then only its form speaks against it."""
    levels = comparison.peers.levels if comparison.peers else ()
    is_commonest = bool(levels) and levels[0][0] == comparison.value
    return is_commonest and any(cells[f"{form} share"][cell] < math.log(RARE) for form in FORMS)


def _with_slip(finding: Finding, statement: Statement, log_alike: float) -> Statement:
    slip = _SLIPS.get(finding.cause, "")
    if finding.cause is Cause.FILLER:
        rows = round(float(np.exp(np.nan_to_num(log_alike))))
        slip = "probably a code for missing" + f" ({rows:,} rows)" * (rows > 1)
    elif finding.cause is Cause.SCALE and finding.variant:  # Such as x100, or /1,000.
        slip = f"about {finding.variant[1:]} times too {'large' if finding.variant[0] == 'x' else 'small'}"
    remark = f", {slip}" * bool(slip)
    if slip and finding.suggestion is not None:
        remark += f": {clipped(finding.suggestion)} would fit"
    return statement._replace(remark=remark)


def _misspelt(finding: Finding, text: str, comparison: Statement) -> Statement:
    with_suggestion, without = _MISSPELT[finding.cause]
    meant = finding.suggestion
    words = without if meant is None else f'{with_suggestion} "{contrasted(meant, text)}"'
    return Statement(
        meant or comparison.expected, f'{finding.column} is "{contrasted(text, meant or "")}"', words
    )


def _off_its_scale(witnesses: Sequence[Witness], column: Column, text: str, value: float) -> Statement:
    subject = f"{column.name} is {clipped(text.strip())}"
    if value <= 0:
        return Statement("at least 1", subject, "its scale begins at 1")
    top = column.show(0, one_of(witnesses, Scales).ends[column.name][1])
    return Statement(f"at most {top}", subject, f"its scale ends at {top}")


def _out_of_range(witnesses: Sequence[Witness], column: Column, text: str) -> Statement:
    serials = one_of(witnesses, Serials)
    usual = "{:.0f} to {:.0f}".format(*serials.columns[column.name][:2])
    return Statement(usual, f"{column.name} is {clipped(text.strip())}", f"most others run from {usual}")


def _out_of_order(witnesses: Sequence[Witness], scene: Scene, column: Column, row: int) -> Statement:
    orders = one_of(witnesses, Orders)
    broken = (order for order in orders.of(column) if order.broken_in(scene)[row])
    order = max(broken, key=lambda order: order.by_chance / (order.broken + 1))
    larger, dates = column.name == order.larger, isinstance(column, Datetime)
    other = scene.schema[order.smaller if larger else order.larger]
    side = [["above", "below"], ["after", "before"]][dates][larger]
    return Statement(
        f"not {side} {other.name}",
        f"{column.name} is {scene.texts(column)[row].strip()}",
        f"that is {side} {other.name} ({scene.texts(other)[row].strip()}), "
        f"unlike {percent(order.rows - order.broken, order.rows)} of rows ({order.rows:,} rows)",
    )


def _outvoted(witnesses: Sequence[Witness], scene: Scene, rows: Rows, finding: Finding) -> Statement:
    dependencies = one_of(witnesses, Dependencies)
    column, row = scene.schema[finding.column], finding.row
    dependency = max(
        (each for each in dependencies.of(column) if dependencies.outvoted(scene, each)[row]),
        key=lambda each: (
            each.agreeing[group := dependencies.group(scene, each)[row]] ** 2
            / dependencies.groups[each.determinant].rows[group]
        ),
    )
    return _against_group(dependencies, dependency, scene, rows, finding)


def _against_group(
    dependencies: Dependencies, dependency: Dependency, scene: Scene, rows: Rows, finding: Finding
) -> Statement:
    column, row = scene.schema[finding.column], finding.row
    groups, group = dependencies.groups[dependency.determinant], dependencies.group(scene, dependency)[row]
    key, usual, agreeing = (
        float(each[group]) for each in (groups.keys, dependency.usual, dependency.agreeing)
    )
    peers = Peers(
        int(groups.rows[group]),
        (Condition(scene.feature(scene.schema[dependency.determinant]), key, key),),
        blanks=int(agreeing) * (usual == BLANK),
        levels=((usual, int(agreeing)),) * (usual != BLANK),
    )
    finding = finding._replace(feature=scene.feature(column))
    statement = rows.wording.cell(
        finding, float(scene.values(column)[row]), partial(rows.text, row), peers, odd=False
    )
    return statement._replace(peers=None) if isinstance(column, Measure) else statement


def _out_of_place(
    witnesses: Sequence[Witness], scene: Scene, rows: Rows, finding: Finding, expected: str
) -> Statement:
    """Of a level such as a flight number, which its row does not foretell, but which foretells its row."""
    dependencies = one_of(witnesses, Dependencies)
    broken = [
        each
        for each in dependencies.led_by(scene.schema[finding.column])
        if dependencies.outvoted(scene, each)[finding.row]
    ]
    dependency = max(broken, key=lambda each: each.agreeing[dependencies.group(scene, each)[finding.row]])
    other = _against_group(dependencies, dependency, scene, rows, finding._replace(column=dependency.target))
    subject = f"{finding.column} is {clipped(rows.text(finding.row, finding.column).strip())}"
    return Statement(
        expected, subject, f"that does not go with the row, whose {other.subject}: {other.grounds}"
    )


def _ill_formed(column: Column, text: str, cells: Measured, cell: int) -> Statement:
    if cells["blank"][cell]:
        return Statement("a value", f"{column.name} is blank", "it is seldom blank in other rows")
    words = next((words for flaw, words in _FLAWS.items() if cells[flaw][cell] > 0), None)
    if words is None:
        form = min(FORMS, key=lambda form: cells[f"{form} share"][cell] - cells[f"{form} singletons"][cell])
        rows = round(float(np.exp(cells["rows"][cell])))
        alike = round(float(np.exp(cells[f"{form} share"][cell])) * rows + 0.5)
        few = "no other row has" if alike < 2 else f"only {alike:,} rows have"
        words = f"{few} its {_FORM_NAMES[form]} ({rows:,} rows)"
    return Statement("the usual form", f'{column.name} is "{clipped(text)}"', words)
