"""smoothforest compile"""

import os
import warnings
from argparse import Namespace
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
from numba.extending import is_jitted

import smoothforest as sf
from smoothforest.cli.terminal import say


def run(_: Namespace) -> None:
    loops = compiled_loops()
    folders = [loop.stats.cache_path for loop in loops.values()]
    if None in folders:
        raise ValueError("No folder can hold the compiled code. Set NUMBA_CACHE_DIR to one that can be written.")
    with warnings.catch_warnings(action="ignore"):  # they would be about a table that the user never gave
        _rehearse()
    # The cache passes over a failed write, as on a full disk. Here that must stop the build.
    for name, loop in loops.items():
        if not all(loop._cache.load_overload(types, loop.targetctx) for types in loop.signatures):
            raise OSError(f"The code of {name} could not be written to {loop.stats.cache_path}.")
    say(f"All {len(loops)} compiled loops are ready, under {os.path.commonpath(folders)}.")


def compiled_loops() -> dict[str, Any]:
    """Every function of the package that is marked `@compiled`, by its full name."""
    package, loops = Path(sf.__file__).parent, dict[str, Any]()
    for path in sorted(package.rglob("*.py")):
        if "\n@compiled\n" in path.read_text("utf-8"):  # other modules may need an extra that is not installed
            module = import_module(".".join(path.relative_to(package.parent).with_suffix("").parts))
            found: list[Any] = [each for each in vars(module).values() if is_jitted(each)]
            loops |= {f"{loop.__module__}.{loop.__name__}": loop for loop in found}
    return loops


def _rehearse() -> None:
    """Call every loop with each set of types that it ever gets. Those depend on the method, and never on the table."""
    X = np.random.default_rng(0).uniform(size=(80, 3))
    y = np.sin(6 * X[:, 0]) * X[:, 1] + (X[:, 2] > 0.5)
    sf.OptimalTreesRegressor(n_estimators=50, random_state=0).fit(X, y).predict(X)
    sf.ForestRegressor(n_estimators=10, monotonic_cst=[1, 0, 0], random_state=0).fit(X, y)
    for estimator in (
        sf.SmoothedForestRegressor(n_estimators=10, random_state=0),
        sf.AutoForestRegressor(random_state=0),
    ):
        estimator.fit(X, y)
        estimator.predict_interval(X)
        estimator.predict_gradient(X)
        estimator.explain(X[:2])
        sf.compress(estimator, X, 2)
