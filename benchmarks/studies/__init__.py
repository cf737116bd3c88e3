"""What the studies of the two papers are made of."""
