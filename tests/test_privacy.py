"""What a model file must not reveal."""

import numpy as np
import polars as pl
import pytest

import oddrow

SECRETS = {
    "contact": [f"person.{letter}@example.com" for letter in "abcdefghijkl"],
    "customer_id": [f"QX{number}" for number in range(7100, 7140)],
    "reach": [f"+44 20 7946 0{number}" for number in range(100, 112)],
    "paid_with": [f"4111111111111{number}" for number in range(100, 112)],
    "deliver_to": [f"{number} Mulberry Street" for number in range(11, 23)],
    "owner": ["nobody", "shared", "team", "odd.one@example.com"],
    "approver": ["ann@example.com", "bob@example.com"],
    "copied": [
        "a@example.com; b@example.com",
        "b@example.com; c@example.com",
        "a@example.com",
        "c@example.com",
    ],
}


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(0)
    columns = {name: rng.choice(values, 800) for name, values in SECRETS.items()}
    return pl.DataFrame(columns | {"amount": rng.lognormal(3, 1, 800)})


def test_identifiers_are_not_in_the_file_and_are_still_recognised(table, method, tmp_path):
    model = oddrow.fit(table, method)
    model.save(path := tmp_path / "model")
    saved = path.read_bytes()
    secrets = [value for values in SECRETS.values() for value in values if not value.isalpha()]
    assert not [value for value in [*secrets, "example.com"] if value.encode() in saved]
    assert b"shared" in saved

    changed = {"person.a@example.com": "Person.A@example.com", "person.b@example.com": "person.z@example.com"}
    new = table.with_columns(pl.col("contact").replace(changed)).head(100)
    before, after = model.score(new).rows, oddrow.load(path).score(new).rows
    assert after.drop("expected", "reason").equals(before.drop("expected", "reason"))
    reasons = after.filter(new["contact"] == "Person.A@example.com")["reason"]
    assert set(reasons.str.contains("only in case")) == {True}
    assert not after["reason"].str.contains("\0").any()
