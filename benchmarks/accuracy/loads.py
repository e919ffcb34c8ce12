"""Daily loads, healthy and broken, against a model of their first 90 days; and an entity made odd."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl

import oddrow

HISTORY_DAYS, SCORED_DAYS, BROKEN_DAYS = 90, 60, 4
TIMES = {"flights": "time_hour", "supplier_payments": "Date"}
"""Each table's column of dates."""
TRIALS, FACTOR, TOP = 50, 8, 10
"""The cards that are tried, the factor on their amounts, and the rank that counts as found."""

Break = tuple[str, pl.DataFrame, set[str | None]]
"""Its name, the broken load, and the columns of which an alert must name one."""


def run(folder: Path, seed: int, cache: Path) -> Iterator[tuple[str, pl.DataFrame]]:
    rng = np.random.default_rng(seed)
    lines = [daily_loads(name, _read(folder, name), time, rng) for name, time in TIMES.items()]
    yield "Daily loads", pl.DataFrame(lines)
    yield "A card that spends more", pl.DataFrame([odd_cards(_read(folder, "purchase_cards"), rng)])


def daily_loads(name: str, table: pl.DataFrame, time: str, rng: np.random.Generator) -> dict[str, object]:
    dates = table[time].str.head(10)
    days = [table.filter(dates == date) for date in dates.unique().sort()[: HISTORY_DAYS + SCORED_DAYS]]
    past, later = days[:HISTORY_DAYS], days[HISTORY_DAYS:]
    model = oddrow.fit(pl.concat(past))
    healthy = [model.score(day) for day in later]
    busy = [day for day in later if len(day) >= np.median([len(day) for day in later])]
    tried, missed = 0, Counter[str]()
    for place in rng.choice(len(busy), BROKEN_DAYS, replace=False):
        old = past[rng.integers(len(past))]
        for how, load, columns in breaks(busy[place], old, model.schema.kinds, time, rng):
            tried += 1
            missed.update([] if columns & {*model.score(load).alerts["column"]} else [how])
    return {
        "table": name,
        "replayed days with an alert": f"{model.replay.alerted} of {model.replay.periods}",
        "healthy days with an alert": f"{sum(len(day.alerts) > 0 for day in healthy)} of {len(later)}",
        "% of their rows flagged": 100 * pl.concat(day.rows for day in healthy)["is_outlier"].mean(),
        "broken loads caught": f"{tried - missed.total()} of {tried}",
        "missed": "; ".join(f"{how} ({count})" for how, count in missed.items()),
    }


def breaks(
    day: pl.DataFrame, old: pl.DataFrame, kinds: dict[str, str], time: str, rng: np.random.Generator
) -> Iterator[Break]:
    """Each way to break a load, in columns chosen at random."""
    numbers = [name for name, kind in kinds.items() if kind in ("number", "count")]
    categories = [name for name, kind in kinds.items() if kind in ("category", "binary")]
    yield "empty", day.clear(), {None}
    yield "twice", pl.concat([day, day]), {None}
    yield "a tenth", day.head(len(day) // 10), {None}
    yield "an old day", old, {time}
    changes = {
        "blank number": (numbers, lambda cells: pl.lit(None, pl.String)),
        "constant": (numbers, lambda cells: cells.drop_nulls().first()),
        "100 times": (numbers, lambda cells: (cells.cast(pl.Float64) * 100).cast(pl.String)),
        "blank category": (categories, lambda cells: pl.lit(None, pl.String)),
        "one letter": (categories, lambda cells: cells.str.head(1)),
        "renamed": (categories, _with_the_commonest_renamed),
    }
    for how, (names, change) in changes.items():
        name = str(rng.choice(names))
        yield f"{how}: {name}", day.with_columns(change(pl.col(name)).alias(name)), {name}
    for names in (numbers, categories):
        if len(names) >= 2:
            a, b = map(str, rng.choice(names, 2, replace=False))
            yield f"swapped: {a}, {b}", day.rename({a: b, b: a}), {a, b}


def _with_the_commonest_renamed(cells: pl.Expr) -> pl.Expr:
    commonest = cells.drop_nulls().mode().sort().first()
    return pl.when(cells == commonest).then(cells + " new").otherwise(cells)


def odd_cards(table: pl.DataFrame, rng: np.random.Generator) -> dict[str, object]:
    """How often a card with 60 to 80 rows ranks high once its amounts are multiplied."""
    table = table.with_columns(
        pl.col("AMOUNT").str.replace_all("[$.]", "").str.replace(",", ".").cast(pl.Float64)
    )
    cards = table.group_by("CARDNUM").len().filter(pl.col("len").is_between(60, 80))["CARDNUM"].sort()
    ranks = []
    for card in rng.choice(cards.to_list(), TRIALS, replace=False):
        factor = pl.when(pl.col("CARDNUM") == str(card)).then(FACTOR).otherwise(1)
        entities = oddrow.scan(table.with_columns(pl.col("AMOUNT") * factor), by="CARDNUM").entities
        ranks.append(entities["CARDNUM"].index_of(str(card)) + 1)
    return {
        "trials": TRIALS,
        f"in the top {TOP}": sum(rank <= TOP for rank in ranks),
        "median rank": np.median(ranks),
    }


def _read(folder: Path, name: str) -> pl.DataFrame:
    return pl.read_csv(folder / "ledgers" / f"{name}.csv.gz", infer_schema=False)
