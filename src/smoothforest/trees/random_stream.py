"""SplitMix64 random numbers for compiled loops. Each tree has its own stream, so threads cannot change a result."""

import numpy as np

from smoothforest.compiled import inline


def seeds_for(count: int, rng: np.random.Generator) -> np.ndarray:
    return rng.integers(2**64, size=count, dtype=np.uint64)


@inline
def uniform(stream: np.ndarray) -> float:
    """A number in [0, 1). `stream[0]` is the state."""
    stream[0] += np.uint64(0x9E3779B97F4A7C15)
    bits = stream[0]
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.int64(bits >> np.uint64(11)) * 2.0**-53
