"""Bumps: leaves shrunk to a point and then smoothed. Their sum is the mean of a Gaussian process."""
