"""Other libraries' models in our estimators: importing fitted ones, and growing scikit-learn's forests."""

from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import clone

from smoothforest.assessment.fit import Fit
from smoothforest.columns.frames import as_data, names_of
from smoothforest.columns.inference import infer_schema
from smoothforest.columns.table import Table
from smoothforest.estimators.parameters import generator_for, is_whole
from smoothforest.interop.boosted import is_boosted, read_boosted
from smoothforest.interop.foreign import Foreign, refusal
from smoothforest.interop.sklearn_forests import EXTRA_TREES, FORESTS, read_bags, read_forest
from smoothforest.model.ensemble import Ensemble
from smoothforest.model.model import Model
from smoothforest.model.predictor import Predictor
from smoothforest.tasks.task import task_for
from smoothforest.trees.arrays import join
from smoothforest.trees.bags import draw_bags
from smoothforest.trees.levels import draw_positions
from smoothforest.trees.sample import Sample

SUPPORTED = (
    "smoothforest's plain forests; scikit-learn's random forests, extra trees and gradient boosting; LightGBM; XGBoost"
)


def read_foreign(fitted: Any) -> Foreign:
    if isinstance(fitted, FORESTS):
        return read_forest(fitted)
    if is_boosted(fitted):
        return read_boosted(fitted)
    raise refusal(fitted, f"the models that can be read are {SUPPORTED}")


def checked_model(fitted: Any, foreign: Foreign, X: Any) -> Model:
    """The imported trees over the columns of X, once they have given the original's answers for its rows."""
    data, n_columns = as_data(X), foreign.ensemble.trees.n_columns
    names = names_of(data)
    if data.shape[1] != n_columns:
        raise ValueError(f"X has {data.shape[1]} features, but the {type(fitted).__name__} was fitted on {n_columns}.")
    if names is not None and foreign.names is not None:
        for index, (name, known) in enumerate(zip(names, foreign.names, strict=True)):
            if known not in (name, name.replace(" ", "_")):  # as LightGBM spells it
                raise ValueError(
                    f"The feature names should match those that the {type(fitted).__name__} was fitted on, in the "
                    f"same order: column {index} is {name!r} and was {known!r}."
                )
    # The other libraries read a categorical column of numbers as those numbers.
    schema, matrix = infer_schema(
        replace(data, categorical=frozenset(), orders={}) if isinstance(data, Table) else data
    )
    for index, column in enumerate(schema.columns):
        if column.kind != "number":
            raise ValueError(
                f"A {type(fitted).__name__} takes numbers, but column {schema.label(index)} holds text or dates. "
                "Pass X as it was encoded for that model."
            )
    model = Model(schema, Predictor(task_for(foreign.classes), foreign.ensemble))
    ours, theirs = model.predict(matrix), foreign.predict(X)
    if ours.ndim > theirs.ndim:  # a Booster gives the second of two classes, or for multi:softmax the likeliest
        ours = ours[:, 1] if ours.shape[1] == 2 else ours.argmax(axis=1)
    scale = np.abs(theirs).max() if foreign.classes is None else 1.0
    if (gap := np.abs(ours - theirs).max()) > scale * np.finfo(theirs.dtype).eps ** 0.5:  # XGBoost adds in float32
        raise refusal(
            fitted,
            f"its trees alone miss its predictions by up to {gap:.3g}, so it uses something that cannot be "
            "represented, such as a transformed target or categorical splits",
        )
    return model


def grow_sklearn_forest(forest: Any, sample: Sample, rng: np.random.Generator) -> Fit:
    """Fit a copy of an unfitted forest."""
    forest = clone(forest).set_params(oob_score=False, warm_start=False)
    if forest.random_state is None:
        forest.set_params(random_state=int(rng.integers(2**31)))
    if hasattr(forest, "categorical_features"):  # the sample has taken them as categories already
        forest.set_params(categorical_features=None)
    if isinstance(forest, EXTRA_TREES):
        forest.set_params(bootstrap=True)
    y = sample.task.in_user_terms(sample.targets)
    if sample.n_units < len(sample) or np.ptp(sample.weights) > 0 or not sample.is_numeric.all():
        return _grow_tree_by_tree(forest, sample, y)
    forest.fit(sample.X, y)
    return Fit(read_forest(forest, sample.task.classes).ensemble, read_bags(forest, len(sample)))


def _grow_tree_by_tree(forest: Any, sample: Sample, y: np.ndarray) -> Fit:
    """With our bags and level positions: scikit-learn's draws split units and follow the weights."""
    rng = generator_for(forest.random_state)
    share = forest.max_samples / len(sample) if is_whole(forest.max_samples) else forest.max_samples or 1.0
    bags = draw_bags(sample, forest.n_estimators, float(share), bool(forest.bootstrap), rng)
    positions, X = draw_positions(sample, bags, rng), sample.X.copy()
    rows, columns = np.nonzero(~sample.is_numeric & ~np.isnan(X))
    levels = sample.level_starts[columns] + X[rows, columns].astype(np.int64)
    forest.set_params(n_estimators=1, bootstrap=False, max_samples=None, n_jobs=None)
    parts = []
    for bag, position, seed in zip(bags, positions, rng.integers(2**31, size=len(bags)), strict=True):
        X[rows, columns] = position[levels]
        forest.set_params(random_state=int(seed)).fit(X, y, sample_weight=bag * sample.weights)
        parts.append(read_forest(forest, sample.task.classes).ensemble)
    trees = join([part.trees for part in parts])._replace(level_starts=sample.level_starts, positions=positions)
    return Fit(Ensemble.mean_of(trees, parts[0].link), bags)
