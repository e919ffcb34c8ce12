"""The arguments and options that the commands share."""

from typing import Annotated, Any

import typer


def _option(panel: str, text: str, *names: str, metavar: str | None = None) -> Any:
    return typer.Option(*names, help=text, metavar=metavar, rich_help_panel=panel, show_default=False)


Source = Annotated[
    str,
    typer.Argument(
        metavar="TABLE",
        help="CSV, TSV, Excel, JSON Lines or Parquet; a database URI; or - for standard input.",
    ),
]

Method = Annotated[
    str | None, _option("Learning", "auto (the default), rbm, amcem or holoentropy.", metavar="NAME")
]
Types = Annotated[
    list[str] | None,
    _option(
        "Learning",
        "Declare a column number, count, binary, category, choices, datetime or text. Repeatable.",
        "--type",
        metavar="COL=KIND",
    ),
]
Ignore = Annotated[
    list[str] | None, _option("Learning", "Leave a column out of the model. Repeatable.", metavar="COL")
]
Seed = Annotated[int, _option("Learning", "Seed for sampling and fitting (default 0).", metavar="N")]

Top = Annotated[int | None, _option("Flagging", "Flag the N highest rows.", metavar="N")]
Contamination = Annotated[
    str | None,
    _option(
        "Flagging",
        "Flag at most this share, as 0.02 or 2%. With neither, the evidence decides.",
        metavar="SHARE",
    ),
]
FailAbove = Annotated[
    str | None,
    _option("Flagging", "Exit with 1 if more rows than this are flagged: 10, 0.01 or 1%.", metavar="N|SHARE"),
]

Out = Annotated[
    str | None,
    _option(
        "Output",
        "Write the rows with their findings: .csv, .tsv, .parquet, .jsonl, .xlsx, or - for standard output.",
        "--out",
        "-o",
        metavar="OUT",
    ),
]
Report = Annotated[str | None, _option("Output", "Write a self-contained page.", metavar="PAGE.html")]
Id = Annotated[
    str | None, _option("Output", "The column that names a row (default: the identifier).", metavar="COL")
]
FlaggedOnly = Annotated[bool, _option("Output", "Write only the flagged rows to OUT.", "--flagged-only")]
Raw = Annotated[
    bool, _option("Output", "In CSV and TSV, put no apostrophe before formula-like text.", "--raw")
]
Json = Annotated[bool, _option("Output", "Print the summary as JSON.", "--json")]

Sep = Annotated[str | None, _option("Reading", "The separator, such as ';' or tab.", metavar="CHAR")]
Encoding = Annotated[str | None, _option("Reading", "The text encoding, such as cp1250.", metavar="NAME")]
Sheet = Annotated[str | None, _option("Reading", "The sheet of a workbook.", metavar="NAME")]
HeaderRow = Annotated[int | None, _option("Reading", "The line with the column names, from 1.", metavar="N")]
NoHeader = Annotated[bool, _option("Reading", "There are no column names.", "--no-header")]
Decimal = Annotated[
    str | None, _option("Reading", "The decimal mark, if the table leaves it open.", metavar=".|,")
]
DateOrder = Annotated[str | None, _option("Reading", "The order of a date's parts.", metavar="dmy|mdy|ymd")]
TableName = Annotated[str | None, _option("Reading", "The table of a database.", "--table", metavar="NAME")]
Query = Annotated[str | None, _option("Reading", "A read-only query on a database.", metavar="SQL")]
Threads = Annotated[int | None, _option("Reading", "Threads to use (default: all cores).", metavar="N")]
