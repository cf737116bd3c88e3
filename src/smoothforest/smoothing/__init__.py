"""The smoothed traversal and its derivatives, and the search for bandwidths."""
