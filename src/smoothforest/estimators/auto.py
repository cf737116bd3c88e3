"""AutoForest: the recommended model, with nothing to tune."""

from dataclasses import replace
from typing import Any

import numpy as np

from smoothforest.assessment.fit import Fit, LeftOut
from smoothforest.assessment.support import fade_for
from smoothforest.blending.assembly import Blend
from smoothforest.blending.classes import blend_classes
from smoothforest.blending.compression import compress
from smoothforest.blending.values import blend_values
from smoothforest.estimators.base import Classifier, Differentiable, Regressor
from smoothforest.estimators.manual import documented
from smoothforest.estimators.monotone import Constrainable
from smoothforest.repeats.term import smallest_form
from smoothforest.tasks.links import Link
from smoothforest.trees.jitter import jitter
from smoothforest.trees.sample import Sample


class _AutoForest(Constrainable, Differentiable):
    max_trees: int | str | None

    def _blend(self, sample: Sample, rng: np.random.Generator) -> tuple[Blend, Link]:
        raise NotImplementedError

    def _fit_sample(self, sample: Sample, rng: np.random.Generator) -> Fit:
        blend, link = self._blend(sample, rng)
        ensemble, rows, scores = blend.ensemble(link), blend.bench.assessed, blend.left_out
        if self.max_trees is not None:
            whole, targets = ensemble, sample.targets[rows]
            with np.errstate(over="ignore"):
                loss = float(sample.task.squared_errors(targets, link(scores)).mean())
            ensemble = compress(
                whole, sample.task, sample.X, self.max_trees, loss, rng, self._threads, sample.monotonic
            )
            # The few trees err as the whole does, and by their imitation's error on top.
            nearby = jitter(sample.X, rows, sample.is_numeric, rng)
            scores = scores + ensemble.scores(nearby, self._threads) - whole.scores(nearby, self._threads)
        return Fit(ensemble, left_out=LeftOut(rows, link(scores)), attributes={"member_shares_": blend.shares})

    def _finish(self, fit: Fit, sample: Sample, rng: np.random.Generator) -> Fit:
        fit = super()._finish(fit, sample, rng)
        if self.max_trees is None:
            return fit
        return replace(fit, ensemble=replace(fit.ensemble, repeats=smallest_form(fit.ensemble.repeats)))


@documented
class AutoForestRegressor(Regressor, _AutoForest):
    """The recommended regressor: a blend of smooth models, weighed on left-out rows, with nothing to tune.

    It gives intervals and gradients. `member_shares_` says how much each member counts.
    """

    def __init__(
        self,
        max_trees: int | str | None = None,
        *,
        target_range: Any = "auto",
        monotonic_cst: Any = None,
        categorical_features: Any = None,
        random_state: Any = None,
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        self._keep(locals())

    def _blend(self, sample: Sample, rng: np.random.Generator) -> tuple[Blend, Link]:
        return blend_values(sample, rng, self._threads)


@documented
class AutoForestClassifier(Classifier, _AutoForest):
    """The recommended classifier: a blend of smooth models, weighed on left-out rows, with nothing to tune.

    It gives prediction sets and gradients. `member_shares_` says how much each member counts.
    """

    def __init__(
        self,
        max_trees: int | str | None = None,
        *,
        monotonic_cst: Any = None,
        categorical_features: Any = None,
        random_state: Any = None,
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        self._keep(locals())

    def _blend(self, sample: Sample, rng: np.random.Generator) -> tuple[Blend, Link]:
        return blend_classes(sample, rng, self._threads)

    def _finish(self, fit: Fit, sample: Sample, rng: np.random.Generator) -> Fit:
        fit = super()._finish(fit, sample, rng)
        fade = fade_for(fit.ensemble, sample, self.max_trees is not None, rng, self._threads)
        return replace(fit, ensemble=replace(fit.ensemble, fade=fade))
