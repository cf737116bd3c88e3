"""The study of Liu, Luong, Boley and Schmidt, "Improving Random Forests by Smoothing".

Prints its tables as Markdown and draws its plots in the results folder. A stopped run resumes.
"""

import warnings
from argparse import Namespace

from sklearn.exceptions import ConvergenceWarning
from studies import smoothing_categories, smoothing_report
from studies.output import save_plot
from studies.replacement import compare_with_replacement
from studies.running import DataSet, compare_once, option_parser, read_sets
from studies.smoothing_methods import FORESTS, MODES, UNSMOOTHED, gaussian_process, plain_forests, smoothed_forests

from smoothforest.study.results import Comparison

SIZES = (50, 100, 200, 300, 400, 500)
# A size must leave enough rows to test on.
LEAST_TEST_ROWS, MOST_TEST_ROWS = 50, 2000


def sizes_for(data: DataSet) -> list[int]:
    return [size for size in SIZES if size + LEAST_TEST_ROWS <= len(data.y)]


def run(options: Namespace, sets: list[DataSet]) -> Comparison:
    plan = (smoothed_forests, options.splits), (plain_forests, options.splits), (gaussian_process, options.slow_splits)
    records = []
    for methods, n_splits in plan:
        for data in sets:
            for size in sizes_for(data):
                settings = {"train_size": size, "test_size": MOST_TEST_ROWS, "n_splits": n_splits}
                # On a table with no signal, the Gaussian process rightly ends at a bound.
                with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
                    records += compare_once(options, methods(), data, **settings)
    return Comparison(records)


def run_with_replacement(options: Namespace, sets: list[DataSet]) -> Comparison:
    """Only the methods of the paper's headline margins."""
    every = smoothed_forests() | plain_forests()
    methods = {name: every[name] for name in ("EST-PD", UNSMOOTHED, "RF(10)", "RF(100)")}
    records = []
    for data in sets:
        for size in sizes_for(data):
            records += compare_with_replacement(options, methods, data, size, MOST_TEST_ROWS)
    return Comparison(records)


def main() -> None:
    parser = option_parser(__doc__, smoothing_report.SETS, splits=30, slow_splits=10)
    parser.add_argument("--with-replacement", action="store_true", help="draw the training rows with replacement")
    parser.add_argument("--categories", action="store_true", help="run tables of categories, not the paper's")
    options = parser.parse_args()
    if options.categories:
        print(smoothing_categories.table(options))
        return
    sets = read_sets(options.data / "regression", options.sets)
    if options.with_replacement:
        print(smoothing_report.tables_with_replacement(run_with_replacement(options, sets)))
        return
    comparison = run(options, sets)
    print(smoothing_report.tables(comparison))
    if len(comparison.tables) > 1:
        plot = comparison.select(estimator=[*MODES, *FORESTS, "GP"]).plot_ranking()
        save_plot(plot, options.results / "smoothing-ranking.png")


if __name__ == "__main__":
    main()
