"""Verdicts: what they do to the rows that have them and to others, and the files that hold them."""

import subprocess
import sys

import numpy as np
import polars as pl
import pytest

import oddrow
from oddrow.model import container, layout

pytestmark = pytest.mark.filterwarnings("ignore::oddrow.OddrowNotice", "error::RuntimeWarning")

BULK, GROSS, FAR, BOTH = [10, 20, 30, 40], 50, 60, 70


def month(seed):
    """Four orders are about 100 times too large, and one far more. One weight is, and one row has both."""
    rng = np.random.default_rng(seed)
    amount, weight = rng.lognormal(4, 0.3, 1500), rng.lognormal(1, 0.3, 1500)
    amount[[*BULK, BOTH]], amount[FAR] = rng.uniform(5000, 6000, 5), 5e7
    weight[[GROSS, BOTH]] = 3000, 4000
    return pl.DataFrame(
        {
            "order": [f"ORD-{seed}{row:05}" for row in range(1500)],
            "day": [f"2024-03-{day:02}" for day in rng.integers(1, 29, 1500)],
            "shop": rng.choice(["north", "south", "east", "=west"], 1500),
            "card": rng.choice(["debit", "credit", "gift"], 1500),
            "amount": amount.round(2),
            "weight": weight.round(2),
        }
    )


@pytest.fixture(scope="module")
def march():
    return month(1)


@pytest.fixture(scope="module")
def scanned(march):
    result = oddrow.scan(march)
    assert flagged(result) >= {*BULK, GROSS, FAR, BOTH}
    return result


def flagged(result):
    return set(result.rows["is_outlier"].arg_true())


def scores(result):
    return result.rows["score"].to_numpy()


def marked(rows, **verdicts):
    words = {row: word for word, places in verdicts.items() for row in places}
    return rows.with_columns(
        oddrow_verdict=pl.Series([words.get(row) for row in range(len(rows))], dtype=pl.String)
    )


def test_a_fine_row_and_its_like_are_cleared_and_unrelated_faults_stay(scanned):
    reviewed = scanned.review(fine=BULK[:1])
    assert flagged(reviewed) == flagged(scanned) - {*BULK}
    assert reviewed.findings.filter(row=BOTH)["column"].to_list() == ["weight"]
    assert "Lowered by verdicts" in reviewed.rows["reason"][BOTH]
    assert "Marked fine" in reviewed.explain(BULK[0])["reason"][0]
    assert flagged(scanned) >= {*BULK}


def test_a_fine_row_is_not_flagged_under_any_quota_nor_cleaned(march, scanned):
    [mended, *_] = (scanned.cleaned()["amount"] != march["amount"]).arg_true()
    result = scanned.model.score(march, top=len(march), verdicts=marked(march, fine=[mended, 3]))
    assert flagged(result) == set(range(len(march))) - {mended, 3}
    assert "Only 1,498 of the 1,500 rows asked for are flagged: the others are marked fine." in result.notices
    assert result.cleaned()[mended].equals(march[mended])


def test_a_real_verdict_keeps_the_like_of_a_fine_row_flagged(scanned):
    assert flagged(scanned.review(fine=BULK[:1], real=BULK[1:2])) >= {*BULK[1:]}


def test_rows_like_the_real_ones_rise_and_rows_like_the_fine_ones_sink(march, scanned):
    def rows(shop, card):
        return np.setdiff1d(np.flatnonzero((march["shop"] == shop) & (march["card"] == card)), range(100))

    real, fine = rows("north", "gift"), rows("south", "debit")
    reviewed = scanned.review(real=real[:12], fine=fine[:12])
    change = scores(reviewed) - scores(scanned)
    assert (change[real[12:]] > 0).all()
    assert (change[fine[12:]] < 0).mean() > 0.9
    assert flagged(reviewed) == flagged(scanned) | {*real[:12]}
    assert "Marked real" in reviewed.rows["reason"][int(real[0])]

    top = scanned.model.score(march, top=60, verdicts=marked(march, real=real[:12], fine=fine[:12]))
    risen = sorted(flagged(top) - flagged(reviewed))
    assert np.isin(risen, real).mean() > 0.8
    assert top.rows["reason"].gather(np.intersect1d(risen, real)).str.contains("Raised by verdicts").all()


