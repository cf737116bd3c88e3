"""Text columns as levels."""

import warnings
from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np

from smoothforest.columns.schema import DataWarning
from smoothforest.tables.cells import Cells
from smoothforest.tables.text import BLANKS, level_key, listed, tidy


def _column(cells: Cells, level_of: dict[str, str]) -> np.ndarray:
    texts, codes = cells.distinct
    return np.array([level_of.get(text, None if text in BLANKS else text) for text in texts], object)[codes]


def as_typed(cells: Cells) -> np.ndarray:
    return _column(cells, {})


def merged(cells: Cells) -> np.ndarray:
    """With the spellings of one level, such as Oslo and OSLO, all given as the commonest."""
    spellings: dict[str, Counter[str]] = defaultdict(Counter)
    for text, count in zip(cells.distinct.texts, cells.distinct.counts, strict=True):
        if text not in BLANKS:
            spellings[level_key(text)][text] += count
    groups = [[text for text, _ in counts.most_common()] for counts in spellings.values() if len(counts) > 1]
    if groups:
        more = f", and likewise for {len(groups) - 1} more" * (len(groups) > 1)
        message = f"In column {cells.name!r}, {listed(groups[0])} are read as one level{more}."
        warnings.warn(f"{message} --category keeps them apart.", DataWarning, stacklevel=2)
    return _column(cells, {text: group[0] for group in groups for text in group})


def matched(cells: Cells, levels: Sequence[str]) -> np.ndarray:
    """With each text given as the model's level, where it is a spelling of just one."""
    level_of = {tidy(level): level for level in levels} | {level: level for level in levels}
    if unknown := [text for text in cells.distinct.texts if text not in level_of and text not in BLANKS]:
        alike = defaultdict(list)
        for level in levels:
            alike[level_key(level)].append(level)
        level_of |= {text: found[0] for text in unknown if len(found := alike[level_key(text)]) == 1}
    return _column(cells, level_of)
