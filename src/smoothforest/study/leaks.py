"""Ways in which a column can give the target away. `x` is an encoded column, and `y` numbers or class indices."""

import re

import numpy as np
from scipy.special import fdtrc
from scipy.stats import rankdata

from smoothforest.columns.schema import Schema
from smoothforest.trees.sample import Sample

_FEWEST_ROWS_FOR_A_COPY = _FEWEST_VALUES_OF_A_MEASUREMENT = 10
_FEWEST_ROWS_TO_DECIDE, _UNDECIDED_OF_CLASSES, _UNDECIDED_OF_NUMBERS = 20, 0.05, 0.002
_FEWEST_NAMED_SUBJECTS, _FEWEST_SUBJECTS, _LEAST_LIKENESS = 8, 20, 0.15
_SUBJECT_NAME = re.compile(
    r"(?i:(.*[ _.-])?(id|subj(ect)?|patient|participant|person|donor|animal|specimen|batch)"
    r"([ _.-]?(id|no|nr|number|code))?)|.*[a-z](ID|Id)"
)


def is_copy(x: np.ndarray, y: np.ndarray, is_measured: bool) -> bool:
    """Whether x puts a measurement y in order, or pairs off one to one with the labels y."""
    is_known = ~np.isnan(x)
    if is_known.sum() < max(_FEWEST_ROWS_FOR_A_COPY, len(x) / 2):
        return False
    x_codes, y_codes = (np.unique(values[is_known], return_inverse=True)[1] for values in (x, y))
    n_x, n_y = x_codes.max() + 1, y_codes.max() + 1
    # Rows in the commonest value say little: any two columns that are nearly all zeros agree on them.
    if min(len(codes) - np.bincount(codes).max() for codes in (x_codes, y_codes)) < _FEWEST_ROWS_FOR_A_COPY / 2:
        return False
    if not is_measured:
        return bool(n_x == n_y <= len(x_codes) / 2 and len(np.unique(x_codes * n_y + y_codes)) == n_y)
    if min(n_x, n_y) < _FEWEST_VALUES_OF_A_MEASUREMENT:
        return False
    # One order, up to ties, is what a change of units, a logarithm and rounding all keep.
    return any((np.diff(codes[np.lexsort((codes, x_codes))]) >= 0).all() for codes in (y_codes, -y_codes))


def blanks_mark_a_class(x: np.ndarray, y: np.ndarray) -> bool:
    """Whether the blank rows, or the filled ones, are all but exactly those of one class."""
    is_blank = np.isnan(x)
    for is_marked in is_blank, ~is_blank:
        if _FEWEST_ROWS_FOR_A_COPY / 2 <= is_marked.sum() <= len(x) - _FEWEST_ROWS_FOR_A_COPY / 2:
            values, counts = np.unique(y[is_marked], return_counts=True)
            n_exceptions = np.count_nonzero(is_marked != (y == values[counts.argmax()]))
            if n_exceptions <= _UNDECIDED_OF_CLASSES * min(is_marked.sum(), (~is_marked).sum()):
                return True
    return False


def all_but_decides(x: np.ndarray, y: np.ndarray, is_measured: bool, is_ordered: bool) -> bool:
    """Whether rows that are next to each other in x nearly always agree on y, compared with any two rows."""
    if len(x) < _FEWEST_ROWS_TO_DECIDE:
        return False
    shuffled = np.random.default_rng(0).permutation(len(x))  # or the order of the file would settle ties
    order = shuffled[np.argsort(x[shuffled], kind="stable")]
    x = np.nan_to_num(x[order], nan=np.inf)
    is_pair = np.isinf(x[1:]) == np.isinf(x[:-1]) if is_ordered else x[1:] == x[:-1]
    if is_pair.sum() < len(x) / 2:
        return False
    if is_measured:
        ranks = rankdata(y)[order]
        return bool(np.mean(np.diff(ranks)[is_pair] ** 2) <= _UNDECIDED_OF_NUMBERS * 2 * ranks.var())
    counts = np.unique(y, return_counts=True)[1]
    by_chance = is_pair.sum() * (1 - ((counts / len(y)) ** 2).sum())
    n_changes, n_needed = np.count_nonzero(np.diff(y[order])[is_pair]), (len(counts) - 1) * is_ordered
    is_telling = len(y) - counts.max() >= _FEWEST_ROWS_FOR_A_COPY and n_needed <= by_chance / 5
    return bool(is_telling and n_changes <= n_needed + _UNDECIDED_OF_CLASSES * by_chance)


def cannot_coincide(X: np.ndarray, copies: np.ndarray) -> bool:
    """Whether the table is measured so finely that equal rows must be pasted: in two columns, most values differ."""
    originals = X[np.unique(copies, return_index=True)[1]]
    n_values = (np.diff(np.sort(originals, axis=0), axis=0) > 0).sum(axis=0) + 1
    return bool(np.count_nonzero(n_values > max(len(originals) / 2, _FEWEST_VALUES_OF_A_MEASUREMENT)) >= 2)


def subject_columns(sample: Sample, schema: Schema) -> list[int]:
    """Columns of codes whose rows agree on the target, and yet are not left out together."""
    found = []
    for index, column in enumerate(schema.columns):
        x, name = sample.X[:, index], "" if schema.names is None else schema.names[index]
        if column.kind not in ("number", "category") or column.has_blanks or (x != x.round()).any():
            continue
        codes = np.unique(x, return_inverse=True)[1]
        is_named = _SUBJECT_NAME.fullmatch(name) is not None
        is_parted = len(np.unique(codes * sample.n_units + sample.units)) > 1.5 * (codes.max() + 1)
        if is_parted and _is_laid_out_as_codes(codes, is_named) and _rows_agree(sample, codes, not is_named):
            found.append(index)
    return found


def _is_laid_out_as_codes(codes: np.ndarray, is_named: bool) -> bool:
    """Named as such; or many, with about as many rows each, which unlike the hours of a day do not cycle for ever."""
    sizes = np.bincount(codes)
    if is_named:
        return len(sizes) >= _FEWEST_NAMED_SUBJECTS
    is_even = sizes.std() <= 0.25 * sizes.mean()
    is_in_runs = np.count_nonzero(np.diff(codes)) < len(sizes) and sizes.std() <= 0.5 * sizes.mean()
    return len(sizes) >= max(_FEWEST_SUBJECTS, sizes.mean()) and bool(is_even or is_in_runs)


def _rows_agree(sample: Sample, codes: np.ndarray, must_be_rough: bool) -> bool:
    """By analysis of variance. A dose also has rows that agree, but its neighbouring values agree too."""
    ranks, sizes = rankdata(sample.targets, axis=0), np.bincount(codes)
    means = np.column_stack([np.bincount(codes, each) for each in ranks.T]) / sizes[:, None]
    within = ((ranks - means[codes]) ** 2).sum() / (len(codes) - len(sizes))
    between = sizes @ ((means - ranks.mean(axis=0)) ** 2).sum(axis=1) / (len(sizes) - 1)
    between_neighbours = np.mean((np.diff(means, axis=0) ** 2).sum(axis=1) / (1 / sizes[1:] + 1 / sizes[:-1]))
    if between <= within or (must_be_rough and between_neighbours < between / 2):
        return False
    likeness = (between - within) / (between + (sizes.mean() - 1) * within)
    is_clear = not within or fdtrc(len(sizes) - 1, len(codes) - len(sizes), between / within) < 0.001
    return bool(is_clear and likeness >= _LEAST_LIKENESS)
