"""What a model does with its columns."""
