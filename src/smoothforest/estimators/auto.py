"""AutoForest: the recommended model, with nothing to tune."""

from typing import Any

import numpy as np

from smoothforest.assessment.fit import Fit, LeftOut
from smoothforest.blending.compression import compress, jitter
from smoothforest.blending.recipe import blend
from smoothforest.estimators.base import Classifier, Differentiable, Regressor
from smoothforest.trees.sample import Sample


class _AutoForest(Differentiable):
    def __init__(
        self,
        max_trees: int | str | None = None,
        *,
        categorical_features: Any = None,
        random_state: Any = None,
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        self.max_trees = max_trees
        self.categorical_features = categorical_features
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    def _fit_sample(self, sample: Sample, rng: np.random.Generator) -> Fit:
        ensemble, rows, scores, loss, shares = blend(sample, rng, self._threads)
        if self.max_trees is not None:
            whole = ensemble
            ensemble = compress(whole, sample.task, sample.X, self.max_trees, loss, rng, self._threads)
            # The few trees err as the whole does, and by their imitation's error on top.
            nearby = jitter(sample.X, rows, sample.is_numeric, rng)
            scores = scores + ensemble.scores(nearby, self._threads) - whole.scores(nearby, self._threads)
        left_out = LeftOut(rows, ensemble.link(scores))
        return Fit(ensemble, left_out=left_out, attributes={"member_shares_": shares})


class AutoForestRegressor(Regressor, _AutoForest):
    """A blend of smoothed forests and an additive term, weighed on left-out rows. It gives intervals and gradients.

    `max_trees` is None for the whole blend, a number for at most that many trees, or "auto" for the fewest that imitate
    the blend to within 1% of its left-out loss. `member_shares_` says how much each member counts.
    """


class AutoForestClassifier(Classifier, _AutoForest):
    """A blend of smoothed forests and a logistic term, weighed on left-out rows. It gives sets and gradients.

    `max_trees` is None for the whole blend, a number for at most that many trees, or "auto" for the fewest that imitate
    the blend to within 1% of its left-out loss. `member_shares_` says how much each member counts.
    """
