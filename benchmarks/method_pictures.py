"""Draws the pictures that explain smoothing and tree selection, in docs/images."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from scipy.stats import norm
from sklearn.datasets import load_breast_cancer
from sklearn.frozen import FrozenEstimator
from studies.output import save_plot

import smoothforest as sf


def smoothing() -> Figure:
    rng = np.random.default_rng(0)
    X, grid = rng.uniform(0, 6, (60, 1)), np.linspace(0, 6, 600)[:, None]
    y = np.sin(X[:, 0]) + rng.normal(0, 0.25, len(X))
    forest = sf.ForestRegressor(10, random_state=0).fit(X, y)
    smoothed = sf.SmoothedForestRegressor(FrozenEstimator(forest), rows="training").fit(X, y)
    figure = Figure(figsize=(7.5, 3.4), layout="constrained")
    axes = figure.subplots()
    axes.plot(X, y, ".", color="0.55", label="training rows")
    axes.plot(grid, np.sin(grid), "--", color="black", linewidth=1, label="truth")
    axes.plot(grid, forest.predict(grid), color="C1", linewidth=1.2, label="ten trees")
    axes.plot(grid, smoothed.predict(grid), color="C0", linewidth=2.2, label="the same trees, smoothed")
    query, floor = 1.5, y.min() - 0.1
    bump = norm.pdf(grid[:, 0], query, smoothed.bandwidths_[0])
    axes.fill_between(
        grid[:, 0], floor, floor + 0.6 * bump / bump.max(), color="C0", alpha=0.2, label="the fitted kernel at x = 1.5"
    )
    axes.vlines(query, floor, smoothed.predict([[query]]), color="C0", linestyle=":")
    axes.set(xlabel="x", ylabel="y", xlim=(0, 6), ylim=(floor, None))
    axes.legend(frameon=False, fontsize=9)
    return figure


def selection() -> Figure:
    record = (
        sf.OptimalTreesClassifier(assessment="oob", random_state=0).fit(*load_breast_cancer(return_X_y=True)).selection_
    )
    figure = Figure(figsize=(8.5, 3.2), layout="constrained")
    ranked, judged = figure.subplots(1, 2)
    ranks, n_candidates = np.arange(1, len(record.ranking) + 1), len(record.candidates)
    ranked.plot(ranks, record.errors[record.ranking], color="0.3")
    ranked.axvspan(0, n_candidates, color="C0", alpha=0.2, label="candidates")
    ranked.set(
        title="1. Rank the trees", xlabel="rank", ylabel="error on the tree's left-out rows", xlim=(0, len(ranks))
    )
    ranked.legend(frameon=False, loc="upper center")
    change, steps = record.loss_after - record.loss_before, ranks[:n_candidates]
    judged.axhline(0, color="black", linewidth=0.8)
    judged.plot(steps[~record.accepted], change[~record.accepted], ".", color="0.65", markersize=4, label="rejected")
    judged.plot(steps[record.accepted], change[record.accepted], "o", markersize=4, label=f"kept: {len(record.kept)}")
    judged.set_yscale("symlog", linthresh=1e-3)
    judged.set(title="2. Keep each candidate that helps", xlabel="rank", ylabel="change in the Brier score")
    judged.legend(frameon=False, loc="lower right")
    return figure


if __name__ == "__main__":
    images = Path(__file__).resolve().parents[1] / "docs" / "images"
    save_plot(smoothing(), images / "smoothing.png")
    save_plot(selection(), images / "ote-selection.png")
