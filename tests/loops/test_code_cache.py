"""Machine code is kept between runs, and never outlives its source. Each test edits a miniature copy of the package."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import numba
import pytest

import smoothforest.compiled

SOURCES = {
    "__init__.py": "",
    "unrelated.py": "",
    "constants.py": "STEP = 1\n",
    "helper.py": """
from smoothforest import (
    constants,
)
from smoothforest.compiled import inline

@inline
def step(x):
    return x + constants.STEP
""",
    "loop.py": """
from smoothforest.compiled import compiled
from smoothforest.helper import step

@compiled
def loop(x):
    return step(x)
""",
}
# Leaves room for Numba's index, which is written first, and none for the code.
FULL_DISK = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (3000, 3000))"


@pytest.fixture
def package(tmp_path):
    folder = tmp_path / "smoothforest"
    folder.mkdir()
    for name in "compiled.py", "code_cache.py":
        shutil.copy(Path(smoothforest.compiled.__file__).with_name(name), folder)
    for name, source in SOURCES.items():
        (folder / name).write_text(source)
    return folder


def run(package, first=""):
    """The loop's answer for 10 in a new process, and how often it said that it was compiling."""
    code = f"{first}\nfrom smoothforest.loop import loop; print(loop(10))"
    environment = os.environ | {"PYTHONPATH": str(package.parent), "NUMBA_CACHE_DIR": ""}
    result = subprocess.run([sys.executable, "-B", "-c", code], env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return int(result.stdout), result.stderr.count("is compiling")


def test_code_is_compiled_again_only_when_a_file_that_it_imports_changes(package):
    assert run(package) == (11, 1)
    (package / "unrelated.py").write_text("STEP = 5\n")
    assert run(package) == (11, 0)
    (package / "constants.py").write_text("STEP = 2\n")
    assert run(package) == (12, 1)


@pytest.mark.skipif(sys.platform != "linux", reason="needs resource limits")
def test_a_failed_write_stops_nothing_and_revives_no_old_code(package):
    assert run(package) == (11, 1)
    (index,), (code,) = package.glob("*/*.nbi"), package.glob("*/*.nbc")
    old_index, old_code = index.read_bytes(), code.read_bytes()
    (package / "constants.py").write_text("STEP = 2\n")
    assert run(package, FULL_DISK) == (12, 1)
    assert index.read_bytes() != old_index and code.read_bytes() == old_code
    assert run(package) == (12, 1)


def test_a_damaged_cache_is_replaced(package):
    run(package)
    for path in package.glob("*/*.nb?"):
        path.write_bytes(b"")
    assert [run(package), run(package)] == [(11, 1), (11, 0)]


@pytest.mark.skipif(sys.platform == "win32", reason="finds the user's cache folder by other means")
def test_loops_compile_in_memory_where_no_folder_can_hold_a_cache(package):
    (package / "__pycache__").touch()  # a file in a folder's place stops even root
    homeless = f"import os; os.environ['HOME'] = os.environ['XDG_CACHE_HOME'] = {str(package / '__pycache__')!r}"
    assert [run(package, homeless), run(package, homeless)] == [(11, 1), (11, 1)]


def test_the_named_folder_is_read_where_it_cannot_be_written(package):
    named = f"import os; os.environ['NUMBA_CACHE_DIR'] = {str(package.parent / 'cache')!r}"
    # Permissions would not stop root. This is how Numba tries a folder.
    locked = "import numba, tempfile; tempfile.TemporaryFile = lambda dir: open(dir + '/no/file', 'w')"
    assert [run(package, named), run(package, f"{named}\n{locked}")] == [(11, 1), (11, 0)]


def test_other_packages_can_compile_generated_functions():
    generated = eval("lambda x: x + 1", {})
    assert generated.__module__ is None and numba.njit(generated)(1) == 2
