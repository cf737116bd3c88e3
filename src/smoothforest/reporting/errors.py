"""How the report shows each task's errors: a template, its figures, and the facts that it needs."""

from typing import Any, NamedTuple

import numpy as np
from matplotlib.figure import Figure

from smoothforest.reporting import plots
from smoothforest.study.scorers import ClassScorer, NumberScorer, Scorer, TwoClassScorer, labels_of
from smoothforest.study.scoresheet import MODEL, Validation

_MOST_CLASSES, _SENSITIVITIES = 20, (0.5, 0.8, 0.9, 0.95)


class Errors(NamedTuple):
    template: str  # defines the macros headline, glossary, pictures, region_heading, region_size and region_note
    figures: dict[str, Figure]
    facts: dict[str, Any]


def errors_of(validation: Validation) -> Errors:
    return _VIEWS[type(validation.scorer)](validation.scorer, validation)


def _of_numbers(scorer: NumberScorer, validation: Validation) -> Errors:
    sample = validation.sample
    figures = {"predicted": plots.predicted_against_actual(sample.targets[:, 0], validation.predictions[MODEL])}
    for each in validation, *validation.others.values():
        if each.times is not None:
            figures["over time"] = plots.over_time(each.times, each.sample.targets[:, 0], each.predictions[MODEL])
    return Errors("errors_of_numbers.html", figures, {"n_points": min(len(sample), plots.MOST_POINTS)})


def _of_classes(scorer: ClassScorer, validation: Validation) -> Errors:
    likeliest = validation.predictions[MODEL].argmax(axis=1)
    figures = {"calibration": _calibration(validation, likeliest)}
    return Errors("errors_of_classes.html", figures, _confusions(scorer, validation) | {"positive": None})


def _of_two_classes(scorer: TwoClassScorer, validation: Validation) -> Errors:
    sample, scores = validation.sample, validation.scores[MODEL]
    figures, choices = {"calibration": _calibration(validation, np.full(len(sample), scorer.positive))}, []
    if curves := scorer.curve_columns(sample, validation.predictions[MODEL]):
        figures["ROC"] = plots.roc_curve(curves, scores)
        figures["precision-recall"] = plots.precision_recall_curve(curves, scores)
        points = np.unique(curves["sensitivity"].searchsorted(np.array(_SENSITIVITIES) - 1e-9))
        choices = [{name: column[point] for name, column in curves.items()} for point in points]
    facts = {"positive": str(scorer.positive_label), "choices": choices}
    return Errors("errors_of_classes.html", figures, _confusions(scorer, validation) | facts)


def _calibration(validation: Validation, judged: np.ndarray) -> Figure:
    sample = validation.sample
    stated = validation.predictions[MODEL][np.arange(len(sample)), judged]
    return plots.calibration_curve(sample, stated, labels_of(sample) == judged)


def _confusions(scorer: ClassScorer, validation: Validation) -> dict[str, Any]:
    labels, answers = labels_of(validation.sample), scorer.decisions(validation.predictions[MODEL])
    n_classes = len(scorer.classes)
    shown = np.sort(np.argsort(-np.bincount(labels, minlength=n_classes), kind="stable")[:_MOST_CLASSES])
    if (ranks := getattr(validation.sample.task, "ranks", None)) is not None:
        shown = shown[np.argsort(ranks[shown])]
    place = np.full(n_classes, len(shown))
    place[shown] = np.arange(len(shown))
    names = [str(label) for label in scorer.classes[shown].tolist()] + ["(all others)"] * (len(shown) < n_classes)
    counts = np.zeros((len(names), len(names)), np.int64)
    np.add.at(counts, (place[labels], place[answers]), 1)
    n_right = np.bincount(place[labels], answers == labels, len(names))
    return {"names": names, "counts": counts.tolist(), "n_right": n_right.tolist()}


_VIEWS: dict[type[Scorer], Any] = {NumberScorer: _of_numbers, ClassScorer: _of_classes, TwoClassScorer: _of_two_classes}
