"""The model file: what is refused, and that the files of released formats still open."""

import json
import pickle
import re
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from scipy.stats import spearmanr

import oddrow
from oddrow.model import container, layout
from tests.models.ledger import GROSS, table

pytestmark = pytest.mark.filterwarnings("ignore::oddrow.OddrowNotice")

RELEASED = Path(__file__).with_name("models")


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


@pytest.fixture
def saved(example_result, tmp_path):
    example_result.model.save(path := tmp_path / "orders.oddrow")
    return path


def test_a_pickle_is_refused_and_not_run(tmp_path):
    (tmp_path / "model").write_bytes(pickle.dumps(Trap(tmp_path / "ran")))
    with pytest.raises(oddrow.OddrowError, match="not an oddrow model"):
        oddrow.load(tmp_path / "model")
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    "damage",
    [
        lambda content: b"",
        lambda content: content[: len(content) // 2],
        lambda content: content[:-99] + bytes([content[-99] ^ 1]) + content[-98:],
        lambda content: content.replace(b"electronics", b"electronixs"),
    ],
)
def test_a_damaged_file_is_refused(saved, damage):
    saved.write_bytes(damage(saved.read_bytes()))
    with pytest.raises(oddrow.OddrowError, match="damaged"):
        oddrow.load(saved)


def test_a_newer_format_is_refused(example_result, tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(layout, "FORMAT", layout.FORMAT + 1)
        example_result.model.save(tmp_path / "model")
    with pytest.raises(oddrow.OddrowError, match="Upgrade oddrow"):
        oddrow.load(tmp_path / "model")


@pytest.mark.parametrize(
    "spoil",
    [
        lambda scorer: scorer.conditionals.trees[0].branches.nodes.__setitem__((0, 1), 999),
        lambda scorer: scorer.conditionals.trees.pop(),
        lambda scorer: scorer.views.groups.starts.__setitem__(-1, 10**6),
    ],
)
def test_a_file_with_a_right_checksum_and_an_index_out_of_bounds_is_refused(saved, spoil):
    model = oddrow.load(saved)
    spoil(model.scorer)
    model.save(saved)
    with pytest.raises(oddrow.OddrowError, match="damaged"):
        oddrow.load(saved)


def test_every_array_is_checked_for_numbers_and_for_its_length(example, method, tmp_path):
    oddrow.fit(
        pl.read_csv(example, columns=["country", "items", "amount", "weight_kg"], infer_schema=False), method
    ).save(path := tmp_path / "model")
    document = container.read(path, layout.FORMAT)
    # Reference scores, a judge's trees, gaps and forms may be any number.
    lists = r'"(?:reference|roots|gaps)": "(\w+)"|"forms": \{(.*?)\}'
    free = set(re.findall(r"array\d+", str(re.findall(lists, json.dumps(document.model)))))
    for name, array in document.arrays.items():
        spoilt = [np.full_like(array, np.inf)] if array.dtype.kind == "f" and array.size else []
        spoilt += [array[:-1]] * (len(array) > 1 and name not in free)
        for each in spoilt:
            container.write(path, document._replace(arrays=document.arrays | {name: each}))
            with pytest.raises(oddrow.OddrowError, match="damaged"):
                oddrow.load(path)


def test_a_rule_in_a_file_cannot_reach_beyond_its_row(table_t, tmp_path):
    oddrow.fit(table_t, "holoentropy", rules=["amount > 0"]).save(path := tmp_path / "model")
    document = container.read(path, layout.FORMAT)
    document.model["checks"][0]["rules"][0]["sql"] = "amount > avg(amount)"
    container.write(path, document)
    with pytest.raises(oddrow.OddrowError, match="damaged"):
        oddrow.load(path)


@pytest.mark.parametrize(
    "spoil",
    [
        lambda model: model.update(time="amount"),
        lambda model: model["checks"][-1].update(cleanness=1e9),
        lambda model: model["moving"].append(
            {"name": "goods", "recent": 99, "familiar": None, "horizon": None}
        ),
        lambda model: model["history"]["volume"]["usual"].pop(),
        lambda model: model["history"]["daily"]["limits"].pop("amount"),
        lambda model: model["history"]["daily"]["limits"]["amount"].update(size=[float("nan"), 0, 1]),
        lambda model: model["history"]["daily"]["levels"]["goods"].append([99, 0.5, 0.1]),
    ],
)
def test_a_history_or_a_rate_that_does_not_fit_its_model_is_refused(saved, spoil):
    document = container.read(saved, layout.FORMAT)
    spoil(document.model)
    container.write(saved, document)
    with pytest.raises(oddrow.OddrowError, match="damaged"):
        oddrow.load(saved)


def test_a_model_of_format_1_has_no_history_but_sees_an_empty_load():
    model, rows = oddrow.load(RELEASED / "format1-auto.oddrow"), pl.read_csv(RELEASED / "rows.csv")
    assert model.replay is None
    assert model.score(rows.clear()).alerts["check"].to_list() == ["empty"]


def test_a_saved_model_scores_as_it_did_in_every_kind_and_notation(method, tmp_path):
    model = oddrow.fit(table(0, 400), method)
    model.save(tmp_path / "model")
    before, after = (each.score(RELEASED / "ledger.csv") for each in (model, oddrow.load(tmp_path / "model")))
    assert after.rows.drop("expected", "reason").equals(before.rows.drop("expected", "reason"))


@pytest.mark.parametrize("method", ["rbm", "amcem", "holoentropy"])
def test_the_papers_models_of_format_1_keep_their_scores(method):
    small = oddrow.load(RELEASED / f"format1-{method}.oddrow").score(RELEASED / "rows.csv").rows
    then = json.loads((RELEASED / f"format1-{method}.json").read_text())
    assert_allclose(small["score"], then["score"], rtol=1e-5)
    assert small["column"].to_list() == then["column"]

    large = oddrow.load(RELEASED / f"format1-ledger-{method}.oddrow").score(RELEASED / "ledger.csv").rows
    then = json.loads((RELEASED / f"format1-ledger-{method}.json").read_text())
    assert_allclose(large["score"], then["score"], rtol=1e-5)
    assert {str(row): name for row, name in enumerate(large["column"]) if name} == then["flagged"]


def test_an_auto_model_of_format_1_flags_the_same_faults_and_ranks_as_before(tmp_path):
    small = oddrow.load(RELEASED / "format1-auto.oddrow").score(RELEASED / "rows.csv").rows
    assert small["column"].to_list() == json.loads((RELEASED / "format1-auto.json").read_text())["column"]

    oddrow.load(RELEASED / "format1-ledger-auto.oddrow").save(tmp_path / "again")
    large = oddrow.load(tmp_path / "again").score(RELEASED / "ledger.csv").rows
    then = json.loads((RELEASED / "format1-ledger-auto.json").read_text())
    assert large["column"].gather(list(GROSS)).to_list() == [name for name, _ in GROSS.values()]
    assert large["is_outlier"].sum() <= len(then["flagged"]) + 2
    assert spearmanr(large["score"], then["score"]).statistic >= 0.9


def test_a_model_of_format_2_keeps_its_scores_and_findings(method):
    result = oddrow.load(RELEASED / f"format2-ledger-{method}.oddrow").score(RELEASED / "ledger.csv")
    then = json.loads((RELEASED / f"format2-ledger-{method}.json").read_text())
    assert_allclose(result.rows["score"], then["score"], rtol=1e-4)
    assert (
        list(map(list, result.findings.select("row", "column", "cause", "suggestion").rows()))
        == then["findings"]
    )
