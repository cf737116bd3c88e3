"""From members to one model."""

from collections.abc import Callable, Collection
from typing import NamedTuple

import numpy as np

from smoothforest.blending.bench import Bench
from smoothforest.blending.member import Member, lone_leaf
from smoothforest.blending.monotone import made_safe
from smoothforest.blending.weighing import Expectation, Weights
from smoothforest.curves.splines import Curves
from smoothforest.model.ensemble import Ensemble
from smoothforest.numerics.calibration import Prior
from smoothforest.numerics.losses import Loss
from smoothforest.smoothing.snapping import snap_thresholds
from smoothforest.smoothing.traversal import Bandwidths
from smoothforest.tasks.links import Link
from smoothforest.threads import run_tasks
from smoothforest.trees.arrays import join

Maker = Callable[[Bench, np.random.Generator], Member | None]  # None where it has nothing to offer
_LEAST_SHARE = 0.03  # a member with less is not worth its time in every prediction
_MOST_EXTRA_REACH = 20


class Blend(NamedTuple):
    """scores = intercept + the sum of the members' scores"""

    bench: Bench
    members: list[Member]
    intercept: np.ndarray
    shares: dict[str, float]  # of each member in the scores' spread

    @property
    def left_out(self) -> np.ndarray:
        """The assessed rows' scores."""
        return self.intercept + np.sum([member.left_out for member in self.members], axis=0)

    def transformed(self, matrix: np.ndarray, shift: np.ndarray | float) -> "Blend":
        """With scores @ matrix + shift for its scores."""
        return self._replace(
            members=[member.times(matrix) for member in self.members], intercept=self.intercept @ matrix + shift
        )

    def made_safe(self, rng: np.random.Generator) -> "Blend":
        """With the sample's monotonic constraints, if it has any."""
        if self.bench.sample.monotonic is None:
            return self
        return self._replace(members=made_safe(self.members, self.bench, rng))

    def ensemble(self, link: Link) -> Ensemble:
        members, basis = self.members, self.bench.basis
        intercept = self.intercept + np.sum([member.intercept for member in members], axis=0)
        forests = [(member.trees, member.bandwidths) for member in members if member.trees is not None]
        trees, sets = zip(
            *(forests or [(lone_leaf(basis.level_starts, len(intercept)), np.zeros(len(basis.base.reach)))]),
            strict=True,
        )
        set_of_tree = np.repeat(np.arange(len(trees)), [each.n_trees for each in trees])
        bandwidths = Bandwidths("gaussian", np.array(sets), set_of_tree)
        bumps = next((member.bumps for member in members if member.bumps is not None), None)
        weights = np.ones(len(set_of_tree))
        snapped = snap_thresholds(join(trees), bandwidths)
        return Ensemble(snapped, weights, intercept, link, bandwidths, self._curves(), bumps)

    def _curves(self) -> Curves:
        coefficients = np.zeros((len(self.bench.basis.is_bend), len(self.intercept)))
        for member in self.members:
            coefficients += 0 if member.coefficients is None else member.coefficients
        curves = self.bench.basis.curves(coefficients)
        return curves._replace(reach=curves.reach * _cancellation(self.bench, coefficients))


def _cancellation(bench: Bench, coefficients: np.ndarray) -> float:
    """From 1 up: how far the columns' straight terms cancel each other, beyond what unrelated columns would.

    Such terms, as a spectrum's are, must level off later, or they would stop cancelling just outside the data.
    """
    terms, own = bench.terms[:, bench.basis.is_linear], coefficients[bench.basis.is_linear]
    own = own / (np.abs(own).max(initial=0) or 1)
    apart, together = terms.var(axis=0) @ (own**2).sum(axis=1), (terms @ own).var(axis=0).sum()
    return float(np.clip(np.sqrt(apart / together) / 2, 1, _MOST_EXTRA_REACH)) if together > 0 else 1.0


def fit_members(
    bench: Bench, makers: dict[str, Maker], wanted: Collection[str] | None, rng: np.random.Generator
) -> dict[str, Member]:
    """Side by side, each with a random stream of its own."""
    streams = dict(zip(makers, rng.spawn(len(makers)), strict=True))
    names = [name for name in makers if wanted is None or name in wanted]
    members = run_tasks(lambda name: makers[name](bench, streams[name]), names, bench.threads)
    return {name: member for name, member in zip(names, members, strict=True) if member is not None}


def blend_of(
    bench: Bench,
    members: dict[str, Member],
    expectation: Expectation,
    weigh: Callable[[np.ndarray, Loss, Prior], Weights],
    loss: Loss,
) -> Blend:
    """Weigh the members, and then again without those that count for little."""
    left_out = np.stack([member.left_out for member in members.values()], axis=2)
    spreads, kept = np.sqrt(left_out.var(axis=0).sum(axis=0)), np.arange(len(members))
    for _ in members:
        slopes, intercept = weigh(left_out[:, :, kept], loss, expectation.take(kept).prior)
        shares = slopes * spreads[kept] / ((slopes * spreads[kept]).sum() or 1)
        if shares.min() >= _LEAST_SHARE or shares.max() < _LEAST_SHARE:
            break
        kept = kept[shares >= _LEAST_SHARE]
    names, identity = np.array(list(members))[kept].tolist(), np.eye(len(intercept))
    weighted = [members[name].times(slope * identity) for name, slope in zip(names, slopes, strict=True)]
    return Blend(
        bench, weighted, intercept, dict.fromkeys(members, 0.0) | dict(zip(names, shares.tolist(), strict=True))
    )
