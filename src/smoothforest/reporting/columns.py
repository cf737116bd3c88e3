"""What the report says of the columns: how each was read, how much it matters, and which way."""

from typing import Any, NamedTuple

import numpy as np
from scipy.special import ndtri

from smoothforest.assessment.importances import Importances
from smoothforest.columns.correlation import members_of
from smoothforest.columns.schema import Schema
from smoothforest.explaining.effect_plot import bare_curves, lines_of, outputs_to_show
from smoothforest.explaining.effects import Effect
from smoothforest.explaining.wording import name_of, number_text, value_text
from smoothforest.figures import COLOURS
from smoothforest.reporting.plots import address_of
from smoothforest.study.scorers import Columns
from smoothforest.study.scores import Score
from smoothforest.trees.sample import Sample

MOST_RANKED = 12
_MOST_LISTED, _MOST_LEVELS_NAMED, _MOST_LEVELS_SHOWN = 1000, 5, 20


class Ranked(NamedTuple):
    """A column, or a group of columns that correlate tightly."""

    leader: int  # the column that stands for it
    name: str
    score: Score
    is_slight: bool
    is_clear: bool
    bar: list[float]  # its length and its whisker's ends, in percent of the longest


def readings(schema: Schema, sample: Sample | None) -> list[dict[str, Any]]:
    """`sample` is the training rows, if they are at hand."""
    found = []
    for index, column in enumerate(schema.columns[:_MOST_LISTED]):
        n_blanks = None if sample is None else int(np.isnan(sample.X[:, index]).sum())
        blanks = ("some" if column.has_blanks else "0") if n_blanks is None else f"{n_blanks:,}"
        reading: dict[str, Any] = {"name": name_of(schema, index), "kind": column.kind, "blanks": blanks, "ends": None}
        if schema.is_numeric[index] and (sample is None or n_blanks != len(sample)):
            reading["ends"] = [value_text(column, end) for end in (column.low, column.high)]
        found.append(reading | {"levels": column.levels[:_MOST_LEVELS_NAMED], "n_levels": len(column.levels)})
    return found


def ranking(schema: Schema, importances: Importances, groups: np.ndarray) -> list[Ranked]:
    members = members_of(groups)
    means, errors = (np.bincount(groups, each) for each in importances)  # a group's columns share both
    is_unused = [schema.columns[columns[0]].kind == "identifier" for columns in members]
    top = np.lexsort((-means, is_unused))[:MOST_RANKED]
    means, errors = means[top], errors[top]
    ends = np.column_stack([means, means - errors, means + errors]).clip(0)
    ends *= 100 / max(ends.max(), 0.01)
    fewest_errors = max(2, -ndtri(0.25 / len(members)))  # of many columns, some pass two by chance
    slight, found = np.clip(0.02 * means[0], 5e-4, 0.01), []
    for group, mean, error, bar in zip(top, means, errors, ends.round(1).tolist(), strict=True):
        columns, shares = members[group], importances.mean[members[group]]
        leaders = columns[shares == shares.max()]
        name, is_clear = _group_name(schema, columns), mean > max(fewest_errors * error, slight)
        score = Score(mean, error, "unitless")
        found.append(Ranked(int(leaders[len(leaders) // 2]), name, score, mean <= slight, is_clear, bar))
    return found


def _group_name(schema: Schema, columns: np.ndarray) -> str:
    names = [name_of(schema, index) for index in columns]
    if len(names) <= 3:
        return " + ".join(names)
    is_a_run = np.ptp(columns) == len(columns) - 1
    return f"{names[0]} to {names[-1]}" if is_a_run else f"{names[0]} + {len(names) - 1:,} more"


def importance_columns(schema: Schema, importances: Importances, groups: np.ndarray) -> Columns:
    totals, errors = (np.bincount(groups, each)[groups] for each in importances)
    table = {
        "column": np.array([name_of(schema, index) for index in range(len(groups))], object),
        "importance": importances.mean,
        "standard_error": importances.std,
        "group": np.array([_group_name(schema, columns) for columns in members_of(groups)], object)[groups],
        "group_importance": totals,
        "group_standard_error": errors,
    }
    order = np.lexsort((-importances.mean, groups, -totals))
    return {name: column[order] for name, column in table.items()}


def effect_columns(effects: list[Effect]) -> Columns:
    """One table for all. Its values are text, since columns differ in kind."""
    tables = [effect.table() for effect in effects]
    for table in tables:
        values = table["value"]
        texts = np.datetime_as_string(values, unit="auto") if values.dtype.kind == "M" else values
        table["value"] = np.array(
            [each if isinstance(each, str) else f"{each:.12g}" for each in texts.tolist()], object
        )
    return {name: np.concatenate([table[name] for table in tables]) for name in (tables[0] if tables else ())}


def effect_panels(effects: list[tuple[Ranked, Effect]], positive: int) -> list[dict[str, Any]]:
    """A curve or a list of levels for each column, all on one scale."""
    shown = [outputs_to_show(effect, positive) for _, effect in effects]
    lines = [lines_of(effect, outputs) for (_, effect), outputs in zip(effects, shown, strict=True)]
    if not effects or not (span := float(np.ptp(everything := np.concatenate(lines, axis=None)))):
        return []
    low, panels = float(everything.min()), []
    for (ranked, effect), outputs, own in zip(effects, shown, lines, strict=True):
        labels = [] if effect.classes is None or len(effect.classes) <= 2 else effect.classes[outputs].tolist()
        panels.append(drawn(effect, own, labels, low, span) | {"is_clear": ranked.is_clear})
    return panels


def drawn(effect: Effect, lines: np.ndarray, labels: list[Any], low: float, span: float) -> dict[str, Any]:
    """Lines along an effect's values, as a picture of curves or as rows of levels."""
    panel: dict[str, Any] = {"effect": effect, "legend": list(zip(labels, COLOURS, strict=False)), "picture": None}
    if effect.deciles is None:
        return panel | _level_rows(effect, lines, low, span)
    return panel | {"picture": address_of(bare_curves(effect, lines, (low, low + span)))}


def _level_rows(effect: Effect, lines: np.ndarray, low: float, span: float) -> dict[str, Any]:
    def text(value: float) -> str:
        return number_text(value, span) if effect.classes is None else f"{value:.1f}%"

    means, places = lines[:, 0], (100 * (lines - low) / span).round(1)
    departures = np.abs(means - means.mean(axis=1, keepdims=True)).max(axis=0)
    kept = np.sort(np.argsort(-departures, kind="stable")[:_MOST_LEVELS_SHOWN])
    levels = [
        {
            "name": effect.values[level],
            "marks": list(zip(places[:, :, level].tolist(), COLOURS, strict=False)),
            "figures": [text(mean) for mean in means[:, level]],
        }
        for level in kept
    ]
    return {"levels": levels, "ends": [text(low), text(low + span)], "n_hidden": len(effect.values) - len(kept)}
