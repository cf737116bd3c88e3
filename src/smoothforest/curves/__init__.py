"""A smooth curve for each column: the warp that trees split on, and the additive term."""
