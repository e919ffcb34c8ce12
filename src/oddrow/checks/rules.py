"""The user's rules: SQL expressions, bounds, allowed values and required cells."""

from collections.abc import Iterator
from itertools import islice, product
from typing import Literal, Self

import msgspec
import numpy as np
import polars as pl

from oddrow.checks import sql
from oddrow.checks.base import Check, Rows
from oddrow.checks.wording import Statement, clipped, listed
from oddrow.columns.base import Column, Measure
from oddrow.columns.category import TRUTH
from oddrow.columns.cells import Cells
from oddrow.columns.inference import check_names
from oddrow.columns.schema import Schema
from oddrow.core.arrays import Ints
from oddrow.core.cached import cached_property
from oddrow.core.errors import OddrowError
from oddrow.core.findings import Cause, Finding, Findings
from oddrow.detectors.base import Scorer
from oddrow.settings import Settings

Cast = Literal["none", "number", "truth"]
"""Levels are text, unless a rule compares them with a number or uses them as true and false."""
_MOST_READINGS = 3**6
"""Every combination of casts is tried, for up to six columns."""
_REQUIRED = "a value"


class Rule(msgspec.Struct, frozen=True, dict=True):
    text: str
    """What a reason says was expected."""
    sql: str
    columns: dict[str, Cast]
    """In the order in which the rule names them. The first is blamed."""

    @cached_property
    def expression(self) -> pl.Expr:
        return sql.compiled(self.sql)

    def holds(self, schema: Schema, cells: dict[str, Cells]) -> pl.Series:
        """As in a database, a rule is neither kept nor broken where it depends on a blank."""
        values = {name: _values(schema[name], cells[name], cast) for name, cast in self.columns.items()}
        return sql.evaluated(self.expression, values)

    def try_out(self, schema: Schema) -> None:
        if self.holds(schema, dict.fromkeys(self.columns, Cells(pl.Series([""])))).dtype != pl.Boolean:
            raise pl.exceptions.SchemaError("it is not true or false")


class Rules(Check, frozen=True):
    rules: tuple[Rule, ...]
    required: tuple[str, ...]

    @classmethod
    def learn(cls, sample: Rows, settings: Settings) -> Self | None:
        return cls.of(sample.schema, settings)

    @classmethod
    def of(cls, schema: Schema, settings: Settings) -> Self | None:
        rules = tuple(_fitted(key, text, query, schema) for key, text, query in _written(settings))
        required = tuple(name for name, column in settings.columns.items() if column.required)
        check_names(required, schema.names, "the setting columns")
        return cls(rules=rules, required=required) if rules or required else None

    def validate(self, schema: Schema, scorer: Scorer) -> None:
        try:
            for rule in self.rules:
                rule.try_out(schema)
        except (pl.exceptions.PolarsError, KeyError) as error:
            raise ValueError("a rule does not fit the columns") from error
        if not {*self.required} <= {*schema.names} or not all(rule.columns for rule in self.rules):
            raise ValueError("a rule does not fit the columns")

    def find(self, rows: Rows) -> Findings:
        parsed = rows.parsed.columns
        broken = [
            (name, _REQUIRED, parsed[name].rows_where(parsed[name].reading.blank)) for name in self.required
        ]
        broken += [(next(iter(rule.columns)), rule.text, _broken(rule, rows)) for rule in self.rules]
        found = Findings.joined(
            Findings.of(places, column=name, cause=Cause.RULE, confidence=1.0, variant=text)
            for name, text, places in broken
        )
        return found.replace(score=rows.calibration.lifted(rows.scores[found["row"]]))

    def describe(self, rows: Rows, findings: list[Finding]) -> Iterator[Statement]:
        columns = {rule.text: list(rule.columns) for rule in self.rules if len(rule.columns) > 1}
        for finding in findings:
            names = columns.get(finding.variant, [finding.column])
            cells = listed(
                [f"{name} is {clipped(rows.text(finding.row, name).strip()) or 'blank'}" for name in names]
            )
            broken = (
                "a value is required"
                if finding.variant == _REQUIRED
                else f"breaks the rule {finding.variant}"
            )
            yield Statement(finding.variant, cells, broken)


