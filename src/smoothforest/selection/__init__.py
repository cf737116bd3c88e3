"""Keeping a few trees: optimal trees selection and compression."""
