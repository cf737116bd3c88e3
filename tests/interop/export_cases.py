"""One fitted model of every kind, and hard rows for each."""

import warnings
from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
from interop_rows import labels_of, numeric_table, rows_on_thresholds, with_blanks
from sklearn.ensemble import GradientBoostingClassifier
from sklearn.frozen import FrozenEstimator

import smoothforest as sf
from smoothforest.columns.frames import as_data
from smoothforest.columns.schema import DataWarning
from smoothforest.curves.splines import Curves
from smoothforest.trees.arrays import starts_of

CLASS_NAMES = np.array(["ash", "birch", "cedar"])


def mixed_table(n_classes=0, n_rows=120, seed=0):
    """Numbers at awkward scales, dates, categories, an identifier and a constant, with blanks."""
    rng = np.random.default_rng(seed)
    dose, tiny, seconds = rng.normal(size=n_rows), rng.normal(size=n_rows), rng.integers(60, size=n_rows)
    site, kind = rng.integers(6, size=n_rows), rng.integers(2, size=n_rows)
    y = np.sin(2 * dose) + tiny / 2 + (seconds > 30) + site % 3 + kind + 0.2 * rng.normal(size=n_rows)
    X = pd.DataFrame(
        {
            "sample": [f"s{seed}-{row}" for row in range(n_rows)],
            "dose": np.where((y > 3) & (rng.random(n_rows) < 0.6), np.nan, dose),
            "site": np.where(rng.random(n_rows) < 0.1, None, np.array(list("abcdef"))[site]),
            "tiny": tiny * 1e-9,
            "when": pd.Timestamp("2024-05-01") + pd.to_timedelta(seconds, "s"),
            "constant": 7.0,
            "kind": np.array(["no", "yes"])[kind],
        }
    )
    return X, CLASS_NAMES[labels_of(y, n_classes)] if n_classes else y + 1e6


def _smoothed(n_classes, **parameters):
    kind = sf.SmoothedForestClassifier if n_classes else sf.SmoothedForestRegressor
    return kind(n_estimators=6, **parameters), n_classes


_ON_MIXED_TABLE = {
    "plain": (sf.ForestRegressor(7), 0),
    "plain, one class": (sf.ForestClassifier(3), 1),
    "plain, two classes": (sf.ForestClassifier(7), 2),
    "plain, three classes": (sf.ForestClassifier(7), 3),
    "optimal trees": (sf.OptimalTreesClassifier(60), 3),
    "gaussian": _smoothed(0),
    "hypsec per tree": _smoothed(0, kernel="hypsec", bandwidth="per_tree_feature", objective="tree"),
    "some columns hard": _smoothed(0, bandwidth=[0, 0, 0, 0.3, 0, 0.3, 0.5]),
    "wide hypsec, hard dates": _smoothed(2, kernel="hypsec", bandwidth=[9, 9, 9, 9, 0, 9, 9]),
    "smoothed, one class": _smoothed(1),
    "softmax of three": _smoothed(3),
    "shares of three": _smoothed(3, calibrate=False),
    "auto": (sf.AutoForestRegressor(), 0),
    "auto, two classes": (sf.AutoForestClassifier(), 2),
    "auto, three classes": (sf.AutoForestClassifier(), 3),
}
_FITS = {name: (estimator, mixed_table(n_classes)) for name, (estimator, n_classes) in _ON_MIXED_TABLE.items()}
_LINE = np.arange(8.0)[:, None]
_BOOSTER = GradientBoostingClassifier(n_estimators=5, random_state=0).fit(*numeric_table(3, blanks=False, seed=1))
_FITS |= {
    "numbers only": (sf.SmoothedForestRegressor(n_estimators=50), numeric_table()),
    "smoothed booster": (
        sf.SmoothedForestClassifier(FrozenEstimator(_BOOSTER), rows="unseen"),
        numeric_table(3, blanks=False),
    ),
    "categories only": (sf.AutoForestRegressor(), (mixed_table()[0][["site", "kind"]], mixed_table()[1])),
    "some trees are leaves": (sf.ForestRegressor(9), (_LINE, np.arange(8) // 7)),
    "some smoothed trees are leaves": (_smoothed(0, bandwidth=1)[0], (_LINE, np.arange(8) // 7)),
    "auto, constant target": (sf.AutoForestRegressor(), (_LINE, np.full(8, 2.5))),
}
CASES = [*_FITS, "curves on plain trees", "compressed auto", "compressed plain"]


def _with_random_curves(model):
    """With two knots, several, and none."""
    rng, schema, outputs = np.random.default_rng(0), model.schema, model.ensemble.trees.n_outputs
    counts = [0, 5, 0, 0, 2, 0, 0]
    knots = [np.linspace(each.low, each.high, count) for each, count in zip(schema.columns, counts, strict=True)]
    values, slopes = rng.normal(size=(2, sum(counts), 1 + outputs)) / 20
    values[:, 0], slopes[:, 0] = np.concatenate(knots), 0.7
    effects = (rng.normal(size=(count, outputs)) / 20 for count in (schema.level_starts[-1], len(counts)))
    curves = Curves(starts_of(counts), np.concatenate(knots), values, slopes, np.full(len(counts), 2.0), *effects)
    return model.with_parts(ensemble=replace(model.ensemble, curves=curves))


def _fit(name):
    if name == "curves on plain trees":
        model, X = _fit("plain, three classes")
        return _with_random_curves(model), X
    if name.startswith("compressed"):
        estimator, (X, y) = _FITS["auto, three classes" if name.endswith("auto") else "plain, two classes"]
        return sf.compress(estimator.set_params(random_state=0).fit(X, y), X, 4).get_model(), X
    estimator, (X, y) = _FITS[name]
    return estimator.set_params(random_state=0).fit(X, y).get_model(), X


@cache
def case(name):
    """The model, a matrix of hard rows as the exports take them, the right answers, and the range of those."""
    with warnings.catch_warnings(action="ignore", category=DataWarning):
        model, table = _fit(name)
        X = model.schema.encode(as_data(table))
    ensemble, is_numeric = model.ensemble, model.schema.is_numeric
    far = np.where(is_numeric, np.resize([1e300, -1e300, 1e12, -50], (8, 1)), X[:8])
    rows = np.vstack([X, with_blanks(X), rows_on_thresholds(ensemble.trees, X, 40), far, np.full_like(X[:1], np.nan)])
    expected = ensemble.predict(rows)
    if model.classes is None:
        return model, rows, expected, np.ptp(expected[: len(X)]) or 1e-6
    return model, rows, expected[:, -len(model.classes) :], 1.0