def columns_read(settings: Settings) -> set[str]:
    """The columns that the rules need, whether or not they are modelled."""
    names = {name for name, column in settings.columns.items() if column.required}
    for key, _, query in _written(settings):
        names.update(_names(key, query))
    return names


def _written(settings: Settings) -> Iterator[tuple[str, str, str]]:
    """For each rule: the setting that gives it, its text for a reason, and its SQL."""
    for name, column in settings.columns.items():
        for key, sign, value in (("min", ">=", column.min), ("max", "<=", column.max)):
            if value is not None:
                yield (
                    f"columns.{name}.{key}",
                    f"{name} {sign} {value}",
                    f"{sql.quoted(name)} {sign} {sql.literal(value)}",
                )
        if column.allowed:
            textual = any(isinstance(value, str) for value in column.allowed)
            values = ", ".join(sql.literal(str(value) if textual else value) for value in column.allowed)
            yield (
                f"columns.{name}.allowed",
                f"{name} IN ({clipped(values)})",
                f"{sql.quoted(name)} IN ({values})",
            )
    for query in settings.rules:
        yield f"rules: {query!r}", query, query


def _names(key: str, query: str) -> list[str]:
    try:
        return sql.columns_named(query)
    except OddrowError as error:
        raise OddrowError(f"{key} cannot be used: {error.message}") from None


def _fitted(key: str, text: str, query: str, schema: Schema) -> Rule:
    """The rule with the first reading of its levels and dates under which it makes sense."""
    if not (names := _names(key, query)):
        raise OddrowError(
            f"{key} names no column. Put text in single quotes and names in none, or double ones."
        )
    check_names(names, schema.names, key)
    casts: list[tuple[Cast, ...]] = [
        ("none",) if isinstance(schema[name], Measure) else ("none", "number", "truth") for name in names
    ]
    causes = []
    for chosen in islice(product(*casts), _MOST_READINGS):
        for form in dict.fromkeys([query, sql.with_typed_dates(query)]):
            rule = Rule(text, form, dict(zip(names, chosen, strict=True)))
            try:
                if not all(_can_cast(schema[name], cast) for name, cast in rule.columns.items()):
                    continue
                rule.try_out(schema)
                return rule
            except pl.exceptions.PolarsError as error:
                causes.append(sql.first_line(error))
    kinds = listed([f"{name} is a {schema[name].kind()}" for name in names])
    raise OddrowError(
        f"{key} does not fit the table ({causes[0]}): {kinds}. Change it, or declare another type."
    )


def _can_cast(column: Column, cast: Cast) -> bool:
    """Whether the column's example survives the cast. Words cast to numbers are null, and break no rule."""
    example = Cells(pl.Series([column.example]))
    return cast == "none" or not column.example or _values(column, example, cast)[0] is not None


def _values(column: Column, cells: Cells, cast: Cast) -> pl.Series:
    values = column.values(cells)
    if cast == "number":
        values = values.cast(pl.Float64, strict=False)
    elif cast == "truth":
        values = values.str.to_lowercase().replace_strict(TRUTH, default=None, return_dtype=pl.Boolean)
    return values if cells.index is None else values.gather(cells.index)


def _broken(rule: Rule, rows: Rows) -> Ints:
    try:
        holds = rule.holds(rows.schema, {name: rows.parsed.columns[name].cells for name in rule.columns})
    except pl.exceptions.PolarsError as error:
        raise OddrowError(
            f"The rule {rule.text!r} fails on some row ({sql.first_line(error)}). Use TRY_CAST, or a CASE."
        ) from None
    return np.flatnonzero(~holds.fill_null(True).to_numpy())
