"""A made-up table with every kind and notation. The model files here were fitted on `table(0, 1500)`.

They are checked against ledger.csv, which is `table(1, 500)` with GROSS planted in it.
"""

from datetime import datetime, timedelta

import numpy as np
import polars as pl

GROSS = {  # row: column and cell
    3: ("euros", "9.999.999,00 €"),
    20: ("dollars", "twelve"),
    41: ("currency", "JPY"),
    66: ("weight", "48000.0 kg"),
    90: ("day_first", "14.03.1924"),
    120: ("items", "-4"),
    150: ("city", "Windheok"),
    180: ("order", "X17"),
    210: ("share", "4500.0%"),
    240: ("extras", "pigeon"),
    270: ("month_first", "02/30/2024"),
    300: ("total", "0.01"),
    330: ("paid", "perhaps"),
    360: ("email", "nobody.example.com"),
    390: ("items", ""),
}
WORDS = ["late", "parcel", "refund", "please", "call", "thanks", "broken", "box", "wrong", "size"]


def table(seed, rows):
    rng = np.random.default_rng(seed)
    country = rng.choice(3, rows, p=[0.55, 0.3, 0.15])
    if seed:
        country[41] = 0
    items, price = 1 + rng.poisson(1.5, rows), rng.lognormal(3, 0.6, rows).round(2)
    euros = np.array([900, 1500, 40])[country] * rng.lognormal(0, 0.4, rows)
    minutes = 1440 * rng.integers(300, size=rows) + rng.integers(480, 1080, rows)
    at = [datetime(2024, 1, 1) + timedelta(minutes=int(minute)) for minute in minutes]
    shipped = [
        moment + timedelta(days=int(delay))
        for moment, delay in zip(at, rng.integers(9, size=rows), strict=True)
    ]

    def some(values, blank=0.0):
        return np.where(rng.random(rows) < blank, "", rng.choice(values, rows))

    def dates(moments, form):
        return [moment.strftime(form) for moment in moments]

    columns = {
        "order": [f"A-{seed}{row:05}" for row in range(rows)],
        "iso": dates(at, "%Y-%m-%d %H:%M"),
        "day_first": dates(shipped, "%d.%m.%Y"),
        "month_first": dates(rng.permutation(at), "%m/%d/%Y"),
        "named": dates(rng.permutation(at), "%d-%b-%y"),
        "zoned": dates(rng.permutation(at), "%Y-%m-%dT%H:%M:%S+02:00"),
        "clock": dates(rng.permutation(at), "%I:%M %p"),
        "due_date": dates(rng.permutation(at), "%Y%m%d"),
        "country": np.array(["US", "NA", "JP"])[country],
        "currency": np.array(["USD", "NAD", "JPY"])[country],
        "city": some(["New York", "Berlin", "Windhoek", "Kyoto"], 0.1),
        "branch": some([f"{number:04}" for number in range(7, 700, 23)]),
        "customer_id": some([f"C{number}" for number in range(1000, 1060)]),
        "email": some([f"user{number}@example.com" for number in range(40)]),
        "paid": some(["ja", "nein"]),
        "extras": ["; ".join(rng.choice(["wrap", "insure", "rush"], rng.integers(4), False)) for _ in at],
        "items": items.astype(str),
        "price": [f"{number:.2f}" for number in price],
        "total": [f"{number:.2f}" for number in price * items],
        "euros": [f"{number:,.2f} €".translate(str.maketrans(",.", ".,")) for number in euros],
        "dollars": [f"${n:,.2f}" if n >= 0 else f"(${-n:,.2f})" for n in rng.normal(800, 700, rows)],
        "share": [f"{number:.1f}%" for number in 100 * rng.beta(4, 6, rows)],
        "weight": [f"{number:.1f} kg" for number in items * rng.lognormal(1, 0.2, rows)],
        "refund": [f"{n:.2f}" for n in rng.lognormal(3, 0.5, rows) * (rng.random(rows) < 0.3)],
        "rating": some(list("12345"), 0.4),
        "part": [f"{'AB' if n % 3 else 'X-'}{n}" for n in rng.integers(100, 9999, rows) * 7],
        "comment": [" ".join(rng.choice(WORDS, rng.integers(4, 9))) for _ in at],
        "empty": [""] * rows,
    }
    cells = {name: [str(cell) for cell in column] for name, column in columns.items()}
    for row, (name, cell) in GROSS.items() if seed else ():
        cells[name][row] = cell
    return pl.DataFrame(cells)
