"""The members of AutoForest and their blend."""