def test_earlier_verdicts_are_kept_and_a_later_one_replaces_its_rows(scanned):
    at_once, in_turn = scanned.review(real=[3], fine=[GROSS]), scanned.review(real=[3]).review(fine=[GROSS])
    assert in_turn.rows.equals(at_once.rows)
    assert scanned.review(real=[GROSS, 3]).review(fine=[GROSS]).rows.equals(at_once.rows)
    assert scanned.review().rows.equals(scanned.rows)


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"real": [3], "fine": [3]}, "row 3 is both"),
        ({"real": [1500]}, "0 to 1,499"),
        ({"fine": [0.5]}, "positions"),
    ],
)
def test_review_refuses_what_is_no_verdict_on_a_row(scanned, given, cause):
    with pytest.raises(oddrow.OddrowError, match=cause):
        scanned.review(**given)


@pytest.mark.parametrize("ending", ["csv", "parquet", "xlsx", "jsonl"])
def test_an_output_with_verdicts_serves_in_any_order_and_format(march, scanned, tmp_path, ending):
    formula = int(np.flatnonzero(march["shop"] == "=west")[0])
    verdicts = marked(march, real=[formula], fine=[GROSS]).reverse()
    scanned.model.score(verdicts).write(path := tmp_path / f"seen.{ending}")
    before, result = path.read_bytes(), scanned.model.score(march, verdicts=path)
    assert flagged(result) == flagged(scanned) - {GROSS} | {formula}
    with pytest.raises(oddrow.OddrowError, match="another file"):
        result.write(path)
    assert path.read_bytes() == before


def test_a_row_is_recognised_after_a_spreadsheet_has_rounded_its_numbers():
    table = pl.DataFrame(np.random.default_rng(0).normal(size=(200, 5)))
    saved = table.select(pl.all().map_elements(lambda number: float(f"{number:.15g}"), pl.Float64))
    assert flagged(oddrow.scan(table, verdicts=marked(saved, real=range(200)))) == set(range(200))


def test_verdicts_apply_to_next_months_table(march):
    result = oddrow.scan(month(2), verdicts=marked(march, fine=BULK))
    assert not flagged(result) & {*BULK}
    assert flagged(result) >= {GROSS, FAR, BOTH}


def test_a_row_scores_the_same_alone_and_in_any_batch(march, scanned):
    model = scanned.review(real=[3, 4, FAR], fine=[5, BULK[0]]).model
    whole = model.score(march).rows
    for row in (0, 3, 5, BULK[1], BOTH, 1499):
        assert model.score(march[row]).rows.equals(whole[row])
    assert whole.filter("is_outlier")["score"].min() > whole.filter(~pl.col("is_outlier"))["score"].max()


def test_a_model_keeps_its_verdicts_but_not_their_rows_nor_their_file(march, tmp_path):
    marked(march, real=[3], fine=BULK).write_csv(tmp_path / "private.csv")
    model = oddrow.fit(march, verdicts=tmp_path / "private.csv")
    model.save(path := tmp_path / "model")
    (tmp_path / "private.csv").unlink()
    assert b"private" not in path.read_bytes()
    assert b"ORD-1" not in path.read_bytes()
    result = oddrow.load(path).score(march)
    assert result.rows.equals(model.score(march).rows)
    assert flagged(result) & {3, *BULK} == {3}
    assert flagged(result.review(fine=[3])) == flagged(result) - {3}

    document = container.read(path, layout.FORMAT)
    name = document.model["verdicts"]["likeness"]["inputs"]
    container.write(path, document._replace(arrays=document.arrays | {name: document.arrays[name] + 99}))
    with pytest.raises(oddrow.OddrowError, match="damaged"):
        oddrow.load(path)


