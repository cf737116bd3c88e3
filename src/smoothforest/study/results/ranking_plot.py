"""The critical-difference plot."""

from matplotlib.figure import Figure

from smoothforest.study.results.ranking import Ranking
from smoothforest.text import printable


def critical_difference_plot(ranking: Ranking) -> Figure:
    """Estimators on an axis of mean rank. A bar spans each group that the tests cannot tell apart."""
    ranks, count = ranking.mean_ranks, len(ranking.mean_ranks)
    groups = [group for group in ranking.groups if len(group) > 1]
    figure = Figure(figsize=(7, 1.3 + 0.26 * count + 0.11 * len(groups)), layout="constrained")
    axes = figure.subplots()
    first_line = 0.45 * len(groups) + 0.9
    lines = [first_line + position for position in range(count)]
    axes.hlines(lines, 1, list(ranks.values()), color="0.8", linewidth=0.8)
    axes.vlines(list(ranks.values()), 0, lines, color="0.55", linewidth=0.8)
    axes.plot(list(ranks.values()), lines, "o", color="C0", markersize=5)
    for position, group in enumerate(groups, 1):
        span = ranks[group[0]], ranks[group[-1]]
        axes.plot(span, [0.45 * position] * 2, color="black", linewidth=3, solid_capstyle="round", clip_on=False)
    axes.set_yticks(lines, [f"{printable(name)}  {rank:.2f}" for name, rank in ranks.items()], parse_math=False)
    axes.set(xlim=(0.95, count + 0.05), ylim=(lines[-1] + 0.6, 0), xticks=range(1, count + 1))
    axes.tick_params(top=True, labeltop=True, bottom=False, labelbottom=False, left=False)
    axes.spines[["left", "right", "bottom"]].set_visible(False)
    axes.set_title(f"Mean rank by {ranking.metric} across {ranking.n_tables} tables (1 is best)", fontsize=11)
    axes.set_xlabel(
        f"Bars join those not told apart at {ranking.alpha:g}. "
        f"Critical difference {ranking.critical_difference:.2f}; overall p = {ranking.p_value:.2g}.",
        fontsize=9,
    )
    return figure
