"""Text for people. Users' text stays text: nothing here reads markup or passes an escape code on."""

import re
from collections.abc import Collection, Sequence

_CONTROLS = re.compile("[\0-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


def printable(text: str, keep: str = "") -> str:
    """With control characters spelt out, so that a name cannot steer the terminal. Those in `keep` pass."""
    return _CONTROLS.sub(lambda found: found[0] if found[0] in keep else ascii(found[0])[1:-1], text)


def aligned(rows: Sequence[Sequence[str]], flush_right: Collection[int] = (), widest: int = 200) -> list[str]:
    """Rows of cells as lines of text. A cell beyond `widest` pushes its own line along, and no other."""
    from rich.cells import cell_len

    cells = [[printable(cell) for cell in row] for row in rows]
    widths = [min(widest, max(map(cell_len, column))) for column in zip(*cells, strict=True)]

    def padded(index: int, cell: str) -> str:
        gap = " " * (widths[index] - cell_len(cell))
        return gap + cell if index in flush_right else cell + gap

    return ["  ".join(padded(index, cell) for index, cell in enumerate(row)).rstrip() for row in cells]
