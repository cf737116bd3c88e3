"""The estimators' parameters in numpydoc form, each written once. A name means the same wherever it occurs."""

import inspect
import textwrap
from typing import TypeVar

Class = TypeVar("Class", bound=type)

_PARAMETERS = {
    "assessment": (
        '{"subbag", "oob", "holdout"}',
        "The rows that trees are judged on: those left out of 90% subsamples, those left out of bootstraps, or a "
        "part that is set aside.",
    ),
    "bandwidth": (
        '{"shared", "per_feature", "per_tree", "per_tree_feature"}, float or array',
        "What gets a fitted bandwidth of its own; or fixed ones, in standard deviations of the columns.",
    ),
    "bootstrap": ("bool", "Whether a tree's rows are drawn with replacement."),
    "calibrate": ("bool", "Whether the smoothed mean is stretched and shifted to fit left-out rows."),
    "categorical_features": (
        "list of names or indices, or mask",
        "Columns to treat as unordered categories, whatever they hold.",
    ),
    "class_weight": ('dict or "balanced"', "A factor on the weight of each class's rows."),
    "forest": (
        "estimator",
        "The forest to smooth, ours or scikit-learn's; by default, one of `n_estimators` and `max_features`. A fitted "
        "one, or a boosted model, goes in a `FrozenEstimator`.",
    ),
    "holdout_fraction": ("float", 'The share of the rows that `assessment="holdout"` sets aside.'),
    "intervals": (
        "bool",
        "Whether selected trees are refitted five times, without which they give no intervals or sets.",
    ),
    "kernel": ('{"gaussian", "hypsec"}', "The distribution that the forest is averaged under."),
    "max_depth": ("int", "The most splits on the way to a leaf."),
    "max_features": ('int, float, "sqrt", "log2" or None', "The number or share of the columns that each split tries."),
    "max_samples": ("int or float", "The number or share of the rows that each tree draws."),
    "max_trees": (
        'int or "auto"',
        'Keep at most so many trees, which imitate the whole blend. "auto" keeps the fewest that do so to within 1% '
        "of its left-out loss.",
    ),
    "min_samples_leaf": ("int or float", "The least number or share of the rows in a leaf."),
    "min_samples_split": ("int or float", "The least number or share of the rows in a node that is split."),
    "min_weight_fraction_leaf": ("float", "The least share of a tree's weight in a leaf."),
    "monotonic_cst": (
        "dict or array of -1, 0 and 1",
        "By column: 1 where the prediction, or the second class's probability, may never fall, and -1 where it may "
        "never rise.",
    ),
    "n_estimators": ("int", "The number of trees to grow."),
    "n_jobs": ("int", "The number of threads; by default all cores. It never changes a result."),
    "objective": ('{"ensemble", "tree"}', "Whether bandwidths minimise the error of the trees' mean, or of each tree."),
    "oob_score": (
        "bool or callable",
        "Whether to set `oob_score_`; or the function of y and its predictions to set it by.",
    ),
    "random_state": ("int or NumPy generator", "The seed of every random draw."),
    "rows": (
        '{"training", "unseen"}',
        "For a frozen `forest`: whether X is exactly what it was fitted on, or new to it.",
    ),
    "splitter": ('{"best", "random"}', 'How thresholds are chosen. "random" gives extra trees.'),
    "target_range": (
        '"auto", None or (low, high)',
        'The values that predictions and intervals stay within, with None for an open end. "auto" takes 0, 1 and 100 '
        "as bounds wherever no target crosses them, and leaves out targets that look like typos. With several "
        "targets: one for all, a list with one each, or a dict by name.",
    ),
    "top_fraction": ("float", "The share of the trees, best first, that are candidates."),
    "verbose": ("int", "Whether to print the stages of a fit to standard error."),
}


def documented(estimator: Class) -> Class:
    """Add a section on the constructor's parameters to the class's docstring."""
    lines = [inspect.cleandoc(estimator.__doc__ or ""), "", "Parameters", "----------"]
    for name, parameter in inspect.signature(estimator).parameters.items():
        kind, meaning = _PARAMETERS[name]
        lines += [
            f"{name} : {kind}, default={parameter.default!r}",
            textwrap.indent(textwrap.fill(meaning, 100), "    "),
        ]
    estimator.__doc__ = "\n".join(lines)
    return estimator
