"""The commands and their options. Only the standard library is imported, so that --help answers at once."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable
from typing import Any, NoReturn, TypeVar

from smoothforest import __version__
from smoothforest.cli.methods import METHODS
from smoothforest.tables.options import DATE_ORDERS, DECIMAL_MARKS, TASKS, FileOptions, Roles

DEFAULT_CONFIDENCE = 0.9
_TABLE = "a CSV, TSV, Excel or Parquet file, or - for standard input"
Options = TypeVar("Options", FileOptions, Roles)


class UsageError(Exception):
    pass


class _Parser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message[0].upper()}{message[1:]}. See '{self.prog} --help'.")


def gathered(kind: type[Options], arguments: Namespace) -> Options:
    return kind._make(getattr(arguments, name) for name in kind._fields)


def _checked(wanted: str, convert: Callable[[str], Any], holds: Callable[[Any], bool]) -> Callable[[str], Any]:
    def value_of(text: str) -> Any:
        try:
            if holds(value := convert(text)):
                return value
        except ValueError:
            pass
        raise ArgumentTypeError(f"must be {wanted}, not {text!r}")

    return value_of


def _whole(least: int) -> Callable[[str], Any]:
    return _checked(f"a whole number of at least {least}", int, lambda value: value >= least)


_confidence = _checked("between 0 and 1, such as 0.9", float, lambda value: 0 < value < 1)
_tree_limit = _checked(
    "auto or a whole number of at least 1",
    lambda text: text if text == "auto" else int(text),
    lambda value: value == "auto" or value >= 1,
)
_size = _checked(
    "a share between 0 and 1 or a number of rows",
    lambda text: int(text) if text.isdigit() else float(text),
    lambda value: value >= 2 if isinstance(value, int) else 0 < value < 1,
)
_delimiter = _checked(
    "one character, or tab",
    lambda text: "\t" if text in ("tab", "\\t") else text,
    lambda value: len(value) == 1 and value not in '"\r\n',
)


def _add_repeated(group: Any, flag: str, text: str, **more: Any) -> None:
    group.add_argument(
        flag, action="append", default=[], help=f"{text}; may be repeated", **({"metavar": "COL"} | more)
    )


def _add_file_options(command: ArgumentParser) -> None:
    add = command.add_argument_group("reading the file (seldom needed)").add_argument
    add("--sheet", metavar="NAME", help="the sheet of a workbook")
    add("--encoding", metavar="NAME", help="of the text, such as utf-8 or cp1252")
    add("--delimiter", metavar="CHAR", type=_delimiter, help="between columns, such as ';' or tab")
    add("--header-line", metavar="N", type=_whole(0), help="the line with the column names; 0 if there is none")
    add("--decimal", choices=DECIMAL_MARKS, help="the decimal mark in numbers such as 1.234")
    add("--dates", choices=DATE_ORDERS, help="the order in dates such as 01/02/03")


def _add_training_options(command: ArgumentParser, jobs: str) -> None:
    add = command.add_argument
    add("--task", choices=TASKS, help="default: inferred from the target")
    add("--max-trees", metavar="N", type=_tree_limit, help="keep at most N trees; auto keeps as few as lose little")
    add("--seed", metavar="N", type=_whole(0), default=0, help="of the random draws (default: 0)")
    add("--jobs", metavar="N", type=_whole(1), help=jobs)
    columns = command.add_argument_group("columns")
    columns.add_argument("--groups", metavar="COL", help="rows with one value here are left out together")
    _add_repeated(columns, "--drop", "leave this column out")
    _add_repeated(columns, "--category", "read this column as levels, exactly as typed")
    _add_repeated(columns, "--number", "read this column as numbers, even 007 or row numbers")
    _add_file_options(command)


def _add_fit(command: ArgumentParser) -> None:
    add = command.add_argument
    add("data", metavar="DATA", help=_TABLE)
    add("--target", metavar="COL", required=True, help="the column to predict")
    add("-o", "--output", metavar="MODEL", help="save the model to this file")
    add("--report", metavar="FILE.html", help="write a one-page report")
    add("--method", choices=METHODS, default="auto", help="default: auto, which needs no tuning")
    _add_training_options(command, "threads (default: all cores)")


def _add_predict(command: ArgumentParser) -> None:
    add = command.add_argument
    add("model", metavar="MODEL", help="a saved model")
    add("data", metavar="DATA", help=_TABLE)
    add("-o", "--output", metavar="OUT", help="a .csv or .tsv file (default: CSV on standard output)")
    add("--confidence", metavar="P", type=_confidence, help=f"of intervals or sets (default: {DEFAULT_CONFIDENCE})")
    add("--jobs", metavar="N", type=_whole(1), help="threads (default: all cores)")
    _add_repeated(command, "--drop", "hide this column from a model that has no column names")
    _add_file_options(command)


def _add_info(command: ArgumentParser) -> None:
    command.add_argument("model", metavar="MODEL", help="a saved model")


def _add_compare(command: ArgumentParser) -> None:
    add = command.add_argument
    add("data", metavar="DATA", nargs="+", help=_TABLE)
    add(
        "--target", metavar="COL", action="append", required=True, help="the column to predict; once, or once per table"
    )
    _add_repeated(command, "--method", "a method to include (default: all)", choices=METHODS, metavar=None)
    add("--splits", metavar="N", type=_whole(1), default=20, help="random splits of each table (default: 20)")
    _add_repeated(command, "--train-size", "a share or a number of rows (default: 0.7)", type=_size, metavar="SIZE")
    add("--positive-class", metavar="LABEL", help="the class whose sensitivity is shown")
    add("-o", "--output", metavar="OUT", help="write every split's scores to a .csv or .tsv file")
    add("--plot", metavar="FILE", help="draw the ranks over several tables, as .png, .svg or .pdf")
    _add_training_options(command, "processes to run splits in (default: 1)")


def _add_export(command: ArgumentParser) -> None:
    _add_info(command)
    command.add_argument("--to", choices=("onnx", "c"), required=True, help="an ONNX graph, or one C99 file")
    command.add_argument("-o", "--output", metavar="FILE", required=True, help="the file to write")
    command.add_argument("--prefix", metavar="NAME", default="model", help="of the names in C (default: model)")


_COMMANDS = {
    "fit": (_add_fit, "DATA --target COL", "Fit a model to a table, and score it on unseen rows."),
    "predict": (_add_predict, "MODEL DATA", "Add a model's predictions to a table."),
    "info": (_add_info, "MODEL", "Describe a saved model."),
    "compare": (_add_compare, "DATA [DATA ...] --target COL", "Compare methods on the same splits of tables."),
    "export": (_add_export, "MODEL --to {onnx,c} -o FILE", "Write a model as ONNX or C."),
}


def make_parser() -> ArgumentParser:
    parser = _Parser(
        prog="smoothforest",
        description="Accurate, fast and differentiable random forests for small tables.",
        epilog="Start with: smoothforest fit table.csv --target COL -o model.sf",
        allow_abbrev=False,
    )
    parser.add_argument("--version", action="version", version=f"smoothforest {__version__}")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", title="commands")
    for name, (add_options, usage, summary) in _COMMANDS.items():
        usage = f"%(prog)s {usage} [options]"
        add_options(commands.add_parser(name, help=summary, description=summary, usage=usage, allow_abbrev=False))
    return parser