def test_every_method_takes_verdicts(march, method):
    result = oddrow.scan(march, method, top=20)
    oddest = int(scores(result).argmax())
    after = flagged(result.review(real=[3], fine=[oddest]))
    assert 3 in after
    assert oddest not in after


def test_a_broken_rule_is_set_aside_only_in_the_row_that_is_marked(march, scanned):
    result = scanned.model.score(march, rules=["amount < 1000"]).review(fine=BULK[:1])
    assert flagged(result) & {*BULK} == {*BULK[1:]}


def test_an_unreadable_cell_that_is_fine_clears_that_text_alone(march, scanned):
    rows = march.head(4).with_columns(amount=pl.Series(["on request", "on request", "#REF!", "55"]))
    result = scanned.model.score(rows)
    assert flagged(result) == {0, 1, 2}
    assert flagged(result.review(fine=[0])) == {2}


def test_ten_thousand_verdicts_are_all_kept(scanned):
    rows = pl.concat([month(seed) for seed in range(2, 9)])
    real = np.flatnonzero(rows["card"] == "gift")
    verdicts = rows.with_columns(oddrow_verdict=np.where(rows["card"] == "gift", "real", "fine"))
    result = scanned.model.score(rows, verdicts=verdicts)
    assert flagged(result) == {*real}
    new = month(9).slice(100)
    rank, gift = scores(result.model.score(new)), (new["card"] == "gift").to_numpy()
    assert np.quantile(rank[gift], 0.01) > np.quantile(rank[~gift], 0.99)


def test_a_bad_verdict_file_is_refused_with_the_line(march, scanned, tmp_path):
    def refused(cause, *frames):
        paths = [tmp_path / f"{name}.csv" for name in "ab"[: len(frames)]]
        for frame, path in zip(frames, paths, strict=True):
            frame.write_csv(path)
        with pytest.raises(oddrow.OddrowError, match=cause):
            scanned.model.score(march, verdicts=paths)

    refused(r"a\.csv, line 7: 'reel' is not a verdict.*'real'", marked(march, reel=[5]))
    refused(
        r"b\.csv, line 2: .*fine.*a\.csv, line 7.*real", marked(march, real=[5]), marked(march[5:], fine=[0])
    )
    refused(r"a\.csv, line 3: .*a\.csv, line 2", marked(march[[5, 5]], real=[0], fine=[1]))
    refused("no column oddrow_verdict", march)
    refused("lacks 'amount'", marked(march, real=[5]).drop("amount"))


def test_a_file_with_no_verdict_yet_changes_nothing(march, scanned):
    with pytest.warns(oddrow.OddrowNotice, match="no verdict"):
        result = scanned.model.score(march, verdicts=marked(march))
    assert result.rows.equals(scanned.model.score(march).rows)


def test_the_command_takes_several_verdict_files_and_writes_over_none(march, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def command(*arguments):
        line = [sys.executable, "-m", "oddrow", "scan", "t.csv", "--verdicts", "a.csv", "--verdicts", "b.csv"]
        return subprocess.run([*line, *arguments], capture_output=True, text=True)

    for name, rows in {"t": march, "a": marked(march, real=[3]), "b": marked(march, fine=[GROSS])}.items():
        rows.write_csv(tmp_path / f"{name}.csv")
    assert command("-o", "out.csv", "--report", "page.html").returncode == 0
    assert pl.read_csv(tmp_path / "out.csv")["oddrow_is_outlier"][[3, GROSS]].to_list() == [True, False]
    assert "Marked real" in (tmp_path / "page.html").read_text()
    refused = command("-o", "a.csv")
    assert (refused.returncode, "would be lost" in refused.stderr) == (2, True)
