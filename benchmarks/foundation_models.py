"""AutoForest on TabArena's small tasks and folds, beside the errors that TabArena publishes for other methods.

The data folder holds a CSV for each task, tasks.csv (name, metric), published.csv (task, method, fold, error), and
folds/, where a task's first column says which of three folds tests each row.
"""

import argparse
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn import metrics

import smoothforest as sf

REFERENCE, OURS = "RealTabPFN-2.5", "AutoForest"


def error_of(model, metric, X, y):
    if metric == "rmse":
        return metrics.root_mean_squared_error(y, model.predict(X))
    shares = model.predict_proba(X)
    if metric == "log_loss":
        return metrics.log_loss(y, shares, labels=model.classes_)
    return 1 - metrics.roc_auc_score(y, shares[:, 1])


def our_errors(folder, task, metric):
    table, fold_of = (pd.read_csv(each / f"{task}.csv") for each in (folder, folder / "folds"))
    for fold, tested in table.groupby(fold_of.iloc[:, 0]):
        training, started = table.drop(tested.index), time.perf_counter()
        model = (sf.AutoForestRegressor if metric == "rmse" else sf.AutoForestClassifier)(random_state=0)
        model.fit(training.drop(columns="target"), training["target"])
        seconds = time.perf_counter() - started
        error = error_of(model, metric, tested.drop(columns="target"), tested["target"])
        yield {"task": task, "method": OURS, "fold": fold, "error": error, "seconds": seconds}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    folder = parser.parse_args().data
    warnings.simplefilter("ignore")
    tasks = pd.read_csv(folder / "tasks.csv")
    ours = pd.DataFrame([row for each in tasks.itertuples() for row in our_errors(folder, each.name, each.metric)])
    errors = pd.concat([pd.read_csv(folder / "published.csv"), ours]).query("fold < 3")

    by_task = errors.pivot_table("error", "task", "method").loc[tasks["name"]]
    ratios, is_check = by_task[OURS] / by_task[REFERENCE], np.arange(len(tasks)) % 3 == 2
    print(ratios.round(3).to_string())
    for name, part in ("all", ratios), ("tune", ratios[~is_check]), ("check", ratios[is_check]):
        print(f"{name}: score {np.exp(np.log(part).mean()):.3f}, median {part.median():.3f}, won {(part < 1).sum()}")
    first = errors.query("fold == 0").pivot_table("error", "task", "method")
    print("\nOn the first fold, the only one published for most:")
    print(np.exp(np.log(first.div(first[REFERENCE], axis=0)).mean()).sort_values().round(3).to_string())
    print(f"\nmedian fit: {ours['seconds'].median():.2f} s")


if __name__ == "__main__":
    main()
