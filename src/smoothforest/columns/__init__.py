"""Frames and arrays to a float64 matrix, by a stored schema."""
