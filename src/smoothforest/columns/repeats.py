"""Rows that are not independent observations: repeated inputs, pasted copies and replicates.

Each function numbers the rows from 0, so that those which belong together share a number.
"""

import numpy as np

_FEWEST_MEASURED_VALUES = 20  # a column with so many is a measurement, whose values do not coincide by chance
_MOST_TIMES_THE_USUAL = 4
_MOST_SEARCHED_COLUMNS = 200
_MOST_COMPARED_COLUMNS, _MOST_NEIGHBOURS, _FEWEST_ROWS = 12, 30, 20


def infer_units(X: np.ndarray, y: np.ndarray, weights: np.ndarray, is_numeric: np.ndarray) -> np.ndarray:
    """The sets of rows to leave out together, so that what is left out is like a new input."""
    cells = input_cells(X)
    if cells.max() + 1 == len(X):
        return replicate_clusters(X, y, is_numeric, cells)
    if is_table_of_counts(cells, y, weights):
        return cells
    is_repeat, counts = _is_beyond_chance(X, cells), np.bincount(cells)
    has_measurement = _has_measurement(X, is_numeric)
    if has_measurement:  # but a value as common as a blank, or a dose of zero, will come again in new rows
        is_repeat |= counts[cells] <= _MOST_TIMES_THE_USUAL * max(2, np.median(counts))
    units = _numbered(np.where(is_repeat, cells, len(X) + copy_units(X, y)))
    return replicate_clusters(X, y, is_numeric, units) if has_measurement else units


def input_cells(X: np.ndarray) -> np.ndarray:
    """Rows that are exactly alike."""
    for column in X.T[:3]:
        if (np.diff(np.sort(column)) > 0).all():
            return np.arange(len(X))
    table = X + 0.0  # -0.0 becomes 0.0
    table[np.isnan(table)] = np.inf
    return _numbered(np.ascontiguousarray(table).view(np.dtype((np.void, 8 * table.shape[1]))).ravel())


