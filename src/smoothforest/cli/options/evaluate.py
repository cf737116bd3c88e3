"""The options of smoothforest evaluate."""

from argparse import ArgumentParser

from smoothforest.cli.options.shared import (
    TABLE,
    Once,
    add_file_options,
    add_model,
    add_repeated,
    add_report_options,
    add_threshold_options,
    whole,
)

USAGE, SUMMARY = "MODEL DATA", "Score a saved model on a second labelled table."


def add_options(command: ArgumentParser) -> None:
    add = command.add_argument
    add_model(command)
    add("data", metavar="DATA", help=TABLE)
    add("-o", "--output", metavar="SCORES", help="write the scores to a .csv, .tsv or .xlsx file")
    add_report_options(command)
    add_threshold_options(command)
    add("--jobs", metavar="N", type=whole(1), help="threads (default: all cores)")
    columns = command.add_argument_group("columns")
    add_repeated(columns, "--target", "default: the column that was fitted")
    columns.add_argument("--groups", metavar="COL", action=Once, help="rows with one value here count as one")
    columns.add_argument("--weights", metavar="COL", action=Once, help="each row counts as much as its number here")
    add_repeated(columns, "--drop", "hide these columns from a model that has no column names", metavar="PATTERN")
    add_file_options(command)
