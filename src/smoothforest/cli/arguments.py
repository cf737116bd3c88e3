"""The parser. A command NAME has its options in options/NAME.py, and its `run` in NAME.py."""

import re
from argparse import ArgumentParser
from importlib import import_module
from typing import NoReturn

from smoothforest import __version__

COMMANDS = (
    "fit",
    "predict",
    "evaluate",
    "info",
    "compare",
    "export",
    "compile",
    "suggest",
)


class UsageError(Exception):
    pass


class _Parser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message[0].upper()}{message[1:]}. See '{self.prog} --help'.")


def make_parser() -> ArgumentParser:
    parser = _Parser(
        prog="smoothforest",
        description="Accurate, fast and differentiable random forests for small tables.",
        epilog="Start with: smoothforest fit table.csv --target COL -o model.sf",
        allow_abbrev=False,
    )
    parser.add_argument("--version", action="version", version=f"smoothforest {__version__}")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", title="commands")
    for name in COMMANDS:
        options = import_module(f"smoothforest.cli.options.{name}")
        usage, summary = f"%(prog)s {options.USAGE} [options]", options.SUMMARY
        command = commands.add_parser(name, help=summary, description=summary, usage=usage, allow_abbrev=False)
        command._negative_number_matcher = re.compile(r"-\.?\d")  # or the range -5:5 would be taken for an option
        options.add_options(command)
    return parser
