import json

import pyarrow as pa
import pytest

from oddrow.core.errors import OddrowError
from oddrow.tables import open_table
from tests.tables.reading import cells, copy, lines


def test_types_are_kept_and_text_is_not_interpreted(saved):
    content = (
        '\ufeff{"id": 9007199254740993, "x": 1, "ok": true, "day": "2024-01-02"}\r\n\r\n'
        '{"id": 2, "x": 1.2e-10, "ok": null, "day": "007"}'
    )
    table = open_table(saved(content, "t.jsonl"))
    assert cells(table) == {
        "id": [2**53 + 1, 2],
        "x": [1, 1.2e-10],
        "ok": [True, None],
        "day": ["2024-01-02", "007"],
    }
    assert table.schema.types == [pa.int64(), pa.float64(), pa.bool_(), pa.string()]
    assert lines(table) == [1, 3]


@pytest.mark.parametrize(
    ("early", "late", "expected"),
    [
        (12, "twelve", ["12", "twelve"]),
        (12, 2.5, [12, 2.5]),
        (12, True, ["12", "true"]),
        (12, float("inf"), [12, float("inf")]),
        (12, 10**30, ["12", str(10**30)]),
        (2**53 + 1, 0.5, [str(2**53 + 1), "0.5"]),
        (None, 3, [None, 3]),
        ("x", {"a": [1]}, ["x", '{"a":[1]}']),
    ],
)
def test_late_cells_and_keys_arrive(saved, small_batches, early, late, expected):
    rows = [{"a": early}] * 200 + [{"a": late, "new": 1}]
    read = cells(open_table(saved("\n".join(map(json.dumps, rows)), "t.jsonl")))
    assert read["a"][::200] == expected
    assert read["new"] == [None] * 200 + [1]


def test_an_empty_object_is_a_row(saved, small_batches):
    assert cells(open_table(saved("{}\n" * 200 + '{"a": 1}\n', "t.jsonl"))) == {"a": [None] * 200 + [1]}


def test_nested_values_are_written_back_nested(saved, tmp_path):
    content = '{"a":{"b":[1,"x"]},"c":"[1]"}\n{"a":null,"c":"y"}\n'
    copy(saved(content, "t.jsonl"), tmp_path / "out.jsonl")
    assert (tmp_path / "out.jsonl").read_text() == content


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('{"a": 1', "not valid JSON"),
        ("7", "not an object"),
        ('[{"a": 1}]', "an array"),
        ('{"a": 1, "a": 2}', "'a' appears twice"),
        ('{"a": "\\ud83d"}', "half a character"),
        pytest.param('{"a": ' + "[" * 100_000, "nested too deeply", id="deep"),
    ],
)
def test_errors_give_the_line(saved, line, message):
    with pytest.raises(OddrowError, match=f"line 3: .*{message}"):
        open_table(saved('{"a": "x"}\n\n' + line, "t.jsonl"))
