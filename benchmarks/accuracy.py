"""Loss on small tables, relative to scikit-learn's forest.

The data folder holds regression/ and classification/, with one CSV per table, and the peers' losses on the same splits
in peers_regression.csv and peers_classification.csv (columns: data, size, repeat, model, loss).
"""

import argparse
from functools import partial
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
from small_tables import over_splits

import smoothforest as sf
from smoothforest.blending import classes, values


def variants(task, ablate):
    """By name: the estimator, and the members that AutoForest may use."""
    kind, few = ("Regressor", 10) if task == "regression" else ("Classifier", 25)
    auto = getattr(sf, f"AutoForest{kind}")(random_state=0)
    found = {"AutoForest": (auto, None)}
    if ablate:
        members = (values if task == "regression" else classes).EXPECTED_SHARES
        return found | {f"without {name}": (auto, set(members) - {name}) for name in members}
    for max_trees in few, "auto":
        found[f"AutoForest, max_trees={max_trees}"] = type(auto)(max_trees, random_state=0), None
    for name in "SmoothedForest", "OptimalTrees", "Forest":
        found[name] = getattr(sf, name + kind)(random_state=0), None
    return found


def losses(estimators, X, y, new_X, new_y):
    for name, (estimator, members) in estimators.items():
        recipes = {
            each.__name__: partial(each, wanted=members) for each in (values.blend_values, classes.blend_classes)
        }
        with patch.multiple("smoothforest.estimators.auto", **recipes):
            model = estimator.fit(X, y)
        if hasattr(model, "classes_"):
            truth = new_y[:, None] == model.classes_
            loss = ((model.predict_proba(new_X) - truth) ** 2).sum(axis=1) + ~truth.any(axis=1)
        else:
            loss = (model.predict(new_X) - new_y) ** 2
        yield {"model": name, "loss": loss.mean(), "trees": model.n_trees_}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--tasks", nargs="+", default=["regression", "classification"])
    parser.add_argument("--ablate", action="store_true", help="AutoForest with members taken out")
    parser.add_argument("--jobs", type=int, default=-1)
    options = parser.parse_args()
    for task in options.tasks:
        ours = over_splits(options.data, task, partial(losses, variants(task, options.ablate)), options.jobs)
        peers = pd.read_csv(options.data / f"peers_{task}.csv")
        cells = pd.concat([ours, peers]).pivot_table("loss", ["data", "size"], "model")
        ratios = cells.div(cells["random_forest"], axis=0)
        logs = np.log(ratios.clip(0.25, 4))  # so that no one cell decides a score
        parts = ours.groupby(["data", "size"])["part"].first()
        summary = pd.concat(
            [logs.mean().rename("all"), logs.groupby(parts).mean().T, logs.groupby("size").mean().T], axis=1
        )
        summary = np.exp(summary).assign(worst=ratios.max(), wins=(ratios < 1).mean())
        summary["trees"] = ours.groupby("model")["trees"].mean()
        print(f"\n{task}: {len(cells)} cells\n{summary.sort_values('all').round(3).to_string()}")
        best_peer = ratios[peers["model"].unique()]
        against = pd.DataFrame(
            {"ours": ratios["AutoForest"], "peer": best_peer.min(axis=1), "name": best_peer.idxmin(axis=1)}
        )
        print(f"AutoForest is ahead of every peer in {(against['ours'] < against['peer']).sum()} cells.")
        print(against[(against["peer"] < 0.9 * against["ours"]) | (against["ours"] > 1.1)].round(2).to_string())


if __name__ == "__main__":
    main()
