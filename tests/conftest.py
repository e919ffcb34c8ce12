import os
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings

import oddrow
from benchmarks.accuracy.synthetic import DESIGNS
from oddrow.detectors import DETECTORS

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")

EXAMPLE = Path(__file__).parents[1] / "examples" / "orders.csv"


@pytest.fixture(scope="session")
def example():
    return EXAMPLE


@pytest.fixture(scope="session")
def example_result():
    return oddrow.scan(EXAMPLE)


@pytest.fixture(scope="session")
def postgres():
    """The URI of a new server on loopback, for the user `ann` with the password `s3cr@t`."""
    found = [shutil.which("initdb"), *sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))]
    initdb = next((Path(path).resolve() for path in found if path), None)
    if initdb is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("PostgreSQL's server is not installed")
    user = "postgres" if os.geteuid() == 0 else None  # The server refuses to run as root.
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]

    with tempfile.TemporaryDirectory() as folder:

        def run(program, *arguments):
            command = [initdb.with_name(program), "-D", "data", *arguments]
            subprocess.run(command, cwd=folder, user=user, check=True, stdout=subprocess.DEVNULL)

        Path(folder, "password").write_text("s3cr@t")
        if user:
            shutil.chown(folder, user)
            shutil.chown(Path(folder, "password"), user)
        run(
            "initdb",
            "-U",
            "ann",
            "--pwfile=password",
            "-A",
            "scram-sha-256",
            "-E",
            "UTF8",
            "--locale=C",
            "-N",
        )
        settings = f"-p {port} -c listen_addresses=127.0.0.1 -c unix_socket_directories='' -c fsync=off"
        run("pg_ctl", "-w", "-l", "log", "-o", settings, "start")
        try:
            yield f"postgresql://ann:s3cr%40t@127.0.0.1:{port}/postgres"
        finally:
            run("pg_ctl", "-m", "immediate", "stop")


@pytest.fixture(scope="session")
def table_t():
    """2,000 clean orders. The currency follows the country, and amounts are a hundred times larger in JP."""
    return DESIGNS["orders"].clean(np.random.default_rng(0), 2000)


@pytest.fixture(params=DETECTORS, scope="session")
def method(request):
    return request.param
