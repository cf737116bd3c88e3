"""--report and --tables, which fit and evaluate share."""

from argparse import Namespace
from pathlib import Path
from typing import Any

from smoothforest.cli.terminal import progress, say
from smoothforest.tables.sheet import Sheet

TABLE_NAMES = ("scores", "predictions", "coverage", "thresholds", "shifted", "importances", "effects", "reasons")


def wants_report(arguments: Namespace) -> bool:
    return arguments.report is not None or arguments.tables is not None


def report_outputs(arguments: Namespace) -> list[str | None]:
    """Everything that may be written, for `check_outputs`."""
    if arguments.tables is None or not (folder := Path(arguments.tables)).exists():
        return [arguments.report, arguments.tables]
    if not folder.is_dir():
        raise ValueError(f"--tables needs a folder, and {folder} is a file.")
    return [arguments.report, *(str(folder / f"{name}.csv") for name in TABLE_NAMES)]


def places_of(sheet: Sheet) -> list[str]:
    """What each row is called in its file, such as "line 7"."""
    cells = sheet.cells(next(iter(sheet.names)))
    return [cells.place_of(row) for row in cells.rows.tolist()]


def write_report(arguments: Namespace, estimator: Any, **options: Any) -> None:
    from smoothforest.reporting.page import report

    with progress("Writing the report"):
        made = report(estimator, arguments.report, **options)
    if arguments.report is not None:
        say(f"Wrote the report to {arguments.report}.")
    if arguments.tables is not None:
        made.save_tables(arguments.tables)
        say(f"Wrote the tables to {arguments.tables}: {', '.join(made.tables)}.")
