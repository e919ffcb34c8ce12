"""Setting a plan to score a later table."""

from dataclasses import replace
from difflib import get_close_matches

import msgspec
import pyarrow as pa

from oddrow.checks.rules import Rules
from oddrow.columns import inference
from oddrow.core.errors import OddrowError
from oddrow.engine.reviewing import with_verdict_files
from oddrow.engine.source import Source, naming
from oddrow.engine.verdict_files import read_verdicts
from oddrow.model.plan import Plan
from oddrow.settings import Settings


def adapted(plan: Plan, source: Source, given: Settings) -> Plan:
    """The plan for `source`, which must have all its columns, with settings that override the saved ones."""
    _check_columns(plan, source)
    _check_same_learning(plan, given)
    given = given.for_columns(source.columns)
    changed = given.given("Checking") | {"columns": plan.settings.columns | given.columns, "verdicts": ()}
    settings = msgspec.structs.replace(
        plan.settings,
        **changed,
        id=given.id or plan.settings.id,
        decimal=given.decimal,
        date_order=given.date_order,
    )
    names, checks = plan.schema.names, plan.checks
    head = source.head(names)
    with naming(source.name):
        inference.check_names(given.columns, [*names, *plan.settings.ignore], "the setting columns")
        inference.check_key_and_by(settings, source.columns)
        inference.check_focus(settings, plan.schema.kinds, plan.settings.ignore)
        if head is None:
            head = pa.record_batch([pa.nulls(0, pa.string())] * len(names), names=names)
        schema = inference.for_new_rows(plan.schema, head, settings)
        if given.rules or given.columns:
            others = (check for check in checks if not isinstance(check, Rules))
            checks = (*filter(None, [Rules.of(schema, settings)]), *others)
    plan = replace(plan, settings=settings, schema=schema, checks=checks)
    return with_verdict_files(plan, read_verdicts(given.verdicts, names, source.note))


def _check_columns(plan: Plan, source: Source) -> None:
    names = plan.schema.names
    if missing := [name for name in names if name not in source.columns]:
        spare = {name.lower(): name for name in source.columns if name not in names}
        renamed = [
            f"Is {spare[close[0]]!r} its {name!r}? Then give it that name. "
            for name in missing[:3]
            if (close := get_close_matches(name.lower(), spare, n=1))
        ]
        raise OddrowError(
            f"{source.name} lacks {', '.join(map(repr, missing))}, which the model learned from. "
            f"{''.join(renamed)}{'Otherwise add' if renamed else 'Add'} that, or fit again with --ignore."
        )


def _check_same_learning(plan: Plan, given: Settings) -> None:
    """One config serves both `fit` and `score`, but scoring cannot change what was learned."""
    kinds = plan.schema.kinds
    differences = [
        *(f"ignore has {name!r}, which the model learned from" for name in given.ignore if name in kinds),
        *(
            f"columns.{name}.type is {kind!r}, but the model has {kinds[name]!r}"
            for name, kind in given.kinds.items()
            if kinds.get(name, kind) != kind and plan.settings.kinds.get(name) != kind
        ),
    ]
    if given.time not in (None, plan.schema.time):
        differences.append(f"time is {given.time!r}, but the model has {plan.schema.time or 'no time'!r}")
    if differences:
        raise OddrowError(f"In the config, {differences[0]}. Fit the model again with this config.")
