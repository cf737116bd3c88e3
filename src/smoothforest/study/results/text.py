"""A comparison as plain text."""

import math
from typing import Any

from rich.filesize import decimal

from smoothforest.study.results.ranking import Ranking
from smoothforest.text import aligned, printable


def summary_text(rows: list[dict[str, Any]], metrics: list[str], is_named: bool) -> str:
    """The rows of one table and training size."""
    first = rows[0]
    splits = "1 split" if first["n_splits"] == 1 else f"{first['n_splits']} splits"
    title = f"{splits} of {first['n_train']} training and {first['n_test']} test rows"
    columns = {"": [row["estimator"] for row in rows]}
    columns |= {metric: _score_cells(rows, metric) for metric in metrics}
    columns["wins"] = [f"{row['wins']:.0%}" for row in rows]
    columns["trees"] = ["-" if math.isnan(row["trees"]) else f"{row['trees']:.0f}" for row in rows]
    columns["size"] = ["-" if math.isnan(row["bytes"]) else decimal(round(row["bytes"])) for row in rows]
    columns["fit"] = [f"{row['fit_seconds']:.3f} s" for row in rows]
    return "\n".join([f"{printable(first['table'])}: {title}" if is_named else title, *_aligned(columns)])


def ranking_text(ranking: Ranking, train_size: float) -> str:
    size = f"{train_size:.0%} of the" if train_size < 1 else train_size
    test = "Friedman" if len(ranking.mean_ranks) > 2 else "Sign"
    columns = {
        "": list(ranking.mean_ranks),
        "mean rank": [f"{rank:.2f}" for rank in ranking.mean_ranks.values()],
    }
    best_group = ranking.groups[0]
    columns["worse than the best"] = ["not shown" if name in best_group else "yes" for name in ranking.mean_ranks]
    columns["worse than the best"][0] = ""
    return "\n".join(
        [
            f"Ranks by {ranking.metric} across {ranking.n_tables} tables, training on {size} rows",
            *_aligned(columns),
            f"{test} test: p = {ranking.p_value:.2g}. "
            f"Nemenyi's critical difference at {ranking.alpha:g}: {ranking.critical_difference:.2f}.",
        ]
    )


def _score_cells(rows: list[dict[str, Any]], metric: str) -> list[str]:
    style = ".3f"
    if metric == "mse":  # the only score with units: four digits of the best
        least = min((row[metric] for row in rows if row[metric] > 0), default=1.0)
        style = f".{max(0, 3 - math.floor(math.log10(least)))}f" if 1e-4 <= least < 1e7 else ".3e"
    pairs = [[f"{row[key]:{style}}" for key in (metric, f"{metric}_se") if not math.isnan(row[key])] for row in rows]
    width = max((len(pair[1]) for pair in pairs if len(pair) > 1), default=0)
    return [" ± ".join([pair[0], *(error.rjust(width) for error in pair[1:])]) if pair else "-" for pair in pairs]


def _aligned(columns: dict[str, list[str]]) -> list[str]:
    """Lines with the first column flush left and the others flush right."""
    rows = [list(columns), *zip(*columns.values(), strict=True)]
    return aligned(rows, flush_right=range(1, len(columns)))
