"""The study of Khan et al., "Optimal trees selection for classification via out-of-bag assessment and sub-bagging".

Prints its tables as Markdown and draws its plots in the results folder. A stopped run resumes.
"""

from argparse import Namespace

import numpy as np
from studies import ote_report
from studies.ote_methods import baselines, optimal_trees, our_methods
from studies.ote_simulation import SETTINGS, simulate
from studies.output import save_plot
from studies.running import DataSet, compare_once, option_parser, read_sets

from smoothforest.study.results import Comparison

SETS = [
    *("appendicitis", "bands", "body", "dystrophy", "glaucoma", "heart", "hepatitis", "house_votes", "mammographic"),
    *("monk3", "musk", "nki70", "oil_spill", "parkinsons", "saheart", "sonar", "spambase", "thyroid", "tic_tac_toe"),
    *("wdbc", "wpbc"),
]
TRAINING_SHARES = (0.7, 0.5, 0.3)
CURVE_SETS = ("dystrophy", "heart", "sonar", "wdbc")
CANDIDATES = (15, 75, 150, 300, 750, 1500)  # M, of 1500 trees


def run_sets(options: Namespace, sets: list[DataSet]) -> Comparison:
    records = []
    for methods, n_splits in (our_methods, options.splits), (baselines, options.slow_splits):
        for data in sets:
            classes, counts = np.unique(data.y, return_counts=True)
            rarer = classes.tolist()[counts.argmin()] if len(classes) == 2 else None
            for share in TRAINING_SHARES:
                settings = {"train_size": share, "n_splits": n_splits, "positive_class": rarer}
                records += compare_once(options, methods(data.categorical), data, **settings)
    return Comparison(records)


def run_curves(options: Namespace, sets: list[DataSet]) -> dict[tuple[str, int], Comparison]:
    """By method and number of candidates."""
    curves = {}
    for name in "OTE_sub", "OTE_oob":
        for count in CANDIDATES:
            records = []
            for data in sets:
                method = {name: optimal_trees(name, data.categorical, top_fraction=count / 1500)}
                records += compare_once(options, method, data, train_size=0.7, n_splits=options.splits)
            curves[name, count] = Comparison(records)
    return curves


def run_simulation(options: Namespace) -> dict[tuple[int, float], Comparison]:
    """By setting. Each draw is a new table, split once."""
    ours = {name: optimal_trees(name, []) for name in ("OTE_sub", "OTE_oob", "OTE 10%")}
    found = {}
    for setting in SETTINGS:
        records = []
        for draw in range(options.draws):
            for methods in [ours, baselines([])] if draw < options.slow_splits else [ours]:
                records += compare_once(options, methods, simulate(*setting, draw), train_size=0.7, n_splits=1)
        found[setting] = Comparison(records)
    return found


def main() -> None:
    parser = option_parser(__doc__, SETS, splits=50, slow_splits=10)
    parser.add_argument("--draws", type=int, default=10, help="tables of each simulation setting; default: %(default)s")
    options = parser.parse_args()
    sets = read_sets(options.data / "classification", options.sets)
    comparison = run_sets(options, sets)
    print(ote_report.tables(comparison))
    if len(sets) > 1:
        save_plot(comparison.select(train_size=0.7).plot_ranking(), options.results / "ote-ranking.png")
    if curve_sets := [data for data in sets if data.name in CURVE_SETS]:
        curves = run_curves(options, curve_sets)
        print(ote_report.curve_table(curves))
        save_plot(ote_report.curve_plot(curves), options.results / "ote-candidates.png")
    if options.draws:
        print(ote_report.simulation_table(run_simulation(options)))


if __name__ == "__main__":
    main()
