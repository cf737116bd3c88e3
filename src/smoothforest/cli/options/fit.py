"""The options of smoothforest fit."""

from argparse import ArgumentParser
from typing import Any

from smoothforest.cli.methods import METHODS
from smoothforest.cli.options.shared import (
    TABLE,
    Once,
    add_column_options,
    add_file_options,
    add_repeated,
    add_report_options,
    add_threshold_options,
    add_training_options,
    checked,
)

USAGE, SUMMARY = "DATA --target COL", "Fit a model to a table, and score it on unseen rows."


def _bounds(text: str) -> tuple[float | None, float | None] | str | None:
    if text in ("auto", "none"):
        return None if text == "none" else text
    low, high = (float(end) if end.strip() else None for end in text.split(":"))
    if not (float("-inf") if low is None else low) < (float("inf") if high is None else high):
        raise ValueError
    return low, high


def _target_and_bounds(text: str) -> tuple[str, Any]:
    target, _, bounds = text.rpartition("=")
    return target, _bounds(bounds)


_range = checked("LOW:HIGH with LOW below HIGH and either left empty, or none", _target_and_bounds, lambda value: True)


def add_options(command: ArgumentParser) -> None:
    add = command.add_argument
    add("data", metavar="DATA", help=TABLE)
    add_repeated(command, "--target", "the column to predict", required=True)
    add("-o", "--output", metavar="MODEL", help="save the model to this file")
    add_report_options(command)
    add("--method", choices=METHODS, default="auto", help="default: auto, which needs no tuning")
    about_range = "the possible values, such as 0:100, 0: or none; COL=0:100 for one target (default: from the data)"
    add_repeated(command, "--target-range", about_range, metavar="LOW:HIGH", type=_range)
    add_training_options(command, "threads (default: all cores)")
    columns = add_column_options(command)
    columns.add_argument("--weights", metavar="COL", action=Once, help="each row counts as much as its number here")
    columns.add_argument("--time", metavar="COL", action=Once, help="score on later rows, by these dates or numbers")
    add_repeated(columns, "--increasing", "the prediction never falls as this column rises")
    add_repeated(columns, "--decreasing", "the prediction never rises as this column rises")
    add_threshold_options(command)
    add_file_options(command)
