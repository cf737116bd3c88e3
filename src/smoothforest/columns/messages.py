"""Notes on a table, and advice in terms that the caller can use."""

import shlex
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_CALLER = ContextVar("caller", default="estimator")


class DataWarning(UserWarning):
    """Something in a table was handled by a rule that its owner should know of."""


def warn(message: str) -> None:
    warnings.warn(message, DataWarning, stacklevel=3)


@contextmanager
def called_by(caller: str) -> Iterator[None]:
    """Within the block, `option` speaks to the user of a "command" or of "read_table", and not of an estimator."""
    token = _CALLER.set(caller)
    try:
        yield
    finally:
        _CALLER.reset(token)


def option(name: str, value: object = None) -> str:
    """A reading option as the caller would write it: --data-line 3, or data_line=3."""
    if _CALLER.get() == "command":
        return "--" + name.replace("_", "-") + ("" if value is None else " " + shlex.quote(str(value)))
    argument = f"{name}={'...' if value is None else repr(value)}"
    if _CALLER.get() == "read_table":
        return argument
    return "categorical_features" if name == "category" else f"sf.read_table({argument})"
