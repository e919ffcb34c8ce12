"""Every setting, declared once for the command line, Python, the config file, scikit-learn and Spark."""

import datetime
import os
import tomllib
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple, Self, get_args, get_type_hints

import msgspec
from msgspec import Meta

from oddrow.core.alerts import AlertCheck
from oddrow.core.errors import OddrowError, suggestion
from oddrow.core.findings import Cause

Stage = Literal["Learning", "Checking", "Flagging", "Reading", "Notation"]
"""What a setting bears on. Each command and function takes the settings of some stages."""
Cell = str | bool | int | float
Config = str | os.PathLike[str] | None


class About(NamedTuple):
    stage: Stage
    must_be: str
    """Completes "... but must be"."""
    help: str = ""
    """A setting without it has no flag, and is given in the config or in Python."""
    metavar: str | None = None
    flag: str | None = None
    """Where it is not the setting's own name."""


_CODES = 'a list of cells to read as blank, such as [999, "n.k."]'
_BOUND = "a number or a date"
_CHECKS = f"checks: {', '.join(AlertCheck)}"
_Accepted = Annotated[str, Meta(pattern=f"^({'|'.join([*Cause, *AlertCheck])})$")]


class ColumnSettings(msgspec.Struct, frozen=True, omit_defaults=True):
    type: Annotated[str | None, About("Learning", "the name of a kind")] = None
    missing: Annotated[tuple[Cell, ...], About("Checking", _CODES)] = ()
    min: Annotated[int | float | str | None, About("Checking", _BOUND)] = None
    max: Annotated[int | float | str | None, About("Checking", _BOUND)] = None
    allowed: Annotated[
        Annotated[tuple[Cell, ...], Meta(min_length=1)] | None,
        About("Checking", 'a list of values, such as ["EUR", "USD"]'),
    ] = None
    required: Annotated[bool | None, About("Checking", "true or false")] = None
    accept: Annotated[
        tuple[_Accepted, ...], About("Checking", f"a list of causes: {', '.join(Cause)}; or of {_CHECKS}")
    ] = ()


