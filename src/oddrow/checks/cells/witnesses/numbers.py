"""A number or an instant against its column: its distance, the gaps before it, and its digits."""

import math
from collections.abc import Collection, Iterator
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from oddrow.checks.cells.scene import Scene, Selection, is_quantity
from oddrow.checks.cells.witnesses.base import ALL, RARE, Screens, Testimony, Witness, heard, log_share
from oddrow.checks.cells.witnesses.digits import MOST_DECIMALS, MOST_ZEROS, decimals, filler_likeness, finer
from oddrow.checks.cells.witnesses.ranges import Ranges
from oddrow.checks.cells.witnesses.spread import (
    BEYOND,
    DISTINCT,
    HUGE,
    INNER,
    MISMATCH,
    OUTER,
    SHARES,
    SHIFT,
    SLOPE,
    Spread,
    spreads_of,
)
from oddrow.checks.cells.witnesses.tallies import Shelves, Tallies
from oddrow.columns.schema import Schema
from oddrow.core.arrays import Bools, Floats, Ints

_MARKS = [int(np.abs(SHARES - share).argmin()) for share in (0.01, 0.1, 0.25, 0.5, 0.75, 0.9, 0.99)]
_MEDIAN = 3


class Spreads(NamedTuple):
    """The columns' spreads as arrays, so that the cells of all columns are measured at once."""

    rows: Floats
    dates: Bools
    knee: Floats
    natural_spike: Floats
    mirror: Floats
    signs: Floats
    decimals: Floats
    quantiles: Floats
    gaps: Floats


class Numbers(Witness, frozen=True):
    columns: dict[str, Spread]

    @classmethod
    def learn(cls, sample: Scene) -> Self:
        return cls(columns=spreads_of(sample))

    def validate(self, schema: Schema) -> None:
        if not all(name in schema.kinds and is_quantity(schema[name]) for name in self.columns):
            raise ValueError("a spread is of no column")

    @cached_property
    def _places(self) -> dict[str, int]:
        return {name: place for place, name in enumerate(self.columns)}

    @cached_property
    def _spreads(self) -> Spreads:
        return Spreads(
            *(np.array([getattr(s, name) for s in self.columns.values()]) for name in Spreads._fields)
        )

    @cached_property
    def _shelves(self) -> tuple[Shelves, Tallies, Floats]:
        """The quantiles, the repeated values, and the spikes of those."""
        own = self.columns.values()
        repeated = Tallies([spread.repeated for spread in own])
        return (
            Shelves([s.quantiles for s in own]),
            repeated,
            repeated.beside((s.spikes for s in own), 0),
        )

    def suspects(self, scene: Scene, muted: Collection[str]) -> Iterator[Screens]:
        named, unnamed = self.prepared(Numbers._ranges, scene)
        yield named.screens(scene, *heard(named.names, muted))
        yield unnamed.screens(scene, ALL, [])
        features, usual, names = self.prepared(Numbers._rounded, scene)
        live, names = heard(names, muted)
        passed = finer(scene.parsed.encoded.values, features[live], usual[live])
        yield Screens(scene.schema.owners[features[live]], passed, names)

    def _ranges(self, scene: Scene) -> tuple[Ranges, Ranges]:
        named, unnamed = [], []
        for name, spread in self.columns.items():
            feature, (low, high) = scene.feature(scene.schema[name]), spread.bulk
            named.append((feature, -math.inf, math.nextafter(low, -math.inf), f"{name} below its bulk"))
            named.append((feature, math.nextafter(high, math.inf), math.inf, f"{name} above its bulk"))
            if spread.signs[1] <= RARE * spread.rows:
                named.append((feature, 0, 0, f"{name} at zero"))
            if spread.signs[0] <= RARE * spread.rows:
                unnamed.append((feature, -math.inf, math.nextafter(0, -1), ""))
            unnamed += [(feature, filler, filler, "") for filler in spread.fillers]
        return Ranges.of(named), Ranges.of(unnamed)

    def _rounded(self, scene: Scene) -> tuple[Ints, Ints, list[str]]:
        """The features whose values have few decimals, how many, and the names of their screens."""
        usual = {
            name: s.usual_decimals for name, s in self.columns.items() if s.usual_decimals < MOST_DECIMALS
        }
        features = np.array([scene.feature(scene.schema[name]) for name in usual], np.int64)
        return features, np.array([*usual.values()], np.int64), [f"{n} with more decimals" for n in usual]

    def measure(self, cells: Selection) -> Testimony:
        places = cells.of_columns(lambda column: self._places.get(column.name, -1))
        which = np.flatnonzero((places >= 0) & ~np.isnan(cells.values))
        if not len(which):
            return
        places, values = places[which], cells.values[which].clip(-HUGE, HUGE)
        quantiles, repeated, spikes = self._shelves
        at = repeated.find(places, values)
        alike, spike = repeated.rows[at] - 1, spikes[at]
        yield which, _distances(self._spreads, places, values, _shares_below(quantiles, places, values))
        yield which, _digits(self._spreads, places, values)
        yield which, {
            "same value": np.log1p(alike),
            "same value share": log_share(alike, self._spreads.rows[places]),
            "spike": spike,
            "spike over natural ones": spike - self._spreads.natural_spike[places],
        }  # fmt: skip


