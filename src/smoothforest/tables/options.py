"""What a user may say about a file that the file does not settle itself."""

from collections.abc import Sequence
from typing import NamedTuple

TASKS = ("regression", "classification")
TOTALS = ("skip", "keep")
STANDARD_INPUT = "-"
WORKBOOK_SUFFIXES, PARQUET_SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls"), (".parquet", ".pq")


class FileOptions(NamedTuple):
    sheet: str | None = None
    encoding: str | None = None
    delimiter: str | None = None
    header_line: int | None = None  # 0: there is no header
    data_line: int | None = None
    totals: str | None = None
    decimal: str | None = None
    dates: str | None = None
    first_year: int | None = None
    blank: Sequence[str] = ()  # each is TEXT, or COL=TEXT


class Roles(NamedTuple):
    """What columns are for, by name. Names in `drop` and `keep` may have the wildcards * and ?."""

    target: str | Sequence[str] = ()
    task: str | None = None
    groups: str | None = None
    weights: str | None = None
    time: str | None = None  # still a predictor, unless it is dropped
    drop: Sequence[str] = ()
    keep: Sequence[str] = ()
    category: Sequence[str] = ()
    number: Sequence[str] = ()
    order: Sequence[tuple[str, Sequence[str]]] = ()  # a column, and its levels from the lowest

    @property
    def targets(self) -> list[str]:
        return [self.target] if isinstance(self.target, str) else list(self.target)
