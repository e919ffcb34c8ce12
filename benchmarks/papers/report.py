"""Where results go: Markdown tables on standard output, and plots in a folder."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure


@dataclass
class Report:
    images: Path
    missed: list[str] = field(default_factory=list)

    def table(self, title: str, columns: Iterable[object], rows: Mapping[str, Iterable[object]]) -> None:
        header = [title, *columns]
        print()
        for cells in [header, ["---"] * len(header), *([name, *row] for name, row in rows.items())]:
            print("|", " | ".join(f"{c:.3f}" if isinstance(c, float) else str(c) for c in cells), "|")
        print(flush=True)

    def check(self, what: str, measured: float, least: float) -> None:
        met = measured >= least
        print(
            f"{'met' if met else 'MISSED'}: {what} is {measured:.4f}, wanted {least:.4g} or more", flush=True
        )
        if not met:
            self.missed.append(what)

    @contextmanager
    def plot(self, name: str, columns: int, rows: int = 1) -> Iterator[Sequence[Axes]]:
        figure = Figure(figsize=(min(4.4 * columns, 12), 3.4 * rows), layout="constrained")
        yield figure.subplots(rows, columns, squeeze=False).ravel()
        self.images.mkdir(parents=True, exist_ok=True)
        figure.savefig(self.images / f"{name}.png", dpi=72)


def beside(measured: float, published: float | None) -> str:
    return f"{measured:.3f}" if published is None else f"{measured:.3f} ({published:g})"
