"""Entities, such as cards or vendors, ranked by how their rows differ from those of the others.

Each measure of a row is compared with what other entities have on the same things: the levels of the category
that best predicts the numbers. An entity's mean difference is set against the noise of its rows and the
spread between entities, as in a random-effects model. The constants are judgements, and none was fitted.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from statistics import NormalDist
from typing import Literal, NamedTuple, Self

import numpy as np
import polars as pl
import pyarrow as pa

from oddrow.checks.marks import Marks
from oddrow.checks.sampled import Sampled, as_percent, quoted, rough
from oddrow.columns.category import Category
from oddrow.columns.cells import Cells
from oddrow.columns.datetime import Datetime
from oddrow.columns.number import Number
from oddrow.columns.schema import Parsed, Schema
from oddrow.core.arrays import Bools, Floats
from oddrow.core.display import counted
from oddrow.detectors.scales import HUGE, MAX_EXPONENT

MOST_ENTITIES = 200_000
"""Those with the most rows are ranked."""
_MOST_MEASURES, _MOST_CONTEXTS = 24, 20
"""The measures kept of every row, and the categories tried as the context. Both cost time."""
_INNER = (0.01, 0.99)
"""A number is clipped at one more width of this range on each side."""
_MOSTLY_POSITIVE, _BULK, _WIDE = 0.95, (0.95, 0.05), 3
"""A positive number whose bulk spans a factor of 3, such as an amount, is compared by ratios. Others, such as
ages and years, are compared by differences."""
_WEEKEND = (2, 3)
"""Weekdays are counted from Thursday, the first day of 1970."""
_FEW_LEVELS = 8
"""A category with at most so many levels is compared level by level."""
_LEAST_GAIN = 0.05
"""The share of the numbers' variance that a category must explain to stand for "the same things"."""
_PRIOR = 0.1
"""The weight, in entities, of the overall mean among the peers on one thing."""
_SHARED = 0.1
"""The share of a measure's variance that is taken to be common to one entity's rows on one thing."""
_LEAST_SPREAD = 0.15
"""Entities differ at least by this much of a standard deviation, however many rows they have."""
_PLAIN, _FEWEST_PEERS = 3.0, 10
"""The score from which a difference is more than chance, among enough entities to tell."""
_LEAST_KEPT = 1 / 4
"""The share of its square that a score keeps after the penalty for many measures, so that few tie at 0."""
_ORDINARY = ((200, 0.98), (20, 0.9), (0, 0.5))
"""From so many entities, the share of them that is taken to be ordinary. Few cannot show a high quantile."""

SCHEMA = {"rows": pl.Int64, "flagged": pl.Int64, "score": pl.Float64, "reason": pl.String}


class Measure(NamedTuple):
    """Something to average over an entity's rows: a number, or whether a row has some property."""

    form: Literal["log", "plain", "level", "blank", "flagged"]
    column: str = ""
    part: int = 0
    code: int = 0
    bounds: tuple[float, float] = (-math.inf, math.inf)
    """Keeps one wild cell from deciding an entity's mean."""
    mean: float = 0.0
    deviation: float = 1.0

    @property
    def is_share(self) -> bool:
        return self.form not in ("log", "plain")

    def values(self, parsed: Parsed, flagged: Bools) -> Floats:
        """NaN for a row that does not count."""
        if self.form == "flagged":
            return flagged.astype(float)
        cells, reading = parsed.columns[self.column]
        if self.form == "blank":
            return (
                np.zeros(len(flagged)) if reading.blank is None else cells.spread(reading.blank).astype(float)
            )
        if self.form == "level":
            codes = cells.spread(reading.features[self.part])
            return np.where(np.isnan(codes), np.nan, codes == self.code)
        values = parsed.columns[self.column].numbers
        if self.form == "log":
            values = np.log(np.where(values > 0, values, np.nan))
        return values.clip(*self.bounds)