def _shares_below(quantiles: Shelves, places: Ints, values: Floats) -> Floats:
    """`np.interp` between the quantiles of each value's own column."""
    first, above = quantiles.starts[places], quantiles.above(places, values)
    step = (above - first - 1).clip(0, len(SHARES) - 2)
    low, high = quantiles.keys[first + step], quantiles.keys[first + step + 1]
    between = np.diff(SHARES)[step] / (high - low) * (values - low) + SHARES[step]
    return np.asarray(np.where(values < low, SHARES[0], np.where(values >= high, SHARES[-1], between)))


def _distances(spreads: Spreads, places: Ints, values: Floats, below: Floats) -> dict[str, ArrayLike]:
    marks = spreads.quantiles[:, _MARKS]
    median, rows = marks[places, _MEDIAN], spreads.rows[places]
    upper = values >= median
    sides, sign = 2 * places + upper, 2.0 * upper - 1
    measured: dict[str, ArrayLike] = {
        "tail share": np.log(np.where(upper, 1 - below, below)),
        "ratio to median": np.log10(np.abs(values / median)),
    }
    scales = {
        "plain": (marks, values),
        "log": (np.arcsinh(marks / spreads.knee[:, None]), np.arcsinh(values / spreads.knee[places])),
    }
    for gaps, (scale, (points, scaled)) in zip(spreads.gaps.swapaxes(0, 1), scales.items(), strict=True):
        offsets = np.abs(points - points[:, [_MEDIAN]])
        middle, reach = points[places, _MEDIAN], offsets[:, [1, 5]].take(sides)
        distance = np.abs(scaled - middle)
        times, gap = widest_before(gaps.reshape(-1, *gaps.shape[2:]), sides, sign * scaled)
        width, beyond = np.where(times > 0, times / gap[SLOPE], 0), gap[BEYOND]
        measured |= {
            f"{scale} z": np.log1p(distance / (offsets[:, 2] + offsets[:, 4])[places]),
            f"{scale} reach": np.log1p(distance / reach),
            f"{scale} tail weight": offsets[:, [0, 6]].take(sides) / reach,
            f"{scale} gap": np.log1p(times),
            f"{scale} gap rows": np.log(beyond),
            f"{scale} gap share": log_share(beyond, rows),
            f"{scale} gap distinct": np.log(gap[DISTINCT]),
            f"{scale} gap shift": np.abs(gap[SHIFT]),
            f"{scale} gap mismatch": gap[MISMATCH],
        }
    return measured | {"log gap width": width, "log spread": (offsets[:, 1] + offsets[:, 5])[places]}


def widest_before(gaps: Floats, tails: Ints, values: Floats) -> tuple[Floats, Floats]:
    """Of the oddest gap between the median and each value: how odd it is, and its record or NaN.

    `gaps` has shape (tails, records, GAPS).
    """
    inner, outer, slope = (gaps[:, record].T for record in (INNER, OUTER, SLOPE))
    times, best = np.zeros(len(values)), np.zeros(len(values), np.int64)
    for gap in range(len(inner)):
        oddness = (np.minimum(values, outer[gap].take(tails)) - inner[gap].take(tails)) * slope[gap].take(
            tails
        )
        best[oddness > times] = gap
        times = np.maximum(times, oddness)
    records = np.column_stack(
        [gaps.transpose(1, 0, 2).reshape(gaps.shape[1], -1), np.full(gaps.shape[1], np.nan)]
    )
    return times, records.take(np.where(times > 0, tails * len(inner) + best, -1), axis=1)


def _digits(spreads: Spreads, places: Ints, values: Floats) -> dict[str, ArrayLike]:
    rows, sign = spreads.rows[:, None], np.sign(values).astype(np.int64)
    signs = log_share(np.maximum(spreads.signs - 1, 0), rows)
    fewer, nonzero = spreads.decimals.cumsum(axis=1), spreads.decimals.sum(axis=1, keepdims=True)
    as_coarse, as_fine = (
        log_share(np.maximum(each - 1, 0), nonzero) for each in (fewer, nonzero - fewer + spreads.decimals)
    )
    needed, none = decimals(values) + MOST_ZEROS, np.where(sign == 0, np.nan, 0)
    lost = (2 * fewer >= nonzero).argmax(axis=1)[places] - needed + none
    orders = np.log10(np.abs(values / spreads.quantiles[places, _MARKS[_MEDIAN]]))
    return {
        "filler": filler_likeness(values, spreads.dates[places]),
        "sign": sign,
        "sign share": signs[places, sign + 1],
        "negative share": signs[places, 0],
        "zero share": signs[places, 1],
        "mirror shift": np.where(sign < 0, np.abs(spreads.mirror[places, 0]), np.nan),
        "mirror mismatch": np.where(sign < 0, spreads.mirror[places, 1], np.nan),
        "even decimals": (spreads.decimals.max(axis=1) / nonzero[:, 0])[places],
        "as many decimals": as_fine[places, needed] + none,
        "as few decimals": as_coarse[places, needed] + none,
        "decimals lost": lost,
        # A power of ten moves the last digit as far as the first.
        "shift unmatched": np.abs(orders - lost),
    }
