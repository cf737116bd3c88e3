"""The scores of a model with several targets."""

import numpy as np

from smoothforest.study.scorers import Columns
from smoothforest.study.scoresheet import Validation


class Validations(dict[str, Validation]):
    """Each target's `Validation`, by its name."""

    def __repr__(self) -> str:
        return "\n".join(self.lines())

    def lines(self) -> list[str]:
        """The result as plain text."""
        return [line for name, each in self.items() for line in ("", f"Target {name!r}", *each.lines())][1:]

    def tables(self) -> dict[str, Columns]:
        """As `Validation.tables`, with a first column that names the target."""
        return joined_tables({name: each.tables() for name, each in self.items()})


def joined_tables(by_target: dict[str, dict[str, Columns]]) -> dict[str, Columns]:
    """The tables of one name, one under another."""
    parts: dict[str, list[Columns]] = {}
    for target, tables in by_target.items():
        for name, table in tables.items():
            n_rows = len(next(iter(table.values())))
            parts.setdefault(name, []).append({"target": np.full(n_rows, target, object)} | table)
    return {
        name: {column: np.concatenate([table[column] for table in tables]) for column in tables[0]}
        for name, tables in parts.items()
    }
