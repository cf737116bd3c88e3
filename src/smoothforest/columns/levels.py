"""Text columns as levels."""

from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np

from smoothforest.columns.cells import Cells
from smoothforest.columns.messages import option, warn
from smoothforest.columns.text import BLANKS, SURE_BLANKS, level_key, listed, tidy


def _column(cells: Cells, level_of: dict[str, str]) -> np.ndarray:
    texts, codes = cells.distinct
    return np.array([level_of.get(text, None if text in BLANKS else text) for text in texts], object)[codes]


def as_typed(cells: Cells, is_declared: bool = False) -> np.ndarray:
    """In a column that the user declares to be levels, NA is one of them."""
    return _column(cells, {word: word for word in BLANKS - SURE_BLANKS} if is_declared else {})


def merged(cells: Cells, is_declared: bool = False) -> np.ndarray:
    """With the spellings of one level, such as Oslo and OSLO, all given as the commonest, unless they are declared."""
    if is_declared:
        return as_typed(cells, is_declared)
    spellings: dict[str, Counter[str]] = defaultdict(Counter)
    for text, count in zip(cells.distinct.texts, cells.distinct.counts, strict=True):
        if text not in BLANKS:
            spellings[level_key(text)][text] += count
    groups = [[text for text, _ in counts.most_common()] for counts in spellings.values() if len(counts) > 1]
    if groups:
        more = f", and likewise for {len(groups) - 1} more" * (len(groups) > 1)
        message = f"In column {cells.name!r}, {listed(groups[0])} are read as one level{more}."
        warn(f"{message} {option('category')} keeps them apart.")
    note_na(cells)
    return _column(cells, {text: group[0] for group in groups for text in group})


def note_na(cells: Cells) -> None:
    """Among codes such as EU and APAC, NA may well be one."""
    others = [text for text in cells.distinct.texts if text not in BLANKS]
    if "NA" in cells.distinct.texts and any(text.isupper() and 1 < len(text) < 6 for text in others):
        warn(
            f"In column {cells.name!r}, NA is read as a blank. If it is a level, use {option('category', cells.name)}."
        )


def matched(cells: Cells, levels: Sequence[str]) -> np.ndarray:
    """With each text given as the model's level, where it is a spelling of just one."""
    level_of = {tidy(level): level for level in levels} | {level: level for level in levels}
    if unknown := [text for text in cells.distinct.texts if text not in level_of and text not in BLANKS]:
        alike = defaultdict(list)
        for level in levels:
            alike[level_key(level)].append(level)
        level_of |= {text: found[0] for text in unknown if len(found := alike[level_key(text)]) == 1}
    return _column(cells, level_of)


def in_order(cells: Cells, order: Sequence[str]) -> np.ndarray:
    """As `matched`, where every level must be in the order that the user gave."""
    if len(set(order)) < len(order) or not all(order):
        raise ValueError(f"The order of column {cells.name!r} must name each level once, but is {listed(order, 20)}.")
    column, known = matched(cells, order), {None, *order}
    if (is_unknown := np.array([level not in known for level in column.tolist()])).any():
        raise ValueError(
            f"The order of column {cells.name!r} is {listed(order, 20)}, but {cells.quote(is_unknown)}. "
            f"Add that level to {option('order')}, or name it in {option('blank')}."
        )
    return column
