"""The conventions that a user can name. Nothing is imported, so that --help answers at once."""

DECIMAL_MARKS = ("point", "comma")
DATE_ORDERS = ("day-first", "month-first", "year-first")
