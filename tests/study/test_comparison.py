"""What sf.compare fits, on which rows, and what it measures."""

import json
from typing import ClassVar

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn import metrics
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.datasets import make_classification, make_friedman1
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.ensemble import AdaBoostClassifier, GradientBoostingRegressor, RandomForestRegressor
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeRegressor

import smoothforest as sf
from smoothforest.columns.frames import as_data
from smoothforest.columns.schema import DataWarning

X, y = make_friedman1(80, 5, noise=1, random_state=0)
ROW_NUMBERS = np.arange(100.0)[:, None]


class Spy(ClassifierMixin, BaseEstimator):
    """Notes the row numbers, which are its first column, that it is trained and tested on."""

    calls: ClassVar[list[dict]] = []

    def __init__(self, random_state=None):
        self.random_state = random_state

    def fit(self, X, y, groups=None):
        self.classes_ = np.unique(y)
        self.calls.append({"train": X[:, 0].astype(int), "groups": groups, "seed": self.random_state})
        return self

    def predict(self, X):
        self.calls[-1]["test"] = X[:, 0].astype(int)
        return self.classes_[np.zeros(len(X), int)]


@pytest.fixture
def calls():
    Spy.calls.clear()
    return Spy.calls


def test_estimators_share_splits_that_are_stratified_and_differ(calls):
    labels = np.arange(100) < 20
    sf.compare({"a": Spy(), "b": Spy()}, ROW_NUMBERS, labels, n_splits=4)
    for first, second in zip(calls[::2], calls[1::2], strict=True):
        assert np.array_equal(first["train"], second["train"])
        assert sorted([*first["train"], *first["test"]]) == list(range(100))
        assert (len(first["train"]), labels[first["train"]].sum()) == (70, 14)
    assert len({frozenset(call["train"]) for call in calls}) == 4


def test_groups_stay_on_one_side_and_reach_the_estimator(calls):
    groups = np.array([f"specimen {row // 5}" for row in range(100)])
    labels = np.arange(100) < 50
    sf.compare({"spy": Spy()}, ROW_NUMBERS, labels, groups=groups, train_size=50, n_splits=4)
    for call in calls:
        assert not set(groups[call["train"]]) & set(groups[call["test"]])
        assert (len(call["train"]), labels[call["train"]].sum()) == (50, 25)
        assert len(set(zip(call["groups"], groups[call["train"]], strict=True))) == len(set(call["groups"])) == 10


def test_pasted_copies_do_not_flatter_a_model_that_memorises():
    noise = np.random.default_rng(0).normal(size=(50, 4)).repeat(4, axis=0)
    result = sf.compare({"nearest": KNeighborsRegressor(1)}, noise[:, :3], noise[:, 3], n_splits=5)
    assert result.means("r2")["nearest"] < 0


def test_sizes_are_shares_or_rows():
    result = sf.compare({"mean": DummyRegressor()}, X, y, train_size=[10, 0.5, 70], test_size=20, n_splits=1)
    assert [(record["n_train"], record["n_test"]) for record in result.records] == [(10, 20), (40, 20), (70, 10)]


def test_unseeded_estimators_get_a_seed_per_split_and_seeded_ones_keep_theirs(calls):
    unseeded = make_pipeline(Spy())
    sf.compare({"unseeded": unseeded, "seeded": Spy(7)}, ROW_NUMBERS, np.arange(100) % 2, n_splits=3)
    assert len({call["seed"] for call in calls[::2]} - {None}) == 3
    assert {call["seed"] for call in calls[1::2]} == {7}
    assert unseeded[0].random_state is None


def test_a_longer_run_extends_a_shorter_one_and_another_seed_does_not():
    forest = {"forest": sf.ForestRegressor(5)}
    short = sf.compare(forest, X, y, n_splits=2).values()
    longer = sf.compare(forest, {"other": (X[:40], y[:40]), "same": (X, y)}, n_splits=4, train_size=[20, 0.7])
    assert np.array_equal(longer.select(table="same", train_size=0.7).values()[:2], short)
    assert not np.isin(sf.compare(forest, X, y, n_splits=2, random_state=1).values(), short).any()


