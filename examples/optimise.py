"""Find the settings that maximise a fitted model, with its gradient, bounds and several starts."""

import numpy as np
from scipy.optimize import minimize

import smoothforest as sf

# A made-up reaction, whose yield peaks at 80 degrees and pH 6.5.
rng = np.random.default_rng(0)
low, high = np.array([40.0, 3.0]), np.array([120.0, 10.0])
X = rng.uniform(low, high, (150, 2))
y = 90 * np.exp(-(((X - [80, 6.5]) / [35, 3]) ** 2).sum(axis=1)) + rng.normal(0, 2, len(X))
model = sf.AutoForestRegressor(random_state=0).fit(X, y)


def loss_and_gradient(position):
    """In the unit square, so that the optimiser sees both columns at one scale."""
    row = [low + position * (high - low)]
    return -model.predict(row)[0], -model.predict_gradient(row)[0] * (high - low)


runs = [minimize(loss_and_gradient, start, jac=True, bounds=[(0, 1)] * 2) for start in rng.random((8, 2))]
best = low + min(runs, key=lambda run: run.fun).x * (high - low)
least, most = model.predict_interval([best])[0]
print(f"Best at {best[0]:.1f} degrees and pH {best[1]:.2f}, with a yield between {least:.1f} and {most:.1f}.")
