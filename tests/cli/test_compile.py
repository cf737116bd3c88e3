"""After `smoothforest compile`, nothing is left to compile."""

import subprocess
import sys
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest
from cli_support import run
from numba.core.caching import NullCache

import smoothforest as sf
from smoothforest.cli.compile import compiled_loops

# In a new process, since other tests have called the loops in this one. Both share one cache, so none compiles twice.
LIST_SIGNATURES = """
from smoothforest.cli.app import main
from smoothforest.cli.compile import compiled_loops
assert main(["compile"]) == 0
for name, loop in compiled_loops().items():
    for types in loop.signatures:
        print(name, types)
"""


def signatures():
    return {f"{name} {types}" for name, loop in compiled_loops().items() for types in loop.signatures}


@pytest.fixture(scope="module")
def ready():
    result = subprocess.run([sys.executable, "-c", LIST_SIGNATURES], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return set(result.stdout.splitlines())


def test_every_loop_is_compiled(ready):
    n_marked = sum(path.read_text("utf-8").count("@compiled\n") for path in Path(sf.__file__).parent.rglob("*.py"))
    assert len(compiled_loops()) == n_marked
    assert set(compiled_loops()) <= {line.split()[0] for line in ready}


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_other_tables_and_tasks_and_read_only_models_need_no_other_types(ready, tmp_path):
    rng, before = np.random.default_rng(0), signatures()
    X = pd.DataFrame(rng.normal(size=(60, 2)).astype(np.float32), columns=["a", "b"]).assign(site=list("xyz") * 20)
    y, X.loc[3, "b"] = np.digitize(X["a"], [-0.5, 0.5]), np.nan
    for estimator in sf.AutoForestClassifier(random_state=0), sf.SmoothedForestClassifier(n_estimators=5):
        estimator.fit(X, y, sample_weight=rng.uniform(1, 2, 60)).save(tmp_path / "m.sf")
        joblib.dump(estimator, tmp_path / "m.joblib")
        for model in sf.load(tmp_path / "m.sf"), joblib.load(tmp_path / "m.joblib", mmap_mode="r"):
            for use in model.predict_set, model.predict_gradient, model.explain:
                use(X[:1])
    assert signatures() - before <= ready


def test_it_fails_where_the_code_cannot_be_kept(monkeypatch):
    monkeypatch.setattr(next(iter(compiled_loops().values())), "_cache", NullCache())
    assert "NUMBA_CACHE_DIR" in run("compile").error
