"""Reading table files."""

import tempfile
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import smoothforest as sf
from timing.clock import heading, show


def reading(*_):
    heading("Reading 100,000 x 20 numbers")
    numbers = pd.DataFrame(np.random.default_rng(0).normal(size=(100_000, 20))).add_prefix("x")
    rounded = numbers.round(4).to_csv(index=False)
    texts = {
        "all digits": numbers.to_csv(index=False),
        "four decimals": rounded,
        "whole numbers": (numbers * 100).astype(int).to_csv(index=False),
        "four decimals, and a footnote below an empty line": rounded + "\nSource: the lab\n",
    }
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
        path = Path(folder, "table.csv")
        for name, text in texts.items():
            path.write_bytes(text.encode())
            show(name, partial(sf.read_table, path), {"pandas.read_csv": partial(pd.read_csv, path)})
