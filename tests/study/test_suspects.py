import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_breast_cancer, load_diabetes, load_wine

import smoothforest as sf
from smoothforest.study.suspects import suspects

pytestmark = pytest.mark.filterwarnings("ignore::smoothforest.columns.schema.DataWarning")
RNG = np.random.default_rng(0)
X, Y = pd.DataFrame(RNG.normal(size=(200, 5)), columns=list("abcde")), RNG.normal(size=200)
LABELS, SPECIMENS = RNG.choice(["x", "y", "z"], 200), np.repeat(np.arange(50), 4)


def notes_on(table, y, **options):
    estimator = sf.ForestClassifier if np.asarray(y).dtype.kind == "U" else sf.ForestRegressor
    return suspects(estimator(1, max_depth=1).fit(table, y, **options), "t")


@pytest.mark.parametrize("load", [load_breast_cancer, load_diabetes, load_wine])
def test_sound_tables_raise_no_suspicion(load):
    assert notes_on(*load(return_X_y=True)) == []


def test_repeats_that_chance_explains_raise_no_suspicion():
    votes = np.random.default_rng(0).integers(2, size=(200, 3))
    assert notes_on(votes, np.where(votes.sum(axis=1) > 1, "yes", "no")) == []
    assert notes_on(np.random.default_rng(0).integers(12, size=(300, 2)), np.resize(Y, 300) + np.arange(300)) == []


def test_a_strong_predictor_is_not_called_a_copy():
    assert notes_on(X, X.a + 0.05 * Y) == []


@pytest.mark.parametrize(
    ("y", "words"),
    [
        (np.full(200, 2.5), "has a single value"),
        (["x"] * 200, "has a single value"),
        (np.random.default_rng(0).permutation(200) + 1001, "looks like an identifier"),
        ([f"s{row}" for row in range(200)], "looks like an identifier"),
    ],
)
def test_a_wrong_target_is_named(y, words):
    (note,) = notes_on(X, y)
    assert f"The target 't' {words}" in note


@pytest.mark.parametrize(
    ("y", "copy"),
    [
        (Y, Y),
        (Y, 32 - 1.8 * Y),
        (Y, np.exp(Y)),
        (Y, Y.round(1)),
        (Y, np.where(X.a > 1, np.nan, Y)),
        (LABELS, pd.Series(LABELS).map({"x": "one", "y": "two", "z": "three"})),
        (LABELS, pd.Series(LABELS).map({"x": 7, "y": 2, "z": 5})),
    ],
)
def test_a_copy_of_the_target_is_found_in_any_units_or_labels(y, copy):
    (note,) = notes_on(X.assign(leak=copy), y)
    assert "copy of column 'leak'" in note


@pytest.mark.parametrize("noise", [0.001, 0.01, 0.05])
def test_replicates_are_noticed_unless_they_are_grouped(noise):
    table = (X.iloc[SPECIMENS].reset_index(drop=True) + noise * X).assign(repeat=np.arange(200) % 4)
    (note,) = notes_on(table, Y[SPECIMENS])
    assert "look like replicates of" in note and "left out together" in note
    assert notes_on(table, Y[SPECIMENS], groups=SPECIMENS) == []


def test_pasted_copies_are_counted_and_groups_that_part_them_are_a_leak():
    (note,) = notes_on(X.iloc[SPECIMENS], Y[SPECIMENS])
    assert "150 of 200 rows are copies" in note and "do not flatter" in note
    assert "too optimistic" in notes_on(X.iloc[SPECIMENS], Y[SPECIMENS], groups=np.arange(200) % 7)[0]


def test_identifier_and_constant_columns_are_named():
    serial, unused, constant = notes_on(X.assign(row=range(200), name=[f"s{row}" for row in range(200)], k=0.1), Y)
    assert "'row'" in serial and "'name'" in unused and "'k'" in constant


def test_rare_classes_are_named_with_their_counts():
    (note,) = notes_on(X, ["yes"] * 100 + ["no"] * 97 + ["Yes", "Yes", "no "])
    assert "'Yes' (2) and 'no ' (1)" in note


def test_notes_stay_short_and_hold_no_control_characters():
    (note,) = notes_on(X.assign(**{f"\x1b[2J{index}": 1 for index in range(50)}), Y)
    assert note.isprintable() and "and 43 more" in note


@pytest.mark.parametrize(
    ("y", "column", "words"),
    [
        (LABELS, np.where(LABELS == "y", np.nan, Y), "marked almost exactly by the blanks in column 'leak'"),
        (LABELS, np.where(LABELS == "y", Y, np.nan), "marked almost exactly by the blanks in column 'leak'"),
        (np.where(Y > 0.5, "yes", "no"), Y, "all but decided by column 'leak'"),
        (LABELS, np.char.add(np.r_[["x", "z"], LABELS[2:]], np.resize(["1", "2"], 200)), "all but decided by column"),
        (Y, Y + 0.01 * X.a, "all but decided by column 'leak'"),
    ],
)
def test_a_column_that_all_but_decides_the_target_is_named(y, column, words):
    (note,) = notes_on(X.assign(leak=column), y)
    assert words in note


def test_a_file_sorted_by_class_gives_nothing_away():
    assert notes_on(X.assign(batch=np.arange(200) % 2), np.sort(LABELS)) == []


@pytest.mark.parametrize("name", ["subject", "plot"])
def test_a_column_of_subjects_asks_for_groups_and_a_dose_does_not(name):
    table, y = X.assign(**{name: SPECIMENS + 101}), Y[SPECIMENS] + 0.7 * Y[::-1]
    (note,) = notes_on(table, y)
    assert f"{name!r} looks like the code of a subject" in note and "--groups" in note
    assert notes_on(table, y, groups=SPECIMENS) == notes_on(table, Y) == []
    assert notes_on(X.assign(dose=SPECIMENS), SPECIMENS / 10 + Y) == []


def test_given_groups_raise_no_false_alarm():
    answers = np.random.default_rng(0).integers(5, size=(20, 6))[np.arange(200) % 20]
    assert notes_on(answers, np.resize(Y[:20].round(), 200), groups=SPECIMENS) == []  # other subjects, equal rows
    assert notes_on(X, LABELS, groups=np.arange(200) % 4) == []
    (note,) = notes_on(X, np.where(np.arange(200) % 8, LABELS, "local"), groups=np.arange(200) % 4)
    assert "A single group has all the rows of the class 'local'" in note


def test_targets_that_the_fit_set_aside_are_named():
    model = sf.ForestRegressor(1, max_depth=1).fit(X, Y)
    model.wild_rows_ = np.array([3, 17])
    assert "in rows 3 and 17 (counting from 0)" in suspects(model)[0]
    assert "in line 5 and line 19," in suspects(model, places=[f"line {row + 2}" for row in range(200)])[0]