@pytest.mark.parametrize(("n_classes", "positive"), [(2, None), (2, "a"), (3, None), (3, "b")])
def test_class_scores_are_those_of_scikit_learn(calls, n_classes, positive):
    features, codes = make_classification(100, 6, n_informative=4, n_classes=n_classes, flip_y=0.2, random_state=0)
    features, labels = np.column_stack([ROW_NUMBERS, features]), np.array(list("abc"))[codes]
    model = LogisticRegression(max_iter=1000)
    record = sf.compare({"model": model, "spy": Spy()}, features, labels, n_splits=1, positive_class=positive).records[
        0
    ]
    train, test = calls[0]["train"], calls[0]["test"]
    truth, predicted = labels[test], model.fit(features[train], labels[train]).predict(features[test])
    squares = ((model.predict_proba(features[test]) - (truth[:, None] == model.classes_)) ** 2).sum(axis=1)
    positives = [positive] if positive else ["b"] if n_classes == 2 else None
    assert record["error"] == pytest.approx(1 - metrics.accuracy_score(truth, predicted))
    assert record["brier"] == pytest.approx(squares.mean() / (2 if n_classes == 2 else 1))
    assert record["sensitivity"] == metrics.recall_score(truth, predicted, labels=positives, average="macro")
    assert record["kappa"] == pytest.approx(metrics.cohen_kappa_score(truth, predicted))


def test_regression_scores_are_on_unseen_rows():
    result = sf.compare({"tree": DecisionTreeRegressor(), "ridge": Ridge(1e-9)}, X, 3 * X[:, 0], n_splits=2)
    assert result.means("mse")["ridge"] < 1e-12 < result.means("mse")["tree"]
    assert result.means("r2")["ridge"] == pytest.approx(1)


def test_a_classifier_without_probabilities_lacks_only_the_brier_score():
    record = sf.compare({"svm": LinearSVC()}, X, y > 14, n_splits=1).records[0]
    assert [name for name in ("error", "brier", "sensitivity", "kappa") if np.isnan(record[name])] == ["brier"]


def test_rare_classes_are_scored_even_when_training_lacks_them():
    labels = np.repeat(["common", "pair", "single"], [77, 2, 1])
    result = sf.compare({"prior": DummyClassifier()}, X, labels, n_splits=10, train_size=0.5)
    assert np.isfinite(result.values("brier")).all()
    assert result.values("error").max() == 2 / 40


def test_trees_are_counted_inside_wrappers():
    estimators = {
        "ours": sf.ForestRegressor(7),
        "searched": GridSearchCV(RandomForestRegressor(3), {"max_depth": [2]}, cv=2),
        "piped": make_pipeline(FunctionTransformer(lambda X: X), GradientBoostingRegressor(n_estimators=4)),
        "ridge": Ridge(),
    }
    result = sf.compare(estimators, X, y, n_splits=1)
    np.testing.assert_equal(result.values("trees"), [[7, 3, 4, np.nan]])
    assert result.means("bytes")["ours"] > result.means("bytes")["ridge"] > 0


def test_every_kind_of_table_gives_the_same_scores():
    columns = {"size": X[:, 3], "kind": np.where(X[:, 0] > 0.5, "big", "small").tolist()}
    frame = pd.DataFrame(columns, index=np.arange(80)[::-1])
    tables = [frame, pl.DataFrame(columns), as_data(frame), frame.to_numpy(), frame.to_numpy().tolist()]
    target = pd.Series(y, frame.index)
    scores = [sf.compare({"forest": sf.ForestRegressor(5)}, table, target, n_splits=2).values() for table in tables]
    assert all(np.array_equal(each, scores[0]) for each in scores)


def test_a_frame_with_numbered_columns_works():
    scores = [sf.compare({"ridge": Ridge()}, table, y, n_splits=2).values() for table in (X, pd.DataFrame(X))]
    np.testing.assert_allclose(*scores)


