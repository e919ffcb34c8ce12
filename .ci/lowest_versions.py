"""Print pip constraints that hold each requirement in pyproject.toml at its lower bound."""

import re
import sys
import tomllib
from pathlib import Path

project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text("utf-8"))["project"]
extras = [requirement for extra in project["optional-dependencies"].values() for requirement in extra]

for requirement in project["dependencies"] + extras:
    if bound := re.match(r"([\w.-]+)[^;]*>=\s*([\w.]+)[^;]*(;.*)?", requirement):
        print(f"{bound[1]}=={bound[2]}{bound[3] or ''}")
    elif requirement in project["dependencies"]:
        sys.exit(f"pyproject.toml: give {requirement} a lower bound, with >=.")