@dataclass(frozen=True)
class EntitySearch:
    schema: Schema
    by: str
    measures: list[Measure]
    context: str | None
    """The category whose levels are the things that entities are compared on."""

    @classmethod
    def of(cls, sample: Sampled, entities: pa.Array, by: str, focus: tuple[str, ...]) -> Self:
        """`entities` is the column `by` of the sampled rows."""
        unflagged = np.zeros(len(sample), dtype=bool)
        candidates = (m for m in _measures(sample) if m.column != by and (not focus or m.column in focus))
        measures = []
        for measure in candidates:
            values = measure.values(sample.parsed, unflagged)
            known = values[~np.isnan(values)].clip(-HUGE, HUGE)
            if len(known) and np.ptp(known):
                low, high = map(float, np.quantile(known, _INNER))
                bounds = (2 * low - high, 2 * high - low) if high > low else (known.min(), known.max())
                known = known if measure.is_share else known.clip(*bounds)
                measures.append(measure._replace(bounds=bounds, mean=known.mean(), deviation=known.std()))
        numbers = [m for m in measures[:_MOST_MEASURES] if not m.is_share]
        context = _context(sample, _names(entities), numbers, [by, *focus])
        kept = [m for m in measures if m.column != context][:_MOST_MEASURES]
        return cls(sample.schema, by, [*kept, Measure("flagged")], context)

    def marks(self, cells: pa.RecordBatch, parsed: Parsed, flagged: Bools) -> dict[str, pl.Series]:
        measured = {
            f"m{place}": pl.Series(measure.values(parsed, flagged) - measure.mean, nan_to_null=True)
            for place, measure in enumerate(self.measures)
        }
        return {"entity": _names(cells[self.by]), "thing": _things(parsed, self.context), **measured}

    def rank(self, marks: Marks) -> pl.DataFrame:
        """The column `by`, and those of SCHEMA, with the oddest entity first."""
        found = marks.query(self._query()).sort("entity")
        weights, actual, expected = (
            found.select(f"{name}{place}" for place in range(len(self.measures)))
            .cast(pl.Float64)
            .to_numpy()
            .T
            for name in ("weight", "actual", "expected")
        )
        weights = np.nan_to_num(weights)
        means = np.array([[measure.mean] for measure in self.measures])
        actual, expected = (np.nan_to_num(sums) / weights.clip(1e-9) + means for sums in (actual, expected))
        scores = np.array(list(map(_scores, self.measures, weights, actual, expected)))
        # Of many shares, or many numbers, one is far out by chance. So each has a Bonferroni penalty.
        sorts = [measure.is_share for measure in self.measures]
        scores = np.sqrt(
            (scores**2 - [[2 * math.log(sorts.count(sort))] for sort in sorts]).clip(_LEAST_KEPT * scores**2)
        )
        oddest, rows = scores.argmax(axis=0), found["entity_rows"].cast(pl.Int64)
        plain = _PLAIN if len(found) >= _FEWEST_PEERS else 0
        reasons = [
            f"{'nothing stands out; ' * bool(scores[m, e] < plain)}"
            f"{self._reason(self.measures[m], actual[m, e], expected[m, e])} ({counted(count, 'row')})"
            for e, (m, count) in enumerate(zip(oddest.tolist(), rows, strict=True))
        ]
        columns = [found["entity"], rows, found["flagged"], scores.max(axis=0).round(3), reasons]
        ranked = pl.DataFrame(dict(zip(["entity", *SCHEMA], columns, strict=True)))
        ranked = ranked.cast(pl.Schema({"entity": pl.String, **SCHEMA}))
        return ranked.sort("score", descending=True, maintain_order=True).rename(
            {"entity": entity_column(self.by)}
        )

    def _query(self) -> str:
        """Each entity's peers on a thing are all the others, with one vote each."""

        def each(template: str) -> str:
            return ", ".join(template.format(m=place) for place in range(len(self.measures)))

        # Rows on one thing share its quirks, so each further one counts for less. So do rows with few peers.
        shared = f"{_SHARED} * (1.0 + 1.0 / (peers.e{{m}} - 1.0 + {_PRIOR}))" if self.context else "0.0"
        weight = f"own.n{{m}} / (1.0 + own.n{{m}} * {shared})"
        others = f"(peers.s{{m}} - own.a{{m}}) / (peers.e{{m}} - 1.0 + {_PRIOR})"
        sums = each("SUM(w{m}) AS weight{m}, SUM(w{m} * a{m}) AS actual{m}, SUM(w{m} * p{m}) AS expected{m}")
        return f"""WITH own AS (
            SELECT entity, thing, COUNT(*) AS own_rows, SUM(m{len(self.measures) - 1}) AS own_flagged,
                {each("CAST(COUNT(m{m}) AS DOUBLE) AS n{m}, AVG(m{m}) AS a{m}")}
            FROM marks WHERE entity IS NOT NULL GROUP BY entity, thing
        ), peers AS (
            SELECT thing, {each("CAST(COUNT(a{m}) AS DOUBLE) AS e{m}, SUM(a{m}) AS s{m}")}
            FROM own GROUP BY thing
        ), compared AS (
            SELECT own.entity, own.own_rows, own.own_flagged,
                {each(f"{weight} AS w{{m}}, own.a{{m}}, {others} AS p{{m}}")}
            FROM own JOIN peers ON own.thing = peers.thing
        ), totals AS (
            SELECT entity, SUM(own_rows) AS entity_rows, SUM(own_flagged) AS flagged, {sums}
            FROM compared GROUP BY entity
        ) SELECT * FROM totals ORDER BY entity_rows DESC, entity LIMIT {MOST_ENTITIES}"""

    def _reason(self, measure: Measure, actual: float, expected: float) -> str:
        others = f"others with the same {self.context}" if self.context else "others"
        if measure.form == "log":
            ratio = math.exp(min(actual - expected, MAX_EXPONENT))
            size = f"{ratio:,.{1 if ratio < 10 else 0}f} times" if ratio >= 1 else f"{as_percent(ratio)} of"
            return f"{measure.column} is {size} that of {others}"
        if measure.form == "plain":
            return f"{measure.column} averages {rough(actual)}, against {rough(expected)} for {others}"
        actual, expected = (min(max(0, round(share, 9)), 1) for share in (actual, expected))
        against = f"against {as_percent(expected)} for {others}"
        if measure.form == "flagged":
            return f"{as_percent(actual)} of its rows are flagged, {against}"
        column = self.schema[measure.column]
        value = "blank" if measure.form == "blank" else quoted(column.show(measure.part, measure.code))
        label = column.name if measure.form == "blank" else column.label(measure.part)
        return f"{label} is {value} in {as_percent(actual)} of its rows, {against}"


