"""The model file: what is refused, and that the files of released formats still open."""

import json
import pickle
from pathlib import Path

import polars as pl
import pytest
from numpy.testing import assert_allclose

import oddrow
from oddrow import modelfile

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
        patch.setattr(modelfile, "FORMAT", modelfile.FORMAT + 1)
        example_result.model.save(tmp_path / "model")
    with pytest.raises(oddrow.OddrowError, match="Upgrade oddrow"):
        oddrow.load(tmp_path / "model")


@pytest.mark.parametrize(
    "spoil",
    [
        lambda scorer: scorer.conditionals.trees[0].branches.nodes.__setitem__((0, 1), 999),
        lambda scorer: scorer.conditionals.trees.pop(),
        lambda scorer: scorer.groups.starts.__setitem__(-1, 10**6),
    ],
)
def test_a_file_with_a_right_checksum_and_an_index_out_of_bounds_is_refused(saved, spoil):
    model = oddrow.load(saved)
    spoil(model.scorer)
    model.save(saved)
    with pytest.raises(oddrow.OddrowError, match="damaged"):
        oddrow.load(saved)


@pytest.mark.parametrize("name", [f"format1-{method}" for method in ("auto", "rbm", "amcem", "holoentropy")])
def test_a_model_of_a_released_format_gives_the_findings_that_it_gave_then(name):
    rows = pl.read_csv(RELEASED / "rows.csv", infer_schema=False)
    found = oddrow.load(RELEASED / f"{name}.oddrow").score(rows).rows
    then = json.loads((RELEASED / f"{name}.json").read_text())
    assert_allclose(found["score"], then["score"], rtol=1e-5)
    assert found["column"].to_list() == then["column"]
