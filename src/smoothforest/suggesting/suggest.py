"""The public function."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from numbers import Integral
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from smoothforest.columns.frames import as_data, column_of, names_of
from smoothforest.columns.messages import warn
from smoothforest.columns.reading import as_numbers
from smoothforest.columns.table import Table
from smoothforest.columns.text import listed
from smoothforest.suggesting.campaign import Campaign, named_columns, read_campaign, whole_by_value
from smoothforest.suggesting.frames import Style, as_frame
from smoothforest.suggesting.planning import plan
from smoothforest.suggesting.records import forecast_names
from smoothforest.suggesting.targets import Goal, checked_goals


def suggest(
    X: Any,
    y: Any,
    n: int = 1,
    *,
    goal: Goal | Sequence[Goal] = "max",
    space: Mapping[Any, Any] | None = None,
    candidates: Any = None,
    constraint: Callable[[Any], Any] | None = None,
    random_state: Any = None,
) -> Any:
    """Suggest the next runs of an experiment: those that are expected to improve most on the best so far.

    With no runs or very few, the suggestions fill the space evenly. With several targets, they widen the set of best
    trade-offs. A finished run is suggested again only if repeats in `X` show that results are noisy.

    Parameters
    ----------
    X : frame, array or None
        The settings of the runs so far. Run numbers, dates, notes and earlier predictions are not taken for settings.
    y : array, series, frame or None
        Their results, with a column for each of several targets. A run whose results are all blank is pending.
    n : int, default=1
        The number of runs to suggest.
    goal : {"max", "min"}, number or list, default="max"
        What is best: the highest result, the lowest, or the nearest to a value. A list has one for each target.
    space : dict, optional
        For a column, a `(low, high)` tuple or a list of allowed values, which may include untried levels. A column
        that it omits keeps its observed range or levels. A column of integers stays whole unless an end is a float.
    candidates : frame or array, optional
        The only runs to choose from. `space` and `constraint` narrow them further.
    constraint : callable, optional
        Takes a frame of settings, and returns a boolean for each row: whether that run is possible.
    random_state : int, numpy.random.Generator or numpy.random.RandomState, optional
        The same number gives the same suggestions.

    Returns
    -------
    DataFrame
        Of the library that `X` or `candidates` is in, and otherwise pandas if it is installed. It has X's columns,
        then `prediction`, `low_90` and `high_90`, which start with the target's name if there are several. They are
        blank until there are three results.
    """
    if isinstance(n, bool) or not isinstance(n, Integral) or n < 1:
        raise ValueError(f"n must be a whole number of at least 1, but is {n!r}.")
    if not isinstance(space, Mapping | None):
        raise ValueError("space must be a dict that gives columns a (low, high) tuple or a list of allowed values.")
    if not (constraint is None or callable(constraint)):
        raise ValueError("constraint must be a function that takes a frame and returns a boolean for each row.")
    given = {str(name): values for name, values in (space or {}).items()}
    frame, offered_frame = as_frame(X), as_frame(candidates)
    table, offered = _table(X, frame), _table(candidates, offered_frame)
    if candidates is not None and not len(offered):
        raise ValueError("There are no candidates left to choose from.")
    pairs = (frame, table), (offered_frame, offered)
    style = Style([(own, named_columns(read)) for own, read in pairs if own is not None], given)
    if not table.columns:
        names = tuple(named_columns(offered) or given)
        table = replace(offered, names=names, columns=(np.empty(0),) * len(names))
    if offered.names is None and len(offered.columns) == len(table.columns):
        offered = replace(offered, names=table.names)

    target_names, results = _results(y, len(table), np.size(goal))
    goals = checked_goals(goal, len(target_names))
    offered_columns = None if candidates is None else named_columns(offered)
    campaign = read_campaign(table, results, given, offered_columns, _whole_columns(X, frame, table))
    _check_settings(campaign, target_names)
    possible = campaign.space
    if constraint is not None:
        possible = replace(possible, constraint=lambda runs: _verdicts(constraint, style, campaign, runs))

    chosen = plan(possible, campaign.runs, campaign.results, goals, int(n), np.random.default_rng(random_state))
    forecasts = dict(zip(forecast_names(target_names), chosen.forecasts.T, strict=True))
    return style.frame(campaign.columns_of(chosen.runs) | forecasts)


def _table(data: Any, frame: Any) -> Table:
    """Unlike a table to fit, it may have no rows."""
    if frame is not None and not len(frame):
        return Table(tuple(map(str, frame.columns)), (np.empty(0),) * len(frame.columns))
    if data is None or (frame is None and not len(data)):
        return Table(None, ())
    read = as_data(data if frame is None else frame.to_native())
    table = read if isinstance(read, Table) else Table(None, tuple(column_of(read, at) for at in range(read.shape[1])))
    # 0.1 in 32 bits is to be the same setting as 0.1.
    singles = [at for at, dtype in enumerate(frame.schema.dtypes() if frame is not None else ()) if dtype == nw.Float32]
    columns = (
        each.astype("f4").astype(str).astype("f8") if at in singles else each for at, each in enumerate(table.columns)
    )
    return replace(table, columns=tuple(columns))


def _whole_columns(X: Any, frame: Any, table: Table) -> set[str]:
    """By their type. A file has no types, so there the values decide."""
    if frame is None:
        return set(named_columns(table)) if np.asarray(X).dtype.kind in "biu" else set()
    typed = zip(named_columns(table), frame.schema.dtypes(), strict=False)
    whole = {name for name, dtype in typed if dtype.is_integer() or dtype == nw.Boolean}
    from_file = [name for place, name in enumerate(named_columns(table)) if place in table.formats]
    return whole | (whole_by_value(table) & set(from_file))


def _results(y: Any, n_runs: int, n_goals: int) -> tuple[list[str], np.ndarray]:
    """The targets' names, and (runs, targets)."""
    series = nw.from_native(y, allow_series=True, pass_through=True)
    if (frame := as_frame(series.to_frame() if isinstance(series, nw.Series) else y)) is None:
        y = np.empty((0, n_goals)) if y is None or not len(y) else np.asanyarray(y)
        y = y[:, None] if y.ndim == 1 else y
    if len(y := y if frame is None else frame.to_native()) != n_runs:
        raise ValueError(f"X has {n_runs:,} runs, but y has {len(y):,} results. A pending run's result is a blank.")
    data = as_data(y) if n_runs else np.empty(y.shape)
    names = names_of(data) or (frame.columns if frame is not None else [f"y{at}" for at in range(data.shape[1])])
    names, columns = list(map(str, names)), [column_of(data, at) for at in range(data.shape[1])]
    columns = [
        as_numbers(each, name) if each.dtype == object else each for name, each in zip(names, columns, strict=True)
    ]
    if any(each.dtype.kind != "f" or np.isinf(each).any() for each in columns):
        raise ValueError("y must hold finite numbers, and blanks for pending runs. Give a failed run a poor result.")
    return names, np.column_stack(columns)


def _check_settings(campaign: Campaign, target_names: list[str]) -> None:
    for setting, values in zip(campaign.space.settings, campaign.runs.T, strict=True):
        is_copy = len(values) > 0 and any(np.array_equal(values, each, equal_nan=True) for each in campaign.results.T)
        if is_copy and setting.name in target_names and len(campaign.space) > 1:
            raise ValueError(f"The target {setting.name!r} is also a column of X. Leave it out of X.")
    if campaign.records:
        warn(f"Not taken for settings: {listed(campaign.records)}. If one is a setting, name it in space.")


def _verdicts(constraint: Callable[[Any], Any], style: Style, campaign: Campaign, runs: np.ndarray) -> np.ndarray:
    verdicts = np.asarray(constraint(style.frame(campaign.settings_of(runs))))
    if verdicts.shape != (len(runs),) or verdicts.dtype != bool:
        raise ValueError(
            f"constraint must return one boolean for each row, but for {len(runs):,} rows it returned values of type "
            f"{verdicts.dtype} and shape {verdicts.shape}."
        )
    return verdicts
