"""What the report says of how the model was made."""

from typing import Any

import numpy as np

from smoothforest.estimators.base import Estimator
from smoothforest.explaining.wording import name_of
from smoothforest.model.model import Model
from smoothforest.numerics.scales import centre_and_spread
from smoothforest.smoothing.traversal import Bandwidths

_MEMBERS = {
    "random_forest": "trees that split at random places",
    "best_forest": "trees that split at the best places",
    "refitted": "trees refitted together with the trend",
    "boosted": "boosted trees",
    "bumps": "smooth bumps",
    "linear": "a linear regression",
    "logistic": "a logistic regression",
}


def making(estimator: Estimator, is_selected: bool) -> dict[str, Any]:
    ensemble, selection = estimator.get_model().ensemble, getattr(estimator, "selection_", None)
    bandwidths, curves, shares = ensemble.bandwidths, ensemble.curves, getattr(estimator, "member_shares_", {})
    return {
        "is_recalibrated": estimator.get_model().uncertainty is not None,
        "n_trees": ensemble.trees.n_trees,
        "n_leaves": int(ensemble.trees.is_leaf.sum()),
        "selection": selection,
        "is_selected": is_selected,
        "members": [(_MEMBERS.get(name, name), share) for name, share in shares.items() if share >= 0.005],
        "is_limited": getattr(estimator, "max_trees", None) is not None,
        "is_blend": bool(shares) or bool(np.ptp(ensemble.weights)),
        "n_smoothed": 0 if bandwidths is None else len(smoothed_sets(bandwidths)),
        "kernel": None if bandwidths is None else bandwidths.kernel,
        "is_warped": curves is not None,
        "has_trend": curves is not None and bool(curves.values[:, 1:].any() or curves.level_effects.any()),
    }


def smoothed_sets(bandwidths: Bandwidths) -> np.ndarray:
    """The set of bandwidths of each tree that is not plain."""
    return bandwidths.set_of_tree[np.count_nonzero(bandwidths.sets, axis=1)[bandwidths.set_of_tree] > 0]


def smoothing(model: Model, X: np.ndarray, indices: list[int]) -> list[tuple[str, float]]:
    """Numeric columns' median bandwidths over the smoothed trees, in standard deviations of the trees' input."""
    bandwidths = model.ensemble.bandwidths
    if bandwidths is None:
        return []
    sets = smoothed_sets(bandwidths)
    if model.ensemble.curves is not None and model.schema.is_numeric.any():
        # Most of AutoForest's trees have one fixed width for all columns, which says nothing about any of them.
        is_fitted = np.ptp(bandwidths.sets[:, model.schema.is_numeric], axis=1)[sets] > 0
        sets = sets[is_fitted] if is_fitted.any() else sets
    spreads = centre_and_spread(model.ensemble.warp(X)[0][:, indices])[1]
    return [
        (name_of(model.schema, index), float(np.median(np.abs(bandwidths.sets[sets, index])) / spread))
        for index, spread in zip(indices, spreads, strict=True)
        if len(sets)
        and model.schema.is_numeric[index]
        and model.schema.columns[index].high > model.schema.columns[index].low
    ]
