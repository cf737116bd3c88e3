"""Comparison, statistics, plots and the report."""
