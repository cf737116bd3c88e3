"""The command line and the first start, each as a new process."""

import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import pandas as pd

from timing.clock import friedman, heading, show

_FIRST_FIT = "import numpy as np, smoothforest as sf; X = np.random.rand(99, 3); sf.{}Regressor().fit(X, X[:, 0])"


def commands(threads, _):
    heading("New processes")
    with tempfile.TemporaryDirectory() as folder:

        def run(*command, **environment):
            environment = os.environ | {"NUMBA_NUM_THREADS": str(threads)} | environment
            subprocess.run(command, cwd=folder, env=environment, capture_output=True, check=True)

        def first_fit(method):
            run(sys.executable, "-c", _FIRST_FIT.format(method), NUMBA_CACHE_DIR=tempfile.mkdtemp(dir=folder))

        for name, rows in ("small", 200), ("large", 100_000):
            X, y = friedman(rows, 10)
            pd.DataFrame(X).add_prefix("x").assign(y=y).round(5).to_csv(Path(folder) / f"{name}.csv", index=False)
        yardstick = {"importing sklearn.ensemble": partial(run, sys.executable, "-c", "import sklearn.ensemble")}
        for line in (
            "--help",
            "fit small.csv --target y -o auto.sf",
            "fit small.csv --target y --report report.html",
            "predict auto.sf small.csv",
            "evaluate auto.sf small.csv",
            "predict auto.sf small.csv --explain",
            "suggest small.csv --target y -n 5",
            "fit large.csv --target y --method forest -o forest.sf",
            "predict forest.sf large.csv",
        ):
            command = partial(run, Path(sys.executable).with_name("smoothforest"), *line.split())
            command()  # compile
            show(f"`smoothforest {line}`", command, yardstick)
        for method in "Forest", "AutoForest":
            show(f"first {method} fit after installing", partial(first_fit, method), yardstick)

        def first_prediction():
            run(
                sys.executable,
                "-m",
                "smoothforest",
                "predict",
                "auto.sf",
                "small.csv",
                NUMBA_CACHE_DIR=tempfile.mkdtemp(dir=folder),
            )

        show("first `predict` after installing", first_prediction, yardstick)
