"""Types of values, and the options that several commands have."""

import csv
from argparse import Action, ArgumentError, ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable
from typing import Any, TypeVar

from smoothforest.columns.options import DATE_ORDERS, DECIMAL_MARKS
from smoothforest.tables.options import TASKS, TOTALS, FileOptions, Roles

TABLE = "a CSV, TSV, Excel or Parquet file, or - for standard input"
Options = TypeVar("Options", FileOptions, Roles)


def gathered(kind: type[Options], arguments: Namespace) -> Options:
    """Those that the command does not have keep their defaults."""
    return kind(**{name: value for name, value in vars(arguments).items() if name in kind._fields})


class Once(Action):
    """For an option that names a column. Were the last to win, the first would quietly become a predictor."""

    def __call__(self, parser: ArgumentParser, namespace: Namespace, value: Any, flag: str | None = None) -> None:
        if getattr(namespace, self.dest) is not None:
            raise ArgumentError(self, "may be given only once")
        setattr(namespace, self.dest, value)


def checked(wanted: str, convert: Callable[[str], Any], holds: Callable[[Any], bool]) -> Callable[[str], Any]:
    def value_of(text: str) -> Any:
        try:
            if holds(value := convert(text)):
                return value
        except (ValueError, csv.Error):
            pass
        raise ArgumentTypeError(f"must be {wanted}, not {text!r}")

    return value_of


def whole(least: int) -> Callable[[str], Any]:
    return checked(f"a whole number of at least {least}", int, lambda value: value >= least)


def _name_and_levels(text: str) -> tuple[str, list[str]]:
    name, levels = text.split("=", 1)
    return name, [level.strip() for level in next(csv.reader([levels], skipinitialspace=True), [])]


_order = checked("COL=A,B,C, from the lowest level", _name_and_levels, lambda value: len(value[1]) > 1)
_threshold = checked("between 0 and 1, such as 0.2", float, lambda value: 0 < value < 1)
_tree_limit = checked(
    "auto or a whole number of at least 1",
    lambda text: text if text == "auto" else int(text),
    lambda value: value == "auto" or value >= 1,
)
_delimiter = checked(
    "one character, or tab",
    lambda text: "\t" if text in ("tab", "\\t") else text,
    lambda value: len(value) == 1 and value not in '"\r\n',
)


def add_repeated(group: Any, flag: str, text: str, **more: Any) -> None:
    more = {"metavar": "COL"} | more
    group.add_argument(flag, action="append", default=[], help=f"{text}; may be repeated", **more)


def add_model(command: ArgumentParser) -> None:
    command.add_argument("model", metavar="MODEL", help="a saved model")


def add_report_options(command: ArgumentParser) -> None:
    add = command.add_argument
    add("--report", metavar="FILE.html", help="write a one-page report")
    add("--tables", metavar="FOLDER", help="write the scores, predictions, importances and effects as CSV files")


def add_threshold_options(command: ArgumentParser) -> None:
    add = command.add_argument_group("two classes").add_argument
    add("--threshold", metavar="P", type=_threshold, help="call a row positive from this probability up")
    add("--positive-class", metavar="LABEL", help="default: the second in sorted order")


def add_file_options(command: ArgumentParser) -> None:
    group = command.add_argument_group("reading the file (seldom needed)")
    add = group.add_argument
    add_repeated(group, "--blank", "read this as a blank, such as ND or -999; COL=TEXT in one column", metavar="TEXT")
    add("--sheet", metavar="NAME", help="the sheet of a workbook")
    add("--encoding", metavar="NAME", help="of the text, such as utf-8 or cp1252")
    add("--delimiter", metavar="CHAR", type=_delimiter, help="between columns, such as ';' or tab")
    add("--header-line", metavar="N", type=whole(0), help="the line with the column names; 0 if there is none")
    add("--data-line", metavar="N", type=whole(1), help="the first line of data")
    add("--totals", choices=TOTALS, help="skip rows that may be totals of others, or keep them all")
    add("--decimal", choices=DECIMAL_MARKS, help="the decimal mark in numbers such as 1.234")
    add("--dates", choices=DATE_ORDERS, help="the order in dates such as 01/02/03")
    add("--first-year", metavar="YEAR", type=whole(1000), help="the earliest year that two digits can mean")


def add_column_options(command: ArgumentParser) -> Any:
    """Returns their group, for a command to add its own to."""
    columns = command.add_argument_group("columns")
    columns.add_argument("--groups", metavar="COL", action=Once, help="rows with one value here are left out together")
    add_repeated(columns, "--keep", "predict from these columns only; * and ? are wildcards", metavar="PATTERN")
    add_repeated(columns, "--drop", "leave these columns out; * and ? are wildcards", metavar="PATTERN")
    add_repeated(columns, "--category", "read this column as levels, exactly as typed")
    add_repeated(columns, "--number", "read this column as numbers, even 007, row numbers or -999")
    add_repeated(
        columns, "--order", "the levels of a column or the target, from the lowest", metavar="COL=A,B,C", type=_order
    )
    return columns


def add_training_options(command: ArgumentParser, jobs: str) -> None:
    add = command.add_argument
    add("--task", choices=TASKS, help="default: inferred from the target")
    add("--max-trees", metavar="N", type=_tree_limit, help="keep at most N trees; auto keeps as few as lose little")
    add("--seed", metavar="N", type=whole(0), default=0, help="of the random draws (default: 0)")
    add("--jobs", metavar="N", type=whole(1), help=jobs)
