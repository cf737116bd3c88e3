"""What is particular to each estimator."""

import numpy as np
import oracle
import pytest
from made_up import classifier, coverage, mixed_frame, regressor, thirds, waves
from scipy.optimize import minimize
from sklearn.cross_decomposition import PLSRegression
from sklearn.frozen import FrozenEstimator

import smoothforest as sf

(X, Y), (NEW_X, NEW_Y) = waves(150, noise=0.2), waves(1000, 1, noise=0.2)


def error(model, X=NEW_X, y=NEW_Y):
    return np.mean((model.predict(X) - y) ** 2)


def brier(model, labels):
    return np.mean(((model.predict_proba(NEW_X) - (labels[:, None] == model.classes_)) ** 2).sum(axis=1))


@pytest.mark.parametrize("objective", ["ensemble", "tree"])
@pytest.mark.parametrize("kernel", ["gaussian", "hypsec"])
@pytest.mark.parametrize("bandwidth", ["shared", "per_feature", "per_tree", "per_tree_feature"])
def test_every_variant_of_smoothing_beats_its_own_forest(bandwidth, kernel, objective):
    options = {"bandwidth": bandwidth, "kernel": kernel, "objective": objective}
    forest = regressor("Forest", n_estimators=20)
    model = sf.SmoothedForestRegressor(forest, **options).fit(X, Y)
    assert error(model) < error(forest.fit(X, Y))
    relative = model.bandwidths_ / X.std(axis=0)
    assert relative.shape == ((20, 3) if "tree" in bandwidth else (3,))
    assert (np.ptp(relative, axis=-1).max() > 1e-9) == ("feature" in bandwidth)

    labels, forest = thirds(np.append(Y, NEW_Y)), classifier("Forest", n_estimators=20)
    smoothed = sf.SmoothedForestClassifier(forest, **options).fit(X, labels[:150])
    assert brier(smoothed, labels[150:]) < brier(forest.fit(X, labels[:150]), labels[150:])


def test_a_column_that_does_not_matter_gets_the_widest_bandwidth():
    assert regressor("SmoothedForest").fit(X, Y).bandwidths_.argmax() == 2


@pytest.mark.parametrize("kernel", ["gaussian", "hypsec"])
def test_fixed_bandwidths_are_in_standard_deviations(kernel):
    forest = regressor("Forest", n_estimators=3).fit(X, Y)
    frozen = {"forest": FrozenEstimator(forest), "rows": "training", "calibrate": False, "kernel": kernel}
    model = sf.SmoothedForestRegressor(bandwidth=[0.1, 0.5, 0], **frozen).fit(X, Y)
    np.testing.assert_allclose(model.bandwidths_, X.std(axis=0) * [0.1, 0.5, 0])
    expected = oracle.smoothed_tree_values(forest.model_.ensemble.trees, NEW_X, [model.bandwidths_] * 3, kernel)
    np.testing.assert_allclose(model.predict(NEW_X), expected.mean(axis=0)[:, 0], atol=1e-7 * np.ptp(Y))
    sharp = sf.SmoothedForestRegressor(bandwidth=1e-12, **frozen).fit(X, Y)
    np.testing.assert_allclose(sharp.predict(NEW_X), forest.predict(NEW_X))


@pytest.mark.parametrize("classes", [None, 2, 3])
@pytest.mark.parametrize(
    ("method", "options"),
    [
        ("SmoothedForest", {}),
        ("SmoothedForest", {"calibrate": False}),
        ("AutoForest", {}),
        ("AutoForest", {"max_trees": 5}),
    ],
)
def test_gradients_are_in_the_users_units(method, options, classes):
    units = np.array([1e-3, 1, 1e4])
    if classes is None:
        model = regressor(method, **options).fit(X * units, Y * 50)
    else:
        model = classifier(method, **options).fit(X * units, thirds(Y) if classes == 3 else Y > 0.5)
    at, predict = NEW_X[:40] * 1.2, model.predict_proba if classes else model.predict
    expected = oracle.finite_differences(lambda rows: predict(rows * units), at, 1e-4)
    found = model.predict_gradient(at * units) * (units[:, None] if classes else units)
    np.testing.assert_allclose(found, expected, atol=1e-3 * np.abs(expected).max())


@pytest.mark.parametrize("method", ["SmoothedForest", "AutoForest"])
def test_an_optimiser_follows_the_gradient_to_the_optimum(method):
    model = regressor(method).fit(X[:, :2], ((X[:, :2] - [0.5, -0.5]) ** 2).sum(axis=1) + Y - waves(150, noise=0)[1])
    ends = [
        minimize(
            lambda x: model.predict([x])[0], start, jac=lambda x: model.predict_gradient([x])[0], bounds=[(-2, 2)] * 2
        )
        for start in ([-1.5, 1.5], [1.5, 1.0], [-1.0, -1.5])
    ]
    assert np.median([np.abs(end.x - [0.5, -0.5]).max() for end in ends]) < 0.5


