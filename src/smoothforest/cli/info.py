"""smoothforest info"""

from argparse import Namespace
from contextlib import suppress
from typing import Any

from smoothforest.cli.describing import column_rows, counted
from smoothforest.cli.notes import FitNotes, typed
from smoothforest.cli.terminal import say, say_table
from smoothforest.columns.text import listed
from smoothforest.model.file import load_models
from smoothforest.model.model import Model


def run(arguments: Namespace) -> None:
    models = load_models(arguments.model)
    first, notes = models[0], [FitNotes.found_in(model.notes) for model in models]
    names = [own.target or model.target or "" for model, own in zip(models, notes, strict=True)]
    described = typed(first.notes.get("all_targets"), dict) or first.notes
    parameters = typed(described.get("parameters"), dict).items()
    task = "regression" if first.classes is None else f"classification into {listed(map(str, first.classes), 20)}"
    facts = [
        ["Estimator", typed(described.get("estimator"), str)],
        ["Parameters", ", ".join(f"{name}={_as_typed(value)!r}" for name, value in parameters if value is not None)],
        ["Target" if len(models) == 1 else "Targets", ", ".join(names)],
        ["Task", task],
        ["Encoding", first.schema.encoding or ""],
    ]
    say(f"{arguments.model}:")
    say_table([fact for fact in facts if fact[1]] + _sizes(first) * (len(models) == 1))
    say()
    say("Columns:" if first.schema.names else "Columns, taken in order since the model has no names for them:")
    say_table(_column_table(models))
    for model, name, own in zip(models, names, notes, strict=True):
        if len(models) > 1:
            say()
            say(f"Target {name!r}")
            say_table(_sizes(model))
        for line in [""] * (len(models) == 1) + own.summary if own.summary else ():
            say(line)


def _as_typed(stored: Any) -> Any:
    """JSON has no tuples, and no keys but text."""
    if isinstance(stored, list):
        return list(map(_as_typed, stored))
    with suppress(LookupError, TypeError, ValueError):
        return tuple(_as_typed(stored["tuple"])) if "tuple" in stored else dict(_as_typed(stored["pairs"]))
    return stored


def _sizes(model: Model) -> list[list[str]]:
    trees, bandwidths = model.ensemble.trees, model.ensemble.bandwidths
    smoothing = "not smoothed" if bandwidths is None else f"smoothed with the {bandwidths.kernel} kernel"
    return [
        ["Trees", f"{trees.n_trees:,}, with {counted(len(trees.jump), 'node')}, {smoothing}"],
        ["Intervals" if model.classes is None else "Sets", _reach(model)],
    ]


def _column_table(models: list[Model]) -> list[list[str]]:
    """With a column of importances for each target that has them."""
    rows = [["", "", ""], *column_rows(models[0].schema)]
    for model in models:
        if importances := _importances(model):
            heading = "importance" if len(models) == 1 else f"importance for {model.target}"
            cells = [heading, *(f"{value:z10.3f}" for value in importances)]
            rows = [[*row[:-1], cell, row[-1]] for row, cell in zip(rows, cells, strict=True)]
    return rows if any(rows[0]) else rows[1:]


def _reach(model: Model) -> str:
    highest = 0 if model.uncertainty is None else model.uncertainty.highest_confidence
    return f"at a confidence of up to {int(1000 * highest + 1e-9) / 1000}" if highest else "none"


def _importances(model: Model) -> list[float]:
    means = typed(next(iter(typed(model.notes.get("importances"), list)), None), list)
    return means if len(means) == len(model.schema.columns) and all(type(each) is float for each in means) else []
