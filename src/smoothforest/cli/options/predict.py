"""The options of smoothforest predict."""

from argparse import ArgumentParser

from smoothforest.cli.options.shared import (
    TABLE,
    add_file_options,
    add_model,
    add_repeated,
    add_threshold_options,
    checked,
    whole,
)

USAGE, SUMMARY = "MODEL DATA", "Add a model's predictions to a table."
DEFAULT_CONFIDENCE = 0.9

_confidence = checked("between 0 and 1, such as 0.9", float, lambda value: 0 < value < 1)


def add_options(command: ArgumentParser) -> None:
    add = command.add_argument
    add_model(command)
    add("data", metavar="DATA", help=TABLE)
    add("-o", "--output", metavar="OUT", help="a .csv, .tsv or .xlsx file (default: CSV on standard output)")
    add("--confidence", metavar="P", type=_confidence, help=f"of intervals or sets (default: {DEFAULT_CONFIDENCE})")
    add("--explain", action="store_true", help="add the three columns that count most in each row's prediction")
    add("--jobs", metavar="N", type=whole(1), help="threads (default: all cores)")
    add_repeated(command, "--drop", "hide these columns from a model that has no column names", metavar="PATTERN")
    add_threshold_options(command)
    add_file_options(command)
