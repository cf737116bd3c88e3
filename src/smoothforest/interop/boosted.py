"""Reading boosted models through treelite: scikit-learn's two kinds, LightGBM and XGBoost."""

import copy
import json
import re
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from sklearn import ensemble as sklearn_ensemble
from sklearn.base import is_classifier
from sklearn.utils.validation import check_is_fitted

from smoothforest.extras import import_extra
from smoothforest.interop.foreign import (
    HAS_CATEGORIES,
    Foreign,
    LinkedTree,
    assemble,
    float32_cut,
    refusal,
    touches_nothing,
)
from smoothforest.model.ensemble import Ensemble
from smoothforest.tasks.links import Identity, Softmax

_CLASSIC = (sklearn_ensemble.GradientBoostingClassifier, sklearn_ensemble.GradientBoostingRegressor)
_HISTOGRAM = (sklearn_ensemble.HistGradientBoostingClassifier, sklearn_ensemble.HistGradientBoostingRegressor)
_LINKS = {"identity": Identity(), "sigmoid": Softmax(), "softmax": Softmax(), "max_index": Softmax()}
_CATEGORICAL_SPLIT = 2  # treelite's node type
_LIGHTGBM_ZERO = float(np.float32(1e-35))


class _Source(NamedTuple):
    """A treelite model, and what treelite leaves out."""

    model: Any
    cut: Callable[[np.ndarray], np.ndarray]  # from its thresholds to ours
    names: Sequence[str] | None
    predict: Callable[[Any], np.ndarray]
    factor: float = 1.0  # from its scores to log odds
    touched: Callable[[np.ndarray], np.ndarray] = touches_nothing


def is_boosted(model: Any) -> bool:
    return _reader_for(model) is not None


def read_boosted(fitted: Any) -> Foreign:
    """The sum of the trees as a mean: each leaf holds the base score plus the number of trees times its own value."""
    reader, treelite = _reader_for(fitted), import_extra("treelite", "boosted", "Reading a boosted model")
    assert reader is not None
    is_estimator = hasattr(fitted, "fit")  # rather than a library's own Booster
    if is_estimator:
        check_is_fitted(fitted)
    try:
        source = reader(fitted, treelite)
    except (treelite.TreeliteError, NotImplementedError) as error:
        raise refusal(fitted, f"treelite cannot read it ({str(error).splitlines()[0]})") from None
    header = source.model.get_header_accessor().get_field
    transform, base = header("postprocessor"), header("base_scores")[: header("num_class")[0]]
    link = _LINKS.get(transform)
    if header("num_target")[0] > 1:
        raise refusal(fitted, "it predicts several targets")
    if link is None or (is_estimator and is_classifier(fitted) == (link == Identity())):
        raise refusal(
            fitted,
            f"its objective has the link {transform!r}, where regressors need the identity and classifiers the "
            "sigmoid or softmax",
        )

    n_trees, class_of_tree = source.model.num_tree, header("class_id")
    n_averaged = np.count_nonzero(class_of_tree == class_of_tree[0]) if header("average_tree_output")[0] else 1
    linked = []
    for index in range(n_trees):
        field = source.model.get_tree_accessor(index).get_field
        if (field("node_type") == _CATEGORICAL_SPLIT).any():
            raise refusal(fitted, HAS_CATEGORIES)
        tree = _linked_tree(field, source.cut, class_of_tree[index], len(base))
        scores = (base + tree.value * (n_trees / n_averaged)) * (source.factor * header("sigmoid_alpha")[0])
        linked.append(tree._replace(value=np.diff(scores) if len(base) == 2 else scores))
    trees, counts = assemble(linked, source.model.num_feature)
    classes = None if link == Identity() else np.asarray(getattr(fitted, "classes_", range(max(2, len(base)))))
    predict = fitted.predict_proba if is_estimator and classes is not None else source.predict
    return Foreign(Ensemble.mean_of(trees, link), counts, classes, source.names, predict, source.touched)


