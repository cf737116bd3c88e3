"""The options of each command. Only the standard library is imported, so that --help answers at once."""