def copy_units(X: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Pasted copies: rows that are alike in the target too, and more often than chance explains."""
    table = np.column_stack([y, X])
    cells = input_cells(table)
    return _numbered(np.where(_is_beyond_chance(table, cells), cells, len(X) + np.arange(len(X))))


def is_table_of_counts(cells: np.ndarray, y: np.ndarray, weights: np.ndarray) -> bool:
    """Whether weighted rows stand for outcomes: inputs repeat, but against all chance never with one outcome."""
    if not np.ptp(weights) or len(np.unique(input_cells(np.column_stack([y, cells])))) < len(y):
        return False
    chance_of_one_outcome = _pairs(np.unique(y, return_counts=True)[1]) / _pairs(np.array([len(y)]))
    return bool(_pairs(np.bincount(cells)) * chance_of_one_outcome > 0.5)


def replicate_clusters(X: np.ndarray, y: np.ndarray, is_numeric: np.ndarray, units: np.ndarray) -> np.ndarray:
    """`units`, merged where most rows sit in tight little clusters, as repeated measurements of a specimen do."""
    points = _measurements(X, is_numeric)
    if not points.size:
        return units
    places = input_cells(points) if units.max() + 1 < len(X) or not _are_distinct(points) else units
    firsts = np.unique(places, return_index=True)[1]  # exact ties count once, since coarse scales make them by chance
    points = points[firsts]
    n_near = min(_MOST_NEIGHBOURS, len(points) // 5)
    if len(points) < _FEWEST_ROWS or not _look_clustered(points, n_near):
        return units

    from scipy import sparse, spatial

    distances, neighbours = spatial.KDTree(points).query(points, range(2, n_near + 2))
    place, rank = np.nonzero(np.arange(n_near) < _cluster_sizes(distances, points.shape[1])[:, None])
    links = sparse.coo_array((np.ones(len(place)), (place, neighbours[place, rank])), (len(points),) * 2)
    clusters = sparse.csgraph.connected_components(links)[1][places]
    return input_cells(np.column_stack([clusters, X[:, _treatments(X, y, clusters)]]))


def _treatments(X: np.ndarray, y: np.ndarray, clusters: np.ndarray) -> list[int]:
    """The columns of few values that change the target within clusters, as a dose does and a replicate's number not."""
    from scipy.special import chdtrc

    within = y - (np.bincount(clusters, y) / np.bincount(clusters))[clusters]
    within /= np.abs(within).max() or 1
    variance = within @ within / max(len(y) - clusters.max() - 1, 1) or 1
    found = []
    for column in range(min(X.shape[1], _MOST_SEARCHED_COLUMNS)):
        _, value, counts = np.unique(X[:, column], return_inverse=True, return_counts=True)
        explained = (np.bincount(value, within) ** 2 / counts).sum() / variance
        if 1 < len(counts) < _FEWEST_MEASURED_VALUES and chdtrc(len(counts) - 1, explained) < 1e-6:
            found.append(column)
    return found


def _numbered(keys: np.ndarray) -> np.ndarray:
    """By first appearance."""
    _, first, inverse = np.unique(keys, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(first))[inverse]


def _pairs(counts: np.ndarray) -> float:
    return float(counts @ (counts - 1) / 2)


def _are_distinct(points: np.ndarray) -> bool:
    return bool((np.diff(np.sort(points[:, 0])) > 0).all())


def _has_measurement(X: np.ndarray, is_numeric: np.ndarray) -> bool:
    return any(len(np.unique(X[:, column])) >= _FEWEST_MEASURED_VALUES for column in np.flatnonzero(is_numeric))


def _is_beyond_chance(table: np.ndarray, cells: np.ndarray) -> np.ndarray:
    """By row. Chance is the columns drawn independently: three yes/no columns repeat all the time."""
    n_rows, counts = len(table), np.bincount(cells)
    if len(counts) == n_rows:
        return np.zeros(n_rows, bool)
    expected_copies, expected_pairs = np.full(n_rows, float(n_rows)), _pairs(np.array([n_rows]))
    for column in table.T:
        _, value, frequency = np.unique(column, return_inverse=True, return_counts=True)
        expected_copies *= frequency[value] / n_rows
        expected_pairs *= _pairs(frequency) / _pairs(np.array([n_rows]))
    return (_pairs(counts) > 2 * expected_pairs) & (expected_copies < np.minimum(0.5, counts[cells] / 10))


def _measurements(X: np.ndarray, is_numeric: np.ndarray) -> np.ndarray:
    """Some columns with many values, so that a replicate's number hides nothing, on scales without heavy tails."""
    ascending = np.sort(X[:: len(X) // 2000 + 1, np.flatnonzero(is_numeric)[:_MOST_SEARCHED_COLUMNS]].T)
    n_values = (np.diff(ascending) > 0).sum(axis=1) + 1
    is_measured = (n_values >= np.clip(len(X) // 20, 10, 100)) & ~np.isnan(ascending[:, -ascending.shape[1] // 10])
    chosen = np.flatnonzero(is_measured)
    chosen = chosen[:: len(chosen) // _MOST_COMPARED_COLUMNS + 1]
    low, middle, high = ascending[chosen][:, ascending.shape[1] * np.array([1, 5, 9]) // 10 - 1].T
    with np.errstate(over="ignore", invalid="ignore"):
        offsets = (X[:, np.flatnonzero(is_numeric)[chosen]] - middle) / np.where(high > low, high - low, np.inf)
        offsets /= 1 + np.abs(offsets)
    return np.where(np.isnan(offsets), 0, offsets)


def _cluster_sizes(distances: np.ndarray, n_columns: int) -> np.ndarray:
    """How many of each row's ascending neighbours lie before a clear gap.

    The next must be twice as far, or on a line four times. Either way, a third of scattered rows see such a gap.
    """
    ratios = distances[:, 1:] / np.maximum(distances[:, :-1], 1e-12)
    return np.where(ratios.max(axis=1) > (2 if n_columns > 1 else 4), ratios.argmax(axis=1) + 1, 0)


def _look_clustered(points: np.ndarray, n_near: int) -> bool:
    """A few rows are asked first, which is enough for nearly every table."""
    lengths = np.einsum("rc,rc->r", points, points)
    for n_asked, least_share in (16, 0.35), (200, 0.5 + 0.7 / np.sqrt(min(200, len(points)))):
        asked = np.arange(0, len(points), max(1, len(points) // n_asked))
        distances = []
        for some in np.array_split(asked, len(asked) * len(points) // 2**21 + 1):
            squares = lengths - 2 * points[some] @ points.T + lengths[some, None]
            distances.append(np.sort(np.partition(squares, n_near)[:, : n_near + 1])[:, 1:].clip(0) ** 0.5)
        if np.mean(_cluster_sizes(np.vstack(distances), points.shape[1]) > 0) <= least_share:
            return False
    return True
