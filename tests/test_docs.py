"""The manual's examples run, its output is real, and its links lead somewhere."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


def pages_with(language):
    # The tests of Spark run its page, on their cluster.
    found = [page for page in PAGES if blocks(page, language) and page.name != "spark.md"]
    return pytest.mark.parametrize("page", found, ids=lambda page: page.name)


@pytest.fixture(autouse=True)
def beside_the_examples(tmp_path, monkeypatch):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    monkeypatch.chdir(tmp_path)


@pages_with("python")
@pytest.mark.filterwarnings("ignore::oddrow.OddrowNotice")
def test_python_examples_run(page):
    exec(compile("\n".join(blocks(page, "python")), page.name, "exec"), {})


@pages_with("console")
def test_commands_print_what_is_shown(page):
    def without_scores(line):
        return re.sub(r" +\d+\.\d  ", "  ", line).strip()

    for example in re.split(r"^\$ ", "".join(blocks(page, "console")), flags=re.MULTILINE)[1:]:
        command, *shown = example.splitlines()
        done = subprocess.run(
            [sys.executable, "-m", *shlex.split(command)], capture_output=True, text=True, check=True
        )
        assert set(map(without_scores, shown)) - {"..."} <= set(map(without_scores, done.stdout.splitlines()))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        path = page.parent / (target or page.name)
        assert path.exists(), target
        if anchor:
            headings = re.findall("^#+ (.*)", path.read_text(), re.MULTILINE)
            assert anchor in [
                re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings
            ]
