"""One fitted model of every kind, and hard rows for each."""

import warnings
from dataclasses import replace
from functools import cache, partial

import numpy as np
import pandas as pd
from interop_rows import labels_of, numeric_table, rows_on_thresholds, with_blanks
from sklearn.ensemble import GradientBoostingClassifier
from sklearn.frozen import FrozenEstimator

import smoothforest as sf
from smoothforest.bumps.coordinates import coordinates_for
from smoothforest.bumps.support import Support
from smoothforest.bumps.term import Bumps
from smoothforest.columns.frames import as_data
from smoothforest.columns.schema import DataWarning
from smoothforest.curves.splines import Curves
from smoothforest.model.ensemble import Fade
from smoothforest.model.intervals import Widening
from smoothforest.tasks.links import Bounded
from smoothforest.tasks.ranges import Bend, Range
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


def repeated_table(n_classes=0):
    """Few distinct inputs, one of them an ordered category, each with its own answer."""
    rng = np.random.default_rng(0)
    cell = rng.integers(36, size=300)
    grade = pd.Categorical.from_codes(cell % 4, ["poor", "fair", "good", "best"], ordered=True)
    X = pd.DataFrame({"grade": grade, "site": np.array(list("abc"))[cell // 4 % 3], "dose": cell // 12 * 0.1})
    y = np.exp(rng.normal(size=36)[cell] + cell % 4 / 2 + 0.05 * rng.normal(size=300))
    return X, pd.Categorical.from_codes(labels_of(y, n_classes), list("dbca")[:n_classes], True) if n_classes else y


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
    "some splits part blanks": (sf.SmoothedForestClassifier(n_estimators=9, bandwidth=0.4), numeric_table(2)),
    "numbers only": (sf.SmoothedForestRegressor(n_estimators=50), numeric_table()),
    "smoothed booster": (
        sf.SmoothedForestClassifier(FrozenEstimator(_BOOSTER), rows="unseen"),
        numeric_table(3, blanks=False),
    ),
    "categories only": (sf.AutoForestRegressor(), (mixed_table()[0][["site", "kind"]], mixed_table()[1])),
    "some trees are leaves": (sf.ForestRegressor(9), (_LINE, np.arange(8) // 7)),
    "some smoothed trees are leaves": (_smoothed(0, bandwidth=1)[0], (_LINE, np.arange(8) // 7)),
    "auto, constant target": (sf.AutoForestRegressor(), (_LINE, np.full(8, 2.5))),
    "auto, repeats and an ordinal": (sf.AutoForestRegressor(), repeated_table()),
    "plain, an ordinal alone": (sf.ForestRegressor(5), (repeated_table()[0][["grade"]], repeated_table()[1])),
}


def _with_random_curves(model, X):
    """With two knots, several, and none."""
    rng, schema, outputs = np.random.default_rng(0), model.schema, model.ensemble.trees.n_outputs
    counts = [0, 5, 0, 0, 2, 0, 0]
    knots = [np.linspace(each.low, each.high, count) for each, count in zip(schema.columns, counts, strict=True)]
    values, slopes = rng.normal(size=(2, sum(counts), 1 + outputs)) / 20
    values[:, 0], slopes[:, 0] = np.concatenate(knots), 0.7
    effects = (rng.normal(size=(count, outputs)) / 20 for count in (schema.level_starts[-1], len(counts)))
    curves = Curves(starts_of(counts), np.concatenate(knots), values, slopes, np.full(len(counts), 2.0), *effects)
    return {"curves": curves}


def _with_cancelling_bumps(model, X):
    """Pairs of tall bumps that lie close together, on coordinates of every kind."""
    rng, warped = np.random.default_rng(0), model.ensemble.warp(X)[0]
    coordinates = coordinates_for(X, model.schema.level_starts, warped)
    centres = coordinates.of(X, warped)[:10].repeat(2, axis=0)
    centres = (centres + 1e-5 * rng.normal(size=centres.shape)).astype(np.float32).astype(np.float64)
    heights = rng.normal(size=(10, 1, model.ensemble.trees.n_outputs)) * [[1e4], [-1e4]]
    return {"bumps": Bumps(coordinates, centres, np.array([0.5, 0.3, 0.2]), heights.reshape(20, -1))}


def _with_fade(model, X, factor=1.0):
    coordinates = coordinates_for(X, model.schema.level_starts).scaled(np.full(X.shape[1], factor))
    landmarks = coordinates.of(X, X)[:9].astype(np.float32).astype(np.float64)
    support = Support(coordinates, landmarks, 1.5, np.linspace(0, 1, X.shape[1]))
    return {"fade": Fade(support, np.array([0.2, 0.3, 0.5]), 0.4)}


def _with_link(*arguments):
    return lambda model, X: {"link": Bounded(*arguments), "intercept": model.ensemble.intercept - 1.5}


# The case to start from, and what gives its ensemble's new parts.
_ALTERED = {
    "curves on plain trees": ("plain, three classes", _with_random_curves),
    "cancelling bumps": ("curves on plain trees", _with_cancelling_bumps),
    "fade": ("plain, three classes", _with_fade),
    "fade by blanks alone": ("plain, three classes", partial(_with_fade, factor=0.0)),
    "hard bounds": ("plain, an ordinal alone", _with_link(Range(0.0, 2.0))),
    "soft bounds": ("plain, an ordinal alone", _with_link(Range(0.0, 2.0), 0.5)),
    "bend with a floor": ("plain, an ordinal alone", _with_link(Range(0.0), 0.1, Bend(floor=-1.0))),
    "bend with a ceiling": ("plain, an ordinal alone", _with_link(Range(high=0.0), 0.1, Bend(ceiling=0.5))),
    "bend with both": ("plain, an ordinal alone", _with_link(Range(0.0, 100.0), 1.0, Bend(-3.0, 110.0))),
}
CASES = [*_FITS, *_ALTERED, "compressed auto", "compressed plain"]


@cache
def _fit(name):
    if name in _ALTERED:
        start, new_parts = _ALTERED[name]
        model, table = _fit(start)
        parts = new_parts(model, model.schema.encode(as_data(table)))
        return model.with_parts(ensemble=replace(model.ensemble, **parts)), table
    if name.startswith("compressed"):
        estimator, (X, y) = _FITS["auto, three classes" if name.endswith("auto") else "plain, two classes"]
        return sf.compress(estimator.set_params(random_state=0).fit(X, y), X, 4).get_model(), X
    estimator, (X, y) = _FITS[name]
    return estimator.set_params(random_state=0).fit(X, y).get_model(), X


def training_rows(name):
    return _fit(name)[1]


def _uncertain(estimator, table, **changes):
    model = estimator.set_params(random_state=0).fit(*table).complete_model()
    return model.with_parts(uncertainty=replace(model.uncertainty, **changes)), table[0]


def _skewed(bounds, bend):
    """Intervals on a bent scale, which novelty widens. The targets lie between 0 and 100."""
    X, y = mixed_table()
    table = X, 100 / (1 + np.exp(1e6 + 2 - y))
    model, _ = _uncertain(sf.ForestRegressor(30), table, bounds=bounds, bend=bend, shift=-0.3)
    scale = replace(
        model.uncertainty.scale, weights=np.full(model.uncertainty.scale.trees.n_trees, 0.01), intercept=np.full(1, 0.1)
    )
    return model.with_parts(uncertainty=replace(model.uncertainty, scale=scale, widening=Widening(0.3, 0.8, 0.1))), X


def _with_holes():
    """Ordered classes, of which the inputs mix up the outer ones."""
    X, y = numeric_table(2)
    codes = np.where(y, np.arange(len(y)) % 2 * 3, 1 + np.arange(len(y)) % 2)
    return _uncertain(sf.ForestClassifier(20), (X, pd.Series(pd.Categorical.from_codes(codes, list("dbca"), True))))


UNCERTAIN = {
    "far from zero": lambda: _uncertain(sf.SmoothedForestRegressor(n_estimators=20), mixed_table()),
    "no support": lambda: _uncertain(sf.ForestRegressor(20), numeric_table(), support=None),
    "bounds": lambda: _skewed(Range(10.0, 90.0), Bend()),
    "floor": lambda: _skewed(Range(0.0), Bend(floor=-1.0)),
    "ceiling": lambda: _skewed(Range(high=100.0), Bend(ceiling=101.0)),
    "floor and ceiling": lambda: _skewed(Range(0.0, 100.0), Bend(-1.0, 101.0)),
    "two classes": lambda: _uncertain(sf.ForestClassifier(20), mixed_table(2)),
    "three classes": lambda: _uncertain(sf.SmoothedForestClassifier(n_estimators=20), mixed_table(3)),
    "ordered classes": _with_holes,
}


@cache
def uncertain_case(name, confidence=0.8, per_class=True):
    """The model, rows near and far from its own, their answers, and their intervals or sets."""
    with warnings.catch_warnings(action="ignore", category=DataWarning):
        model, table = UNCERTAIN[name]()
        X = model.schema.encode(as_data(table))
    rng = np.random.default_rng(0)
    further = np.where(model.schema.is_numeric, X + 3 * (rng.permutation(X) - X), X)
    rows = np.vstack([X, with_blanks(X), further])
    answers = model.predictor.predict(rows)
    if model.classes is None:
        return model, rows, answers, model.predictor.intervals(rows, answers, confidence)
    return model, rows, answers, model.predictor.sets(answers, confidence, per_class)


@cache
def case(name):
    """The model, a matrix of hard rows as the exports take them, the right answers, and the range of those."""
    with warnings.catch_warnings(action="ignore", category=DataWarning):
        model, table = _fit(name)
        X = model.schema.encode(as_data(table))
    ensemble, is_numeric = model.ensemble, model.schema.is_numeric
    far = np.where(is_numeric, np.resize([1e300, -1e300, 1e12, -50], (8, 1)), X[:8])
    rows = np.vstack([X, with_blanks(X), rows_on_thresholds(ensemble.trees, X, 40), far, np.full_like(X[:1], np.nan)])
    for index, column in enumerate(model.schema.columns):
        if column.kind == "ordinal":  # the trees' thresholds lie between its levels
            rows[:, index] = rows[:, index].round().clip(0, len(column.levels) - 1)
    expected = ensemble.predict(rows)
    if model.classes is None:
        return model, rows, expected, np.ptp(expected[: len(X)]) or 1e-6
    return model, rows, expected[:, -len(model.classes) :], 1.0
