"""Kernels, the smoothed traversal and its derivatives, the bandwidth search and calibration."""
