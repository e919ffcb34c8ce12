"""The commands and what each accepts. Their work is imported on use, so that --help is quick."""

import os
import sys
from collections.abc import Iterator
from importlib.metadata import version
from inspect import Parameter, Signature
from typing import Annotated, Any

import typer

from oddrow.cli import options, terminal
from oddrow.core.errors import OddrowError
from oddrow.settings import FIT, SCAN, SCORE, Settings, Stage, flag

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _show_version(asked: bool) -> None:
    if asked:
        terminal.say(f"oddrow {version('oddrow')}")
        raise typer.Exit


@app.callback()
def oddrow(
    _: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Find the odd rows of a table, and say why they are odd."""


def _command(name: str, help: str, stages: tuple[Stage, ...], *own: Parameter) -> None:
    """Add a command, whose work is the function of the same name in `jobs`."""
    shared = options.settings(stages)

    def command(context: typer.Context, **given: Any) -> None:
        values = {option.name: given.pop(option.name) for option in shared}
        chosen = {
            key: value
            for key, value in values.items()
            if value is not None and value is not False and value != []
        }
        if "report" in given:
            inputs = [*filter(None, [given.get("model")]), *given["tables"]]
            given["command"] = ("oddrow", name, *inputs, *_as_arguments(chosen))
        if "types" in chosen:
            chosen["types"] = _pairs(chosen["types"])
        settings = Settings.of(stages, **chosen)
        if settings.threads:
            # The libraries read these when they are imported, which `jobs` does.
            os.environ["POLARS_MAX_THREADS"] = os.environ["OMP_NUM_THREADS"] = str(settings.threads)
        from oddrow.cli import jobs

        # `main` hid the passwords from the parser, and `context.obj` maps each argument back.
        tables = [context.obj[table] for table in given.pop("tables")]
        try:
            getattr(jobs, name)(tables[0] if len(tables) == 1 else tables, settings, **given)
        except BrokenPipeError:  # The parser would exit with 1, which here means too many flagged rows.
            terminal.discard_output(sys.stdout)
            sys.exit(terminal.CLOSED_PIPE)

    parameters = [Parameter("context", Parameter.KEYWORD_ONLY, annotation=typer.Context), *own, *shared]
    command.__signature__ = Signature(parameters)  # type: ignore[attr-defined]
    command.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    app.command(name, help=help)(command)


def _as_arguments(chosen: dict[str, Any]) -> Iterator[str]:
    for name, given in chosen.items():
        for value in given if isinstance(given, list) else [given]:
            yield "--config" if name == "config" else flag(name)
            yield from [] if value is True else [str(value)]


def _pairs(types: list[str]) -> dict[str, str]:
    for pair in types:
        if "=" not in pair:
            raise OddrowError(f"--type is {pair!r}, but must be COL=KIND, such as zip=category.")
    return dict(pair.rpartition("=")[::2] for pair in types)


_command("scan", "Learn from a table and check that same table.", SCAN, options.TABLES, *options.RESULTS)
_command(
    "fit",
    "Learn from a table and save the model.",
    FIT,
    options.TABLES,
    options.MODEL_OUT,
    options.LIKE,
    options.JSON,
)
_command(
    "score", "Check new rows against a saved model.", SCORE, options.MODEL, options.TABLES, *options.RESULTS
)
_command("schema", "Show how each column is read, and why.", FIT, options.TABLES, options.JSON, options.TOML)
_command(
    "clean",
    "Write a copy of a table with the sure suggestions applied.",
    FIT,
    options.TABLES,
    *options.CLEANING,
)
