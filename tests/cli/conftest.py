import sys

import pytest

from oddrow.cli import main


@pytest.fixture
def run(monkeypatch, capfd, tmp_path, table_t):
    """Gives the exit code, standard output and standard error, in a folder that has t.csv."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("signal.signal", lambda *_: None)
    table_t.write_csv("t.csv")

    def command(*arguments):
        monkeypatch.setattr(sys, "argv", ["oddrow", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code, *capfd.readouterr()

    return command
