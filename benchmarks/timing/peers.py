"""Other libraries at equal settings: fully grown trees, bootstraps, the same columns per split and the same threads.

A peer that is not installed is left out.
"""

import shutil
import subprocess
import tempfile
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from sklearn import ensemble

from timing.clock import SelfTimed

_RANGER = """
a <- commandArgs(TRUE); d <- read.csv(a[1], header = FALSE); x <- as.matrix(d[-1]); y <- d[[1]]
if (a[2] == "True") y <- factor(y)
fit <- function() ranger::ranger(x = x, y = y, num.trees = as.integer(a[3]), mtry = as.integer(a[4]), min.node.size = 1,
                                 num.threads = as.integer(a[5]), oob.error = FALSE, verbose = FALSE)
seconds <- function(work) { start <- Sys.time(); work(); as.numeric(Sys.time() - start, units = "secs") }
rows <- as.integer(a[6]); work <- fit; invisible(loadNamespace("ranger"))
if (rows > 0) {
  model <- fit(); new <- matrix(runif(rows * ncol(x)), rows, dimnames = list(NULL, colnames(x)))
  work <- function() predict(model, new, num.threads = as.integer(a[5]))
}
first <- seconds(work); cat(min(first, if (first < 0.5) replicate(3, seconds(work))))
"""
_SMOORF = """
import sys, time, numpy as np, smoorf, torch
torch.set_num_threads(int(sys.argv[3])); table = np.loadtxt(sys.argv[1], delimiter=",")
smoorf.SRFRegressor(epochs=2).fit(table[:20, 1:], table[:20, 0]); start = time.perf_counter()
smoorf.SRFRegressor("EST_PD", sys.argv[2], max_features=0.8).fit(table[:, 1:], table[:, 0])
print(time.perf_counter() - start)
"""


def is_classes(y):
    return y.dtype.kind != "f"


def scikit_forest(y, module=ensemble, **settings):
    return (module.RandomForestClassifier if is_classes(y) else module.RandomForestRegressor)(**settings)


def forest_fitters(X, y, trees, per_split, threads):
    """By name, functions that fit a forest and return its predict function."""
    settings = {"n_estimators": trees, "max_features": per_split, "n_jobs": threads}
    fitters = {"scikit-learn": lambda: scikit_forest(y, **settings).fit(X, y).predict}
    if find_spec("sklearnex"):
        from sklearnex import ensemble as intel

        for name, bins in ("sklearnex exact", len(X)), ("sklearnex 256 bins", 256):
            fitters[name] = lambda bins=bins: (
                scikit_forest(y, intel, max_bins=bins, min_bin_size=1, **settings).fit(X, y).predict
            )
    if find_spec("ydf"):
        fitters["YDF"] = lambda: _fit_ydf(X, y, trees, per_split, threads)
    return fitters


def _fit_ydf(X, y, trees, per_split, threads):
    import ydf

    model = ydf.RandomForestLearner(
        label="y",
        task=ydf.Task.CLASSIFICATION if is_classes(y) else ydf.Task.REGRESSION,
        num_trees=trees,
        num_candidate_attributes=per_split,
        max_depth=-1,
        min_examples=1,
        compute_oob_performances=False,
        num_threads=threads,
    ).train({"x": X, "y": y}, verbose=0)
    return lambda rows: model.predict({"x": rows}, num_threads=threads)


def catboost(X, y, threads):
    if not find_spec("catboost"):
        return {}
    from catboost import CatBoostClassifier, CatBoostRegressor

    kind = CatBoostClassifier if is_classes(y) else CatBoostRegressor
    return {"CatBoost": lambda: kind(verbose=0, thread_count=threads, allow_writing_files=False).fit(X, y)}


def _in_process(command, X, y, *arguments):
    def measure():
        with tempfile.TemporaryDirectory() as folder:
            np.savetxt(path := Path(folder) / "table.csv", np.column_stack([y, X]), "%.17g", ",")
            done = subprocess.run([*command, path, *map(str, arguments)], capture_output=True, text=True, check=True)
        return float(done.stdout.split()[-1])

    return SelfTimed(measure)


def ranger(X, y, trees, per_split, threads, predicted_rows=0):
    if not shutil.which("Rscript"):
        return {}
    command = ["Rscript", *(part for line in _RANGER.strip().splitlines() for part in ("-e", line))]
    return {"ranger": _in_process(command, X, y, is_classes(y), trees, per_split, threads, predicted_rows)}


def smoorf(python, X, y, threads):
    return {"smoorf": _in_process([python, "-c", _SMOORF], X, y, "normal", threads)} if python else {}
