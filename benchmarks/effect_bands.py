"""How often an effect's band holds the curve that the method gives on average, and the true curve.

python benchmarks/effect_bands.py
"""

import numpy as np
from scipy.special import expit

import smoothforest as sf

N_TABLES, N_ROWS, POINTS = 20, 200, np.linspace(-1.5, 1.5, 7)


def rows(count, rng):
    """Five normal columns, of which the first two correlate at 0.6."""
    X = rng.normal(size=(count, 5))
    X[:, 1] = 0.6 * X[:, 0] + 0.8 * X[:, 1]
    return X


def signal(X):
    return np.sin(1.5 * X[:, 0]) + 0.5 * X[:, 1] + 0.5 * X[:, 2] * X[:, 3]


def coverages(estimator, is_classifier):
    link, many = expit if is_classifier else np.asarray, rows(20_000, np.random.default_rng(0))
    truth = np.array([link(signal(np.column_stack([np.full(len(many), at), many[:, 1:]]))).mean() for at in POINTS])
    curves = []
    for seed in range(N_TABLES):
        rng = np.random.default_rng(seed + 1)
        X = rows(N_ROWS, rng)
        y = rng.random(N_ROWS) < expit(signal(X)) if is_classifier else signal(X) + 0.7 * rng.normal(size=N_ROWS)
        effect = estimator(random_state=seed).fit(X, y).effect(0)
        lines = (line.reshape(len(line), -1)[:, -1] for line in (effect.mean, effect.low, effect.high))
        curves.append([np.interp(POINTS, effect.values, line) for line in lines])
    mean, low, high = np.transpose(curves, (1, 0, 2))
    return [np.mean((low <= curve) & (curve <= high)) for curve in (mean.mean(axis=0), truth)]


if __name__ == "__main__":
    for name in "AutoForestRegressor", "AutoForestClassifier", "ForestRegressor", "ForestClassifier":
        average, true = coverages(getattr(sf, name), name.endswith("Classifier"))
        print(f"{name}: the average curve {average:.0%}, the true curve {true:.0%}", flush=True)
