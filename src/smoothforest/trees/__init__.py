"""Tree arrays, bags, growing and hard traversal."""
