"""Values that stand far apart from all the others."""

import numpy as np

_FEWEST_ROWS, _MOST_AT_EACH_END, _TAIL_ROWS = 20, 4, 10


def far_above_the_rest(y: np.ndarray) -> np.ndarray:
    """The few rows above a gap that is wider than the rest's range, and wider than a heavy tail would leave."""
    if len(y) < _FEWEST_ROWS:
        return np.zeros(0, np.int64)
    few = int(np.clip(len(y) // 50, 1, _MOST_AT_EACH_END))
    ascending = np.sort(y)
    middle, lowest = ascending[len(y) // 2], ascending[few]
    for count in range(few, 0, -1):
        rest, first = ascending[:-count], ascending[-count]
        tail = rest[-min(_TAIL_ROWS, len(y) // 4) - 1 :] - middle
        if tail[0] > 0 and first - rest[-1] > rest[-1] - lowest:
            heaviness = np.log(tail[1:] / tail[0]).mean()  # Hill's estimate of the log gap at the top of such a tail
            if np.log((first - middle) / tail[-1]) > min(6 * heaviness, 4):
                return np.flatnonzero(y >= first)
    return np.zeros(0, np.int64)
