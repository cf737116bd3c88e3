"""Tables as Markdown, and plots as files."""

import io
import sys
from collections.abc import Iterable
from pathlib import Path

from matplotlib.figure import Figure

from smoothforest.atomic import write_atomically


def markdown(title: str, header: list, rows: Iterable[list]) -> str:
    lines = [header, ["---"] + ["--:"] * (len(header) - 1), *rows]
    return f"### {title}\n\n" + "".join(f"| {' | '.join(map(str, line))} |\n" for line in lines)


def save_plot(figure: Figure, path: Path) -> None:
    image = io.BytesIO()
    figure.savefig(image, dpi=100)
    write_atomically(path, image.getvalue())
    print(f"Wrote {path}", file=sys.stderr)
