from sklearn.utils.estimator_checks import parametrize_with_checks

import smoothforest as sf

ESTIMATORS = [
    sf.AutoForestRegressor(),
    sf.AutoForestClassifier(),
    sf.ForestRegressor(10),
    sf.ForestClassifier(10),
    sf.OptimalTreesRegressor(50),
    sf.OptimalTreesClassifier(50),
    sf.SmoothedForestRegressor(n_estimators=10),
    sf.SmoothedForestClassifier(n_estimators=10),
]


def expected_failures(estimator):
    return {"check_sample_weight_equivalence_on_dense_data": "A repeated row is drawn into bags apart from its copy."}


@parametrize_with_checks(ESTIMATORS, expected_failed_checks=expected_failures)
def test_estimators_follow_scikit_learn(estimator, check):
    check(estimator)
