"""What each setting may be, from the runs so far and from what the user allows."""

import math
from collections.abc import Collection
from decimal import Decimal
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np

from smoothforest.columns.messages import warn
from smoothforest.columns.values import as_column, as_text, level_alias
from smoothforest.suggesting.space import Setting

MOST_VALUES = 1_000_000
_FEWEST_STEPS = 200  # of a range, which has up to ten times as many
_WIDE, _VERY_WIDE = 100, 1000  # ratios of a range's ends


class Known(NamedTuple):
    """About one column. Its values are as a Table's."""

    name: str
    run: np.ndarray
    given: Any = None  # its entry in `space`
    offered: np.ndarray | None = None  # by the candidates
    holds_whole_numbers: bool = False
    is_categorical: bool = False
    order: tuple[str, ...] = ()


class Encoded(NamedTuple):
    setting: Setting
    run: np.ndarray
    offered: np.ndarray | None  # NaN where `space` rules a candidate out


def encode_setting(known: Known) -> Encoded:
    listed = None if known.given is None or is_range(known.given) else _listed_values(known)
    if known.given is None and known.offered is None and all(cell is None for cell in as_text(known.run)):
        raise ValueError(f"No run has a value for {known.name!r}, so give its range or its values, or leave it out.")
    sources = [each for each in (known.run, known.offered, listed) if each is not None and len(each)]
    if any(each.dtype.kind == "M" for each in sources):
        raise ValueError(f"Column {known.name!r} holds dates, which cannot be a setting. Convert them to numbers.")
    if any(each.dtype == object for each in sources) or (known.is_categorical and not is_range(known.given)):
        return _levels(known, listed)
    if any(np.isinf(each).any() for each in sources):
        raise ValueError(f"Column {known.name!r} has infinity. Replace it with a number.")
    return _numbers(known, listed)


def is_range(given: Any) -> bool:
    is_pair = isinstance(given, tuple) and len(given) == 2
    return is_pair and all(isinstance(end, Real | None) and not isinstance(end, bool) for end in given)


def _listed_values(known: Known) -> np.ndarray:
    if isinstance(known.given, str | dict) or not isinstance(known.given, Collection):
        raise ValueError(f"The space of {known.name!r} must be a (low, high) tuple or a list, not {known.given!r}.")
    if not 0 < len(known.given) <= MOST_VALUES:
        count = "no value" if not len(known.given) else f"over {MOST_VALUES:,} values. Give a range"
        raise ValueError(f"The space of {known.name!r} allows {count}.")
    values = as_column(np.fromiter(known.given, object))
    if None in as_text(values):
        raise ValueError(f"The space of {known.name!r} has a blank. Give it a name, such as 'none'.")
    return values


def _levels(known: Known, listed: np.ndarray | None) -> Encoded:
    if is_range(known.given):
        raise ValueError(f"Column {known.name!r} holds text, so give it a list of levels, and not a range.")
    run = as_text(known.run)
    spelling = {level_alias(level): level for level in run if level is not None}  # 7 is the 007 that was run

    def as_run(values: np.ndarray) -> list[str | None]:
        texts = as_text(values)
        spelt = {text: spelling.get(level_alias(text), text) for text in set(texts) - set(run) if text is not None}
        return [spelt.get(text or "", text) for text in texts]

    offered = None if known.offered is None else as_run(known.offered)
    allowed = set((offered or run) if listed is None else as_run(listed))
    levels = sorted(filter(None, {*run, *allowed}))
    is_ordered = bool(known.order) and set(levels) <= set(known.order)
    levels = list(known.order) if is_ordered else levels
    codes: dict[str | None, float] = {level: float(code) for code, level in enumerate(levels)}
    allowed_codes = {level: code for level, code in codes.items() if level in allowed}
    values = np.array(list(allowed_codes.values()))
    return Encoded(
        Setting(known.name, values, 0, len(levels) - 1, tuple(levels), is_category=not is_ordered),
        np.array([codes.get(level, np.nan) for level in run]),
        None if offered is None else np.array([allowed_codes.get(level, np.nan) for level in offered]),
    )


def _numbers(known: Known, listed: np.ndarray | None) -> Encoded:
    run, offered = known.run[~np.isnan(known.run)], known.offered
    if listed is not None:
        allowed = np.unique(listed)
        if offered is not None:
            offered = np.where(np.isin(offered.astype(np.float32), allowed.astype(np.float32)), offered, np.nan)
    else:
        allowed = np.array(_ends(known, run if offered is None else offered))
        if offered is not None:
            offered = np.where((allowed[0] <= offered) & (offered <= allowed[1]), offered, np.nan)
    if offered is not None and not np.isnan(offered).all():
        allowed = np.unique(offered[~np.isnan(offered)])
    if (
        known.given is not None
        and len(run) > 1
        and (allowed[0] > 10 * run.max() > 0 or 0 < 10 * allowed[-1] < run.min())
    ):
        warn(f"{known.name!r} was run from {run.min():g} to {run.max():g}, far from what is allowed. Check the unit.")

    low, high = float(run.min(initial=allowed[0])), float(run.max(initial=allowed[-1]))
    spans_range = listed is None and offered is None
    is_log = _is_log(low, high, np.unique(run) if spans_range else allowed)
    if spans_range:
        has_whole_ends = all(isinstance(end, Integral | None) for end in known.given or ())
        allowed = round_values(allowed[0], allowed[1], known.holds_whole_numbers and has_whole_ends, is_log)
    return Encoded(Setting(known.name, allowed, low, high, is_range=spans_range, is_log=is_log), known.run, offered)


def _ends(known: Known, seen: np.ndarray) -> tuple[float, float]:
    """An end that is not given is the furthest value seen."""
    low, high = known.given or (None, None)
    low = float(seen.min(initial=math.inf) if low is None else low)
    high = float(seen.max(initial=-math.inf) if high is None else high)
    if not math.isfinite(high - low):
        raise ValueError(f"The range of {known.name!r} needs two finite ends, but is {known.given}.")
    if low > high:
        raise ValueError(f"The range of {known.name!r} is empty: it runs from {low:g} down to {high:g}.")
    return low, high


def _is_log(low: float, high: float, values: np.ndarray) -> bool:
    """Whether a setting goes by factors, as 0.001, 0.01 and 0.1 do: its values crowd at the foot of a wide range."""
    if not 0 < _WIDE * low <= high:
        return False
    return bool(np.median(values) < high / 5) if len(values) > 2 else high >= _VERY_WIDE * low


def round_values(low: float, high: float, is_whole: bool, is_log: bool) -> np.ndarray:
    """The ends, and between them the multiples of a power of ten, or on a log scale all numbers of three digits."""
    if low == high:
        return np.array([low])
    if is_log:
        powers = range(math.floor(math.log10(low)) - 2, math.ceil(math.log10(high)) - 1)
        values = np.concatenate([_times_ten_to(np.arange(100.0, 1000), power) for power in powers])
    else:
        power = math.floor(math.log10((high - low) / _FEWEST_STEPS))
        first = math.floor(Decimal(low).scaleb(-power))
        values = _times_ten_to(float(first) + np.arange(10.0 * _FEWEST_STEPS + 2), power)
    values = np.append(values[(low < values) & (values < high)], [low, high])
    return np.unique(values.round() if is_whole else values) + 0.0


def _times_ten_to(digits: np.ndarray, power: int) -> np.ndarray:
    """Dividing gives the float that is written 0.3, where multiplying by 0.1 does not."""
    return digits * 10.0**power if power >= 0 else digits / 10.0**-power