def test_rows_without_a_target_are_left_out():
    with pytest.warns(DataWarning, match="10 of 80 rows have no target"):
        result = sf.compare({"ridge": Ridge()}, X, np.where(np.arange(80) < 10, np.nan, y), n_splits=2)
    assert np.array_equal(result.values(), sf.compare({"ridge": Ridge()}, X[10:], y[10:], n_splits=2).values())


def test_a_warning_of_every_fit_is_given_once():
    frame = pd.DataFrame({"size": X[:, 3], "name": [f"s{row}" for row in range(80)]})
    with pytest.warns(DataWarning, match="identifier") as caught:
        sf.compare({"forest": sf.ForestRegressor(3)}, frame, y, n_splits=4)
    assert len(caught) == 1


def test_records_are_plain_data():
    records = sf.compare({"forest": sf.ForestRegressor(3)}, X, y, n_splits=2, train_size=np.array([20, 40])).records
    assert json.loads(json.dumps(records)) == records


def test_progress_shows_on_a_terminal_only(capsys, monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    for is_terminal, progress, is_shown in (("0", True, False), ("1", False, False), ("1", True, True)):
        monkeypatch.setenv("TTY_COMPATIBLE", is_terminal)
        sf.compare({"mean": DummyRegressor()}, X, y, n_splits=3, progress=progress)
        out, err = capsys.readouterr()
        assert not out
        assert "3/3" in err if is_shown else not err


def test_a_failed_fit_names_its_estimator_and_table():
    with pytest.raises(ValueError, match="'broken' on split 0 of table 'plant'"):
        sf.compare({"fine": Ridge(), "broken": Ridge(-1)}, {"plant": (X, y)})


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"estimators": [Ridge()]}, "dict from names"),
        ({"estimators": {"ridge": Ridge}}, "'ridge' must be an instance"),
        ({"estimators": {"a": Ridge(), "b": LinearSVC()}}, r"only these classify: \['b'\]"),
        ({"estimators": {"svm": LinearSVC()}, "y": np.ones(80)}, "one class"),
        ({"estimators": {"svm": LinearSVC()}, "y": y > 14, "positive_class": "yes"}, "not a class"),
        ({"y": None}, "y is missing"),
        ({"y": y[:5]}, "one value for each of the 80 rows"),
        ({"X": {"plant": (X, y)}}, "no other y"),
        ({"X": {"plant": (X, y[:5])}, "y": None}, "table 'plant'"),
        ({"groups": np.ones(80)}, "single row or group"),
        ({"train_size": 80}, "leaves no row"),
        ({"train_size": 1.0}, "share between 0 and 1"),
        ({"train_size": []}, "empty"),
        ({"test_size": 0}, "test_size"),
        ({"n_splits": 0}, "n_splits"),
        ({"random_state": None}, "random_state"),
    ],
)
def test_bad_input_is_refused_by_name(change, message):
    with pytest.raises((TypeError, ValueError), match=message):
        sf.compare(**{"estimators": {"ridge": Ridge()}, "X": X, "y": y} | change)


def test_groups_do_not_stop_an_estimator_that_cannot_take_them():
    boosted = AdaBoostClassifier(n_estimators=1)
    estimators = {"alone": boosted, "search": GridSearchCV(boosted, {}, cv=2), "pipeline": make_pipeline(boosted)}
    assert (
        len(sf.compare(estimators, ROW_NUMBERS, np.arange(100) > 40, groups=np.arange(100) // 5, n_splits=1).records)
        == 3
    )


def test_groups_reach_into_pipelines_and_searches(calls):
    groups = np.arange(100) // 5
    search = GridSearchCV(make_pipeline(FunctionTransformer(), Spy()), {"spy__random_state": [0]}, cv=2)
    sf.compare({"search": search}, ROW_NUMBERS, np.arange(100) % 2, groups=groups, train_size=50, n_splits=1)
    assert len(calls) == 3
    for call in calls:
        assert call["groups"].tolist() == groups[call["train"]].tolist()
        assert set(np.bincount(call["groups"])) == {0, 5}  # the search's own folds keep them whole
