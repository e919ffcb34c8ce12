"""The four commands and what each accepts. Their work is imported on use, so that --help is quick."""

import os
from importlib.metadata import version
from typing import Annotated

import typer

from oddrow.cli import options as o

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _show_version(asked: bool) -> None:
    if asked:
        print(f"oddrow {version('oddrow')}")
        raise typer.Exit


@app.callback()
def oddrow(
    _: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Find the odd rows of a table, and say why they are odd."""


def _run(context: typer.Context) -> None:
    """Hand a command's parameters to the function of the same name in `jobs`."""
    if (threads := context.params["threads"]) and threads > 0:
        os.environ["POLARS_MAX_THREADS"] = os.environ["OMP_NUM_THREADS"] = str(threads)  # read on import
    from oddrow.cli import jobs
    from oddrow.cli.request import Request

    getattr(jobs, context.command.name or "")(
        Request(**context.params | {"source": context.obj[context.params["source"]]})
    )


# fmt: off
@app.command()
def scan(
    context: typer.Context, source: o.Source,
    method: o.Method = None, types: o.Types = None, ignore: o.Ignore = None, seed: o.Seed = 0,
    top: o.Top = None, contamination: o.Contamination = None, fail_above: o.FailAbove = None,
    out: o.Out = None, report: o.Report = None, id: o.Id = None,
    flagged_only: o.FlaggedOnly = False, raw: o.Raw = False, json: o.Json = False,
    sep: o.Sep = None, encoding: o.Encoding = None, sheet: o.Sheet = None, header_row: o.HeaderRow = None,
    no_header: o.NoHeader = False, decimal: o.Decimal = None, date_order: o.DateOrder = None,
    table_name: o.TableName = None, query: o.Query = None, threads: o.Threads = None,
) -> None:
    """Learn from a table and check that same table."""
    _run(context)


@app.command()
def fit(
    context: typer.Context, source: o.Source,
    model: Annotated[str, typer.Option("--out", "-o", metavar="MODEL", help="The model file to write.")],
    method: o.Method = None, types: o.Types = None, ignore: o.Ignore = None, seed: o.Seed = 0,
    json: o.Json = False,
    sep: o.Sep = None, encoding: o.Encoding = None, sheet: o.Sheet = None, header_row: o.HeaderRow = None,
    no_header: o.NoHeader = False, decimal: o.Decimal = None, date_order: o.DateOrder = None,
    table_name: o.TableName = None, query: o.Query = None, threads: o.Threads = None,
) -> None:
    """Learn from a table and save the model."""
    _run(context)


@app.command()
def score(
    context: typer.Context,
    model: Annotated[str, typer.Argument(metavar="MODEL", help="A model file from `oddrow fit`.")],
    source: o.Source,
    top: o.Top = None, contamination: o.Contamination = None, fail_above: o.FailAbove = None,
    out: o.Out = None, report: o.Report = None, id: o.Id = None,
    flagged_only: o.FlaggedOnly = False, raw: o.Raw = False, json: o.Json = False,
    sep: o.Sep = None, encoding: o.Encoding = None, sheet: o.Sheet = None, header_row: o.HeaderRow = None,
    no_header: o.NoHeader = False, decimal: o.Decimal = None, date_order: o.DateOrder = None,
    table_name: o.TableName = None, query: o.Query = None, threads: o.Threads = None,
) -> None:
    """Check new rows against a saved model."""
    _run(context)


@app.command()
def schema(
    context: typer.Context, source: o.Source,
    types: o.Types = None, ignore: o.Ignore = None, json: o.Json = False,
    sep: o.Sep = None, encoding: o.Encoding = None, sheet: o.Sheet = None, header_row: o.HeaderRow = None,
    no_header: o.NoHeader = False, decimal: o.Decimal = None, date_order: o.DateOrder = None,
    table_name: o.TableName = None, query: o.Query = None, threads: o.Threads = None,
) -> None:
    """Show how each column is read, and why."""
    _run(context)
