"""Rows that hold the sums or means of other rows, found by arithmetic.

A cell that matches is evidence to the degree that an ordinary cell would not. A score adds up -log(chance) over a row's
cells, so at a score of 8.5 one table in 5,000 would have such a row by accident.
"""

from typing import NamedTuple

import numpy as np

DOUBTFUL, SURE = 8.5, 12.0
LABELLED = 6.0  # the clue of a rare label such as Total, which also excuses rounding and other statistics
_END_ROWS = 8  # the most rows of statistics at one end
_MISMATCH, _LINK = 3.0, 3.0  # what a cell that does not match costs, and each further subtotal
_MOST_SCANNED_COLUMNS = 12


class Numbers(NamedTuple):
    values: np.ndarray  # (rows, columns)
    clues: np.ndarray  # of each row: the score for having a label or blanks that data rows do not
    steps: np.ndarray  # of each column: the place that its values are rounded to, or 0 for whole numbers
    is_sorted: np.ndarray  # of each column: whether it rises or falls through the table

    def take(self, rows: np.ndarray | slice) -> "Numbers":
        return self._replace(values=self.values[rows], clues=self.clues[rows])

    def narrowed(self) -> "Numbers":
        columns = np.unique(np.linspace(0, len(self.steps) - 1, _MOST_SCANNED_COLUMNS).astype(int))
        return Numbers(self.values[:, columns], self.clues, self.steps[columns], self.is_sorted[columns])


class Found(NamedTuple):
    rows: list[int]
    score: float


class _Span(NamedTuple):
    """What is known of each column in a run of rows."""

    total: np.ndarray
    squares: np.ndarray
    n_filled: np.ndarray
    low: np.ndarray
    high: np.ndarray


_JOINS = np.add, np.add, np.add, np.fmin, np.fmax  # how each field of two spans gives that of both


def _single_spans(values: np.ndarray) -> _Span:
    is_filled = ~np.isnan(values)
    terms = values if is_filled.all() else np.where(is_filled, values, 0)
    return _Span(terms, terms**2, is_filled, values, values)


def _running_spans(values: np.ndarray) -> _Span:
    """Row i is the span of rows 0 to i."""
    return _Span(*(join.accumulate(each) for join, each in zip(_JOINS, _single_spans(values), strict=True)))


def sorted_columns(values: np.ndarray) -> np.ndarray:
    """Whether each column's ranks follow the order of the rows, or its reverse, but for a little noise."""
    middle = (len(values) - 1) / 2
    ranks, places = values.argsort(axis=0, kind="stable").argsort(axis=0) - middle, np.arange(len(values)) - middle
    return np.abs(places @ ranks) > 0.9 * (places @ places)


def last_place(values: np.ndarray) -> np.ndarray:
    """1 for 24 and 0.01 for 24.37: what a value may have been rounded to."""
    place = np.abs(values) * 1e-9
    for digits in range(6, -1, -1):
        place = np.where(values.round(digits) == values, 10.0**-digits, place)
    return place


def _scores(rows: Numbers, span: _Span) -> np.ndarray:
    """For each row, the evidence that it sums up its span. Minus infinity if most of its numbers do not."""
    (values, clues, steps, is_sorted), (total, _, count, low, high) = rows, span
    rounding, mean, size = last_place(values) / 2, total / count, np.maximum(-low, high)
    spread = np.minimum((high - low) / 3.5, np.minimum(mean - low, high - mean))

    # The terms of a sum may have been rounded after it was taken.
    sum_error = np.maximum(np.abs(values - total), rounding)
    slack = np.where(clues >= LABELLED, 1e-2, np.where(clues > 0, 1e-3, 1e-9))[:, None]
    is_sum = sum_error <= rounding + steps * np.sqrt(count) + slack * np.abs(total)
    sum_score = np.log(np.maximum(np.abs(total), spread) / (2 * sum_error)) + 5 * (np.abs(total) > 3 * size)
    sum_score[(total == high) | (total == low) | (count < 2)] = 0  # a lone term proves nothing
    # A dilution series or a calibration ends in the sum of its steps, and so does all that is in proportion to it.
    sum_score[np.ix_(clues == 0, is_sorted)] /= is_sorted.sum()

    is_mean = (np.abs(values - mean) <= 1.001 * rounding + steps / 2) & ~is_sum
    mean_score = np.log(spread / (2 * np.maximum(np.abs(values - mean), rounding)))
    mean_score[(count > 2) & (values == (low + high) / 2)] = 0  # the centre point of a design
    mean_score[:, 1:][values[:, 1:] == values[:, :-1]] = 0  # and of a mixture, whose equal shares are one coincidence

    n_matches, n_cells = (is_sum | is_mean).sum(axis=1), (~np.isnan(values)).sum(axis=1)
    of_sums, of_means = (
        np.fmax(np.where(matches & (values != 0), each, 0), 0).sum(axis=1)
        for matches, each in ((is_sum, sum_score), (is_mean, mean_score))
    )
    # An ordinary run may well have the mean settings, but not the mean result too.
    score = of_sums + of_means * ((n_matches == n_cells) | (of_sums > 0) | (clues >= LABELLED))
    is_summary = (2 * n_matches >= n_cells) & (score > 0)
    return np.where(is_summary, score + clues - _MISMATCH * (n_cells - n_matches) * (clues < LABELLED), -np.inf)


