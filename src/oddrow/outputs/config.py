"""A commented config file to start from."""

import json
import re
from collections.abc import Iterator

from msgspec import structs, to_builtins

from oddrow.columns import privacy
from oddrow.columns.base import Column, Measure
from oddrow.columns.category import Category
from oddrow.columns.datetime import Datetime
from oddrow.columns.schema import Schema
from oddrow.core.alerts import AlertCheck
from oddrow.core.display import inert
from oddrow.core.findings import Cause
from oddrow.settings import FIT, Settings

_MOST_LEVELS_LISTED = 12
"""A longer list of allowed values would not fit on a line."""


def starting_config(schema: Schema, settings: Settings) -> str:
    """As it stands it changes nothing: it holds the settings that were given, and the rest as comments."""
    given = {
        name: value
        for name, value in settings.given(*FIT).items()
        if name not in ("types", "columns") and isinstance(value, str | int | tuple)
    }
    examples = {
        "ignore": '["note"]  # columns to leave out',
        "missing": '["n.k."]  # cells to read as blank, in every column',
        "rules": '["end_date >= start_date"]  # SQL expressions that every row must keep',
        "time": '"ordered_at"  # when each row happened',
        "key": '["vendor", "invoice"]  # what should identify a row',
    }
    lines = [
        "# Give this file with --config. Remove the # before a setting to use it.",
        *(f"{name} = {_toml(value)}" for name, value in given.items()),
        *(f"# {name} = {example}" for name, example in examples.items() if name not in given),
        "",
        "# In a column, `accept` lists the causes that are fine there:",
        f"# {', '.join(Cause)}",
        "# It also takes the checks that should raise no alert:",
        f"# {', '.join(AlertCheck)}",
    ]
    for column in schema:
        lines += ["", f"[columns.{_key(column.name)}]", *_column(column, settings)]
    for name in dict.fromkeys(settings.ignore):  # An ignored column can still have rules.
        own = structs.replace(settings.column(name), type=settings.kinds.get(name))
        if fields := [f"{key} = {_toml(value)}" for key, value in to_builtins(own).items()]:
            lines += ["", f"[columns.{_key(name)}]", *fields]
    return "\n".join(lines) + "\n"


def _column(column: Column, settings: Settings) -> Iterator[str]:
    yield f'{"# " * (column.name not in settings.kinds)}type = "{column.kind()}"  # {inert(column.why)}'
    examples = {"missing": "[999]" if isinstance(column, Measure) else '["n.k."]'}
    if isinstance(column, Measure):
        examples["min"] = '"2000-01-01"' if isinstance(column, Datetime) else "0"
    if isinstance(column, Category) and 0 < len(column.levels) <= _MOST_LEVELS_LISTED:
        hidden = column.identifiers or any(map(privacy.is_contact, column.levels))
        examples |= {} if hidden else {"allowed": _toml(column.levels)}
    examples |= {"required": "true", "accept": '["blank"]'}
    own = settings.column(column.name)
    for name in own.__struct_fields__[1:]:
        if getattr(own, name) not in (None, ()):
            yield f"{name} = {_toml(getattr(own, name))}"
        elif name in examples:
            yield f"# {name} = {examples[name]}"


def _key(name: str) -> str:
    return name if re.fullmatch(r"[A-Za-z0-9_-]+", name) else _toml(name)


def _toml(value: object) -> str:
    """JSON's strings, numbers and lists are TOML's too, once every control code is escaped."""
    text = json.dumps(value, ensure_ascii=False)
    return "".join(sign if inert(sign) == sign else f"\\u{ord(sign):04x}" for sign in text)
