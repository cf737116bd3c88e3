"""The columns of a sheet of runs that are not settings: run numbers, dates, notes and earlier predictions."""

import re
from collections.abc import Sequence

import numpy as np

from smoothforest.columns.reading import looks_like_identifier
from smoothforest.columns.values import as_text

FORECASTS = ("prediction", "low_90", "high_90")
_FORECAST = re.compile(rf"(.+_)?({'|'.join(FORECASTS)})(_\d+)?")
_NOTE_NAME = re.compile(r"(.*[ _.-])?(notes?|comments?|remarks?|observations?)|date", re.I)
_LABEL_NAME = re.compile(
    r"(run|trial|experiment|exp|test|sample|row|entry|std)[ _.]*(no\.?|nr\.?|number|id|#|order|name)?"
    r"|(.*[ _.-])?id|index|name|no\.?|nr\.?|#|unnamed: 0",
    re.I,
)
_FEWEST_TO_SHOW_A_COUNTER = 6


def forecast_names(targets: Sequence[str]) -> list[str]:
    return list(FORECASTS) if len(targets) == 1 else [f"{target}_{each}" for target in targets for each in FORECASTS]


def is_forecast(name: str) -> bool:
    return bool(_FORECAST.fullmatch(name))


def is_note(name: str) -> bool:
    return bool(_NOTE_NAME.fullmatch(name))


def record_kind(name: str, values: np.ndarray, n_runs: int) -> str | None:
    """Why a Table's column is no setting, or None if it is one. A setting would be filled in for `n_runs` rows."""
    if values.dtype.kind == "M":
        return "dates"
    if is_note(name):
        return "notes"
    filled = [cell for cell in as_text(values) if cell is not None]
    if 2 * len(filled) < n_runs or (len(values) and not filled):
        return "mostly blank"
    is_text, n_distinct = values.dtype == object, len(set(filled))
    if is_text and looks_like_identifier(n_distinct, len(filled)):
        return "labels"
    could_label = n_distinct >= 0.9 * len(filled) and (is_text or not np.nan_to_num(values % 1).any())
    return "labels" if could_label and _LABEL_NAME.fullmatch(name) else None


def counts_rows(values: np.ndarray) -> bool:
    """As a run number under another name would, but so might a setting."""
    return len(values) >= _FEWEST_TO_SHOW_A_COUNTER and np.array_equal(values, np.arange(len(values)) + 1)


def continued(kind: str, values: np.ndarray, count: int) -> np.ndarray:
    """A record for new runs: the next run numbers, or else blanks."""
    if kind == "labels" and values.dtype.kind == "f":
        return np.floor(np.fmax.reduce(values, initial=0)) + 1 + np.arange(count)
    return np.full(count, None, values.dtype)
