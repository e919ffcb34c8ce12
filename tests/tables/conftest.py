from pathlib import Path

import pytest

from oddrow.tables import limits


@pytest.fixture
def saved(tmp_path):
    def save(content: str | bytes, name: str = "table.csv") -> Path:
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.fixture
def small_batches(monkeypatch):
    monkeypatch.setattr(limits, "BLOCK_BYTES", 256)
    monkeypatch.setattr("oddrow.core.batch_size.BATCH_ROWS", 16)
