"""Write orders.csv: a made-up web shop's orders, with a few faults of different sorts planted in them."""

import csv
import random
from datetime import datetime, timedelta
from pathlib import Path

ROWS = 3000
MARKETS = {  # share of orders, currency, units to the dollar, ways to pay
    "US": (50, "USD", 1.0, {"card": 7, "wallet": 3}),
    "DE": (25, "EUR", 0.9, {"invoice": 5, "card": 2, "wallet": 3}),
    "FR": (13, "EUR", 0.9, {"card": 8, "wallet": 2}),
    "JP": (12, "JPY", 150.0, {"card": 6, "cash on delivery": 4}),
}
GOODS = {  # dollars and kilograms for one item
    "books": (16, 0.45),
    "clothing": (38, 0.35),
    "kitchen": (55, 1.6),
    "electronics": (190, 0.9),
}
EXTRAS = {"gift wrap": 0.2, "insurance": 0.15, "express": 0.3}
FAULTS = {  # row, counted from 0: column, what it becomes, and the sort of order it must be
    211: ("amount", lambda cell: f"{float(cell) * 100:.2f}", "US"),  # cents taken for dollars
    540: ("currency", lambda cell: "JPY", "DE"),
    803: ("weight_kg", lambda cell: f"{float(cell) * 1000:.0f}", "FR"),  # grams
    1190: ("items", lambda cell: "-1", "US"),
    1477: ("goods", lambda cell: cell[:3] + cell[4] + cell[3] + cell[5:], "US"),
    1732: ("amount", lambda cell: f"{float(cell) / 150:.2f}", "JP"),  # dollars in a yen order
    2045: ("ordered_at", lambda cell: "2052" + cell[4:], "DE"),
    2318: ("payment", lambda cell: "cash on delivery", "US"),
    2604: ("order_id", lambda cell: cell.replace("-", ""), "FR"),
    2871: ("weight_kg", lambda cell: "#REF!", "JP"),
}


def order(rng: random.Random, row: int) -> dict[str, str]:
    [country] = rng.choices(list(MARKETS), [market[0] for market in MARKETS.values()])
    country = FAULTS[row][2] if row in FAULTS else country
    _, currency, rate, payments = MARKETS[country]
    [goods] = rng.choices(list(GOODS), [4, 3, 2, 1.5])
    price, weight = GOODS[goods]
    [items] = rng.choices(range(1, 7), [48, 25, 13, 7, 4, 3])
    amount = items * price * rate * rng.lognormvariate(0, 0.25)
    ordered_at = datetime(2025, 1, 1) + timedelta(
        days=row * 180 // ROWS, minutes=rng.triangular(360, 1439, 1140)
    )
    return {
        "order_id": f"A-{row + 1:05}",
        "ordered_at": f"{ordered_at:%Y-%m-%d %H:%M}",
        "country": country,
        "currency": currency,
        "goods": goods,
        "items": str(items),
        "amount": f"{amount:.0f}" if currency == "JPY" else f"{amount:.2f}",
        "weight_kg": f"{items * weight * rng.lognormvariate(0, 0.15):.2f}",
        "payment": rng.choices(list(payments), list(payments.values()))[0],
        "member": "yes" if rng.random() < 0.35 else "no",
        "extras": "; ".join(extra for extra, share in EXTRAS.items() if rng.random() < share),
        "rating": str(rng.choices(range(1, 6), [4, 5, 13, 33, 45])[0]) if rng.random() < 0.6 else "",
    }


def write(path: Path) -> None:
    rng = random.Random(7)
    orders = [order(rng, row) for row in range(ROWS)]
    for row, (column, spoil, _) in FAULTS.items():
        orders[row][column] = spoil(orders[row][column])
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(orders[0]), lineterminator="\n")
        writer.writeheader()
        writer.writerows(orders)


if __name__ == "__main__":
    write(Path(__file__).with_name("orders.csv"))