# fmt: off
class Settings(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """What the user has chosen. None leaves the choice to oddrow."""

    method: Annotated[Any, About(
        "Learning", "a method", "auto (the default), rbm, amcem or holoentropy.", "NAME")] = None
    types: Annotated[dict[str, str], About(
        "Learning", "a kind for each of some columns",
        "Declare a column number, count, binary, category, choices, datetime or text. Repeatable.",
        "COL=KIND", "--type")] = {}
    ignore: Annotated[tuple[str, ...], About(
        "Learning", "a list of columns", "Leave a column out of the model. Repeatable.", "COL")] = ()
    seed: Annotated[Annotated[int, Meta(ge=0)] | None, About(
        "Learning", "a whole number, 0 or more", "Seed for sampling and fitting (default 0).", "N")] = None
    time: Annotated[str | None, About(
        "Learning", "a column", "When each row happened (default: inferred).", "COL")] = None

    key: Annotated[tuple[str, ...], About(
        "Checking", "a list of columns", "What should identify a row. Rows that share it are repeats.",
        "COL[,COL]")] = ()
    by: Annotated[str | None, About(
        "Checking", "a column", "Also rank the entities in this column, such as cards.", "COL")] = None
    accept: Annotated[tuple[AlertCheck, ...], About("Checking", f"a list of {_CHECKS}")] = ()
    focus: Annotated[tuple[str, ...], About(
        "Checking", "a list of columns", "Judge only this column, with the others as context. Repeatable.",
        "COL")] = ()
    verdicts: Annotated[tuple[Any, ...], About(
        "Checking", "a list of files", "Rows marked real or fine in a column oddrow_verdict. Repeatable.",
        "FILE")] = ()
    rules: Annotated[tuple[str, ...], About(
        "Checking", 'a list of SQL expressions, such as ["end >= start"]')] = ()
    missing: Annotated[tuple[Cell, ...], About("Checking", _CODES)] = ()
    columns: Annotated[dict[str, ColumnSettings], About(
        "Checking", "a table for each column, such as [columns.weight]")] = {}

    top: Annotated[Annotated[int, Meta(ge=0)] | None, About(
        "Flagging", "a whole number of rows, 0 or more", "Flag the N highest rows.", "N")] = None
    contamination: Annotated[Annotated[float, Meta(ge=0, lt=1)] | None, About(
        "Flagging", "a share below 1, such as 0.02 or 2%",
        "Flag at most this share, as 0.02 or 2%. With neither, the findings decide.", "SHARE")] = None
    id: Annotated[str | None, About(
        "Flagging", "a column", "The column that names a row (default: the identifier).", "COL")] = None

    sep: Annotated[str | None, About(
        "Reading", "one character", "The separator, such as ';', tab or space.", "CHAR")] = None
    encoding: Annotated[str | None, About(
        "Reading", "the name of an encoding", "The text encoding, such as cp1250.", "NAME")] = None
    sheet: Annotated[str | None, About(
        "Reading", "the name of a sheet", "The sheet of a workbook.", "NAME")] = None
    header_row: Annotated[int | None, About(
        "Reading", "the number of a line", "The line with the column names, from 1.", "N")] = None
    no_header: Annotated[bool, About("Reading", "true or false", "There are no column names.")] = False
    table_name: Annotated[str | None, About(
        "Reading", "the name of a table", "The table of a database.", "NAME", "--table")] = None
    query: Annotated[str | None, About(
        "Reading", "one SELECT", "A read-only query on a database.", "SQL")] = None
    threads: Annotated[Annotated[int, Meta(ge=1)] | None, About(
        "Reading", "1 or more", "Threads to use (default: all cores).", "N")] = None

    decimal: Annotated[Literal[".", ","] | None, About(
        "Notation", "a dot or a comma", "The decimal mark, if the table leaves it open.", ".|,")] = None
    date_order: Annotated[Literal["dmy", "mdy", "ymd"] | None, About(
        "Notation", "dmy, mdy or ymd", "The order of a date's parts.", "dmy|mdy|ymd")] = None
    # fmt: on

    @classmethod
    def of(cls, stages: Collection[Stage], config: Config = None, **options: Any) -> Self:
        """The settings of a config file, overridden by the options of these stages that are not None."""
        allowed = [name for name, about in ABOUT.items() if about.stage in stages]
        for name in options:
            if name not in allowed:
                remedy = suggestion(name, [*allowed, "config"])
                raise OddrowError(f"There is no option {name!r} here. {remedy}")
        given = {name: value for name, value in options.items() if value is not None}
        given = _checked(cls, given, "", flags=True)
        saved = {} if config is None else _checked(cls, _read(config), f"{config}: ")
        if {"top", "contamination"} & {*given}:
            saved = {name: value for name, value in saved.items() if name not in ("top", "contamination")}
        settings = cls(**saved | given | {"types": saved.get("types", {}) | given.get("types", {})})
        if settings.top is not None and settings.contamination is not None:
            raise OddrowError("Give --top or --contamination, not both.")
        return settings

    def like(self, saved: "Settings") -> "Settings":
        """These settings, with those that a model has saved wherever they say nothing."""
        given = self.given(*SCAN)
        merged = {"types": saved.types | self.types, "columns": saved.columns | self.columns}
        return msgspec.structs.replace(saved, **given | merged)

    def for_columns(self, names: Collection[str]) -> Self:
        """With a key such as "vendor,invoice" split at its commas, unless a column has that very name."""
        parts = ([part] if part in names else map(str.strip, part.split(",")) for part in self.key)
        return msgspec.structs.replace(self, key=tuple(dict.fromkeys(name for own in parts for name in own)))

    @property
    def kinds(self) -> dict[str, str]:
        """The declared kind of each column that has one."""
        return {name: column.type for name, column in self.columns.items() if column.type} | self.types

    def column(self, name: str) -> ColumnSettings:
        return self.columns.get(name, ColumnSettings())

    def accepts(self, name: str, cause: Cause) -> bool:
        """Whether this cause is fine in a column. Blanks also are if it has missing codes or is optional."""
        if (column := self.columns.get(name)) is None:
            return False
        expects_blanks = bool(column.missing) or column.required is False
        return cause in column.accept or (cause is Cause.BLANK and expects_blanks)

    def given(self, *stages: Stage) -> dict[str, Any]:
        """The settings of these stages that are not at their defaults."""
        names = (name for name, about in ABOUT.items() if about.stage in stages)
        return {name: value for name in names if (value := getattr(self, name)) != getattr(_DEFAULTS, name)}


@cache
def _hints(kind: type) -> dict[str, Any]:
    return get_type_hints(kind, include_extras=True)


@cache
def _abouts(kind: type) -> dict[str, About]:
    return {name: get_args(hint)[-1] for name, hint in _hints(kind).items()}


ABOUT = _abouts(Settings)
_DEFAULTS = Settings()

FIT: tuple[Stage, ...] = ("Learning", "Checking", "Reading", "Notation")
SCORE: tuple[Stage, ...] = ("Checking", "Flagging", "Reading", "Notation")
SCAN: tuple[Stage, ...] = ("Learning", *SCORE)


def flag(name: str) -> str:
    about = ABOUT[name]
    return about.flag or ("--" + name.replace("_", "-") if about.help else name)


def share(text: str) -> float:
    """0.02 or 2%. Raises ValueError for anything else."""
    return float(text[:-1]) / 100 if text.endswith("%") else float(text)


def _read(path: str | os.PathLike[str]) -> dict[str, Any]:
    if not isinstance(path, str | os.PathLike):
        raise OddrowError(f"--config is a {type(path).__name__}, but must be the path of a TOML file.")
    try:
        return tomllib.loads(Path(path).read_text("utf-8-sig"))
    except OSError as error:
        raise OddrowError(f"Cannot read the config {path}: {error.strerror}. Check its name.") from error
    except UnicodeError as error:
        raise OddrowError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error
    except tomllib.TOMLDecodeError as error:
        raise OddrowError(
            f"{path} is not TOML: {error}. Put text in quotes. "
            "`oddrow schema TABLE --toml` prints an example."
        ) from error


def _checked(kind: type, given: Mapping[str, Any], place: str, flags: bool = False) -> dict[str, Any]:
    """The values as the fields of `kind` hold them. An error names the key after `place`."""
    abouts, hints, checked = _abouts(kind), _hints(kind), {}
    for name, value in given.items():
        if name not in abouts:
            raise OddrowError(f"{place}{name} is not a setting. {_remedy(kind, name)}")
        try:
            if name == "columns":
                checked[name] = dict(_columns(value, place))
            else:
                checked[name] = msgspec.convert(_plain(name, value), get_args(hints[name])[0])
        except (msgspec.ValidationError, TypeError):
            key = flag(name) if flags else place + name
            raise OddrowError(f"{key} is {value!r}, but must be {abouts[name].must_be}.") from None
    return checked


def _columns(tables: object, place: str) -> Iterator[tuple[str, ColumnSettings]]:
    for name, table in msgspec.convert(tables, dict[str, dict[str, Any]]).items():
        yield name, ColumnSettings(**_checked(ColumnSettings, table, f"{place}columns.{name}."))


def _remedy(kind: type, name: str) -> str:
    # In TOML, a key that follows a [columns.NAME] heading belongs to it.
    if kind is ColumnSettings and name in ABOUT:
        return "Move it above the first [columns...] heading."
    if kind is Settings and name in ColumnSettings.__struct_fields__:
        return "Put it under the heading of a column, such as [columns.weight]."
    return suggestion(name, _abouts(kind))


def _plain(name: str, value: Any) -> Any:
    """A value as people pass it, in the types that msgspec converts."""
    if name == "types":
        return {str(column): kind for column, kind in msgspec.convert(value, dict[Any, Any]).items()}
    if name in ("ignore", "focus", "key"):
        return [value] if isinstance(value, str) else [str(column) for column in value]
    if name == "verdicts":
        return value if isinstance(value, list | tuple) else [value]
    if name == "contamination" and isinstance(value, str):
        with suppress(ValueError):
            return share(value)
    if isinstance(value, datetime.date | datetime.time):
        return value.isoformat()
    return value.item() if hasattr(value, "item") and not getattr(value, "ndim", 1) else value
