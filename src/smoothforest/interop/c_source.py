"""A model as one C99 file: the constant tables of c_tables.py, and the code in templates/c/."""

import re
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from smoothforest import __version__
from smoothforest.bumps.coordinates import BLANK, FURTHEST, VALUE, WARPED
from smoothforest.curves.splines import FAR
from smoothforest.interop import c_literals
from smoothforest.interop.c_tables import column_tables, ensemble_parts
from smoothforest.interop.exported import BUMP_REACH, LARGEST_EXPONENT, model_of
from smoothforest.tasks.links import LEAST_SHARE

_CONSTANTS = {
    "BLANK": BLANK,
    "BUMP_REACH": BUMP_REACH,
    "FAR": FAR,
    "FURTHEST": FURTHEST,
    "LARGEST_EXPONENT": LARGEST_EXPONENT,
    "LEAST_SHARE": LEAST_SHARE,
    "VALUE": VALUE,
    "WARPED": WARPED,
}


def to_c(model: Any, prefix: str = "model") -> str:
    """C99 source that predicts as `model` does, with no heap and no recursion. Every name in it starts with `prefix`.

    `model` is a fitted estimator. The comment at the top of the source says how to call it.
    """
    if not (isinstance(prefix, str) and re.fullmatch(r"[A-Za-z][A-Za-z0-9_]*", prefix)):
        raise ValueError(f"prefix must be ASCII letters, digits and underscores, and start with a letter: {prefix!r}.")
    model = model_of(model)
    schema = model.schema
    loader = PackageLoader("smoothforest.interop", "templates/c")
    templates = Environment(
        loader=loader, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True, keep_trailing_newline=True
    )
    templates.filters.update(number=c_literals.number, table=c_literals.table, strings=c_literals.strings)
    return templates.get_template("model.c.jinja").render(
        p=prefix,
        P=prefix.upper(),
        version=__version__,
        columns=schema.names or list(map(str, range(len(schema.columns)))),
        levels=[level for column in schema.columns for level in column.levels],
        n_levels=schema.level_starts[-1],
        column_tables=column_tables(schema),
        classes=None if model.classes is None else list(map(str, model.classes.tolist())),
        **ensemble_parts(model.ensemble),
        **_CONSTANTS,
    )
