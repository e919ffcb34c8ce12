"""What was asked for on the command line, turned into the library's own terms."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from oddrow.columns.base import DateOrder, DecimalMark, Notation
from oddrow.detectors import DEFAULT
from oddrow.errors import OddrowError
from oddrow.findings.flags import Quota
from oddrow.learning import Settings
from oddrow.tables import Table, open_table


@dataclass(frozen=True, kw_only=True, repr=False)
class Request:
    source: str
    sep: str | None
    encoding: str | None
    sheet: str | None
    header_row: int | None
    no_header: bool
    decimal: DecimalMark | None
    date_order: DateOrder | None
    table_name: str | None
    query: str | None
    threads: int | None
    json: bool
    model: str = ""
    method: str | None = None
    types: Sequence[str] | None = None
    ignore: Sequence[str] | None = None
    seed: int = 0
    top: int | None = None
    contamination: str | None = None
    fail_above: str | None = None
    out: str | None = None
    report: str | None = None
    id: str | None = None
    flagged_only: bool = False
    raw: bool = False

    def __post_init__(self) -> None:
        if self.json and self.out == "-":
            raise OddrowError("--json and -o - both want standard output. Write OUT to a file.")
        if self.out is None and (self.flagged_only or self.raw):
            raise OddrowError(f"{'--raw' if self.raw else '--flagged-only'} is about OUT. Add -o and a file.")
        self.most_flagged(0)

    def open_table(self) -> Table:
        return open_table(
            self.source,
            sep=self.sep,
            encoding=self.encoding,
            sheet=self.sheet,
            header_row=self.header_row,
            no_header=self.no_header,
            table_name=self.table_name,
            query=self.query,
        )

    @property
    def notation(self) -> Notation:
        return Notation(self.decimal, self.date_order)

    @property
    def settings(self) -> Settings:
        for pair in self.types or ():
            if "=" not in pair:
                raise OddrowError(f"--type is {pair!r}, but must be COL=KIND, such as zip=category.")
        types = dict(pair.rpartition("=")[::2] for pair in self.types or ())
        return Settings.of(self.method or DEFAULT, types, self.ignore, self.seed, self.notation)

    @property
    def quota(self) -> Quota:
        return Quota(
            self.top, None if self.contamination is None else _share(self.contamination, "--contamination")
        )

    def most_flagged(self, rows: int) -> float:
        """The most flagged rows that pass --fail-above in a table of this size."""
        if self.fail_above is None:
            return math.inf
        if self.fail_above.isdecimal():
            return int(self.fail_above)
        return math.floor(_share(self.fail_above, "--fail-above") * rows + 1e-9)


def _share(text: str, option: str) -> float:
    try:
        share = float(text[:-1]) / 100 if text.endswith("%") else float(text)
    except ValueError:
        share = math.nan
    if not 0 <= share <= 1:
        raise OddrowError(f"{option} is {text!r}, which is not a share. Write it as 0.02 or 2%.")
    return share
