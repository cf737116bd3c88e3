"""The options of smoothforest suggest."""

import csv
import math
from argparse import ArgumentParser

from smoothforest.cli.options.shared import TABLE, add_file_options, add_repeated, checked, whole

USAGE, SUMMARY = "DATA --target COL", "Suggest the next runs of an experiment."


def _name_and_parts(text: str, delimiter: str) -> tuple[str, list[str]]:
    name, parts = text.split("=", 1)
    return name, [part.strip() for part in next(csv.reader([parts], delimiter=delimiter, skipinitialspace=True), [])]


_goal = checked(
    "max, min or a number to hit",
    lambda text: text if text in ("max", "min") else float(text[:-1]) / 100 if text.endswith("%") else float(text),
    lambda goal: isinstance(goal, str) or math.isfinite(goal),
)
_range = checked(
    "COL=LOW:HIGH or COL=LOW:HIGH:STEP",
    lambda text: _name_and_parts(text, ":"),
    lambda found: len(found[1]) == 2 or (len(found[1]) == 3 and all(found[1])),
)
_values = checked("COL=A,B,C", lambda text: _name_and_parts(text, ","), lambda found: found[1] and all(found[1]))


def add_options(command: ArgumentParser) -> None:
    add = command.add_argument
    add("data", metavar="DATA", nargs="?", help=f"the runs so far, if any: {TABLE}. Those with no result are pending")
    add("--target", metavar="COL", action="append", required=True, help="the column of results; may be repeated")
    add_repeated(command, "--goal", "max (the default), min or a value to hit, by target", metavar="GOAL", type=_goal)
    add("-n", metavar="N", type=whole(1), default=1, help="the number of runs to suggest (default: 1)")
    add("-o", "--output", metavar="OUT", help="a .csv, .tsv or .xlsx file (default: CSV on standard output)")
    add("--with-runs", action="store_true", help="write the runs so far too, above the new ones")
    add("--seed", metavar="N", type=whole(0), default=0, help="of the random draws (default: 0)")

    space = command.add_argument_group("what is possible (default: each column's range or levels so far)")
    add_repeated(
        space, "--range", "such as heat=20:120, or heat=20:120:5 in steps", metavar="COL=LOW:HIGH", type=_range
    )
    add_repeated(space, "--values", "the allowed numbers or levels, untried too", metavar="COL=A,B,C", type=_values)
    space.add_argument("--candidates", metavar="FILE", help="a table of the only runs to choose from")

    columns = command.add_argument_group("columns")
    add_repeated(columns, "--keep", "only these columns are settings; * and ? are wildcards", metavar="PATTERN")
    add_repeated(columns, "--drop", "these columns are not settings; * and ? are wildcards", metavar="PATTERN")
    add_repeated(columns, "--category", "read this column as levels, exactly as typed")
    add_repeated(columns, "--number", "read this column as numbers, even 007 or -999")
    add_file_options(command)