def test_categories_and_blanks_have_no_gradient():
    frame, y = mixed_frame()
    for method in "SmoothedForest", "AutoForest":
        gradient = regressor(method).fit(frame, y).predict_gradient(frame)
        assert not gradient[:, 1].any() and not gradient[frame["dose"].isna(), 0].any()
        assert 0.3 < gradient[:, 2].mean() * 86400 * 200 < 1.5


@pytest.mark.parametrize("assessment", ["oob", "subbag", "holdout"])
def test_optimal_trees_keep_a_few_trees_and_show_how(assessment):
    model = sf.OptimalTreesClassifier(assessment=assessment, random_state=0).fit(X, thirds(Y))
    selection = model.selection_
    assert (
        sorted(selection.ranking) == list(range(1500)) and (np.diff(selection.errors[selection.ranking]) > -1e-9).all()
    )
    assert len(selection.candidates) == 300 and 3 < len(selection.kept) == model.n_trees_ < 100
    assert model.score(NEW_X, thirds(NEW_Y)) > 0.65
    assert (
        sf.SmoothedForestClassifier(FrozenEstimator(model), rows="training").fit(X, thirds(Y)).n_trees_
        == model.n_trees_
    )


@pytest.mark.parametrize("assessment", ["oob", "subbag"])
def test_optimal_trees_do_not_stall_on_a_noisy_target(assessment):
    X, y = waves(4000, noise=2)
    model = sf.OptimalTreesClassifier(assessment=assessment, random_state=0).fit(X[:1000], y[:1000] > 0.7)
    forest = classifier("Forest").fit(X[:1000], y[:1000] > 0.7)
    assert model.selection_.head_start == 10 and model.n_trees_ > 20
    assert model.score(X[1000:], y[1000:] > 0.7) > forest.score(X[1000:], y[1000:] > 0.7) - 0.02


def test_class_weights_shift_the_votes():
    labels, options = Y > 1.5, {"min_samples_leaf": 10}
    plain = classifier("Forest", **options).fit(X, labels).predict_proba(NEW_X)[:, 1].mean()
    for weights in "balanced", {True: 5, False: 1}:
        assert (
            classifier("Forest", class_weight=weights, **options).fit(X, labels).predict_proba(NEW_X)[:, 1].mean()
            > plain
        )


def test_auto_beats_a_forest_on_curves_and_lines():
    for y, new_y in (Y, NEW_Y), (X @ [1, 2, 3] + Y / 9, NEW_X @ [1, 2, 3] + NEW_Y / 9):
        auto, forest = regressor("AutoForest").fit(X, y), regressor("Forest").fit(X, y)
        assert error(auto, y=new_y) < 0.6 * error(forest, y=new_y)
    assert sum(auto.member_shares_.values()) == pytest.approx(1)


@pytest.mark.parametrize("seed", range(3))
def test_gradients_on_a_plane_do_not_spike_where_rows_cluster(seed):
    rng = np.random.default_rng(seed)
    X = rng.random((30, 2))
    model = regressor("AutoForest").fit(X, X @ [10, 3] + 0.1 * rng.normal(size=30))
    np.testing.assert_allclose(model.predict_gradient(rng.uniform(0.05, 0.95, (500, 2)))[:, 0], 10, rtol=0.3)


def test_auto_matches_partial_least_squares_on_spectra():
    rng, wavelengths = np.random.default_rng(0), np.linspace(0, 1, 100)
    peaks = np.exp(-(((wavelengths - rng.random((8, 1))) / rng.uniform(0.05, 0.25, (8, 1))) ** 2))
    amounts, baseline = rng.random((650, 8)), rng.lognormal(size=(650, 1)) * (1 + 0.3 * wavelengths)
    X, y = (
        0.3 * amounts @ peaks + baseline + rng.normal(0, 1e-4, (650, 100)),
        40 * amounts[:, 0] + rng.normal(0, 0.5, 650),
    )
    auto, least_squares = (each.fit(X[:150], y[:150]) for each in (regressor("AutoForest"), PLSRegression(9)))
    assert error(auto, X[150:], y[150:]) < 1.2 * error(least_squares, X[150:], y[150:])


