"""What a process pays for its kernels."""

import subprocess
import sys

PROGRAM = """import sys
import numpy as np
from oddrow.detectors.mixture import weighted_counts

print(weighted_counts(np.zeros(3, np.uint16), np.ones((3, 1)), 1).item(), "numba.np.arraymath" in sys.modules)
"""


def test_a_kernel_is_compiled_once_and_later_loaded_without_the_compiler(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    runs = [subprocess.check_output([sys.executable, "-c", PROGRAM], text=True).split() for _ in range(2)]
    assert runs == [["3.0", "True"], ["3.0", "False"]]
