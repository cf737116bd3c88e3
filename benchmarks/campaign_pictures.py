"""Draws the pictures of the campaign in docs/suggesting.md, by running that page's own example."""

import re
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from studies.output import save_plot

from smoothforest.columns.frames import as_data
from smoothforest.figures import COLOURS, GREY
from smoothforest.suggesting.campaign import read_campaign
from smoothforest.suggesting.targets import fit_target

DOCS = Path(__file__).parents[1] / "docs"


def progress(runs, space) -> Figure:
    figure, number = Figure(figsize=(8.5, 3.6), layout="constrained"), runs.index + 1
    axes = figure.subplots()
    axes.vlines(number, runs["low_90"], runs["high_90"], color=GREY, alpha=0.4, linewidth=4, label="90% interval")
    axes.step(number, runs["yield"].cummax(), where="post", color="black", linewidth=1.3, label="best so far")
    axes.axhline(92, color="black", linestyle=":", linewidth=1, label="best without noise")
    for metal, colour, marker in zip(space["metal"], COLOURS, "os^", strict=False):
        own = runs["metal"] == metal
        axes.plot(number[own], runs["yield"][own], marker, color=colour, label=metal)
    axes.set(xlabel="run (the first six fill the space)", ylabel="yield (%)", xticks=number[2::3])
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside right upper", frameon=False)
    return figure


def surface(runs, space) -> Figure:
    results = runs["yield"].to_numpy()
    campaign = read_campaign(as_data(runs[list(space)]), results[:, None], space, None, ())
    target = fit_target(campaign.space, campaign.space.points(campaign.runs), results, "max", np.random.default_rng(0))
    heat, hours = np.meshgrid(np.linspace(20, 120, 80), np.linspace(0.5, 8, 80))
    figure = Figure(figsize=(8.5, 3.2), layout="constrained")
    panels = figure.subplots(1, 3, sharey=True)
    for axes, metal in zip(panels, space["metal"], strict=True):
        level = np.full(heat.size, campaign.space.settings[2].levels.index(metal))
        fitted = target.forecast(campaign.space.points(np.column_stack([heat.ravel(), hours.ravel(), level])))[:, 0]
        filled = axes.contourf(heat, hours, fitted.reshape(heat.shape), np.arange(0, 101, 10), cmap="YlGnBu")
        own = runs[runs["metal"] == metal]
        axes.scatter(own["heat"], own["hours"], 26, "white", edgecolors="black", clip_on=False, zorder=3)
        axes.set(title=metal, xlabel="heat (°C)")
    panels[0].set_ylabel("hours")
    figure.colorbar(filled, ax=panels, label="fitted yield (%)")
    return figure


if __name__ == "__main__":
    example = {}
    exec(re.search(r"```python\n(.*?)```", (DOCS / "suggesting.md").read_text("utf-8"), re.S)[1], example)
    for name, draw in ("progress", progress), ("surface", surface):
        save_plot(draw(example["runs"], example["space"]), DOCS / "images" / f"campaign-{name}.png")
