"""What is predicted: the task, and the link from a model's scores to its answers."""
