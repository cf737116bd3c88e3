"""What a user may say about a file that the file does not settle itself."""

from collections.abc import Sequence
from typing import NamedTuple

DECIMAL_MARKS = ("point", "comma")
DATE_ORDERS = ("day-first", "month-first", "year-first")
TASKS = ("regression", "classification")
STANDARD_INPUT = "-"
WORKBOOK_SUFFIXES, PARQUET_SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls"), (".parquet", ".pq")


class FileOptions(NamedTuple):
    sheet: str | None = None
    encoding: str | None = None
    delimiter: str | None = None
    header_line: int | None = None  # 0: there is no header
    decimal: str | None = None
    dates: str | None = None


class Roles(NamedTuple):
    """What columns are for, by name."""

    target: str
    task: str | None = None
    groups: str | None = None
    drop: Sequence[str] = ()
    category: Sequence[str] = ()
    number: Sequence[str] = ()
