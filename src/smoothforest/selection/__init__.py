"""Optimal trees selection."""
