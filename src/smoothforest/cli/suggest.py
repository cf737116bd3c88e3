"""smoothforest suggest"""

import sys
from argparse import Namespace
from decimal import Decimal
from typing import Any

import numpy as np

from smoothforest.cli.options.shared import gathered
from smoothforest.cli.outputs import check_outputs, put_table
from smoothforest.cli.run_sheet import RunSheet, name_in, read_candidates, read_runs
from smoothforest.cli.terminal import note, say
from smoothforest.columns import levels, numbers
from smoothforest.columns.cells import Cells
from smoothforest.columns.formats import Format
from smoothforest.columns.text import listed
from smoothforest.suggesting.campaign import Campaign, named_columns, read_campaign, whole_by_value
from smoothforest.suggesting.planning import Plan, plan
from smoothforest.suggesting.records import forecast_names
from smoothforest.suggesting.settings import MOST_VALUES
from smoothforest.suggesting.targets import checked_goals
from smoothforest.tables.options import FileOptions, Roles
from smoothforest.tables.writing import check_table_name
from smoothforest.text import aligned

_DIGITS = 3  # of a prediction, counted from the first digit of its interval's width


def run(arguments: Namespace) -> None:
    check_outputs([arguments.output], [path for path in (arguments.data, arguments.candidates) if path is not None])
    check_table_name(arguments.output)
    options, roles = gathered(FileOptions, arguments), gathered(Roles, arguments)
    goals = checked_goals(
        arguments.goal if len(arguments.goal) > 1 else [*arguments.goal, "max"][0], len(roles.targets)
    )
    declared = [name for name, _ in (*arguments.range, *arguments.values)]
    sheet = None if arguments.data is None else read_runs(arguments.data, options, roles, declared)
    candidates = None if arguments.candidates is None else read_candidates(arguments.candidates, options, sheet)
    sheet = sheet or RunSheet.empty(list(candidates or declared), roles.targets)

    campaign = read_campaign(
        sheet.table, sheet.results, _space(arguments, sheet), candidates, whole_by_value(sheet.table)
    )
    rng = np.random.default_rng([arguments.seed, len(campaign.runs)])
    chosen = plan(campaign.space, campaign.runs, campaign.results, goals, arguments.n, rng)
    _describe(sheet, campaign, chosen)

    new = campaign.columns_of(chosen.runs) | dict(zip(forecast_names(sheet.targets), _rounded(chosen), strict=True))
    for place, name in enumerate(forecast_names(sheet.targets)):
        sheet.formats[name] = sheet.formats.get(sheet.targets[place // 3], Format())
    names, blank = list(dict.fromkeys([*sheet.names, *new])), np.full(arguments.n, np.nan)
    put_table(
        arguments.output, names, [sheet.column(name, new.get(name, blank), arguments.with_runs) for name in names]
    )


def _space(arguments: Namespace, sheet: RunSheet) -> dict[str, Any]:
    """As `space` in Python."""
    columns, given = named_columns(sheet.table), dict[str, Any]()
    for flag, entries in ("--range", arguments.range), ("--values", arguments.values):
        for typed, texts in entries:
            if (name := name_in(list(columns), typed, flag)) in given:
                raise ValueError(f"Column {name!r} is given more than one range or list of values.")
            unit = sheet.formats.get(name, Format()).unit
            given[name] = _range(name, texts, unit) if flag == "--range" else _values(name, texts, unit, columns[name])
    return given


def _number(text: str, unit: str) -> float | None:
    """With or without the column's unit. Only one that is typed without a point is an int."""
    text += "%" * (unit == "%" and not text.endswith("%"))
    if (written := numbers.split(text)) is None or written.unit not in ("", unit):
        return None
    value = numbers.parse(text, "point", written.unit)
    return int(value) if value is not None and value.is_integer() and "." not in text else value


def _range(name: str, texts: list[str], unit: str) -> Any:
    low, high, *step = values = [_number(text, unit) for text in texts]
    if faulty := [text for text, value in zip(texts, values, strict=True) if text and value is None]:
        raise ValueError(f"The range of {name!r} has {listed(faulty)}, which is not a number such as 2.5.")
    if not step:
        return low, high
    first, last, size = (Decimal(repr(value)) for value in values)  # so that three steps of 0.1 are 0.3
    if not (size.is_finite() and size > 0 and first.is_finite() and first <= last < first + size * MOST_VALUES):
        raise ValueError(f"The range of {name!r} must rise from LOW to HIGH in at most {MOST_VALUES:,} steps above 0.")
    return [float(first + size * index) for index in range(int((last - first) / size) + 1)]


def _values(name: str, texts: list[str], unit: str, column: np.ndarray) -> list[Any]:
    """Numbers, or levels as they are spelt in the column."""
    values = [_number(text, unit) for text in texts]
    if None in values and column.dtype.kind == "f" and not np.isnan(column).all():
        raise ValueError(f"Column {name!r} holds numbers, and {texts[values.index(None)]!r} is none. See --category.")
    run = [level for level in column.tolist() if isinstance(level, str)]
    if run or None in values:
        matched = levels.matched(Cells.of(name, np.array(texts, object)), sorted(set(run)))
        return [text if level is None else level for text, level in zip(texts, matched.tolist(), strict=True)]
    return values


def _rounded(chosen: Plan) -> list[np.ndarray]:
    columns = []
    for forecast in np.split(chosen.forecasts, chosen.forecasts.shape[1] // 3, axis=1):
        width = np.nan_to_num(forecast[:, 2] - forecast[:, 1]).max() or 1.0
        decimals = _DIGITS - 1 - int(np.floor(np.log10(width)))
        columns += [np.array([round(value, decimals) for value in column.tolist()]) for column in forecast.T]
    return columns


def _describe(sheet: RunSheet, campaign: Campaign, chosen: Plan) -> None:
    """What each column was taken for, so that a wrong guess is seen before any run is made."""
    n_pending, taken = int(np.isnan(campaign.results).all(axis=1).sum()), dict.fromkeys(sheet.names, "not a setting")
    taken |= {name: f"not a setting: {kind}" for name, kind in campaign.records.items()}
    taken |= {setting.name: setting.describe() for setting in campaign.space.settings}
    taken |= dict.fromkeys(sheet.targets, "target")
    say(f"Runs: {len(campaign.runs) - n_pending:,} finished, {n_pending:,} pending.", sys.stderr)
    for line in aligned(list(taken.items())):
        say(f"  {line}", sys.stderr)
    if chosen.is_design:
        note("There are too few different results to follow yet, so these runs fill the space evenly.")
