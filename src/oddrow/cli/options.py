"""The arguments and options of the commands. Those that are settings are made from `Settings`."""

from collections.abc import Iterable
from inspect import Parameter
from typing import Annotated, Any

import typer

from oddrow.settings import ABOUT, Stage, flag

_TYPES = {"seed": int, "top": int, "header_row": int, "threads": int, "no_header": bool}
_LISTS = {"types", "ignore", "focus", "key", "verdicts"}


def _option(
    name: str, kind: Any, panel: str, text: str, *flags: str, metavar: str | None = None
) -> Parameter:
    option = typer.Option(*flags, help=text, metavar=metavar, rich_help_panel=panel, show_default=False)
    optional: Any = kind if kind is bool else kind | None
    annotation = Annotated[optional, option]
    return Parameter(
        name, Parameter.KEYWORD_ONLY, default=False if kind is bool else None, annotation=annotation
    )


def _required(name: str, annotation: Any) -> Parameter:
    return Parameter(name, Parameter.KEYWORD_ONLY, annotation=annotation)


def _output(name: str, text: str, metavar: str | None = None, *short: str) -> Parameter:
    return _option(
        name, str if metavar else bool, "Output", text, "--" + name.replace("_", "-"), *short, metavar=metavar
    )


def settings(stages: Iterable[Stage]) -> list[Parameter]:
    options = [
        _option(
            "config", str, "Checking", "Settings and rules, in TOML. Options override it.", metavar="FILE"
        )
    ]
    for name, about in ABOUT.items():
        if about.stage in stages and about.help:
            kind = list[str] if name in _LISTS else _TYPES.get(name, str)
            panel = "Reading" if about.stage == "Notation" else about.stage
            options.append(_option(name, kind, panel, about.help, flag(name), metavar=about.metavar))
    return options


_TABLES = (
    "CSV, TSV, Excel, JSON Lines or Parquet files, or a folder; a database URI; or - for standard input."
)
_FORMATS = ".csv, .tsv, .parquet, .jsonl, .xlsx, or - for standard output."

TABLES = _required("tables", Annotated[list[str], typer.Argument(metavar="TABLE...", help=_TABLES)])
MODEL = _required(
    "model", Annotated[str, typer.Argument(metavar="MODEL", help="A model file from `oddrow fit`.")]
)
MODEL_OUT = _required(
    "model", Annotated[str, typer.Option("--out", "-o", metavar="MODEL", help="The model file to write.")]
)
LIKE = _option("like", str, "Learning", "Reuse the settings of this model.", metavar="MODEL")
JSON = _output("json", "Print the summary as JSON.")
TOML = _output("toml", "Print a config file to start from.")
RAW = _output("raw", "In CSV and TSV, put no apostrophe before formula-like text.")
CLEANING = [
    _required(
        "out",
        Annotated[str, typer.Option("--out", "-o", metavar="OUT", help=f"The table to write: {_FORMATS}")],
    ),
    _output("changes", "Write each old and new value, in any of those formats.", "LOG"),
    _option("model", str, "Learning", "Use this model, instead of learning from the table.", metavar="MODEL"),
    RAW,
]
RESULTS = [
    _option(
        "fail_above",
        str,
        "Flagging",
        "Exit with 1 if more rows than this are flagged: 10, 0.01 or 1%.",
        metavar="N|SHARE",
    ),
    _option("fail_on_alert", bool, "Flagging", "Exit with 1 if there is an alert.", "--fail-on-alert"),
    _output("out", f"Write the rows with their scores and reasons: {_FORMATS}", "OUT", "-o"),
    _output("findings", "Write a line for each finding, in any of those formats.", "OUT"),
    _output("report", "Write a self-contained page.", "PAGE.html"),
    _output("flagged_only", "Write only the flagged rows to OUT."),
    RAW,
    JSON,
]
