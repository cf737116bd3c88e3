from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from made_up import mixed_frame, thirds, waves
from sklearn.inspection import partial_dependence

import smoothforest as sf
from smoothforest.assessment.summarising import summarise
from smoothforest.columns.frames import as_data
from smoothforest.model.column_summary import pack_summary, unpack_summary


def forest():
    return sf.ForestRegressor(30, random_state=0)


def test_on_given_rows_an_effect_is_scikit_learns_partial_dependence():
    X, y = waves(150)
    model = forest().fit(X, y)
    effect = model.effect(0, X)
    assert effect.mean == pytest.approx(
        partial_dependence(model, X, [0], custom_values={0: effect.values})["average"][0]
    )


def test_a_loaded_model_gives_the_same_effects_which_are_near_those_on_the_real_rows(tmp_path):
    X, y = mixed_frame(300)
    model = forest().fit(X, y)
    model.save(tmp_path / "model.sf")
    for name in X:
        saved, real = sf.load(tmp_path / "model.sf").effect(name), model.effect(name, X)
        np.testing.assert_array_equal(saved.mean, model.effect(name).mean)
        assert saved.mean == pytest.approx(real.mean, abs=0.3)
    assert model.effect("soil").values.tolist() == ["clay", "loam", "sand"]
    assert model.effect("sown").values.dtype.kind == "M"
    with pytest.raises(ValueError, match="'dose', 'soil'"):
        model.effect("Dose")


def test_the_band_of_a_level_is_about_the_interval_of_its_mean():
    X = pd.DataFrame({"site": np.repeat(["common", "rare"], [380, 20])})
    y = 3.0 * (X.site == "rare") + np.random.default_rng(0).normal(size=400)
    effect = forest().fit(X, y, groups=np.arange(400)).effect("site")
    assert (effect.high - effect.low) / 2 == pytest.approx(1.96 / np.sqrt([380, 20]), rel=0.2)
    assert np.isnan(sf.OptimalTreesRegressor(20).fit(X, y).effect("site").low).all()


def test_classes_get_a_curve_each_and_levels_keep_a_natural_order():
    X, y = mixed_frame(150)
    X["plan"] = np.resize(["plan 10", "plan 9", "plan 1"], 150)
    effect = sf.ForestClassifier(20, random_state=0).fit(X, thirds(y)).effect("plan")
    assert effect.values.tolist() == ["plan 1", "plan 9", "plan 10"]
    assert effect.mean.sum(axis=1) == pytest.approx(1) and effect.low.min() >= 0
    assert pd.DataFrame(effect.table()).set_index(["value", "class"])["mean"]["plan 9", "high"] == effect.mean[1, 0]


def test_the_curve_of_a_spectral_channel_stays_with_the_data():
    rng = np.random.default_rng(0)
    fat, channels = rng.uniform(5, 45, 150), np.linspace(0, 1, 10)
    X = rng.normal(size=(150, 1)) + fat[:, None] / 500 * np.sin(6 * channels) + 1e-3 * rng.normal(size=(150, 10))
    model = sf.AutoForestRegressor(random_state=0).fit(X, fat)
    for effect in model.effect(2), model.effect(2, X):
        assert len(effect.moves_with) == 9 and effect.mean.min() > 15 and effect.mean.max() < 35


def summary_of(X):
    model = sf.ForestRegressor(1, max_depth=1).fit(X, np.arange(len(X)))
    return summarise(model.get_record().sample, model.get_model().schema), model.get_model().schema


def test_made_up_rows_have_the_tables_distributions_and_correlations():
    X = mixed_frame(500)[0]
    X["uptake"] = np.exp(X.dose.fillna(5) / 5 + np.random.default_rng(1).normal(0, 0.5, 500))
    summary, schema = summary_of(X)
    made_up, real = (pd.DataFrame(rows) for rows in (summary.made_up_rows(2000), schema.encode(as_data(X))))
    assert made_up.mean().tolist() == pytest.approx(real.mean().tolist(), rel=0.05)
    assert made_up.isna().mean().tolist() == pytest.approx(real.isna().mean().tolist(), abs=0.03)
    assert made_up.corr("spearman")[0][4] == pytest.approx(real.corr("spearman")[0][4], abs=0.1)
    assert summary.distribution(0)[1].sum() == pytest.approx(1)


def test_the_summary_of_a_wide_table_is_small():
    arrays, _ = pack_summary(summary_of(np.random.default_rng(0).normal(size=(60, 5000)))[0])
    assert sum(array.nbytes for array in arrays.values()) < 100 * 5000


@pytest.mark.parametrize("name", ["quantiles", "level_shares", "blank_shares", "loadings", "groups"])
def test_an_impossible_summary_is_refused(name):
    summary, schema = summary_of(mixed_frame()[0])
    spoilt = getattr(summary, name)[..., ::-1] + 7
    with pytest.raises(ValueError, match=r"its |share"):
        unpack_summary(*pack_summary(replace(summary, **{name: spoilt})), schema, 1)
