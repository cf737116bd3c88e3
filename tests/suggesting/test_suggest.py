"""`sf.suggest` as an experimenter uses it."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy.stats import qmc

import smoothforest as sf
from smoothforest.columns.messages import DataWarning

SQUARE = {"a": (0, 1), "b": (0, 1)}
FORECASTS = ["prediction", "low_90", "high_90"]


def square(count, seed=0):
    return pd.DataFrame(np.random.default_rng(seed).random((count, 2)).round(3), columns=["a", "b"])


def hill(runs):
    return 90 * np.exp(-4 * ((runs["a"] - 0.7) ** 2 + (runs["b"] - 0.3) ** 2))


def follow(runs, truth, rounds, **options):
    for seed in range(rounds):
        new = sf.suggest(runs, truth(runs), random_state=seed, **options)
        runs = pd.concat([runs, new[runs.columns]], ignore_index=True)
    return runs


@pytest.mark.parametrize("sign, goal", [(1, "max"), (-1, "min")])
def test_a_campaign_finds_the_top(sign, goal):
    runs = follow(square(5), lambda runs: sign * hill(runs), 10, space=SQUARE, goal=goal)
    assert hill(runs).max() > 89.5 and not runs.duplicated().any()
    assert (runs == runs.round(3)).all().all()


def test_a_campaign_hits_a_value():
    assert abs(hill(follow(square(6), hill, 6, space=SQUARE, goal=42)[6:]) - 42).min() < 0.3


def test_an_untried_level_is_tried():
    runs = square(8).assign(metal="Pd")
    space = SQUARE | {"metal": ["Pd", "Ni"]}
    runs = follow(runs, lambda runs: hill(runs) * np.where(runs["metal"] == "Ni", 1.1, 1), 10, space=space)
    assert runs["metal"][8:].value_counts()["Ni"] >= 3


def test_two_targets_spread_along_the_trade_off():
    def both(runs):
        return pd.DataFrame(
            {"gain": runs["a"] - (runs["b"] - 0.5) ** 2, "cost": runs["a"] ** 2 + (runs["b"] - 0.5) ** 2}
        )

    new = sf.suggest(square(14), both(square(14)), 6, goal=["max", "min"], space=SQUARE, random_state=0)
    assert list(new.columns[2:]) == [f"{name}_{each}" for name in ("gain", "cost") for each in FORECASTS]
    assert np.ptp(new["a"]) > 0.5 and abs(new["b"] - 0.5).median() < 0.1
    np.testing.assert_allclose(new["cost_prediction"], both(new)["cost"], atol=0.1)


def test_a_batch_keeps_apart_and_away_from_pending_runs():
    runs = square(15)
    first = sf.suggest(runs, hill(runs), 5, space=SQUARE, random_state=0)
    grown = pd.concat([runs, first], ignore_index=True)  # with its predictions
    second = sf.suggest(grown, hill(runs).reindex(grown.index), 5, space=SQUARE, random_state=0)
    assert list(second.columns) == ["a", "b", *FORECASTS]
    both = pd.concat([first, second])[["a", "b"]].to_numpy()
    assert np.linalg.norm(both[:, None] - both, axis=2)[np.triu_indices(10, 1)].min() > 0.045


def test_runs_are_repeated_only_if_repeats_show_noise():
    runs = pd.DataFrame({"dose": [1, 2, 3, 4] * 2})
    exact = np.array([1.0, 5, 6, 2] * 2)
    with pytest.raises(ValueError, match="All 4 possible runs are done or pending"):
        sf.suggest(runs, exact)
    assert sf.suggest(runs, exact + np.repeat([0.8, -0.8], 4), random_state=0)["dose"][0] in (2, 3)


def test_kinds_of_setting_keep_their_values_and_types():
    rng = np.random.default_rng(0)
    runs = pd.DataFrame(
        {
            "layers": rng.integers(1, 9, 12),
            "rate": 10.0 ** rng.integers(-5, 0, 12),
            "mesh": rng.choice([0.5, 2.0], 12),
            "dry": rng.random(12) < 0.5,
            "line": pd.Categorical(rng.choice([7, 30], 12)),
            "grade": pd.Categorical(rng.choice(["low", "high"], 12), ["low", "mid", "high"], ordered=True),
            "fixed": 2.5,
        }
    )
    before, space = runs.copy(), {"mesh": [0.5, 1, 2], "grade": ["mid", "high"]}
    new = sf.suggest(runs, rng.random(12), 8, space=space, constraint=lambda f: f.dry | (f.line == 7), random_state=0)
    pd.testing.assert_frame_equal(runs, before)
    assert new["layers"].dtype == np.int64 and new["dry"].dtype == bool and (new["fixed"] == 2.5).all()
    assert set(new["mesh"]) <= {0.5, 1, 2} and set(new["line"]) <= {7, 30} and set(new["grade"]) <= {"mid", "high"}
    assert (new["dry"] | (new["line"] == 7)).all() and new["rate"].between(1e-5, 0.1).all() and new["rate"].min() < 1e-3
    assert ((new["low_90"] >= 0) & (new["low_90"] <= new["prediction"]) & (new["high_90"] <= 1)).all()


def test_the_frame_is_of_the_callers_library():
    runs, y = square(9).assign(kind=list("xyz") * 3, count=[1, 2, 5] * 3), hill(square(9)).to_numpy()
    own = pl.DataFrame(runs.to_dict("list"), schema_overrides={"kind": pl.Enum(list("xyz")), "count": pl.Int8})
    new = sf.suggest(own, pl.Series(y), 2, constraint=lambda frame: frame["a"] < 0.5, random_state=0)
    assert len(pl.concat([own, new.select(own.columns)])) == 11
    assert isinstance(sf.suggest(pa.table(runs.to_dict("list")), y), pa.Table)
    of_array = sf.suggest(square(9).to_numpy(), list(y), space={0: (2, 3)}, constraint=lambda frame: frame[1] > 0.5)
    assert of_array[0][0] >= 2 and of_array[1][0] > 0.5


def test_the_best_run_on_a_constraints_edge_is_found():
    runs = follow(
        square(6) / 2, lambda runs: runs["a"] * runs["b"], 6, space=SQUARE, constraint=lambda f: f.a + f.b <= 1
    )
    assert (runs.sum(axis=1) <= 1).all() and (runs["a"] * runs["b"]).max() > 0.247


def test_a_mixture_keeps_its_sum_or_is_warned_of():
    runs = pd.DataFrame(np.random.default_rng(0).multinomial(100, [0.3, 0.3, 0.4], 9), columns=list("abc"))
    new = sf.suggest(runs, runs["a"] * runs["b"], 3, constraint=lambda frame: frame.sum(axis=1) == 100, random_state=0)
    assert (new[list("abc")].sum(axis=1) == 100).all()
    with pytest.warns(DataWarning, match="add up to about 100"):
        sf.suggest(runs, runs["a"] * runs["b"])


def test_candidates_are_matched_by_name_and_bring_their_labels():
    offered = square(40).assign(id=[f"C{index}" for index in range(40)])
    with pytest.warns(DataWarning, match="Not taken for settings: 'id'"):
        new = sf.suggest(offered[:10], hill(offered[:10]), 30, candidates=offered[["id", "b", "a"]], random_state=0)
    assert len(new.merge(offered[10:])) == 30 and hill(new)[:3].max() == hill(offered[10:]).max()


def test_spare_numbered_rows_are_not_runs_and_a_counting_setting_is_kept():
    runs = square(8).reindex(range(30)).assign(run=range(1, 31))
    with pytest.warns(DataWarning, match="Not taken for settings: 'run'\\."):
        new = sf.suggest(runs, hill(runs), random_state=0)
    assert new["a"][0] == sf.suggest(square(8), hill(square(8)), random_state=0)["a"][0]
    with pytest.warns(DataWarning, match="'dose' counts 1, 2, 3"):
        assert sf.suggest(square(8).assign(dose=range(1, 9)), hill(square(8)))["dose"][0] <= 8


def test_first_runs_fill_the_space():
    first = sf.suggest(None, None, 12, space=SQUARE | {"metal": ["Pd", "Ni", "Cu"]}, random_state=0)
    assert first["metal"].value_counts().tolist() == [4, 4, 4] and first[FORECASTS].isna().all().all()
    hypercubes = [qmc.discrepancy(qmc.LatinHypercube(2, seed=seed).random(12)) for seed in range(20)]
    assert qmc.discrepancy(first[["a", "b"]]) < np.median(hypercubes)
    corner = square(3) / 10
    assert sf.suggest(corner, [1, 2, None], 3, space=SQUARE, random_state=0)[["a", "b"]].max(axis=1).min() > 0.4
    assert sf.suggest(square(0), [], 2, space=SQUARE).shape == sf.suggest(square(9), np.ones(9), 2).shape == (2, 5)


def test_units_and_repeated_calls_change_nothing():
    runs, offered = square(12), square(200, 1)
    plain = sf.suggest(runs, hill(runs), 3, candidates=offered, random_state=0)
    scaled = sf.suggest(runs * 1e-9, hill(runs) * 1e6 + 1e9, 3, candidates=offered * 1e-9, random_state=0)
    np.testing.assert_allclose(scaled["a"] * 1e9, plain["a"])
    pd.testing.assert_frame_equal(*(sf.suggest(runs, hill(runs), random_state=1) for _ in range(2)))


def test_a_lone_great_run_is_followed_up():
    runs, y = square(20), np.random.default_rng(0).random(20)
    y[3] = 85
    new = sf.suggest(runs, y, random_state=0)
    assert abs(new[["a", "b"]] - runs.loc[3]).min().min() < 0.05 and new["high_90"][0] > 50


@pytest.mark.parametrize(
    "options, message",
    [
        ({"space": {"a": (1, 0)}}, "range of 'a' is empty"),
        ({"space": {"a": (0, np.inf)}}, "two finite ends"),
        ({"space": {"a": []}}, "allows no value"),
        ({"space": {"a": 3}}, "tuple or a list"),
        ({"space": {"c": (0, 1)}}, "names 'c'"),
        ({"constraint": lambda frame: frame["a"] > 2}, "rules out all"),
        ({"constraint": lambda frame: frame["a"]}, "one boolean for each row"),
        ({"candidates": square(8)}, "All 8 possible runs are done"),
        ({"candidates": square(9), "n": 2}, "only 1 of the 9"),
        ({"candidates": square(0)}, "no candidates"),
        ({"candidates": square(9)[["a"]]}, "lack 'b'"),
        ({"candidates": square(9), "space": {"a": (5, 6)}}, "No candidate lies within"),
        ({"goal": "best"}, "A goal must be"),
        ({"goal": None}, "A goal must be"),
        ({"goal": ["max", "min"]}, "2 goals for 1"),
        ({"n": 0}, "n must be"),
        ({"y": [1, 2]}, "8 runs, but y has 2"),
        ({"y": [np.inf] * 8}, "finite numbers"),
        ({"y": square(8)["a"]}, "also a column of X"),
        ({"X": None, "y": None}, "no setting to choose"),
    ],
)
def test_bad_input_is_named(options, message):
    with pytest.raises(ValueError, match=message):
        sf.suggest(**{"X": square(8), "y": hill(square(8))} | options)
