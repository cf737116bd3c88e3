"""Links turn a model's scores, (rows, outputs), into its answers.

Regression has one output. So have two classes, where it is the second's; more classes have one each.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np

from smoothforest.numerics.calibration import Prior
from smoothforest.numerics.losses import Loss, softmax, softmax_slopes
from smoothforest.numerics.scales import centre_and_spread
from smoothforest.tasks.ranges import Bend, Range

LEAST_SHARE = 1e-300


class Link(ABC):
    name: ClassVar[str]  # in model files and exports
    slope_prior: ClassVar[Prior]  # about the factor by which `calibrated` needs these scores stretched

    @abstractmethod
    def __call__(self, scores: np.ndarray) -> np.ndarray:
        """Values (rows,), or probabilities (rows, classes)."""

    @abstractmethod
    def gradient(self, scores: np.ndarray, slopes: np.ndarray) -> np.ndarray:
        """The answers' derivatives, (rows, columns[, classes]), from the scores' (rows, outputs, columns)."""

    def moves(self, scores: np.ndarray, wanted: np.ndarray) -> np.ndarray:
        """What to add to the scores for the answers `wanted`, which are shaped as targets are."""
        return wanted - scores

    @property
    def calibrated(self) -> "Link":
        """The link to use once the scores have been stretched and shifted to fit left-out rows."""
        return self

    def loss(self, targets: np.ndarray, evidence: np.ndarray) -> Loss:
        return Loss(targets, evidence, is_log_loss=False)

    def origin_and_unit(self, targets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """What brings scores for these targets to about unit scale."""
        return np.zeros(targets.shape[1]), np.ones(targets.shape[1])

    def sensitivity(self, scores: np.ndarray) -> np.ndarray:
        """(rows,): how much a small error in each row's scores matters, up to a common factor."""
        return np.ones(len(scores))


@dataclass(frozen=True)
class Identity(Link):
    """The score is the value."""

    name = "identity"
    slope_prior = Prior(np.ones(1), np.full((1, 1), 1e-3), most=4.0)

    def __call__(self, scores: np.ndarray) -> np.ndarray:
        return scores[:, 0]

    def gradient(self, scores: np.ndarray, slopes: np.ndarray) -> np.ndarray:
        return slopes[:, 0]

    def origin_and_unit(self, targets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return centre_and_spread(targets)


@dataclass(frozen=True)
class Bounded(Identity):
    """The score, bent and then kept within bounds.

    The corners at the bounds are rounded over about `softness`, so that gradients survive near them.
    """

    name = "bounded"
    bounds: Range
    softness: float = 0.0
    bend: Bend = field(default_factory=Bend)

    def __call__(self, scores: np.ndarray) -> np.ndarray:
        values = self.bend(scores[:, 0])
        if not self.softness:
            return values.clip(*self.bounds)
        at_low, at_high = (np.log1p(np.exp(-np.abs(each))) for each in self._past_bounds(values))
        return (values.clip(*self.bounds) + self.softness * (at_low - at_high)).clip(*self.bounds)

    def gradient(self, scores: np.ndarray, slopes: np.ndarray) -> np.ndarray:
        values = self.bend(scores[:, 0])
        if self.softness:
            past_low, past_high = (np.tanh(each / 2) for each in self._past_bounds(values))
            share_inside = (past_low - past_high) / 2
        else:
            share_inside = (self.bounds.low <= values) & (values <= self.bounds.high)
        return slopes[:, 0] * (share_inside * self.bend.slope_at(values))[:, None]

    def moves(self, scores: np.ndarray, wanted: np.ndarray) -> np.ndarray:
        return self.bend.straighten(wanted) - scores

    def sensitivity(self, scores: np.ndarray) -> np.ndarray:
        slopes = self.bend.slope_at(self.bend(scores[:, 0]))
        return 0.1 + slopes / (np.mean(slopes) or 1)

    def _past_bounds(self, values: np.ndarray) -> list[np.ndarray]:
        with np.errstate(over="ignore"):
            return [(values - bound) / self.softness for bound in self.bounds]


def link_within(bounds: Range, y: np.ndarray, bend: Bend | None = None) -> Link:
    """The smooth link for these targets. Its corners are small beside their spread, and beside a bend's margin."""
    if not bounds.is_bounded:
        return Identity()
    bend = bend or Bend()
    margins = [bounds.low - bend.floor] * bend.has_floor + [bend.ceiling - bounds.high] * bend.has_ceiling
    spread = float(centre_and_spread(y[:, None])[1][0]) * bool(np.ptp(y))
    return Bounded(bounds, min([spread / 100, *(margin / 10 for margin in margins)]), bend)


@dataclass(frozen=True)
class Softmax(Link):
    """The scores are the logarithms of the probabilities, up to a constant. A single score is log odds."""

    name = "softmax"
    slope_prior = Prior(np.ones(1), np.ones((1, 1)))

    def __call__(self, scores: np.ndarray) -> np.ndarray:
        return _with_first_class(softmax(scores))

    def gradient(self, scores: np.ndarray, slopes: np.ndarray) -> np.ndarray:
        if scores.shape[1] == 1:
            return _of_both_classes(slopes[:, 0] * self(scores).prod(axis=1, keepdims=True))
        return softmax_slopes(self(scores), slopes).swapaxes(1, 2)

    def moves(self, scores: np.ndarray, wanted: np.ndarray) -> np.ndarray:
        wanted = wanted.clip(1e-12, 1 - 1e-12)
        if scores.shape[1] == 1:
            return np.log(wanted / (1 - wanted)) - scores
        return np.log(wanted) - np.log(softmax(scores).clip(1e-12))

    def loss(self, targets: np.ndarray, evidence: np.ndarray) -> Loss:
        return Loss(targets, evidence, is_log_loss=True)

    def sensitivity(self, scores: np.ndarray) -> np.ndarray:
        probabilities = softmax(scores)
        return (probabilities * (1 - probabilities)).sum(axis=1) + 0.02


@dataclass(frozen=True)
class Shares(Link):
    """The scores are probabilities already, as the mean of a plain forest is. Any that stray are brought back."""

    name = "shares"
    slope_prior = Prior(np.full(1, 4.0), np.full((1, 1), 1 / 25))  # 4 turns a probability near a half into log odds

    def __call__(self, scores: np.ndarray) -> np.ndarray:
        if scores.shape[1] == 1:
            return _with_first_class(scores.clip(0, 1))
        shares = np.maximum(scores, LEAST_SHARE)
        return shares / shares.sum(axis=1, keepdims=True)

    def gradient(self, scores: np.ndarray, slopes: np.ndarray) -> np.ndarray:
        if scores.shape[1] == 1:
            return _of_both_classes(slopes[:, 0] * ((scores > 0) & (scores < 1)))
        of_logarithms = slopes / np.where(scores > LEAST_SHARE, scores, np.inf)[:, :, None]
        return softmax_slopes(self(scores), of_logarithms).swapaxes(1, 2)

    @property
    def calibrated(self) -> Link:
        return Softmax()


def _with_first_class(probabilities: np.ndarray) -> np.ndarray:
    return np.concatenate([1 - probabilities, probabilities], axis=1) if probabilities.shape[1] == 1 else probabilities


def _of_both_classes(slopes_of_second: np.ndarray) -> np.ndarray:
    return slopes_of_second[:, :, None] * np.array([-1.0, 1.0])
