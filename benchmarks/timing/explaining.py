"""Shapley values for every training row, beside shap's TreeExplainer on scikit-learn's default forest."""

from functools import partial
from importlib.util import find_spec

from timing import peers
from timing.clock import friedman, heading, show
from timing.in_python import name_of, ours


def explaining(threads, _):
    heading("Explaining, on one thread as shap does")
    for method, shape in ("AutoForest", (400, 10)), ("Forest", (400, 10)), ("AutoForest", (100, 1000)):
        X, y = friedman(*shape)
        explain = partial(ours(method, y, n_jobs=1).fit(X, y).explain, X)
        explain()  # compiles
        show(f"{method}, {name_of(X, y)}", explain, _shap(X, y, threads))


def _shap(X, y, threads):
    if not find_spec("shap"):
        return {}
    from shap import TreeExplainer

    forest = peers.scikit_forest(y, random_state=0, n_jobs=threads).fit(X, y)
    return {"shap": lambda: TreeExplainer(forest).shap_values(X)}
