"""Does smoothing help a boosted model, and is it worth the rows that must be held back for it?

Prints a Markdown table of the change in test loss (squared error, or Brier score) from the booster fitted on all rows.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn.base import clone, is_classifier
from sklearn.ensemble import GradientBoostingClassifier, GradientBoostingRegressor
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import train_test_split
from studies.running import DataSet, read_sets
from threadpoolctl import threadpool_limits
from xgboost import XGBClassifier, XGBRegressor

import smoothforest as sf

# Tables without blanks, which scikit-learn's classic boosting refuses.
SETS = {
    "regression": ["abalone", "airfoil", "ccpp", "concrete", "diamonds", "insurance", "qsar_fish", "wine_red"],
    "classification": ["car", "cmc", "kc1", "oil_spill", "spambase", "tic_tac_toe", "transfusion", "vehicle"],
}
BOOSTERS = {
    "scikit-learn": (GradientBoostingRegressor(random_state=0), GradientBoostingClassifier(random_state=0)),
    "LightGBM": (LGBMRegressor(verbose=-1, n_jobs=1), LGBMClassifier(verbose=-1, n_jobs=1)),
    "XGBoost": (XGBRegressor(n_jobs=1), XGBClassifier(n_jobs=1)),
}
SIZES, HELD_BACK, MOST_TEST_ROWS = (200, 600), 0.25, 1000


def contenders(booster: Any, X: np.ndarray, y: np.ndarray, seed: int) -> Iterator[Any]:
    """The booster on all rows; on a part; that one recalibrated on the rest; and that one smoothed on the rest."""
    strata = y if is_classifier(booster) else None
    X_part, X_rest, y_part, y_rest = train_test_split(X, y, test_size=HELD_BACK, stratify=strata, random_state=seed)
    smoother = sf.SmoothedForestClassifier if is_classifier(booster) else sf.SmoothedForestRegressor
    yield clone(booster).fit(X, y)
    yield (fitted := clone(booster).fit(X_part, y_part))
    for bandwidth in 0, "per_feature":
        yield smoother(FrozenEstimator(fitted), rows="unseen", bandwidth=bandwidth, random_state=0).fit(X_rest, y_rest)


def loss(model: Any, X: np.ndarray, y: np.ndarray) -> float:
    errors = model.predict_proba(X) - (y[:, None] == model.classes_) if is_classifier(model) else model.predict(X) - y
    return float(np.mean(errors**2))


def mean_losses(booster: Any, data: DataSet, size: int, n_splits: int) -> np.ndarray:
    strata = np.unique(data.y, return_inverse=True)[1] if is_classifier(booster) else None
    y, n_test, losses = data.y if strata is None else strata, min(MOST_TEST_ROWS, len(data.y) - size), []
    for seed in range(n_splits):
        sizes = {"train_size": size, "test_size": n_test}
        X, X_test, y_train, y_test = train_test_split(data.X, y, **sizes, stratify=strata, random_state=seed)
        losses.append([loss(model, X_test, y_test) for model in contenders(booster, X, y_train, seed)])
    return np.mean(losses, axis=0)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds regression/ and classification/")
    parser.add_argument("--splits", type=int, default=3, help="default: %(default)s")
    options = parser.parse_args()
    print("| task | booster | rows | on 75% | recalibrated | smoothed | beats 75% | beats all rows |")
    print("|---|---|--:|--:|--:|--:|--:|--:|")
    for task, names in SETS.items():
        sets = read_sets(options.data / task, names)
        for name, pair in BOOSTERS.items():
            for size in SIZES:
                booster = pair[task == "classification"]
                losses = np.array([mean_losses(booster, data, size, options.splits) for data in sets])
                changes = np.exp(np.log(losses[:, 1:] / losses[:, :1]).mean(axis=0)) - 1
                wins = [f"{(losses[:, 3] < losses[:, rival]).sum()} of {len(sets)}" for rival in (1, 0)]
                cells = [task, name, str(size), *(f"{change:+z.0%}" for change in changes), *wins]
                print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
