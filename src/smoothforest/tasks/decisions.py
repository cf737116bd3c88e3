"""From probabilities to one class, by a threshold where there are two."""

from numbers import Real
from typing import Any

import numpy as np

DEFAULT_THRESHOLD = 0.5


def class_index(classes: np.ndarray, label: Any) -> int:
    """The label may also be given as its text, as on a command line."""
    known = classes.tolist()
    for index, each in enumerate(known):
        if label in (each, str(each)):
            return index
    raise ValueError(f"The positive class {label!r} is not one of the classes {known}.")


def positive_index(classes: np.ndarray | None, threshold: float | None, positive_class: Any) -> int:
    """The class that a threshold applies to, by default the second. Refuses a choice that cannot apply."""
    if threshold is None and positive_class is None:
        return 1
    if classes is None or len(classes) != 2:
        has = "predicts a number" if classes is None else f"has {len(classes)}"
        raise ValueError(f"A threshold or a positive class needs two classes, and this model {has}.")
    if threshold is not None and not (isinstance(threshold, Real) and 0 < threshold < 1):
        raise ValueError(f"threshold must lie between 0 and 1, such as 0.2, not {threshold!r}.")
    return 1 if positive_class is None else class_index(classes, positive_class)


def decide(probabilities: np.ndarray, threshold: float | None = None, positive: int = 1) -> np.ndarray:
    """Class indices: the positive one from the threshold up, or without a threshold the likeliest."""
    if threshold is None:
        return probabilities.argmax(axis=1)
    return np.where(probabilities[:, positive] >= threshold, positive, 1 - positive)
