"""What only a real process shows: pipes, signals, a full disk and what is imported."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

resource = pytest.importorskip("resource", reason="these tests need POSIX signals and limits")

ODDROW = [sys.executable, "-m", "oddrow"]
QUICK = ["--method", "holoentropy"]

# Stops for good once the first batch is written, so that a signal surely arrives in mid-file.
STALLING = """
import sys, time
from oddrow.cli import main
from oddrow.engine import local

def stalling(work, items, threads, real=local.in_parallel):
    for result in real(work, items, threads):
        yield result
        print("writing", flush=True)
        time.sleep(600)

local.in_parallel = stalling
main()
"""


def test_a_table_can_be_piped_in(example):
    done = subprocess.run(
        [*ODDROW, "scan", "-", "--json"], input=example.read_bytes(), capture_output=True, check=True
    )
    assert json.loads(done.stdout)["flagged"] == 10


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGKILL])
def test_a_signal_leaves_an_earlier_output_intact(example, tmp_path, number):
    (out := tmp_path / "out.csv").write_text("earlier")
    command = [sys.executable, "-c", STALLING, "scan", example, *QUICK, "-o", out]
    with subprocess.Popen(
        command,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        assert process.stdout.readline() == b"writing\n"
        process.send_signal(number)
        assert b"Traceback" not in process.communicate()[1]
    assert process.returncode in (128 + number, -number)
    assert out.read_text() == "earlier"
    assert number == signal.SIGKILL or list(tmp_path.iterdir()) == [out]


@pytest.mark.parametrize("name", ["out.csv", "out.parquet", "out.xlsx"])
def test_a_full_disk_leaves_an_earlier_output_intact(example, example_result, tmp_path, name):
    """`example_result` has compiled the kernels, whose cache could not be written under the limit."""

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))

    (out := tmp_path / name).write_text("earlier")
    done = subprocess.run(
        [*ODDROW, "scan", example, "-o", out], capture_output=True, text=True, preexec_fn=limit
    )
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert "Cannot write" in done.stderr
    assert {path: path.read_text() for path in tmp_path.iterdir()} == {out: "earlier"}


def test_a_hangup_leaves_no_rows_of_a_sheet_in_the_temporary_folder(example, tmp_path):
    (scratch := tmp_path / "scratch").mkdir()
    command = [sys.executable, "-c", STALLING, "scan", example, *QUICK, "-o", tmp_path / "out.xlsx"]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, env=os.environ | {"TMPDIR": str(scratch)}
    ) as process:
        assert process.stdout.readline() == b"writing\n"
        assert list(scratch.iterdir())
        process.send_signal(signal.SIGHUP)
    assert list(tmp_path.rglob("*")) == [scratch]


@pytest.mark.parametrize("options", [["--json"], [], ["-o", "-"]])
def test_standard_output_that_is_full_or_closed_is_not_taken_for_too_many_flags(example, options):
    command = [*ODDROW, "scan", example, *QUICK, *options]
    with Path("/dev/full").open("w") as full:
        done = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 141)


def test_a_scan_imports_no_extra(example, tmp_path):
    command = [
        sys.executable,
        "-X",
        "importtime",
        "-m",
        "oddrow",
        "scan",
        example,
        "-o",
        tmp_path / "out.parquet",
    ]
    imported = {
        line.split()[-1]
        for line in subprocess.run(command, capture_output=True, text=True, check=True).stderr.splitlines()
    }
    assert "polars" in imported
    assert not imported & {"pandas", "sklearn", "pyspark", "scipy.stats", "jinja2"}
