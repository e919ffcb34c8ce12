"""A number or an instant against its column: its distance, the gaps before it, and its digits."""

from typing import Self

import msgspec
import numpy as np

from oddrow.checks.cells.scene import RARE, Measurements, Scene, Tally, Witness, is_quantity, log_share
from oddrow.columns.base import Column
from oddrow.columns.datetime import Datetime
from oddrow.core.arrays import Bools, Floats, Ints

_HUGE = 1e150
_GAPS = 5
_SPACINGS = 20
"""A gap is compared with so many of those that lie next further in."""
_WIDE = 4.0
"""In an exponential tail, one gap in fifty is this many times the usual."""
_MOST_DECIMALS = 7
_QUANTILES = 1 / (1 + np.exp(-np.linspace(-9, 9, 73)))
_FILLER_DAYS = (-719162, -79257, -25569, -25568, -25567, 0, 2932896)
"""0001-01-01, 1753-01-01, the three first days of spreadsheets, 1970-01-01 and 9999-12-31."""
INNER, OUTER, BEYOND, DISTINCT, USUAL = range(5)


class Tail(msgspec.Struct, frozen=True, eq=False):
    """The widest gaps on one side of the median, on one scale. The last is past the furthest value."""

    gaps: Floats
    """For each gap: its two edges, the rows and distinct values beyond it, and the usual width there."""

    def __post_init__(self) -> None:
        if self.gaps.ndim != 2 or self.gaps.shape[1] != 5 or not len(self.gaps):
            raise ValueError("a tail has no gaps")

    @classmethod
    def of(cls, values: Floats, counts: Ints) -> "Tail":
        """From distinct values that rise from the median on.

        In an exponential tail, a gap times the rows beyond it has the same distribution all the way out.
        """
        beyond = np.append(counts[::-1].cumsum()[::-1][1:], 1)
        spacings = np.append(np.diff(values), 0) * np.sqrt(
            beyond * np.minimum(beyond, np.arange(len(values), 0, -1))
        )
        total, places = np.append(0, spacings.cumsum()), np.arange(len(values))
        first = np.maximum(places - _SPACINGS, 0)
        with np.errstate(invalid="ignore"):
            usual = np.nan_to_num((total[places] - total[first]) / (places - first))
        widest = np.argsort(
            -(spacings / np.where(usual > 0, usual, spacings / _WIDE + 1e-300))[:-1], kind="stable"
        )[:_GAPS]
        kept = np.append(np.sort(widest), len(values) - 1)
        distinct = np.maximum(len(values) - 1 - kept, 1)
        return cls(
            np.column_stack(
                [values[kept], np.append(values[1:], _HUGE * 10)[kept], beyond[kept], distinct, usual[kept]]
            )
        )

    def widest_before(self, values: Floats) -> tuple[Floats, Floats, Floats]:
        """Of the oddest gap between the median and each value: how odd, its width and its record."""
        inner, outer, beyond, distinct, usual = self.gaps.T[:, :, None]
        widths = np.maximum(np.minimum(values, outer) - inner, 0)
        # Where nothing lies further in, as in a constant column, there is only the gap itself to go by.
        usual = np.where(usual > 0, usual, np.maximum(np.abs(inner), 1e-300) / 10)
        with np.errstate(over="ignore"):
            times = np.minimum(widths * np.sqrt(beyond * distinct) / usual, _HUGE)
        best, cells = times.argmax(axis=0), np.arange(len(values))
        return times[best, cells], widths[best, cells], self.gaps[best].T


