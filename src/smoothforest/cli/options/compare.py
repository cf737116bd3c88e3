"""The options of smoothforest compare."""

from argparse import ArgumentParser

from smoothforest.cli.methods import METHODS
from smoothforest.cli.options.shared import (
    TABLE,
    add_column_options,
    add_file_options,
    add_repeated,
    add_training_options,
    checked,
    whole,
)

USAGE, SUMMARY = "DATA [DATA ...] --target COL", "Compare methods on the same splits of tables."

_size = checked(
    "a share between 0 and 1 or a number of rows",
    lambda text: int(text) if text.isdigit() else float(text),
    lambda value: value >= 2 if isinstance(value, int) else 0 < value < 1,
)


def add_options(command: ArgumentParser) -> None:
    add = command.add_argument
    add("data", metavar="DATA", nargs="+", help=TABLE)
    add(
        "--target", metavar="COL", action="append", required=True, help="the column to predict; once, or once per table"
    )
    add_repeated(command, "--method", "a method to include (default: all)", choices=METHODS, metavar=None)
    add("--splits", metavar="N", type=whole(1), default=20, help="random splits of each table (default: 20)")
    add_repeated(command, "--train-size", "a share or a number of rows (default: 0.7)", type=_size, metavar="SIZE")
    add("--positive-class", metavar="LABEL", help="the class whose sensitivity is shown")
    add("-o", "--output", metavar="OUT", help="write every split's scores to a .csv, .tsv or .xlsx file")
    add("--plot", metavar="FILE", help="draw the ranks over several tables, as .png, .svg or .pdf")
    add_training_options(command, "processes to run splits in (default: 1)")
    add_column_options(command)
    add_file_options(command)
