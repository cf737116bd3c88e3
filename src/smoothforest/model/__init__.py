"""The fitted model, its predictions and intervals, and its file."""