def at_ends(table: Numbers) -> list[Found]:
    """The last few rows, and the first few, where one of them sums up all the others. The rest may be any statistic."""
    n_rows, n_end = len(table.values), min(_END_ROWS, (len(table.values) - 1) // 2)
    middle = _single_spans(table.values[n_end : n_rows - n_end])
    of_middle = [join.reduce(each) for join, each in zip(_JOINS, middle, strict=True)]
    edges, found = np.r_[:n_end, n_rows - n_end : n_rows], []
    for order in edges, edges[::-1]:
        of_edges, blocks = _running_spans(table.values[order]), []
        for size in range(1, n_end + 1):
            parts = zip(_JOINS, of_edges, of_middle, strict=True)
            others = _Span(*(np.tile(join(edge[-size - 1], rest), (size, 1)) for join, edge, rest in parts))
            block = table.take(order[-size:])
            if n_rows - size >= 5 or block.clues.any():
                blocks.append(Found(order[-size:].tolist(), _block_score(block, others)))
        found.append(max(blocks, key=lambda each: each.score, default=Found([], 0.0)))
    return found


def _block_score(block: Numbers, others: _Span) -> float:
    """That of its best row. Each other row must have a clue or be a statistic too, or it would be data."""
    scores = _scores(block, others)
    squares = others.squares - others.total**2 / others.n_filled
    deviations = np.sqrt(squares / others.n_filled), np.sqrt(squares / (others.n_filled - 1))
    errors = np.abs(block.values - np.array([others.low, others.high, others.n_filled, *deviations]))
    is_statistic = ~(errors > 0.501 * last_place(block.values)).any(axis=2)
    is_explained = (scores >= DOUBTFUL) | (block.clues > 0) | is_statistic.any(axis=0)
    if not np.delete(is_explained, scores.argmax()).all():
        return 0.0
    n_labelled = np.sum(block.clues >= LABELLED)  # Min and Max rows move a mean too little to show
    return scores.max() + n_labelled - (len(scores) - 1) / 10


def subtotals(table: Numbers) -> Found:
    """A chain of rows, each of which sums up those since the one before."""
    rows: list[int] = []
    score, running_scores = 0.0, [0.0]
    while score > -_LINK and (link := _next_subtotal(table, rows)) is not None:
        rows.append(link[0])
        score += link[1] - _LINK
        running_scores.append(score)
    if not (rows := rows[: len(rows) - np.argmax(running_scores[::-1])]):
        return Found([], 0.0)
    # In 1, 2, 3 and 2, 4, 6 the third row is a sum too. A short chain must have labels or cover the table.
    is_long = rows[-1] - len(rows) >= 10 or 2 * rows[-1] > len(table.values) > 8 or table.clues[rows].all()
    return Found(rows, max(running_scores) if is_long else 0.0)


def _next_subtotal(table: Numbers, earlier: list[int]) -> tuple[int, float] | None:
    start, n_rows = earlier[-1] + 1 if earlier else 0, len(table.values)
    link = None
    for end in start + 32, start + 1000, None:  # most blocks are short, and a very long one must end in a label
        if end is None:
            labelled = start + 1000 + np.flatnonzero(table.clues[start + 1000 :] > 3)[:5]
            end = labelled[-1] + 1 if len(labelled) else 0
        if (end := min(end, n_rows)) - start < 3 or (link is not None and link[1] >= 2 * _LINK):
            break
        window = table.take(slice(start, end)).narrowed()
        scores = _scores(window.take(slice(1, None)), _running_spans(window.values[:-1]))
        scores -= np.log(np.arange(1, len(scores) + 1))
        position = int(np.argmax(scores >= min(scores.max(), SURE)))
        link = (start + 1 + position, float(scores[position])) if scores[position] > 1 else None
    if earlier and start < n_rows and (link is None or link[1] < 2 * _LINK):
        return _nested_total(table, earlier) or link
    return link


def _nested_total(table: Numbers, earlier: list[int]) -> tuple[int, float] | None:
    """Right after a subtotal: the total of several blocks, or a block of one row and its total."""
    start = earlier[-1] + 1
    first = earlier[-50] if len(earlier) > 50 else 0
    data = np.setdiff1d(np.arange(first, start), earlier[-50:])[::-1]
    opens_block = np.flatnonzero(np.isin(data - 1, [-1, *earlier[-50:]]))
    spans = _Span(*(each[opens_block] for each in _running_spans(table.values[data])))
    scores = _scores(table.take(np.full(len(opens_block), start)), spans) - np.log(max(1, len(opens_block)))
    if scores.max(initial=0) > _LINK:
        return start, float(scores.max())
    pair = table.values[start : start + 2]
    is_copy = len(pair) == 2 and not (np.abs(pair[0] - pair[1]) > last_place(pair[1]) / 2).any()
    return (start + 1, _LINK) if is_copy else None  # which leaves the score as it was
