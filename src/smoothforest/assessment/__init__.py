"""Honest measures from left-out rows: folds, conformal scores and importances."""
