"""Everything that a person sees in the terminal. All text passes through `inert` on its way out."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

from rich.console import Console
from rich.table import Table
from rich.text import Text

from oddrow.display import inert

if TYPE_CHECKING:
    import polars as pl

    from oddrow.check import Check
    from oddrow.passes import Progress

_CAUSES_SHOWN = 4
_PIPE_WIDTH = 400


def _console(aside: bool) -> Console:
    stream = sys.stderr if aside else sys.stdout
    if hasattr(stream, "reconfigure"):
        stream.reconfigure(errors="backslashreplace")
    return Console(file=stream, width=None if stream.isatty() else _PIPE_WIDTH)


def say(line: str, aside: bool = False) -> None:
    _console(aside).print(Text(inert(line)), soft_wrap=True)


def tell(line: str) -> None:
    """Say something beside the result, on standard error."""
    say(line, aside=True)


def show(
    header: Sequence[str], rows: Sequence[Sequence[str]], right: Sequence[int] = (), aside: bool = False
) -> None:
    """A table, after an empty line. The last column wraps."""
    table = Table(box=None, pad_edge=False, header_style="dim")
    for place, name in enumerate(header):
        last = place == len(header) - 1
        justify = "right" if place in right else "left"
        table.add_column(Text(inert(name)), justify=justify, overflow="fold", max_width=None if last else 40)  # type: ignore[arg-type]
    for row in rows:
        table.add_row(*(Text(inert(cell)) for cell in row))
    console = _console(aside)
    with console.capture() as drawn:
        console.print(table)
    print("", *(line.rstrip() for line in drawn.get().splitlines()), sep="\n", file=console.file)


def show_findings(
    check: "Check", highest: "pl.DataFrame", identifier: str | None, written: Sequence[str], aside: bool
) -> None:
    digest = check.digest
    title, flagged = check.headline()
    causes = [
        f"{column}: {cause} ({rows:,})" for (column, cause), rows in digest.causes.most_common(_CAUSES_SHOWN)
    ]
    others = "; ..." * (len(digest.causes) > _CAUSES_SHOWN)
    say(title, aside)
    say(flagged, aside)
    if causes:
        say("; ".join(causes) + others, aside)
    if len(highest):
        place = highest.columns[0]
        rows = [
            [
                str(row[place] + (place == "row")),
                *([row["id"]] if identifier else []),
                f"{row['score']:.1f}" if abs(row["score"]) < 1e6 else f"{row['score']:.1e}",
                "(not flagged) " * (not row["is_outlier"]) + row["reason"],
            ]
            for row in highest.iter_rows(named=True)
        ]
        header = [place, *([identifier] if identifier else []), "score", "why"]
        show(header, rows, right=(0, len(header) - 2), aside=aside)
    if written:
        say("", aside)
        say(f"Wrote {' and '.join(written)}", aside)
    elif digest.flagged > len(highest) and not aside:
        say("")
        say(f"For the other {digest.flagged - len(highest):,}, add -o findings.csv or --report findings.html")


@contextmanager
def progress() -> Iterator["Progress"]:
    """A bar on standard error, if that is a terminal. It leaves no trace."""
    if not sys.stderr.isatty():
        yield lambda stage, share: None
        return
    from rich.progress import Progress as Bar

    with Bar(
        console=_console(aside=True), transient=True, redirect_stdout=False, redirect_stderr=False
    ) as bar:
        tasks = {"reading": bar.add_task("reading", total=None)}

        def update(stage: str, share: float | None) -> None:
            if stage not in tasks:
                bar.remove_task(tasks.popitem()[1])
                tasks[stage] = bar.add_task(stage, total=None if share is None else 1)
            bar.update(tasks[stage], completed=share)

        yield update
