"""Coverage and size of 90% intervals and sets, beside MAPIE and quantile-forest."""

import argparse
from functools import partial
from pathlib import Path

import numpy as np
from joblib import Memory
from mapie.classification import CrossConformalClassifier
from mapie.regression import CrossConformalRegressor
from quantile_forest import RandomForestQuantileRegressor
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.impute import SimpleImputer
from sklearn.model_selection import KFold
from sklearn.preprocessing import OneHotEncoder
from small_tables import over_splits

import smoothforest as sf

CONFIDENCE = 0.9
FOLDS = KFold(5, shuffle=True, random_state=0)
remembered = Memory(Path(__file__).parent / "results", verbose=0).cache


def encoded(X, new_X):
    numbers = SimpleImputer(strategy="median"), make_column_selector(dtype_include="number")
    encoder = make_column_transformer(numbers, remainder=OneHotEncoder(handle_unknown="ignore", sparse_output=False))
    return encoder.fit_transform(X), encoder.transform(new_X)


def peer_intervals(X, y, new_X):
    quantiles = RandomForestQuantileRegressor(random_state=0).fit(X, y)
    mapie = CrossConformalRegressor(RandomForestRegressor(random_state=0), CONFIDENCE, cv=FOLDS).fit_conformalize(X, y)
    return {
        "quantile-forest": quantiles.predict(new_X, quantiles=[(1 - CONFIDENCE) / 2, (1 + CONFIDENCE) / 2]),
        "MAPIE": mapie.predict_interval(new_X)[1][:, :, 0],
    }


def peer_sets(X, y, new_X):
    mapie = CrossConformalClassifier(RandomForestClassifier(random_state=0), CONFIDENCE, cv=FOLDS)
    try:
        return {"MAPIE": mapie.fit_conformalize(X, np.unique(y, return_inverse=True)[1]).predict_set(new_X)[1][:, :, 0]}
    except (ValueError, IndexError):  # it can fail where a fold lacks a class
        return {}


def measure(task, X, y, new_X, new_y):
    kind = "Regressor" if task == "regression" else "Classifier"
    ours = {name: getattr(sf, name + kind)(random_state=0) for name in ("AutoForest", "SmoothedForest", "Forest")}
    ours["OptimalTrees"] = getattr(sf, f"OptimalTrees{kind}")(intervals=True, random_state=0)
    ours["AutoForest, max_trees=10"] = getattr(sf, f"AutoForest{kind}")(10, random_state=0)
    numbers, new_numbers = encoded(X, new_X)
    if task == "regression":
        found = {name: model.fit(X, y).predict_interval(new_X, CONFIDENCE) for name, model in ours.items()}
        for name, interval in (found | remembered(peer_intervals)(numbers, y, new_numbers)).items():
            low, high = interval.T
            miss = np.maximum(low - new_y, 0) + np.maximum(new_y - high, 0)
            score = np.mean(high - low + 2 / (1 - CONFIDENCE) * miss)
            yield {"model": name, "coverage": np.mean(miss == 0), "cost": score}
    else:
        found = {name: model.fit(X, y).predict_set(new_X, CONFIDENCE) for name, model in ours.items()}
        for name, sets in (found | remembered(peer_sets)(numbers, y, new_numbers)).items():
            coverage = (sets & (new_y[:, None] == np.unique(y))).any(axis=1).mean()
            yield {
                "model": name,
                "coverage": coverage,
                "cost": sets.sum(axis=1).mean(),
                "empty": np.mean(~sets.any(axis=1)),
            }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds regression/ and classification/")
    parser.add_argument("--tasks", nargs="+", default=["regression", "classification"])
    parser.add_argument("--jobs", type=int, default=-1)
    options = parser.parse_args()
    for task in options.tasks:
        found = over_splits(options.data, task, partial(measure, task), options.jobs)
        table = found.pivot_table("coverage", "model", "size")
        by_split = found.pivot_table("cost", ["data", "size", "repeat"], "model")
        costs = by_split.dropna().groupby(["data", "size"]).mean()
        for peer in costs.columns.intersection(["MAPIE", "quantile-forest"]):
            table[f"cost / {peer}"] = np.exp(np.log(costs.div(costs[peer], axis=0)).mean())
        if "empty" in found:
            table["empty"] = found.groupby("model")["empty"].mean()
        cost = "interval score" if task == "regression" else "set size"
        print(f"\n{task}: coverage by training rows, and {cost} on {len(by_split.dropna())} of {len(by_split)} splits")
        print(table.round(3).to_string())


if __name__ == "__main__":
    main()
