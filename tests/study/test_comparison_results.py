"""Summaries, tests, text and plot of a comparison, from records with known answers."""

import io

import numpy as np
import pytest
from scipy import stats

from smoothforest.study.results import Comparison


def records_of(errors, table="data"):
    shared = {
        "table": table,
        "train_size": 0.7,
        "n_train": 70,
        "n_test": 30,
        "trees": 5,
        "bytes": 2000,
        "brier": np.nan,
    }
    return [
        shared | {"estimator": name, "split": split, "error": error, "kappa": 1 - error, "fit_seconds": seconds}
        for name, values in errors.items()
        for split, (error, seconds) in enumerate(zip(values, [100, 1, 1, 1], strict=False))
    ]


def across_tables(errors, names="abcd"):
    tables = [dict(zip(names, np.array(row)[:, None], strict=False)) for row in errors]
    return Comparison(record for index, table in enumerate(tables) for record in records_of(table, f"table {index}"))


PAIR = Comparison(records_of({"a": [0.1, 0.2, 0.3, 0.4], "b": [0.2, 0.3, 0.3, 0.1]}))


def test_a_summary_has_means_standard_errors_wins_and_the_median_time():
    first, second = PAIR.summary()
    assert (first["error"], first["error_se"]) == pytest.approx((0.25, stats.sem([0.1, 0.2, 0.3, 0.4])))
    assert (first["wins"], second["wins"], first["fit_seconds"]) == (2.5 / 4, 1.5 / 4, 1)


def test_win_rates_halve_ties_and_know_which_way_is_better():
    assert PAIR.win_rate("a", "b") == PAIR.win_rate("a", "b", "kappa") == 2.5 / 4 == 1 - PAIR.win_rate("b", "a")


def test_a_slow_estimator_is_compared_on_the_splits_that_it_has():
    joined = Comparison(PAIR.records + records_of({"slow": [0.15, 0.15]}))
    assert joined.means() == pytest.approx({"a": 0.15, "b": 0.25, "slow": 0.15})
    assert joined.win_rate("a", "slow") == 0.5
    assert joined.win_rate("a", "b") == PAIR.win_rate("a", "b")


def test_a_table_that_lacks_an_estimator_is_printed_but_not_ranked():
    partial = records_of({"a": [0.9]}, "partial")
    assert "partial: 1 split of" in str(Comparison(PAIR.records + partial))
    assert Comparison(across_tables([[0.1, 0.2]] * 3).records + partial).ranking().n_tables == 3


def test_friedman_and_nemenyi_match_their_formulas():
    ranking = across_tables([[0.1, 0.2, 0.3, 0.4]] * 14).ranking()
    assert ranking.mean_ranks == {"a": 1, "b": 2, "c": 3, "d": 4}
    assert ranking.p_value == pytest.approx(stats.chi2.sf(14 * 3, 3))
    # 2.569 is the tabulated value for four estimators at 0.05.
    assert ranking.critical_difference == pytest.approx(2.569 * np.sqrt(4 * 5 / (6 * 14)), abs=1e-3)
    assert ranking.nemenyi("a", "c") < 0.05 < ranking.nemenyi("a", "b")
    assert ranking.groups == [["a", "b"], ["b", "c"], ["c", "d"]]


def test_two_estimators_get_a_sign_test_without_the_ties():
    ranking = across_tables([[0.1, 0.2]] * 6 + [[0.3, 0.3]]).ranking("kappa")
    assert list(ranking.mean_ranks) == ["a", "b"]
    assert ranking.p_value == pytest.approx(2 / 2**6)


def test_estimators_that_always_tie_are_one_group():
    tables = {"a": [0.1, 0.2, 0.3], "b": [0.3, 0.2, 0.1], "c": [0.2, 0.2, 0.2]}
    ranking = Comparison(records_of(tables, "one") + records_of(tables, "two")).ranking()
    assert (ranking.p_value, ranking.groups) == (1, [["a", "b", "c"]])


def test_the_text_is_an_aligned_table():
    assert str(PAIR).splitlines()[:4] == [
        "4 splits of 70 training and 30 test rows",
        "           error  brier          kappa  wins  trees    size      fit",
        "a  0.250 ± 0.065      -  0.750 ± 0.065   62%      5  2.0 kB  1.000 s",
        "b  0.225 ± 0.048      -  0.775 ± 0.048   38%      5  2.0 kB  1.000 s",
    ]


def test_names_stay_text_in_print_and_plot():
    result = across_tables([[0.1, 0.2, 0.3]] * 8, names=["\x1b[2Jwipe", r"$\nosuchsymbol$", "c"])
    assert "\x1b" not in str(result)
    assert "Friedman test: p = 0.00034" in str(result)
    figure = result.plot_ranking()
    figure.savefig(io.BytesIO())
    labels = [label.get_text() for label in figure.axes[0].get_yticklabels()]
    assert labels == [r"\x1b[2Jwipe  1.00", r"$\nosuchsymbol$  2.00", "c  3.00"]


def test_the_plot_has_a_bar_for_each_group():
    axes = across_tables([[0.1, 0.2, 0.3, 0.4]] * 14).plot_ranking().axes[0]
    assert [list(line.get_xdata()) for line in axes.lines if line.get_color() == "black"] == [[1, 2], [2, 3], [3, 4]]


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (PAIR.ranking, "two tables"),
        (lambda: PAIR.means("mse"), "no metric 'mse'"),
        (lambda: PAIR.win_rate("a", "z"), "no estimator 'z'"),
        (Comparison(PAIR.records * 2).means, "two records"),
        (lambda: across_tables([[0.1, 0.2]] * 3).ranking("brier"), "value for 'brier'"),
    ],
)
def test_a_question_without_an_answer_is_refused(ask, message):
    with pytest.raises(ValueError, match=message):
        ask()
