import gc
import gzip
import io
import os
import subprocess
import sys
import tempfile

import pyarrow as pa
import pytest

from oddrow.core.errors import OddrowError
from oddrow.tables import open_table
from tests.tables.reading import cells, copy

TABLE = pa.table({"a": ["x", "y"], "b": ["u", "v"]})


@pytest.mark.parametrize("extension", ["csv", "tsv.gz", "parquet", "jsonl", "jsonl.gz", "xlsx"])
def test_standard_input_is_read_twice_and_leaves_nothing(tmp_path, monkeypatch, extension):
    path, scratch = tmp_path / f"table.{extension}", tmp_path / "scratch"
    copy(TABLE, path)
    scratch.mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(path.read_bytes())))
    table = open_table("-")
    assert cells(table) == cells(table) == TABLE.to_pydict()
    assert all(file.stat().st_mode & 0o077 == 0 for file in scratch.iterdir())
    del table
    gc.collect()
    assert not list(scratch.iterdir())


def test_a_pipe_is_read_twice():
    reader, writer = os.pipe()
    os.write(writer, gzip.compress(b"a,b\nx,u\ny,v\n"))
    os.close(writer)
    table = open_table(f"/dev/fd/{reader}")
    os.close(reader)
    assert cells(table) == cells(table) == TABLE.to_pydict()


@pytest.mark.parametrize("name", ["table.csv", "table.parquet"])
def test_a_file_that_changes_between_readings(tmp_path, name):
    copy(TABLE, tmp_path / name)
    table = open_table(tmp_path / name)
    copy(TABLE.slice(1), tmp_path / name)
    with pytest.raises(OddrowError, match="changed while"):
        cells(table)


def test_an_open_table_is_returned_as_it_is():
    table = open_table(TABLE)
    assert open_table(table, sep=None, no_header=False) is table


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"sheet": "one"}, "`sheet` does not apply to CSV"),
        ({"table_name": "t"}, "`table_name` does not apply"),
        ({"separator": ";"}, "no option 'separator'"),
        ({"sep": "::"}, "one ASCII character"),
        ({"sep": ""}, "one ASCII character"),
        ({"encoding": "hex"}, "no such encoding"),
        ({"encoding": "utf-16"}, "not utf-16"),
        ({"header_row": 0}, "counted from 1"),
        ({"header_row": 9}, "line 9: no header"),
        ({"header_row": 1, "no_header": True}, "contradict"),
    ],
)
def test_wrong_options(saved, options, message):
    with pytest.raises(OddrowError, match=message):
        open_table(saved("a,b\n1,2\n"), **options)


@pytest.mark.parametrize(
    ("source", "message"),
    [("absent.csv", "no such file"), ("", "not a file name"), ([1], "a list"), ("s3://bucket/key", "s3://")],
)
def test_wrong_sources(source, message):
    with pytest.raises(OddrowError, match=message):
        open_table(source)


@pytest.mark.parametrize("extension", ["parquet", "xlsx", "sqlite", "jsonl"])
def test_a_file_that_is_not_what_its_name_says(saved, extension):
    with pytest.raises(OddrowError, match=rf"table\.{extension}"):
        open_table(saved("a,b\n1,2\n" * 20, f"table.{extension}"))


def test_files_are_read_and_written_without_pandas(saved, tmp_path):
    program = """
import sys
from oddrow.tables import open_output, open_table
names = ["table.csv", "a.parquet", "b.jsonl", "c.xlsx", "d.csv"]
for source, target in zip(names, names[1:]):
    table = open_table(source)
    with open_output(target, table.schema, source=table, notify=print) as output:
        for batch in table.batches():
            output.write(batch.cells)
assert "pandas" not in sys.modules
"""
    saved("a,b\n1,x\n2,y\n")
    subprocess.run([sys.executable, "-c", program], cwd=tmp_path, check=True)
    assert (tmp_path / "d.csv").read_text() == "a,b\n1,x\n2,y\n"
