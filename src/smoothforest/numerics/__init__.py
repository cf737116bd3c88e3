"""Plain numerical methods that know nothing of trees: scales, losses, calibration and ridge regression."""
