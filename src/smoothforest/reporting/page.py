"""One self-contained page on a fitted model, for a reader who was not there."""

import os
from collections.abc import Sequence
from itertools import takewhile
from operator import itemgetter
from typing import Any

import jinja2
import numpy as np

import smoothforest
from smoothforest.atomic import write_atomically
from smoothforest.estimators.base import Estimator
from smoothforest.reporting import columns, plots
from smoothforest.study.suspects import suspects
from smoothforest.study.validation import BASELINE, FOREST, MODEL, Validation, remembered, validate
from smoothforest.trees.sample import Sample

_MOST_CLASSES = 20
_MEMBERS = {
    "random_forest": "trees that split at random places",
    "best_forest": "trees that split at the best places",
    "refitted": "trees refitted together with the trend",
    "logistic": "a logistic regression",
}


def report(
    estimator: Estimator,
    path: str | os.PathLike[str],
    *,
    target: str | None = None,
    title: str | None = None,
    notes: Sequence[str] = (),
    validation: Validation | None = None,
) -> None:
    """Write an HTML page on how well a fitted estimator predicts, what drives it, and what looks wrong with its table.

    `target` is the name to call y by, and `notes` are sentences on how the table was read. The estimator is refitted
    in five folds, unless `validation` has that from `validate(estimator, plain_forest=True, coverage=True)`.
    """
    memory, sample = remembered(estimator)
    path, model = os.fspath(path), estimator.get_model()
    if validation is None:
        validation = validate(estimator, plain_forest=True, coverage=True)
    elif validation.sample is not sample:
        raise ValueError("validation is of another fit. Pass the result of validate on this estimator, or None.")

    importances = None if sample.is_constant else memory.importances
    ranking = [] if importances is None else columns.ranking(model.schema, importances)
    notable = [each["index"] for each in ranking if not each["is_slight"]]
    leading = [each["index"] for each in ranking] or list(range(sample.n_columns))[: columns.MOST_RANKED]
    pages = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "templates"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    page = pages.get_template("report.html").render(
        MODEL=MODEL,
        FOREST=FOREST,
        BASELINE=BASELINE,
        number=columns.number_text,
        version=smoothforest.__version__,
        title=title,
        target=target,
        notes=[notes] if isinstance(notes, str) else notes,
        sample=sample,
        classes=None if sample.task.classes is None else sample.task.classes.tolist(),
        is_weighted=bool(np.ptp(sample.weights)),
        is_recalibrated=model.uncertainty is not None,
        suspects=suspects(estimator, target),
        validation=validation,
        errors=None if validation.obstacle else _errors(sample, validation.predictions[MODEL]),
        ranking=ranking,
        drivers=[each["name"] for each in takewhile(itemgetter("is_clear"), ranking)],
        effects=columns.effect_panels(model, sample, notable, memory.threads),
        making=_making(estimator),
        smoothing=columns.smoothing(model, sample, leading),
        readings=columns.readings(model.schema, sample),
    )
    write_atomically(path, page.encode(errors="backslashreplace"))


def _errors(sample: Sample, predictions: np.ndarray) -> dict[str, Any]:
    if sample.labels is None or sample.task.classes is None:
        picture = plots.predicted_against_actual(sample.targets[:, 0], predictions)
        return {"picture": picture, "n_points": min(len(sample), plots.MOST_POINTS)}
    answers, n_classes = predictions.argmax(axis=1), len(sample.task.classes)
    judged = np.ones_like(answers) if n_classes == 2 else answers
    picture = plots.calibration_curve(sample, predictions[np.arange(len(sample)), judged], sample.labels == judged)

    shown = np.sort(np.argsort(-np.bincount(sample.labels, minlength=n_classes), kind="stable")[:_MOST_CLASSES])
    place = np.full(n_classes, len(shown))
    place[shown] = np.arange(len(shown))
    names = [str(label) for label in sample.task.classes[shown].tolist()] + ["(all others)"] * (len(shown) < n_classes)
    counts = np.zeros((len(names), len(names)), np.int64)
    np.add.at(counts, (place[sample.labels], place[answers]), 1)
    n_right = np.bincount(place[sample.labels], answers == sample.labels, len(names))
    return {"picture": picture, "names": names, "counts": counts.tolist(), "n_right": n_right.tolist()}


def _making(estimator: Estimator) -> dict[str, Any]:
    ensemble, selection = estimator.get_model().ensemble, getattr(estimator, "selection_", None)
    bandwidths, curves, shares = ensemble.bandwidths, ensemble.curves, getattr(estimator, "member_shares_", {})
    return {
        "name": type(estimator).__name__,
        "call": " ".join(repr(estimator).split()),
        "n_trees": ensemble.trees.n_trees,
        "n_leaves": int(ensemble.trees.is_leaf.sum()),
        "selection": selection,
        "is_selected": remembered(estimator)[0].fit.is_selected,
        "members": [(_MEMBERS.get(name, name), share) for name, share in shares.items() if share >= 0.005],
        "is_limited": getattr(estimator, "max_trees", None) is not None,
        "is_blend": bool(np.ptp(ensemble.weights)),
        "n_smoothed": 0 if bandwidths is None else len(columns.smoothed_sets(bandwidths)),
        "kernel": None if bandwidths is None else bandwidths.kernel,
        "is_warped": curves is not None,
        "has_trend": curves is not None and bool(curves.values[:, 1:].any() or curves.level_effects.any()),
    }
