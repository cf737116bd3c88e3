"""Commands, and the reading and writing of table files."""
