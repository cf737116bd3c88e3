"""Seeded tables and small estimators for the tests."""

import numpy as np
import pandas as pd

import smoothforest as sf
from smoothforest.tasks.task import task_for
from smoothforest.trees.sample import Sample

METHODS = {
    "Forest": {"n_estimators": 50},
    "OptimalTrees": {"n_estimators": 200, "intervals": True, "max_features": 1.0},
    "SmoothedForest": {"n_estimators": 50},
    "AutoForest": {},
}


def regressor(method, **parameters):
    return getattr(sf, f"{method}Regressor")(**{"random_state": 0, **METHODS[method], **parameters})


def classifier(method, **parameters):
    return getattr(sf, f"{method}Classifier")(**{"random_state": 0, **METHODS[method], **parameters})


def awkward_sample(seed, rows=60, classes=None):
    """Ties, blanks, a constant, a category and uneven weights."""
    rng = np.random.default_rng(seed)
    X = np.column_stack(
        [rng.normal(size=(rows, 2)), rng.integers(4, size=rows), np.ones(rows), rng.integers(5, size=rows)]
    )
    y = X[:, 0] * X[:, 1] + X[:, 4] % 2 + rng.normal(size=rows)
    if seed % 2:
        X[rng.random(X.shape) < 0.15] = np.nan
    labels = None if classes is None else np.argsort(np.argsort(y)) * classes // rows
    task = task_for(None if classes is None else np.arange(classes))
    targets = y[:, None] if classes is None else task.targets_of(labels)
    return Sample(X, np.array([0, 0, 0, 0, 0, 5]), targets, rng.uniform(0.2, 1, rows), np.arange(rows), task)


def waves(rows, seed=0, noise=0.1):
    rng = np.random.default_rng(seed)
    X = rng.uniform(-2, 2, (rows, 3))
    return X, np.sin(2 * X[:, 0]) + X[:, 1] ** 2 / 2 + noise * rng.normal(size=rows)


def mixed_frame(rows=80, seed=0):
    """Numbers with blanks, text, dates and booleans, and a target that depends on them all."""
    rng = np.random.default_rng(seed)
    dose, days, soil = (
        rng.uniform(0, 10, rows),
        rng.integers(400, size=rows),
        rng.choice(["clay", "loam", "sand"], rows),
    )
    frame = pd.DataFrame(
        {
            "dose": np.where(np.arange(rows) % 11 == 5, np.nan, dose),
            "soil": soil,
            "sown": pd.Timestamp("2024-01-01") + pd.to_timedelta(days, "D"),
            "watered": rng.random(rows) < 0.5,
        }
    )
    return frame, dose / 3 + 2 * (soil == "loam") + days / 200 + frame["watered"].to_numpy() + rng.normal(0, 0.2, rows)


def thirds(y):
    return np.array(["high", "low", "middle"])[np.digitize(y, np.quantile(y, [1 / 3, 2 / 3])) - 2]


def coverage(model, X, y, confidence=0.9):
    low, high = model.predict_interval(X, confidence).T
    return np.mean((low <= y) & (y <= high))
