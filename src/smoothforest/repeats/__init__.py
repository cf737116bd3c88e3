"""What repeated inputs say about themselves, added to a model that was tuned for new inputs."""
