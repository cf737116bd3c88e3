"""The tables and plots of the OTE study."""

import numpy as np
from matplotlib.figure import Figure

from smoothforest.study.results import Comparison
from studies.ote_methods import ASSESSMENTS, UNSELECTED
from studies.ote_simulation import bayes_error
from studies.output import markdown

_OURS = [*ASSESSMENTS, UNSELECTED]
_NOT_IN_THE_CONTEST = ("OTE 15%", "OTE 20%", UNSELECTED)
_CLAIMED_WINS = [
    ("OTE_sub", "OTE 10%"),
    ("OTE_oob", "OTE 10%"),
    ("OTE 10%", "OTE 15%"),
    ("OTE 10%", "OTE 20%"),
    ("OTE_sub", UNSELECTED),
    ("OTE_sub", "tuned RF"),
]


def tables(comparison: Comparison) -> str:
    shares = {f"{size:.0%}": comparison.select(train_size=size) for size in comparison.train_sizes}
    parts = [_assessments(shares), _pairs(shares), _contest(shares)]
    parts += [_errors_by_set(label, share) for label, share in shares.items()]
    return "\n".join(parts)


def _means_by_set(comparison: Comparison) -> np.ndarray:
    """Error rates, (sets, methods). Rounded, so that equal counts of errors tie."""
    return np.array([comparison.select(table=name).values().mean(axis=0) for name in comparison.tables]).round(12)


def _assessments(shares: dict[str, Comparison]) -> str:
    ours = [share.select(estimator=_OURS) for share in shares.values()]
    columns = [(share.means(), ".4f") for share in ours] + [(share.means("trees"), ".1f") for share in ours]
    columns += [(ours[-1].means(metric), ".4f") for metric in ("brier", "sensitivity", "kappa")]
    header = [
        "",
        *(f"{what} {label}" for what in ("error", "trees") for label in shares),
        "Brier",
        "sensitivity",
        "kappa",
    ]
    rows = [[name, *(format(means[name], style) for means, style in columns)] for name in _OURS]
    return markdown(f"The assessments, on all splits (the last three columns at {list(shares)[-1]})", header, rows)


def _pairs(shares: dict[str, Comparison]) -> str:
    def wins(share: Comparison, first: str, second: str) -> str:
        pair = share.select(estimator=[first, second])
        means = dict(zip(pair.estimators, _means_by_set(pair).T, strict=True))
        count = (means[first] < means[second]).sum()
        return f"{count} (p = {pair.ranking().p_value:.2g})" if len(pair.tables) > 1 else str(count)

    rows = [[" < ".join(pair), *(wins(share, *pair) for share in shares.values())] for pair in _CLAIMED_WINS]
    return markdown("Sets on which the first errs less, with the sign test", ["", *shares], rows)


def _contest(shares: dict[str, Comparison]) -> str:
    names = [name for name in next(iter(shares.values())).estimators if name not in _NOT_IN_THE_CONTEST]
    contests = [share.select(estimator=names) for share in shares.values()]
    errors = [_means_by_set(contest) for contest in contests]
    times_best = np.array([(each == each.min(axis=1, keepdims=True)).sum(axis=0) for each in errors]).T
    columns = [contest.means() for contest in contests]
    columns += [contests[-1].means(metric) for metric in ("brier", "sensitivity", "kappa")]
    rows = [
        [name, ", ".join(map(str, best)), *(f"{means[name]:.4f}" for means in columns)]
        for name, best in zip(names, times_best, strict=True)
    ]
    header = ["", "best on", *(f"error {label}" for label in shares), "Brier", "sensitivity", "kappa"]
    return markdown("Against the baselines, on the splits that they share", header, rows)


def _errors_by_set(label: str, share: Comparison) -> str:
    rows = [[name, *map("{:.3f}".format, row)] for name, row in zip(share.tables, _means_by_set(share), strict=True)]
    return markdown(f"Error by set, training on {label}, on the shared splits", ["", *share.estimators], rows)


def curve_table(curves: dict[tuple[str, int], Comparison]) -> str:
    rows = [
        [name, count, f"{each.means()[name]:.4f}", f"{each.means('trees')[name]:.1f}"]
        for (name, count), each in curves.items()
    ]
    return markdown("Error and kept trees against M", ["", "M", "error", "trees"], rows)


def curve_plot(curves: dict[tuple[str, int], Comparison]) -> Figure:
    sets = next(iter(curves.values())).tables
    figure = Figure(figsize=(2.3 * len(sets) + 0.5, 4.4), layout="constrained")
    grid = figure.subplots(2, len(sets), sharex=True, squeeze=False)
    for (top, bottom), table in zip(grid.T, sets, strict=True):
        for method in dict.fromkeys(name for name, _ in curves):
            points = {
                count: each.select(table=table).summary()[0] for (name, count), each in curves.items() if name == method
            }
            error, error_se, trees = ([row[key] for row in points.values()] for key in ("error", "error_se", "trees"))
            top.errorbar(list(points), error, error_se, marker="o", markersize=3, capsize=2, label=method)
            bottom.plot(list(points), trees, marker="o", markersize=3)
        top.set_title(table)
        bottom.set(xscale="log", xlabel="candidates, M", ylim=(0, None))
        bottom.set_xticks([15, 75, 300, 1500], ["15", "75", "300", "1500"])
        bottom.minorticks_off()
    grid[0, 0].set_ylabel("test error")
    grid[1, 0].set_ylabel("kept trees")
    figure.legend(*grid[0, 0].get_legend_handles_labels(), loc="outside lower center", ncols=2, frameon=False)
    return figure


def simulation_table(settings: dict[tuple[int, float], Comparison]) -> str:
    errors = np.array([[bayes_error(*setting), *each.means().values()] for setting, each in settings.items()])
    labels = [f"{n_trees}, {weight}" for n_trees, weight in settings]
    rows = zip([*labels, "mean"], [*errors, errors.mean(axis=0)], strict=True)
    header = ["T, w", "Bayes", *next(iter(settings.values())).estimators]
    cells = [[label, *map("{:.3f}".format, row)] for label, row in rows]
    trees = np.mean([list(each.means("trees").values()) for each in settings.values()], axis=0)
    cells.append(["mean trees", "", *("" if np.isnan(count) else f"{count:.0f}" for count in trees)])
    return markdown("Error in the simulation", header, cells)