class Spread(msgspec.Struct, frozen=True, eq=False):
    rows: int
    quantiles: Floats
    knee: float
    """The log scale is linear below about this size."""
    tails: tuple[Tail, Tail, Tail, Tail]
    """Upper and lower on the plain scale, then on the log scale. A lower tail is mirrored."""
    repeated: Tally
    signs: Tally
    decimals: Tally
    zeros: Tally
    """Of the zeros that whole numbers end in."""
    usual_count: float
    fillers: int

    def __post_init__(self) -> None:
        if self.quantiles.shape != _QUANTILES.shape or self.knee <= 0:
            raise ValueError("the quantiles of a column are not all there")

    @classmethod
    def of(cls, values: Floats, dates: bool) -> "Spread":
        values = np.sort(values.clip(-_HUGE, _HUGE))
        distinct, counts = np.unique(values, return_counts=True)
        sizes = np.abs(values[values != 0])
        knee = max(float(np.quantile(sizes, 0.05)) / 10, 1 / _HUGE) if len(sizes) else 1.0
        middle = int(np.searchsorted(distinct, values[len(values) // 2]))
        tails = [
            Tail.of(side * scaled[span], counts[span])
            for scaled in (distinct, np.arcsinh(distinct / knee))
            for side, span in ((1, slice(middle, None)), (-1, slice(middle, None, -1)))
        ]
        return cls(
            len(values),
            np.quantile(values, _QUANTILES, method="nearest"),
            knee,
            (tails[0], tails[1], tails[2], tails[3]),
            Tally.of(distinct, counts),
            Tally.of(np.sign(distinct), counts),
            Tally.of(decimals(distinct), counts),
            Tally.of(_final_zeros(distinct), counts),
            float(np.median(counts)),
            int(np.count_nonzero(filler_likeness(distinct, dates) >= 2)),
        )

    def quantile(self, share: float) -> float:
        return float(self.quantiles[np.abs(_QUANTILES - share).argmin()])

    def gaps(self, values: Floats, logs: bool) -> tuple[Floats, Floats, Floats]:
        """`Tail.widest_before`, on the side of the median that each value is on."""
        upper, scaled = values >= self.quantile(0.5), np.arcsinh(values / self.knee) if logs else values
        high, low = (
            self.tails[2 * logs + side].widest_before(sign * scaled) for side, sign in enumerate((1, -1))
        )
        return (
            np.where(upper, high[0], low[0]),
            np.where(upper, high[1], low[1]),
            np.where(upper, high[2], low[2]),
        )

    @property
    def bulk(self) -> tuple[float, float]:
        """The values between which no wide gap cuts off a minority."""
        ends = []
        for side, sign in enumerate((1, -1)):
            edges = []
            for logs in (False, True):
                tail = self.tails[2 * logs + side]
                wide = tail.widest_before(tail.gaps[:, OUTER])[0] > _WIDE
                edge = tail.gaps[wide & (tail.gaps[:, BEYOND] <= max(RARE * self.rows, 1)), INNER].min(
                    initial=tail.gaps[-1, INNER]
                )
                edges.append(np.sinh(edge) * self.knee * (1 + 1e-9 * np.sign(edge)) if logs else edge)
            ends.append(sign * min(edges))
        return ends[1], ends[0]


class Numbers(Witness, frozen=True):
    columns: dict[str, Spread]

    @classmethod
    def learn(cls, sample: Scene) -> Self:
        filled = {
            c: v[~np.isnan(v)] for c in sample.schema.by_name if is_quantity(c) for v in [sample.values(c)]
        }
        return cls(
            columns={c.name: Spread.of(v, isinstance(c, Datetime)) for c, v in filled.items() if len(v)}
        )

    def suspects(self, scene: Scene, column: Column) -> Bools | None:
        if (spread := self.columns.get(column.name)) is None:
            return None
        values, (low, high) = scene.values(column), spread.bulk
        suspect = (values < low) | (values > high)
        rare = RARE * spread.rows
        for value in spread.repeated.keys[
            (filler_likeness(spread.repeated.keys, isinstance(column, Datetime)) > 0)
            & (spread.repeated.rows <= rare)
        ]:
            if not spread.quantile(0.05) < value < spread.quantile(0.95):
                suspect |= values == value
        if spread.signs.others(np.array([-1.0]))[0] <= rare:
            suspect |= values < 0
        # More decimals than all but a few have.
        usual = spread.decimals.keys[spread.decimals.rows > rare / 4].max(initial=0)
        if usual < _MOST_DECIMALS:
            suspect |= ~_has_at_most(values, int(usual)) & ~np.isnan(values)
        return suspect

    def measure(self, scene: Scene, column: Column, rows: Ints) -> Measurements:
        if (spread := self.columns.get(column.name)) is None:
            return {}
        given = scene.values(column)[rows]
        values = np.nan_to_num(given).clip(-_HUGE, _HUGE)
        with np.errstate(all="ignore"):
            measured = _distances(spread, values) | _digits(spread, values, isinstance(column, Datetime))
        return {name: np.where(np.isnan(given), np.nan, each) for name, each in measured.items()}


def _distances(spread: Spread, values: Floats) -> dict[str, Floats]:
    marks = np.array([spread.quantile(share) for share in (0.01, 0.1, 0.25, 0.5, 0.75, 0.9, 0.99)])
    upper = values >= marks[3]
    below = np.interp(values, spread.quantiles, _QUANTILES)
    measured: dict[str, Floats] = {
        "upper": upper * 1.0,
        "tail share": np.log(np.where(upper, 1 - below, below)),
    }
    for logs, scale in enumerate(("plain", "log")):
        points, scaled = (np.arcsinh(each / spread.knee) if logs else each for each in (marks, values))
        reach = np.where(upper, points[5] - points[3], points[3] - points[1])
        times, width, (inner, _, beyond, distinct, _) = spread.gaps(values, bool(logs))
        measured |= {
            f"{scale} z": np.arcsinh(np.abs(scaled - points[3]) / (points[4] - points[2])),
            f"{scale} reach": np.arcsinh(np.abs(scaled - points[3]) / reach),
            f"{scale} tail weight": np.where(upper, points[6] - points[3], points[3] - points[0]) / reach,
            f"{scale} gap": np.log1p(times),
            f"{scale} gap to bulk": np.log1p(width / np.abs(inner - np.where(upper, 1, -1) * points[3])),
            f"{scale} gap rows": np.where(width > 0, np.log(beyond), np.nan),
            f"{scale} gap share": np.where(width > 0, log_share(beyond, spread.rows), np.nan),
            f"{scale} gap distinct": np.where(width > 0, np.log(distinct), np.nan),
        }
    return measured | {
        "log gap width": width,
        "log spread": np.full(len(values), points[5] - points[1]),
        "ratio to median": np.log10(np.abs(values / marks[3])),
    }


def _digits(spread: Spread, values: Floats, dates: bool) -> dict[str, Floats]:
    alike, places = spread.repeated.others(values), decimals(values)
    as_fine = (spread.decimals.rows * (spread.decimals.keys >= places[:, None])).sum(axis=1)
    as_coarse = (spread.decimals.rows * (spread.decimals.keys <= places[:, None])).sum(axis=1)
    as_round = (spread.zeros.rows * (spread.zeros.keys >= _final_zeros(values)[:, None])).sum(axis=1)
    negative, zero = spread.signs.others(np.array([-1.0, 0.0]))
    return {
        "same value": np.log1p(alike),
        "same value share": log_share(alike, spread.rows),
        "spike": np.log((alike + 1) / spread.usual_count),
        "filler": filler_likeness(values, dates),
        "other fillers": np.full(len(values), spread.fillers * 1.0),
        "sign": np.sign(values),
        "sign share": log_share(spread.signs.others(np.sign(values)), spread.rows),
        "negative share": np.full(len(values), log_share(negative, spread.rows)),
        "zero share": np.full(len(values), log_share(zero, spread.rows)),
        "as many decimals": log_share(np.maximum(as_fine - 1, 0), spread.rows),
        "as few decimals": log_share(np.maximum(as_coarse - 1, 0), spread.rows),
        "as round": log_share(np.maximum(as_round - 1, 0), spread.rows),
    }


def _has_at_most(values: Floats, places: int) -> Bools:
    scaled = values.clip(-_HUGE, _HUGE) * 10.0**places
    return np.asarray(np.abs(scaled - np.rint(scaled)) <= 1e-12 * np.abs(scaled))


def decimals(values: Floats) -> Ints:
    """How many decimals each value needs, up to seven."""
    return np.asarray(np.sum([~_has_at_most(values, places) for places in range(_MOST_DECIMALS)], axis=0))


def _final_zeros(values: Floats) -> Ints:
    return np.asarray(
        np.sum([(values % 10.0**places == 0) & (values != 0) for places in range(1, 5)], axis=0)
    )


def filler_likeness(values: Floats, dates: bool) -> Floats:
    """3 for what is all nines, such as -99.9; 2 for -9, 998 or 777; 1 for 0, -1 and 9; or else 0."""
    if dates:
        return np.where(np.isin(np.floor(values), _FILLER_DAYS), 3.0, 0.0)
    digits = np.abs(values.clip(-1e15, 1e15)) * 10.0 ** np.minimum(decimals(values), 3)
    length = np.floor(np.log10(np.maximum(digits, 1))) + 1
    short_of_nines, ones = np.rint(10.0**length - 1 - digits), (10.0**length - 1) / 9
    whole = values == np.rint(values)
    almost = whole & (length >= 2) & ((short_of_nines <= 2) | (digits == 7 * ones) | (digits == 8 * ones))
    choices = [
        (short_of_nines == 0) & (length >= 2) & (np.abs(values) > 9),
        almost | (values == -9),
        np.isin(values, (0, -1, 9)),
    ]
    return np.select(choices, [3.0, 2.0, 1.0], 0.0)