def _linked_tree(field: Callable[[str], np.ndarray], cut: Callable, own_class: int, outputs: int) -> LinkedTree:
    left = field("cleft")
    value = np.zeros((len(left), outputs))
    if own_class < 0:
        value[left < 0] = field("leaf_vector")[field("leaf_vector_begin")[left < 0, None].astype(int) + range(outputs)]
    else:
        value[:, own_class] = field("leaf_value")
    # XGBoost keeps sums of second derivatives, which for squared error are counts.
    count = field("data_count") if len(field("data_count")) else field("sum_hess")
    threshold = cut(field("threshold").astype(np.float64))
    return LinkedTree(
        left,
        field("cright"),
        field("split_index"),
        threshold,
        field("default_left"),
        value,
        np.resize(count, len(left)),
    )


def _reader_for(model: Any) -> Callable[[Any, Any], _Source] | None:
    if isinstance(model, _CLASSIC + _HISTOGRAM):
        return _from_sklearn
    packages = {kind.__module__.partition(".")[0] for kind in type(model).__mro__}
    return _from_lightgbm if "lightgbm" in packages else _from_xgboost if "xgboost" in packages else None


def _from_sklearn(fitted: Any, treelite: Any) -> _Source:
    names = getattr(fitted, "feature_names_in_", None)
    if isinstance(fitted, _HISTOGRAM):
        if fitted.is_categorical_ is not None:
            raise refusal(fitted, HAS_CATEGORIES)
        return _Source(treelite.sklearn.import_model(fitted), np.asarray, names, fitted.predict)
    # treelite reads n_estimators trees, even where early stopping left fewer.
    model = treelite.sklearn.import_model(copy.copy(fitted).set_params(n_estimators=fitted.n_estimators_))
    return _Source(model, float32_cut, names, fitted.predict, 2.0 if fitted.loss == "exponential" else 1.0)


def _from_lightgbm(fitted: Any, treelite: Any) -> _Source:
    booster = getattr(fitted, "booster_", fitted)
    for option in re.findall(r"^\[(linear_tree|zero_as_missing): 1\]", booster.model_to_string(), re.MULTILINE):
        raise refusal(fitted, f"it was fitted with {option}")
    if booster.pandas_categorical:
        raise refusal(fitted, HAS_CATEGORIES)

    def cut(threshold: np.ndarray) -> np.ndarray:
        """LightGBM reads this one negative number as zero."""
        return np.where(threshold == -_LIGHTGBM_ZERO, np.nextafter(threshold, -np.inf), threshold)

    def touched(threshold: np.ndarray) -> np.ndarray:
        """Zero has a bin of its own, of no width."""
        return np.where(np.abs(threshold) < 2 * _LIGHTGBM_ZERO, 0, np.nan)

    names = booster.feature_name()
    names = None if names == [f"Column_{index}" for index in range(len(names))] else names
    return _Source(treelite.frontend.from_lightgbm(booster), cut, names, fitted.predict, touched=touched)


def _from_xgboost(fitted: Any, treelite: Any) -> _Source:
    booster = fitted.get_booster() if hasattr(fitted, "get_booster") else fitted
    if json.loads(booster.save_config())["learner"]["gradient_booster"]["name"] == "gblinear":
        raise refusal(fitted, "booster='gblinear' has no trees")
    if not np.isnan(np.float64(getattr(fitted, "missing", None))):
        raise refusal(fitted, f"it was fitted with missing={fitted.missing}, and only NaN can be a blank")
    if "c" in (booster.feature_types or ()):
        raise refusal(fitted, HAS_CATEGORIES)
    # After early stopping the estimators predict with the best round, and a Booster with all.
    predict = booster.inplace_predict if booster is fitted else fitted.predict
    if booster is not fitted and hasattr(fitted, "best_iteration"):
        booster = booster[: fitted.best_iteration + 1]

    def cut(threshold: np.ndarray) -> np.ndarray:
        """XGBoost goes left where `float32(x) < threshold`."""
        return float32_cut(np.nextafter(threshold, -np.inf))

    def touched(threshold: np.ndarray) -> np.ndarray:
        """Its histograms cut at the least value that goes right."""
        with np.errstate(over="ignore"):
            return np.nextafter(threshold, np.inf).astype(np.float32).astype(np.float64)

    source = _Source(treelite.frontend.from_xgboost(booster), cut, booster.feature_names, predict)
    return source if getattr(fitted, "tree_method", None) == "exact" else source._replace(touched=touched)