def test_auto_predicts_near_the_mean_on_pure_noise():
    spreads = []
    for seed in range(5):
        y = np.random.default_rng(seed + 9).normal(size=150)
        values = regressor("AutoForest").fit(X, y).predict(NEW_X) - y.mean()
        shares = classifier("AutoForest").fit(X, y > 0.5).predict_proba(NEW_X)[:, 1] - np.mean(y > 0.5)
        spreads.append([np.mean(values**2) / y.var(), np.mean(shares**2) / np.var(y > 0.5)])
    assert np.mean(spreads, axis=0).max() < 0.04


@pytest.mark.parametrize("max_trees", [None, "auto"])
def test_one_wild_target_does_not_ruin_auto(max_trees):
    wild = np.where(np.arange(150) == 3, 100 * Y.std(), Y)
    assert error(regressor("AutoForest", max_trees=max_trees).fit(X, wild)) < error(regressor("Forest").fit(X, Y))


@pytest.mark.parametrize("noise", [0, 0.1])
def test_auto_stays_near_a_forest_on_steps(noise):
    def steps(X):
        return (X[:, 0] > 0.3) + 2.0 * (X[:, 1] > -0.5) * (X[:, 2] > 0)

    errors = []
    for seed in range(4):
        X = waves(200, seed + 2)[0]
        y = steps(X) + np.random.default_rng(seed).normal(0, noise, 200)
        models = regressor("AutoForest"), sf.ForestRegressor(random_state=0)
        errors.append([error(model.fit(X, y), y=steps(NEW_X)) + noise**2 for model in models])
    auto, forest = np.mean(errors, axis=0)
    assert auto < 1.25 * forest


def test_auto_assesses_rows_beyond_those_of_its_ridge(monkeypatch):
    monkeypatch.setattr("smoothforest.blending.refitted._MOST_ROWS", 100)
    groups = np.arange(150) // 3
    assert error(regressor("AutoForest").fit(X, Y, groups=groups)) < error(regressor("Forest").fit(X, Y))
    assert classifier("AutoForest").fit(X, thirds(Y)).score(NEW_X, thirds(NEW_Y)) > 0.75


@pytest.mark.parametrize("max_trees", [1, 10, "auto"])
def test_a_few_trees_imitate_the_blend(max_trees):
    whole, few = regressor("AutoForest").fit(X, Y), regressor("AutoForest", max_trees=max_trees).fit(X, Y)
    assert few.n_trees_ <= (100 if max_trees == "auto" else max_trees) and error(few) < 1.15 * error(whole)
    low, high = few.predict_interval(NEW_X).T
    assert 0.85 < np.mean((low < NEW_Y) & (high > NEW_Y)) < 0.97


def test_compress_copies_any_model_with_intervals_that_can_be_calibrated_again(method):
    model = regressor(method).fit(X, Y)
    before, small = model.predict(NEW_X), sf.compress(model, X, 8)
    assert type(small) is type(model) and small.n_trees_ == 8 and error(small) < 1.25 * error(model)
    np.testing.assert_array_equal(model.predict(NEW_X), before)
    assert 0.85 < coverage(small, NEW_X, NEW_Y) < 0.97
    low, high = small.calibrate_intervals(NEW_X[:300], NEW_Y[:300]).predict_interval(NEW_X[300:]).T
    assert 0.85 < np.mean((low < NEW_Y[300:]) & (high > NEW_Y[300:])) < 0.95

    labels = thirds(np.append(Y, NEW_Y))
    model = classifier(method).fit(X, labels[:150])
    for max_trees in 15, "auto":
        small = sf.compress(model, X, max_trees)
        assert brier(small, labels[150:]) < 1.15 * brier(model, labels[150:])
        assert small.predict_set(NEW_X)[labels[150:, None] == model.classes_].mean() > 0.85


@pytest.mark.parametrize(
    ("estimator", "message"),
    [
        (sf.ForestRegressor(0), "n_estimators must be a whole number of at least 1, not 0"),
        (sf.ForestRegressor(max_features="half"), "max_features must be"),
        (sf.ForestRegressor(bootstrap=False, oob_score=True), "oob_score needs rows"),
        (sf.ForestRegressor(categorical_features=["soil"]), "'soil', which is not a column"),
        (sf.OptimalTreesRegressor(assessment="bag"), "assessment must be 'oob', 'subbag', 'holdout', not 'bag'"),
        (sf.SmoothedForestRegressor(kernel="box"), "kernel must be"),
        (sf.SmoothedForestRegressor(bandwidth=-1), "bandwidth must be"),
        (sf.SmoothedForestRegressor(bandwidth=[1, 1]), "bandwidth has 2 values, but X has 3"),
        (sf.AutoForestRegressor(0), "max_trees must be"),
        (sf.AutoForestClassifier(), "y is continuous"),
    ],
)
def test_a_wrong_option_is_named(estimator, message):
    with pytest.raises(ValueError, match=message):
        estimator.fit(X, Y)
