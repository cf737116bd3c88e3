"""Gradient boosting of shallow trees with random thresholds."""
