"""Every example in the README, the docs and examples/ runs, and the pages match the tree."""

import re
import runpy
import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest

from smoothforest.cli.app import main

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
SOURCE = ROOT / "src" / "smoothforest"
by_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


@by_page
def test_the_examples_of_a_page_run(page, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    namespace = {}
    for language, code in re.findall(r"^```(python|sh)\n(.*?)^```", page.read_text("utf-8"), re.S | re.M):
        if "import onnxruntime" in code:
            pytest.importorskip("onnxruntime")
        if language == "python":
            exec(compile(code, page.name, "exec"), namespace)
        for arguments in re.findall(r"(?:^|\.venv/bin/)smoothforest (.*)", code * (language == "sh"), re.M):
            assert main(shlex.split(arguments, comments=True)) == 0


@pytest.mark.parametrize(
    "page", [*PAGES, *sorted((ROOT / "docs" / "studies").glob("*.md"))], ids=lambda page: page.stem
)
def test_the_links_of_a_page_lead_somewhere(page):
    targets = re.findall(r"\]\((?!http)([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_readme_lists_every_page():
    assert {page.name for page in PAGES[1:]} == set(re.findall(r"docs/([\w-]+\.md)", PAGES[0].read_text("utf-8")))


def test_the_architecture_page_lists_the_folders_in_the_order_that_they_import():
    listed = re.findall(r"^\| `(\w+)/` \|", (ROOT / "docs" / "architecture.md").read_text("utf-8"), re.M)
    assert set(listed) == {path.parent.name for path in SOURCE.glob("*/__init__.py")}
    for index, folder in enumerate(listed):
        code = "".join(path.read_text("utf-8") for path in (SOURCE / folder).rglob("*.py"))
        assert not set(re.findall(r"^from smoothforest\.(\w+)", code, re.M)) & set(listed[index + 1 :])
        assert index >= listed.index("interop") or "sklearn" not in code


def test_the_optimiser_example_finds_the_peak():
    best = runpy.run_path(str(ROOT / "examples" / "optimise.py"))["best"]
    np.testing.assert_allclose(best, [80, 6.5], rtol=0.08)
