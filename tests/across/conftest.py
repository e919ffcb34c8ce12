from datetime import date, datetime, timedelta

import numpy as np
import polars as pl
import pytest

import oddrow

START = date(2023, 1, 2)
CITIES = ["Amsterdam", "Brussels", "Copenhagen", "Dublin", "Edinburgh"]


def shop_day(number, rows=None):
    """A day's orders, a third as many at the weekend, with a season, a meter, a month and new products."""
    rng, day = np.random.default_rng(number), START + timedelta(number)
    rows = rows or rng.poisson((100 if day.weekday() > 4 else 300) * rng.lognormal(0, 0.1))
    seconds = np.sort(rng.integers(8 * 3600, 20 * 3600, rows))
    till, hour = rng.integers(4, size=rows), seconds / 3600
    newest = 20 + number // 4
    return pl.DataFrame(
        {
            "order_id": [f"A{number:03}{place:04}" for place in range(rows)],
            "at": [datetime(day.year, day.month, day.day) + timedelta(seconds=int(s)) for s in seconds],
            "city": rng.choice(CITIES, rows, p=[0.4, 0.25, 0.2, 0.1, 0.05]),
            "payment": rng.choice(["card", "cash", "voucher"], rows, p=[0.7, 0.25, 0.05]),
            "product": [f"item {code:03}" for code in rng.integers(newest - 20, newest, rows)],
            "amount": rng.lognormal(3.5, 0.6, rows).round(2),
            "weight": rng.lognormal(0, 0.5, rows).round(2),
            "queue": (hour - 7 + rng.random(rows)).round(1),
            "till": [f"till {'ABCD'[code]}" for code in till],
            "counter": (40_000 * (till + 1) + 24 * number + hour).round(2),
            "month": day.strftime("%B"),
            "outside": (12 - 10 * np.cos(number / 58) + rng.normal(0, 1.5) + rng.normal(0, 1, rows)).round(1),
        }
    )


@pytest.fixture(scope="session")
def day():
    return shop_day


@pytest.fixture(scope="session")
def history():
    return pl.concat(map(shop_day, range(84)))


@pytest.fixture(scope="session")
def model(history, tmp_path_factory):
    """By way of its file."""
    oddrow.fit(history, time="at").save(path := tmp_path_factory.mktemp("model") / "shop.oddrow")
    return oddrow.load(path)
