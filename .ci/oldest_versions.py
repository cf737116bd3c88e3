"""Prints pip constraints that pin each requirement in pyproject.toml to the oldest version that it allows."""

import re
import tomllib
from itertools import chain
from pathlib import Path

project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text("utf-8"))["project"]
for requirement in chain(project["dependencies"], *project["optional-dependencies"].values()):
    if bounded := re.match(r"([\w.-]+)[^;]*>=\s*([\w.]+)", requirement):
        print(f"{bounded[1]}=={bounded[2]}")
