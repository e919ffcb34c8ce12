"""A rule: an SQL expression that can reach nothing but its own row."""

import re
from collections.abc import Mapping
from itertools import pairwise

import polars as pl

from oddrow.core.errors import OddrowError, suggestion

FUNCTIONS = (
    "abs", "cast", "ceil", "char_length", "coalesce", "date", "date_part", "ends_with", "exp", "extract",
    "floor", "greatest", "if", "ifnull", "least", "left", "length", "ln", "log10", "lower", "ltrim", "mod",
    "nullif", "pow", "power", "regexp_like", "right", "round", "rtrim", "sign", "sqrt", "starts_with",
    "strpos", "substr", "substring", "trim", "try_cast", "upper",
)  # fmt: skip
"""Model files carry rules, so nothing here aggregates, draws at random or makes a value much longer."""
_BEFORE_BRACKETS = {"and", "between", "case", "else", "from", "in", "not", "or", "then", "when"}
_TOKEN = re.compile(r"""'(?:[^']|'')*'|"(?:[^"]|"")*"|`[^`]*`|--|/\*|\w+|\S""")
_LITERALS = {
    r"TIMESTAMP \1": r"'\d{4}-\d\d-\d\d[ T]\d\d:\d\d:\d\d'",
    r"DATE(\1)": r"'\d{4}-\d\d-\d\d'",
    r"TIME \1": r"'\d\d:\d\d:\d\d'",
}
"""How each is given its type. Polars 1 makes `DATE '...'` a cast of text, which it has deprecated."""
_LONGEST = 100_000
"""Characters: room for a long list of allowed values, and a bound on what a model file can ask to parse."""


def literal(value: object) -> str:
    return "'" + value.replace("'", "''") + "'" if isinstance(value, str) else str(value).lower()


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def compiled(sql: str) -> pl.Expr:
    tokens = _TOKEN.findall(sql)
    if len(sql) > _LONGEST or {"--", "/*", "\\", "$", "select", "over"} & {token.lower() for token in tokens}:
        raise OddrowError("it must be one expression about a row, with no query, window or comment.")
    for name, following in pairwise(tokens):
        called = following == "(" and (name[0].isalpha() or name[0] in '_"`')
        if called and name.lower() not in (*FUNCTIONS, *_BEFORE_BRACKETS):
            raise OddrowError(
                f"it calls {name}, but a rule sees only its own row. {suggestion(name, FUNCTIONS)}"
            )
    try:
        # In brackets, or polars would take a stray last word for a name to give the result.
        return pl.sql_expr(f"({sql})")
    except pl.exceptions.PolarsError as error:
        raise OddrowError(
            f"it is not SQL ({first_line(error)}). "
            "Put text in single quotes, and a name with spaces in double ones."
        ) from None


def columns_named(sql: str) -> list[str]:
    """In the order in which they are written, which polars does not keep."""
    tokens = [token for token, following in pairwise([*_TOKEN.findall(sql), ""]) if following != "("]

    def place(name: str) -> int:
        spellings = (name, quoted(name), f"`{name}`")
        return next((at for at, token in enumerate(tokens) if token in spellings), len(tokens))

    return sorted(dict.fromkeys(compiled(sql).meta.root_names()), key=place)


def with_typed_dates(sql: str) -> str:
    """The expression with '2024-01-31' as a date, which is how a database would compare it."""
    for typed, pattern in _LITERALS.items():
        sql = re.sub(rf"(?i)(?<!date[ (])(?<!time )(?<!timestamp )({pattern})", typed, sql)
    return sql


def evaluated(expression: pl.Expr, columns: Mapping[str, pl.Series]) -> pl.Series:
    return pl.DataFrame(columns).select(expression).to_series()


def first_line(error: Exception) -> str:
    return str(error).partition("\n")[0].rstrip(". ")
