"""The tables of the smoothing study, beside the published figures."""

import numpy as np

from smoothforest.study.results import Comparison
from studies.output import markdown
from studies.smoothing_methods import FORESTS, MODES, UNSMOOTHED

HEADLINE, REFERENCE = "EST-PD", "RF(10)"
SETS = [
    *("ccpp", "qsar_fish", "real_estate", "yacht", "qsar_aquatic"),
    *("fertility", "stock", "wine_red", "wine_white", "forest_fires_log"),
]
# Mean % reduction in MSE against RF(10), from the authors' notebook, in the order of SETS.
_PUBLISHED_REDUCTIONS = {
    HEADLINE: (12.4, 8.0, 3.0, 26.6, 6.7, 12.9, 16.2, 7.5, 7.2, 15.6),
    "RF(100)": (7.6, 6.3, 6.8, 33.2, 6.9, 3.2, 12.0, 6.5, 7.1, 5.5),
}
_PUBLISHED_WINS = {"RF(10)": "93-94%", "RF(20)": "81%", "RF(50)": "69%", "RF(100)": "64%", "GP": "88%"}


def tables(comparison: Comparison) -> str:
    parts = [_by_set(comparison), _win_rates(comparison), _by_method(comparison), _by_size(comparison)]
    return "\n".join([*parts, _tests(comparison)] if len(comparison.tables) > 1 else parts)


def tables_with_replacement(comparison: Comparison) -> str:
    return "\n".join([_by_set(comparison), _win_rates(comparison)])


def _reductions(comparison: Comparison, name: str, reference: str = REFERENCE) -> list[float]:
    """By set: the % by which the mean MSE is below the reference's, averaged over the training sizes."""
    pair, found = comparison.select(estimator=[name, reference]), []
    for table in (pair.select(table=table) for table in pair.tables):
        means = [table.select(train_size=size).means() for size in table.train_sizes]
        found.append(100 * float(np.mean([1 - each[name] / each[reference] for each in means])))
    return found


def _by_set(comparison: Comparison) -> str:
    columns = {}
    for name, figures in _PUBLISHED_REDUCTIONS.items():
        published = dict(zip(SETS, figures, strict=True))
        columns[name] = _reductions(comparison, name)
        columns[f"{name}, published"] = [published.get(table, np.nan) for table in comparison.tables]
    columns[f"{HEADLINE} against {UNSMOOTHED}"] = _reductions(comparison, HEADLINE, UNSMOOTHED)
    values = np.array(list(columns.values())).T
    rows = zip([*comparison.tables, "mean"], [*values, values.mean(axis=0)], strict=True)
    cells = [[table, *map("{:.1f}".format, row)] for table, row in rows]
    return markdown(f"% reduction in MSE against {REFERENCE}", ["", *columns], cells)


def _win_rates(comparison: Comparison) -> str:
    rivals = [name for name in (*_PUBLISHED_WINS, UNSMOOTHED) if name in comparison.estimators]
    rows = [
        ["measured", *(f"{comparison.win_rate(HEADLINE, name):.1%}" for name in rivals)],
        ["published", *(_PUBLISHED_WINS.get(name, "") for name in rivals)],
    ]
    return markdown(f"Runs that {HEADLINE} wins", ["against", *rivals], rows)


def _standing(comparison: Comparison, name: str) -> list[str]:
    wins = [f"{comparison.win_rate(name, rival):.0%}" if name != rival else "" for rival in (REFERENCE, "RF(100)")]
    return [f"{np.mean(_reductions(comparison, name)):.1f}", *wins]


_STANDING = [f"% less MSE than {REFERENCE}", f"wins against {REFERENCE}", "wins against RF(100)"]


def _by_method(comparison: Comparison) -> str:
    rows = [[name, *_standing(comparison, name)] for name in comparison.estimators if name != REFERENCE]
    return markdown("Every method", ["", *_STANDING], rows)


def _by_size(comparison: Comparison) -> str:
    parts = {size: comparison.select(train_size=size) for size in comparison.train_sizes}
    rows = [[size, len(part.tables), *_standing(part, HEADLINE)] for size, part in parts.items()]
    return markdown(f"{HEADLINE} by training size", ["rows", "sets", *_STANDING], rows)


def _tests(comparison: Comparison) -> str:
    ranking = comparison.select(estimator=[*MODES, *FORESTS, "GP"]).ranking()
    rows = [
        [name, f"{rank:.2f}", f"{ranking.nemenyi(HEADLINE, name):.2g}"] for name, rank in ranking.mean_ranks.items()
    ]
    title = f"Ranks across sets, on the shared splits (Friedman's p = {ranking.p_value:.2g})"
    return markdown(title, ["", "mean rank", f"Nemenyi's p against {HEADLINE}"], rows)
