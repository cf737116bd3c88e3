"""Squared error and time at 2,000 training rows, beside CatBoost's defaults, on the regression tables long enough."""

import argparse
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from catboost import CatBoostRegressor

import smoothforest as sf

TRAINING_ROWS, TEST_ROWS = 2000, 3000


def error_and_seconds(model, X, y):
    started = time.perf_counter()
    model.fit(X[:TRAINING_ROWS], y[:TRAINING_ROWS])
    seconds = time.perf_counter() - started
    return np.array([np.mean((model.predict(X[TRAINING_ROWS:]) - y[TRAINING_ROWS:]) ** 2), seconds])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds regression/")
    warnings.simplefilter("ignore")
    ratios = {}
    for path in sorted((parser.parse_args().data / "regression").glob("*.csv")):
        X = pd.read_csv(path).sample(frac=1, random_state=0, ignore_index=True)[: TRAINING_ROWS + TEST_ROWS]
        if len(X) < 2 * TRAINING_ROWS:
            continue
        y, texts = X.pop("target").to_numpy(), list(X.select_dtypes(exclude="number"))
        sf.AutoForestRegressor().fit(X[:50], y[:50])  # loads the compiled loops
        peer = CatBoostRegressor(verbose=0, cat_features=texts, allow_writing_files=False)
        theirs = error_and_seconds(peer, X.fillna(dict.fromkeys(texts, "")), y)
        ratios[path.stem] = error_and_seconds(sf.AutoForestRegressor(random_state=0), X, y) / theirs
    table = pd.DataFrame(ratios, ["squared error", "time"]).T
    table.loc["geometric mean"] = np.exp(np.log(table).mean())
    print(f"AutoForest over CatBoost:\n{table.round(3).to_string()}")


if __name__ == "__main__":
    main()
