"""Which of a file's first rows name the columns, and where the data starts below them."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from statistics import mode

from smoothforest.columns import dates, numbers
from smoothforest.columns.text import BLANKS, VALUE_BLANKS, name_key

Rows = Sequence[Sequence[str]]
MOST_LEADING_ROWS = 8


def is_value(text: str) -> bool:
    return numbers.split(text) is not None or dates.is_date(text)


def find_header(top: Rows, wanted: Collection[str], lengths: Sequence[int]) -> int:
    """The first row that spans most of the table, and if possible names a wanted column."""
    keys, usual_length = set(map(name_key, wanted)), mode(reversed(lengths))
    width = max(sum(map(bool, row)) for row in top)
    width = min(width, usual_length) if usual_length > 1 else width
    merits = []
    for row in top:
        names = list(filter(None, row))
        merits.append((not keys.isdisjoint(map(name_key, names)), 2 * len(names) > width))
        if merits[-1] == (True, True) or (merits[-1][1] and not keys) or len(set(names)) == width > 2:
            break  # no title is this wide
    header = merits.index(max(merits))
    if merits[header][0] or header + 2 >= len(top):
        return header
    # A logger's first line may be as wide as its table. Then the next is a better header.
    is_odd = lengths[header] != usual_length or any(map(is_value, top[header]))
    following = {text for text in top[header + 1] if text not in VALUE_BLANKS and not is_value(text)}
    return header + (is_odd and len(following) == width > 1 and any(map(is_value, top[-1])))


def count_misfits(row: Sequence[str], below: Rows, known: Collection[str]) -> tuple[int, int, int] | None:
    """A row's words above values, its new words above levels that repeat, and its other texts.

    None if any cell is like those below it, or is `known` as a level or a blank: the row is then data.
    """
    above_values = above_levels = others = 0
    for index, text in enumerate(row):
        if text in VALUE_BLANKS:
            continue
        column = Counter(each[index] for each in below if each[index] not in BLANKS)
        values = [each for each in column if is_value(each)]
        if text in column or text in known or numbers.is_no_result(text):
            return None
        if 2 * len(values) > len(column):
            if not is_value(text) or (re.match(r"1(0*\W*[^\W\d]|0\^)", text) and not _share_unit(text, values[0])):
                above_values += 1  # 1/s and 1000 t are units too
            elif text != "1" or all(is_value(each) or each in VALUE_BLANKS for each in row):
                return None
        elif column.total() >= 10 and sum(count == 1 for count in column.values()) < column.total() / 10:
            above_levels += 1
        else:
            others += 1
    return above_values, above_levels, others


def _share_unit(text: str, other: str) -> bool:
    first, second = numbers.split(text), numbers.split(other)
    return first is None or second is None or first.unit == second.unit or bool(second.unit)


def has_gaps(upper: Sequence[str], lower: Sequence[str]) -> bool:
    """Whether a name stands over several of those below it."""
    return any(
        below and not name and any(upper[:index]) for index, (name, below) in enumerate(zip(upper, lower, strict=True))
    )


def two_row_names(upper: Sequence[str], lower: Sequence[str]) -> list[list[str]]:
    """For each column, its name and then the other names that it answers to.

    Below the name of a group the lower row names the column, with the group in front if that tells two apart.
    """
    n_alike, n_groups, names, group = Counter(lower), Counter(upper), [], ""
    is_complete = all(n_alike[below] == 1 and below for name, below in zip(upper, lower, strict=True) if name)
    for index, (name, below) in enumerate(zip(upper, lower, strict=True)):
        group = name or group
        is_followed = index + 1 < len(upper) and not upper[index + 1] and lower[index + 1]
        is_grouped = not name or n_groups[name] > 1 or is_followed or is_complete
        joined = f"{group} {below}".strip() if below else name
        own = name if not (below and is_grouped) else below if n_alike[below] == 1 else joined
        names.append([own, below, joined, name])
    return names
