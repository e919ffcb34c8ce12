"""Tables drawn from random models. Unlike real ones they hold no errors, and their structure is known.

The ranges that parameters are drawn from are judgements, made wide so that no one design is learned.
"""

from collections.abc import Callable
from datetime import date, timedelta

import numpy as np
import polars as pl
from numpy.random import Generator

Columns = list[np.ndarray]

_DRESSES = ("${}", "{} EUR", "{}%", "{} kg", "{} days", "{} items", "{} minutes", "{} visitors")
"""Research tables seldom write a unit in the cell, but spreadsheets do."""


class Simulation:
    def __init__(self, rng: Generator, loose: bool = False) -> None:
        """A `loose` table is long, and its rules have true exceptions."""
        lengths = (3000, 50_000) if loose else (200, 5000)
        self.rng, self.loose, self.rows = rng, loose, round(np.exp(rng.uniform(*np.log(lengths))))
        self.levels: Columns = []
        self.numbers: Columns = []
        self.days: Columns = []

    def table(self) -> pl.DataFrame:
        kinds: dict[Callable[[], list[str]], float] = {
            self.category: 3, self.follower: 2.5, self.measurement: 3, self.amount: 3.5, self.count: 1.5,
            self.formula: 2, self.constant: 0.4, self.day: 1, self.later_day: 2, self.code: 1.5,
            self.moment: 0.8, self.choices: 0.5, self.flag: 0.8, self.payment: 1.2, self.reference: 1,
            self.rate: 1, self.rating: 1.5, self.clock: 1, self.indicator: 0.8, self.identifier: 2.5,
        }  # fmt: skip
        weights = np.array([*kinds.values()])
        drawn = self.rng.choice(len(kinds), self.rng.integers(2, 11), p=weights / weights.sum())
        # Rules between a few columns are what real tables show too seldom, so most tables begin with one.
        rules = [self.allowed_pairs, self.allowed_pairs, self.invoice_lines, self.markets, self.ledger, list]
        first = self.register() if self.loose else self._one_of(rules)()
        columns = [
            np.array(cells) for cells in [*first, *(list(kinds)[kind]() for kind in drawn[len(first) :])]
        ]
        for column in columns:
            column[self.rng.random(self.rows) < self.rng.choice([0, 0, 0, 0, 0, 0.03, 0.1, 0.4])] = ""
        return pl.DataFrame(dict(zip("abcdefghij", columns, strict=False)))

    def allowed_pairs(self) -> list[list[str]]:
        return [self._named(self._skewed(self.rng.integers(2, 7))), self.follower()]

    def invoice_lines(self) -> list[list[str]]:
        return [self.amount(), self._one_of([self.amount, self.count])(), self.formula()]

    def markets(self) -> list[list[str]]:
        """An amount is ordinary only for its own unit, which may follow from another column."""
        markets = self._skewed(self.rng.integers(2, 8))
        units = self.rng.permutation(markets.max() + 1) % self.rng.integers(2, 6)
        sizes = 10 ** self.rng.uniform(0.5, 4, units.max() + 1)[units[markets]]
        amounts = sizes * self.rng.lognormal(0, self.rng.uniform(0.2, 0.9), self.rows)
        return [self._named(markets), self._named(units[markets]), self._written(amounts, 2)]

    def ledger(self) -> list[list[str]]:
        issuers = self._issuers()
        return [self._named(issuers), self.reference(issuers), self.payment()]

    def register(self) -> list[list[str]]:
        """A key and what goes with it. Some keys are also used with other details, often or only once."""
        keys = self._skewed(max(round(self.rows / np.exp(self.rng.uniform(2.5, 5))), 10))
        shared = self.rng.random(keys.max() + 1) < self.rng.uniform(0.2, 0.9)
        chances = shared * self.rng.beta(0.4, self.rng.uniform(1, 12), len(shared))
        uses = np.minimum(self.rng.geometric(1 - 0.8 * chances[keys]) - 1, 3)
        once = self.rng.random(self.rows) < 10 ** self.rng.uniform(-3.3, -2)
        owners = np.where(once, self.rng.permutation(keys), keys)
        columns = [self._named(keys) if self.rng.random() < 0.5 else list(map(str, 1 + 7 * keys))]
        for _ in range(self.rng.integers(1, 8)):
            details = self.rng.integers(self.rng.integers(3, 60), size=(len(shared), 4))[owners, uses]
            noise = self.rng.normal(0, self._one_of([0, 0, 0.2]), self.rows)
            columns.append(
                self._named(details)
                if self.rng.random() < 0.6
                else self._written(20 * (details + 3 + noise), 0)
            )
        return columns

    def category(self) -> list[str]:
        return self._named(self._skewed(round(np.exp(self.rng.uniform(np.log(2), np.log(80))))))

    def follower(self) -> list[str]:
        """Each level of another column allows one or a few of this one's."""
        if not self.levels:
            return self.category()
        leader = self._one_of(self.levels)
        size, most = self.rng.integers(2, 9), self.rng.choice([1, 2, 2, 3])
        allowed = self.rng.integers(size, size=(leader.max() + 1, most))
        return self._named(
            allowed[leader, self.rng.choice(most, self.rows, p=self.rng.dirichlet([3] * most))]
        )

    def measurement(self) -> list[str]:
        noise = self._one_of(
            [
                self.rng.normal(size=self.rows),
                self.rng.standard_t(6, self.rows),
                self.rng.uniform(-2, 2, self.rows),
            ]
        )
        spread = 10 ** self.rng.uniform(-0.7, 2)
        centre = spread * self._one_of([0, 3, 5, 6, 8, 12, 25, 100])
        if self.numbers and self.rng.random() < 0.4:
            noise = 0.5 * noise + np.argsort(np.argsort(self._one_of(self.numbers))) / self.rows * 3 - 1.5
        return self._written(
            centre + spread * (noise + self._effect(1.5)),
            int(np.clip(1.5 - np.log10(spread) + self.rng.uniform(-1, 1), 0, 4)),
        )

    def amount(self) -> list[str]:
        noise = self._one_of(
            [
                self.rng.lognormal(0, self.rng.uniform(0.1, 1.1), self.rows),
                self.rng.gamma(self.rng.uniform(2, 9), 0.2, self.rows),
            ]
        )
        amounts = 10 ** self.rng.uniform(1, 3.5) * noise * np.exp(self._effect(self._one_of([0.5, 1, 2])))
        if self.levels and self.rng.random() < 0.3:  # Some levels have a currency or a unit of their own.
            codes = self._one_of(self.levels)
            amounts *= (10 ** self.rng.uniform(1, 3)) ** (self.rng.random(codes.max() + 1) < 0.3)[codes]
        return self._written(
            amounts * (self.rng.random(self.rows) < self._one_of([1, 1, 1, 1, 0.6, 0.1])),
            self._one_of([2, 2, 0]),
        )

    def payment(self) -> list[str]:
        """Over many powers of ten. Large ones are often round, and some are paid again and again."""
        spread = self.rng.uniform(1.2, 2.2)
        sizes = spread * self.rng.standard_t(self.rng.uniform(8, 30), self.rows) + self._effect(1)
        amounts = 10 ** self.rng.uniform(1.5, 3) * np.exp(sizes)
        step = 10 ** np.floor(np.log10(amounts) - self.rng.integers(2, size=self.rows))
        agreed = self.rng.random(self.rows) < self.rng.uniform(0.2, 1) * np.clip(sizes / spread / 3, 0.1, 1)
        amounts = np.where(agreed & (step >= 1), np.round(amounts / step) * step, amounts)
        for row in self.rng.permutation(np.flatnonzero(agreed))[: self.rows // 100]:
            amounts[self.rng.integers(self.rows, size=self.rng.integers(12))] = amounts[row]
        return self._written(np.maximum(amounts, 0.01), 2)

    def reference(self, issuers: np.ndarray | None = None) -> list[str]:
        """Numbers that many issuers give out, each in a form of its own and now and then in another."""
        issuers = self._issuers() if issuers is None else issuers
        pieces = ["", "", "", "", "A", "AA", "AAA-", "#", "9-", "99 ", "A99", "/9999", "-9", " AAAA"]
        forms = [
            self._one_of(pieces) + "9" * self.rng.binomial(16, self.rng.beta(4, 5)) + self._one_of(pieces)
            for _ in range(issuers.max() + 1)
        ]
        other = self.rng.random(self.rows) < self.rng.uniform(0.002, 0.03)
        chosen = np.where(other, self.rng.integers(len(forms), size=self.rows), issuers)
        return [self._filled(forms[place] or "9") for place in chosen]

    def rate(self) -> list[str]:
        """A share that is all or nothing, by the level of another column, and now and then in between."""
        codes = self._one_of(self.levels) if self.levels else np.zeros(self.rows, int)
        ends = (self.rng.random(codes.max() + 1) < 0.3)[codes]
        between = self.rng.random(self.rows) < 10 ** self.rng.uniform(-3, -1, codes.max() + 1)[codes]
        shares = np.abs(ends - between * self.rng.beta(0.7, self.rng.uniform(1, 4), self.rows))
        return self._written(shares * self._one_of([1, 1, 100]), 2)

    def rating(self) -> list[str]:
        """On a closed scale, whose ends may be common or seldom used."""
        first, steps = self.rng.integers(2), self._one_of([2, 2, 3, 4, 5, 5, 6, 7, 10, 11, 12, 31, 101])
        shares = self.rng.beta(*np.exp(self.rng.uniform(-0.3, 1.2, 2)), self.rows)
        return self._written(first + np.minimum(np.floor(steps * shares), steps - 1), 0)

    def count(self) -> list[str]:
        return self._written(
            self.rng.integers(2)
            + self.rng.negative_binomial(self.rng.integers(1, 6), self.rng.uniform(0.3, 0.95), self.rows),
            0,
        )

    def formula(self) -> list[str]:
        if len(self.numbers) < 2:
            return self.amount()
        first, second = (self.numbers[place] for place in self.rng.permutation(len(self.numbers))[:2])
        return self._written(first * second if self.rng.random() < 0.6 else first + second, 2)

    def constant(self) -> list[str]:
        return [f"{10 ** self.rng.uniform(0, 3):.{self.rng.integers(3)}f}"] * self.rows

    def day(self) -> list[str]:
        days = self.rng.integers(round(10 ** self.rng.uniform(1.5, 3.5)), size=self.rows) + self.rng.integers(
            5000
        )
        return self._dated(np.sort(days) if self.rng.random() < 0.5 else days)

    def later_day(self) -> list[str]:
        if not self.days:
            return self.day()
        longest = 10 ** self.rng.uniform(0.7, 2.5)
        waits = self._one_of(
            [self.rng.uniform(0, longest, self.rows), self.rng.exponential(longest / 3, self.rows)]
        )
        return self._dated(self._one_of(self.days) + waits.astype(int) + self.rng.integers(2))

    def moment(self) -> list[str]:
        """On working days, in working hours."""
        days = 7 * self.rng.integers(self.rng.integers(10, 150), size=self.rows) + self.rng.integers(
            5, size=self.rows
        )
        minutes = self.rng.integers(60 * self.rng.integers(7, 10), 60 * self.rng.integers(16, 21), self.rows)
        return [
            f"{date(2018, 1, 1) + timedelta(days=day)} {minute // 60:02}:{minute % 60:02}"
            for day, minute in zip(days.tolist(), minutes.tolist(), strict=True)
        ]

    def clock(self) -> list[str]:
        """Times of day written as 2359, of which the last fall after midnight."""
        first, last = self.rng.integers(5 * 60, 16 * 60), 24 * 60 + self.rng.integers(10, 180)
        minutes = (
            (first + (last - first) * self.rng.beta(*self.rng.uniform(1, 2.5, 2), self.rows)) % 1440 // 1
        )
        return [f"{minute // 60 * 100 + minute % 60:.0f}" for minute in minutes]

    def choices(self) -> list[str]:
        options = [self._word() for _ in range(self.rng.integers(3, 7))]
        return [";".join(self.rng.choice(options, self.rng.integers(1, 4), False)) for _ in range(self.rows)]

    def flag(self) -> list[str]:
        return self._named(self._skewed(2))

    def indicator(self) -> list[str]:
        return self._written(1.0 * (self.rng.random(self.rows) < self.rng.uniform(0.04, 0.5)), 0)

    def identifier(self) -> list[str]:
        """Of one form in every row, as a program hands them out or checks them."""
        digits = "9" * self.rng.integers(4, 13)
        form = self._one_of([digits, digits, "999-999-9999", "(999) 999-9999", "99.999.999/9999", "AA99 999"])
        prefix = self._one_of(["", "", "0", self._filled("A"), self._filled("AAA-")]) * (form == digits)
        if self.rng.random() < 0.3:
            domains = [f"{self._word()}.{self._one_of(['com', 'org', 'co.uk'])}" for _ in range(5)]
            return [f"{self._word()}.{self._word()}@{domains[place]}" for place in self._skewed(5)]
        return [prefix + self._filled(form) for _ in range(self.rows)]

    def code(self) -> list[str]:
        """Of one form or of several, some of them rare: plates, part numbers, addresses."""

        runs = [self._one_of("A9")]
        while len(runs) < 2 or self.rng.random() < 0.55:
            runs.append(
                self._one_of(
                    [sign for sign in "AA99 -" if sign != runs[-1] and (sign + runs[-1]).strip(" -")]
                )
            )

        def form(runs: list[str]) -> str:
            return "".join(sign * (self.rng.integers(1, 4) if sign in "A9" else 1) for sign in [*runs, "9"])

        forms = [form(runs) for _ in range(self._one_of([1, 1, 3, 5, 8]))]
        chosen = self._skewed(len(forms))
        if len(forms) > 1 and self.rng.random() < 0.7:
            place = self.rng.integers(1, len(forms[0]))
            chosen[self.rng.random(self.rows) < self.rng.uniform(0.01, 0.06)] = len(forms)
            forms.append(forms[0][:place] + ("9" if forms[0][place - 1] == "A" else "A") + forms[0][place:])
        return [self._filled(forms[place]) for place in chosen]

    def _issuers(self) -> np.ndarray:
        return self._skewed(round(np.exp(self.rng.uniform(np.log(30), np.log(600)))), 0.8)

    def _filled(self, form: str) -> str:
        signs = {"A": "ABCDEFGHJKLMNPRSTUVWXY", "9": "123456789"}
        return "".join(self._one_of(signs.get(sign, sign)) for sign in form)

    def _skewed(self, size: int, least: float = 0) -> np.ndarray:
        shares = 1 / np.arange(1, size + 1) ** self.rng.uniform(least, 2)
        return self.rng.choice(size, self.rows, p=shares / shares.sum())

    def _effect(self, spread: float) -> np.ndarray | float:
        if not self.levels or self.rng.random() < 0.35:
            return 0.0
        codes = self._one_of(self.levels)
        return self.rng.normal(0, spread, codes.max() + 1)[codes]

    def _named(self, codes: np.ndarray) -> list[str]:
        self.levels.append(codes)
        short = self.rng.integers(2 if codes.max() < 12 else 3, 5)
        style = self._one_of([str.lower, str.title, lambda word: word[:short].upper()])
        names = [style(self._word()) for _ in range(codes.max() + 1)]
        if len(names) > 3 and self.rng.random() < 0.15:  # A level like "Other" or "Remote" among codes.
            names[self.rng.integers(len(names))] = self._word().title()
        return np.array(names)[codes].tolist()

    def _written(self, values: np.ndarray, decimals: int) -> list[str]:
        self.numbers.append(values.round(decimals))
        dress = self._one_of(_DRESSES) if self.rng.random() < 0.2 else "{}"
        return [dress.format(f"{value + 0.0:.{decimals}f}") for value in self.numbers[-1]]

    def _dated(self, days: np.ndarray) -> list[str]:
        self.days.append(days)
        return [str(date(2008, 1, 1) + timedelta(days=day)) for day in days.tolist()]

    def _word(self) -> str:
        return (
            "".join(
                self._one_of("bcdfghklmnprstvw") + self._one_of("aeiou")
                for _ in range(self.rng.integers(2, 5))
            )
            + "n"
        )

    def _one_of(self, options):
        return options[self.rng.integers(len(options))]
