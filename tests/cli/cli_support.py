"""Running the command line in this process, and small tables to run it on."""

import contextlib
import csv
import datetime
import io
from typing import NamedTuple

import numpy as np

from smoothforest.cli.app import main

NAMES = ["sample", "site", "day", "heat", "price", "gain"]


class Outcome(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def rows(self):
        assert self.status == 0, self.err
        return list(csv.DictReader(io.StringIO(self.out)))

    @property
    def error(self):
        """The one line that a failure ends with."""
        *before, last = self.err.splitlines()
        assert self.status != 0 and last.startswith("Error: ")
        assert all(line.startswith("Note: ") or line.endswith("...") for line in before)
        return last


def run(*arguments):
    out, err = io.TextIOWrapper(io.BytesIO(), "utf-8"), io.StringIO()
    with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
        status = main([str(each) for each in arguments])
    out.flush()
    return Outcome(status, out.buffer.getvalue().decode(), err.getvalue())


def fit(data, target, *options):
    """A small forest, saved beside its table."""
    model = data.with_suffix(".sf")
    outcome = run("fit", data, "--target", target, "--method", "forest", "--max-trees", 20, "-o", model, *options)
    assert outcome.status == 0, outcome.err
    return model, outcome


def sample_rows(count=40):
    """With text, dates and blanks, in the order of NAMES."""
    rng, rows = np.random.default_rng(0), []
    for index in range(count):
        site = ["Zürich", "São Paulo", "Besançon, Doubs"][index % 3]
        days, heat, price = int(rng.integers(400)), round(rng.normal(2, 8), 1), round(rng.uniform(200, 9000), 2)
        day, gain = datetime.date(2023, 1, 1) + datetime.timedelta(days), heat + days / 20 + price / 500 + index % 3
        row = [f"{index:03}", site, day, heat + 0.0, price, round(gain, 2)]
        if 4 < index < 8:
            row[index - 4] = None
        rows.append(row)
    return rows


def as_text(rows, delimiter=",", **dialect):
    file = io.StringIO()
    csv.writer(file, delimiter=delimiter, **({"lineterminator": "\n"} | dialect)).writerows(rows)
    return file.getvalue()


def write(path, content):
    text = content if isinstance(content, str | bytes) else as_text(content)
    path.write_bytes(text.encode() if isinstance(text, str) else text)
    return path
