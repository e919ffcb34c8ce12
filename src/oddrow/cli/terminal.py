"""Everything that a person sees in the terminal. All text passes through `inert` on its way out."""

import os
import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import IO, TYPE_CHECKING, Any

from rich.console import Console
from rich.table import Table
from rich.text import Text

from oddrow.core.alerts import Alert
from oddrow.core.display import counted, inert, isolated
from oddrow.core.errors import OddrowError

if TYPE_CHECKING:
    from oddrow.engine.passes import Progress
    from oddrow.model.plan import Plan
    from oddrow.outputs.outcome import Outcome

CLOSED_PIPE = 141
"""128 + SIGPIPE, as a shell reports it."""
_CAUSES_SHOWN, _CHANGES_SHOWN = 4, 20
_ALERTS_SHOWN, _ENTITIES_SHOWN, _REPEATS_SHOWN = 20, 10, 5
_PIPE_WIDTH = 400


def _console(aside: bool) -> Console:
    stream = sys.stderr if aside else sys.stdout
    if hasattr(stream, "reconfigure"):
        stream.reconfigure(errors="backslashreplace")
    return Console(file=stream, width=None if stream.isatty() else _PIPE_WIDTH)


def emit(text: str, aside: bool = False) -> None:
    """Write text as it is. A closed pipe ends the process quietly, as it ends other commands."""
    stream = _console(aside).file
    try:
        stream.write(text)
        stream.flush()
    except OSError as error:
        discard_output(stream)
        if isinstance(error, BrokenPipeError):
            sys.exit(CLOSED_PIPE)
        if not aside:
            raise OddrowError(f"Cannot write to standard output: {error.strerror}.") from error


def discard_output(stream: IO[str]) -> None:
    """Point the stream at the null device, or Python would retry the failed write on exit and complain."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def _shown(text: str) -> str:
    return isolated(inert(text))


def say(line: str, aside: bool = False) -> None:
    emit(_shown(line) + "\n", aside)


def tell_notices(notices: Iterable[str]) -> None:
    for notice in dict.fromkeys(notices):
        tell(f"notice: {notice}")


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
        table.add_column(Text(_shown(name)), justify=justify, overflow="fold", max_width=None if last else 40)  # type: ignore[arg-type]
    for row in rows:
        table.add_row(*(Text(_shown(cell)) for cell in row))
    console = _console(aside)
    with console.capture() as drawn:
        console.print(table)
    emit("".join(f"{line.rstrip()}\n" for line in ["", *drawn.get().splitlines()]), aside)


def show_findings(outcome: "Outcome", written: Sequence[str], aside: bool) -> None:
    from oddrow.checks.wording import label

    summary, highest = outcome.summary, outcome.highest()
    for line in outcome.headline():
        say(line, aside)
    # The causes are counted only if the list cannot show every flagged row.
    if summary.flagged > len(highest) and (causes := summary.causes.most_common(_CAUSES_SHOWN)):
        counts = "; ".join(f"{column}: {label(cause)} ({rows:,})" for (column, cause), rows in causes)
        say(counts + "; ..." * (len(summary.causes) > _CAUSES_SHOWN), aside)
    if len(highest):
        names = highest.columns[: highest.columns.index("score")]
        rows = [
            [
                *_naming(row, names),
                f"{row['score']:.1f}" if abs(row["score"]) < 1e6 else f"{row['score']:.1e}",
                "(not flagged) " * (not row["is_outlier"])
                + row["reason"]
                + f" [and {row['rows'] - 1:,} more like it]" * (row["rows"] > 1),
            ]
            for row in highest.iter_rows(named=True)
        ]
        header = [*(outcome.identifier or name if name == "id" else name for name in names), "score", "why"]
        # The line or row, which follows any file, and the score are aligned to the right.
        show(header, rows, right=(int("file" in names), len(names)), aside=aside)
    _show_across(outcome, aside)
    if written:
        _show_written(written, aside)
    elif summary.flagged > len(highest) and not aside:
        say("")
        say(f"For all {summary.flagged:,}, add -o checked.csv or --report findings.html")


def show_changes(
    outcome: "Outcome", changes: Counter[tuple[str, str]], written: Sequence[str], aside: bool
) -> None:
    from oddrow.checks.wording import label

    title, flagged = outcome.headline()
    say(title, aside)
    say(f"{flagged}; {counted(changes.total(), 'cell')} changed", aside)
    if changes:
        rows = [
            [f"{cells:,}", column, label(cause)]
            for (column, cause), cells in changes.most_common(_CHANGES_SHOWN)
        ]
        show(["cells", "column", "what was wrong"], rows, right=(0,), aside=aside)
    if (left := outcome.summary.findings - changes.total()) > 0:
        say("", aside)
        say(f"Left as they are, with no sure repair: {counted(left, 'odd cell')}. scan lists them", aside)
    if written:
        _show_written(written, aside)


def _naming(row: dict[str, Any], names: Sequence[str]) -> list[str]:
    """The cells that say which row is meant. People count rows from 1."""
    return [str(row[name] + 1 if name == "row" else row[name]) for name in names]


def _show_written(paths: Sequence[str], aside: bool) -> None:
    from oddrow.checks.wording import listed

    say("", aside)
    say(f"Wrote {listed([*paths])}", aside)


def _show_across(outcome: "Outcome", aside: bool) -> None:
    """The largest sets of repeats, the oddest entities, and last of all the alerts."""
    if len(sets := outcome.repeats.head(_REPEATS_SHOWN)):
        place = [name for name in ("file", "line") if sets[name].count()] or ["row"]
        rows = [[*_naming(own, place), own["reason"]] for own in sets.iter_rows(named=True)]
        show([*place, "repeats"], rows, right=[len(place) - 1], aside=aside)
    if outcome.entities is not None and len(oddest := outcome.entities.head(_ENTITIES_SHOWN)):
        rows = [[name, f"{flagged:,}", f"{score:.1f}", why] for name, _, flagged, score, why in oddest.rows()]
        show([oddest.columns[0], "flagged", "score", "why"], rows, right=(1, 2), aside=aside)
    _show_alerts("alert", outcome.alerts, aside)


def show_history(plan: "Plan", alerts: Sequence[Alert]) -> None:
    from oddrow.checks.wording import listed

    if plan.schema.moving:
        say(f"Expected to move on with {plan.schema.time}: {listed([*plan.schema.moving_by_name])}")
    if replay := plan.history and plan.history.replay:
        say(
            f"Replayed {replay.periods:,} periods of {plan.schema.time}: "
            f"{replay.alerted:,} would have raised an alert"
        )
    elif plan.schema.time:
        say(f"The history has too few periods of {plan.schema.time} to replay")
    else:
        say("With no --time, the number of rows in a load and its dates are not checked")
    _show_alerts("usual in this history", alerts, aside=False)


def _show_alerts(heading: str, alerts: Sequence[Alert], aside: bool) -> None:
    if alerts:
        rows = [[alert.check, alert.message] for alert in alerts[:_ALERTS_SHOWN]]
        show(["check", heading], rows, aside=aside)
    if len(alerts) > _ALERTS_SHOWN:
        say(f"For the other {len(alerts) - _ALERTS_SHOWN:,} alerts, add --json", aside)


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
