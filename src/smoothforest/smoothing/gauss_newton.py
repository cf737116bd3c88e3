"""The Gauss-Newton equations of a loss with a Gaussian prior, and how much their solution flatters each observation."""

from typing import NamedTuple

import numpy as np

_MOST_LEVERAGE = 0.8
_MOST_OPTIMISM = 4.0  # a confident mistake has hardly any curvature, where the formula would overshoot


class Observations(NamedTuple):
    """The loss near the present parameters, as a parabola in one score for each observation."""

    jacobian: np.ndarray  # (observations, parameters of a block): the score's derivatives
    pull: np.ndarray  # minus the loss's derivative in the score, per unit of evidence
    curvature: np.ndarray  # its second derivative, likewise
    evidence: np.ndarray
    # (blocks, places): deals the observations out, in order, to blocks that share no parameter. None is one block.
    blocks: np.ndarray | None


class GaussNewton:
    """With J the jacobian and each of its rows scaled by the root of that observation's curvature:

        (J'J + precision + damping) step = minus the gradient

    `offsets`, (blocks, some parameters), are where the first parameters stand; their prior has mean zero. Any further
    parameters are at their best already. They adjust to a step, but are not part of it.
    """

    def __init__(self, observations: Observations, offsets: np.ndarray, precision: float) -> None:
        self.observations, self.precision, self.n_offsets = observations, precision, offsets.shape[1]
        root = np.sqrt(observations.curvature * observations.evidence)
        self.scaled = self._in_blocks(observations.jacobian * root[:, None])
        residuals = self._in_blocks((observations.pull * observations.evidence / root)[:, None])
        self.descent = self.scaled.mT @ residuals
        self.descent[:, : self.n_offsets, 0] -= precision * offsets
        # With more parameters than observations, JJ' is the smaller matrix, and Woodbury's identity does the rest.
        self.is_wide = self.scaled.shape[2] > self.scaled.shape[1]
        self.gram = self.scaled @ self.scaled.mT if self.is_wide else self.scaled.mT @ self.scaled
        self.identity = np.eye(self.gram.shape[1])

    def step(self, damping: float) -> np.ndarray:
        """The change in the offsets. More damping makes it shorter, and turns it towards the steepest descent."""
        ridge = self.precision + damping
        damped = self.gram + ridge * self.identity
        if self.is_wide:
            step = (self.descent - self.scaled.mT @ np.linalg.solve(damped, self.scaled @ self.descent)) / ridge
        else:
            step = np.linalg.solve(damped, self.descent)
        return step[:, : self.n_offsets, 0]

    def optimism(self, unit_evidence: np.ndarray) -> np.ndarray:
        """How far each observation's unit pulled its own score, by the leave-one-out formula of least squares."""
        observations = self.observations
        leverage = np.minimum(self._leverage() * unit_evidence / observations.evidence, _MOST_LEVERAGE)
        moved = leverage / (1 - leverage) * observations.pull / observations.curvature
        return moved.clip(-_MOST_OPTIMISM, _MOST_OPTIMISM)

    def _leverage(self) -> np.ndarray:
        """The share of each observation's fitted score that is owed to its own target."""
        inverse = np.linalg.inv(self.gram + self.precision * self.identity)
        if self.is_wide:
            leverage = 1 - self.precision * np.diagonal(inverse, axis1=1, axis2=2)
        else:
            leverage = ((self.scaled @ inverse) * self.scaled).sum(axis=2)
        blocks = self.observations.blocks
        return leverage[0] if blocks is None else leverage[blocks]

    def _in_blocks(self, values: np.ndarray) -> np.ndarray:
        """(observations, anything) as (blocks, places, anything), with zeros in the empty places."""
        blocks = self.observations.blocks
        if blocks is None:
            return values[None]
        padded = np.zeros((*blocks.shape, values.shape[1]))
        padded[blocks] = values
        return padded
