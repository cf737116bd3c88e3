"""The largest inputs that are accepted. Past them the refusal comes before any memory is spent."""

MAX_ROWS = 20_000_000
MAX_COLUMNS = 100_000
MAX_CLASSES = 1_000
MAX_LEVELS = 100_000
MAX_TREES = 100_000
MAX_MODEL_BYTES = 8 * 2**30
MAX_MODEL_FILE_BYTES = 4 * 2**30


def check_limit(count: int, limit: int, what: str) -> None:
    if count > limit:
        raise ValueError(f"Too many {what}: {count:,}, and the limit is {limit:,}.")


def require(condition: object, problem: str) -> None:
    if not condition:
        raise ValueError(problem)