def entity_column(by: str) -> str:
    """The column's own name, unless a column of the ranking has it."""
    return f"{by}_" if by in SCHEMA else by


def _names(array: pa.Array) -> pl.Series:
    cells = Cells.of(array)
    names = cells.text.str.strip_chars()
    names = names.set(names == "", None)
    return names if cells.index is None else names.gather(cells.index)


def _things(parsed: Parsed, context: str | None) -> pl.Series:
    if context is None:
        return pl.zeros(len(parsed.encoded), pl.Int32, eager=True)
    cells, reading = parsed.columns[context]
    codes = (
        reading.features[0] if reading.ahead is None else np.where(reading.ahead, np.nan, reading.features[0])
    )
    return pl.Series(cells.spread(np.nan_to_num(codes, nan=-1).astype(np.int32)))


def _measures(sample: Sampled) -> Iterator[Measure]:
    for cells in sample.columns(Number):
        values = cells.encoded[~np.isnan(cells.encoded)]
        positive = len(values) and np.mean(values > 0) >= _MOSTLY_POSITIVE
        wide = positive and np.divide(*np.quantile(values[values > 0], _BULK)) >= _WIDE
        yield Measure("log" if wide else "plain", cells.name)
    for cells in sample.columns():
        for part, feature in enumerate(cells.column.features):
            if isinstance(cells.column, Datetime) and feature.discrete:
                weekend = [code for code, (day, _) in enumerate(cells.column.weekdays) if day in _WEEKEND]
                yield from (
                    Measure("level", cells.name, part, code) for code in weekend if code < feature.levels
                )
            elif (
                isinstance(cells.column, Category)
                and 2 <= feature.levels <= _FEW_LEVELS
                and cells.name not in sample.schema.moving_by_name
            ):
                codes = range(feature.levels == 2, feature.levels)
                yield from (Measure("level", cells.name, part, code) for code in codes)
    yield from (Measure("blank", cells.name) for cells in sample.columns())


def _context(sample: Sampled, entities: pl.Series, numbers: list[Measure], barred: list[str]) -> str | None:
    """The category from which other entities' rows best predict the numbers."""
    unflagged = np.zeros(len(sample), dtype=bool)
    scaled = {
        f"m{i}": (m.values(sample.parsed, unflagged) - m.mean) / m.deviation for i, m in enumerate(numbers)
    }
    if not scaled:
        return None
    frame, means = pl.DataFrame(scaled, nan_to_null=True).with_columns(entity=entities), pl.col(*scaled)

    def gain(name: str) -> float:
        own = frame.group_by("entity", _things(sample.parsed, name).alias("thing")).agg(means.mean())
        others = (means.sum().over("thing") - means) / (means.count().over("thing") - 1 + _PRIOR)
        left, whole = (np.nansum(own.select((e**2).sum()).to_numpy()) for e in (means - others, means))
        return round(float(1 - left / whole), 9) if whole else 0.0

    names = [c.name for c in sample.columns(Category) if c.name not in barred and c.column.features]
    gains = {name: gain(name) for name in names[:_MOST_CONTEXTS]}
    return max((name for name in gains if gains[name] >= _LEAST_GAIN), key=gains.__getitem__, default=None)


def _scores(measure: Measure, weights: Floats, actual: Floats, expected: Floats) -> Floats:
    """Each entity's difference from its peers, in standard deviations of such differences."""
    deviation = measure.deviation
    if measure.is_share:
        actual, expected = (np.arcsin(np.sqrt(shares.clip(0, 1))) for shares in (actual, expected))
        deviation = 0.5  # That of one row on the arcsine scale, whatever the share.
    difference, noise = np.abs(actual - expected), deviation**2 / weights.clip(1e-9)
    # The spread between entities is the least that leaves few of them beyond their normal quantile.
    informed = weights >= np.median(weights[weights > 0]) if weights.any() else weights > 0
    share = next(share for fewest, share in _ORDINARY if informed.sum() >= fewest)
    needed = (difference[informed] / NormalDist().inv_cdf((1 + share) / 2)) ** 2 - noise[informed]
    spread = max(
        float(np.quantile(needed, share, method="lower")) if len(needed) else 0,
        (_LEAST_SPREAD * deviation) ** 2,
    )
    scores = difference / np.sqrt(spread + noise)
    return np.asarray(scores * (actual > expected) if measure.form == "flagged" else scores)
