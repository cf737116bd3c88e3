"""What can be concluded about a model: its scores, warnings and standing among others."""
