"""Bumps as a member of the blend: a Gaussian process's length scales, then its mean through a few centres."""

from typing import NamedTuple

import numpy as np

from smoothforest.blending.bench import Bench
from smoothforest.blending.member import Member
from smoothforest.bumps.centres import distinct_rows, mixes_near
from smoothforest.bumps.coordinates import coordinates_for
from smoothforest.bumps.process import LEAST_NOISE, Beliefs, Observed, Owners, Variances, fit_process
from smoothforest.bumps.shape import shapes_between
from smoothforest.bumps.term import Bumps
from smoothforest.numerics.ridge import inverse_root, left_out_residuals, principal_directions
from smoothforest.trees.sample import Sample

_BLOCK_ROWS, _MOST_BLOCKS, _STEPS = 200, 4, 14
_CENTRES, _MOST_CENTRES, _MOST_CENTRE_CELLS = 300, 1000, 100_000
_MOST_TREND_DIRECTIONS = 150
_MOST_COLUMNS = 400
_JITTER = 1e-7
_TOLERATED = 0.5  # of the noise, for the variance that the centres miss


class _Span(NamedTuple):
    """Bumps at some centres, as features whose coefficients are independent and standard normal a priori."""

    centres: np.ndarray
    root: np.ndarray  # heights = root.T @ coefficients
    features: np.ndarray  # (rows, centres)
    missed: np.ndarray  # by row: the variance of the process that they cannot express


def bumps(bench: Bench, rng: np.random.Generator, beliefs: Beliefs) -> Member | None:
    if bench.sample.n_columns > _MOST_COLUMNS:  # all rows are then about equally far apart
        return None
    sample, raw, basis = bench.sample.take(bench.fitted), bench.raw[bench.fitted], bench.basis
    coordinates = coordinates_for(raw, sample.level_starts, sample.X)
    size = np.sqrt(coordinates.of(raw, sample.X).var(axis=0).sum()) or 1.0
    coordinates = coordinates.scaled(np.full(sample.n_columns, 1 / size))
    term_centre, term_scales = bench.terms.mean(axis=0), _to_unit_variance(bench.terms, basis.is_bend)
    unit = np.sqrt(sample.targets.var(axis=0).mean()) or 1.0
    rows = Observed(
        points=coordinates.of(raw, sample.X),
        terms=(bench.terms - term_centre) * term_scales,
        targets=(sample.targets - sample.mean) / unit,
        weights=np.maximum(sample.weights / sample.weights.mean(), 1e-6),
        units=sample.units,
    )
    owners = Owners(sample.n_columns, coordinates.column, basis.column_of_term, basis.is_bend)
    process = fit_process([rows.take(block) for block in _blocks(sample, rng)], owners, beliefs, _STEPS, bench.threads)

    coordinates, term_scales = coordinates.scaled(process.scales), term_scales * process.term_scales(owners)
    span = _span(coordinates.of(raw, sample.X), process.variances, rng)
    trend, trend_directions = _trend(rows.terms * process.term_scales(owners), process.variances)
    features = np.column_stack([np.ones(len(sample)), span.features, trend])
    solved, left_out = _solve(features, rows, _noise(rows, process.variances, span.missed))
    constant, of_span, of_trend = np.split(unit * solved, [1, 1 + len(span.centres)])

    coefficients = term_scales[:, None] * (trend_directions.T @ of_trend)
    return Member(
        left_out=bench.of_assessed(sample.mean + unit * left_out),
        intercept=sample.mean + constant[0] - term_centre @ coefficients,
        coefficients=coefficients,
        bumps=Bumps(coordinates, span.centres, process.variances.mix, span.root.T @ of_span),
    )


def _to_unit_variance(terms: np.ndarray, is_bend: np.ndarray) -> np.ndarray:
    """Factors under which the straight terms' variances sum to 1, and so do the bends'."""
    of_straight, of_bends = np.bincount(is_bend, terms.var(axis=0), 2) + 1e-9
    return np.where(is_bend, of_bends, of_straight) ** -0.5


def _blocks(sample: Sample, rng: np.random.Generator) -> list[np.ndarray]:
    """Small blocks of whole units, on which the length scales come out nearly as well as on all rows at once."""
    rows = sample.some_units(_MOST_BLOCKS * _BLOCK_ROWS, rng)
    in_order = rows[np.argsort(sample.take(rows).folds(-(-len(rows) // _BLOCK_ROWS), rng), kind="stable")]
    return np.array_split(in_order, -(-len(rows) // _BLOCK_ROWS))


def _span(points: np.ndarray, variances: Variances, rng: np.random.Generator) -> _Span:
    """More centres where the first miss much beside the noise, as on a nearly noiseless table."""
    distinct, mix = points[distinct_rows(points, rng)], variances.mix
    most = min(
        _MOST_CENTRES,
        max(50, _MOST_CENTRE_CELLS // max(1, points.shape[1])),
        len(distinct) + max(50, len(distinct) // 4),
    )
    anchors = np.resize(rng.permutation(len(distinct)), most)
    for count in min(most, _CENTRES, len(distinct) + 20), most:
        centres = mixes_near(distinct, anchors[:count], rng)
        root = inverse_root(shapes_between(centres, centres, mix) + _JITTER * mix.sum() * np.eye(count))
        features = shapes_between(points, centres, mix) @ root.T
        missed = (mix.sum() - np.einsum("rc,rc->r", features, features)).clip(0)
        if count == most or missed.mean() < _TOLERATED * (
            variances.noise + variances.unit * (len(distinct) < len(points))
        ):
            break
    return _Span(centres, root, features, missed)


def _trend(terms: np.ndarray, variances: Variances) -> tuple[np.ndarray, np.ndarray]:
    """The trend's terms along their leading directions, and those directions."""
    basis, singular, directions = principal_directions(terms)
    kept = np.flatnonzero(singular**2 > variances.noise / 50)[:_MOST_TREND_DIRECTIONS]
    return basis[:, kept] * singular[kept], directions[kept]


def _noise(rows: Observed, variances: Variances, missed: np.ndarray) -> np.ndarray:
    """By row. What a unit's rows share does not average out among them, so it counts once for each."""
    sizes = np.bincount(rows.units)[rows.units]
    shared = missed + variances.unit * (sizes.max() > 1)
    return (variances.noise + LEAST_NOISE) / rows.weights + sizes * shared / np.maximum(rows.weights, 1)


def _solve(features: np.ndarray, rows: Observed, noise: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The posterior mean of the coefficients, and each row's score from the fit without its unit."""
    roots = noise[:, None] ** -0.5
    features *= roots
    precision = features.T @ features
    precision.flat[:: len(precision) + 1] += 1 + 1e-12 * precision.diagonal()
    root = inverse_root(precision)
    hat_root = features @ root.T
    whitened = hat_root.T @ (rows.targets * roots)
    residuals = left_out_residuals(hat_root, rows.targets * roots - hat_root @ whitened, rows.units)
    return root.T @ whitened, rows.targets - residuals / roots
