"""Time each feature beside its peers, in one run, and print Markdown tables. Close other programs first."""

import argparse
import os

from timing import commands, explaining, exported, in_python, tables

PARTS = {
    part.__name__: part
    for part in (
        in_python.growing,
        in_python.predicting,
        in_python.papers,
        in_python.auto,
        in_python.frames,
        in_python.features,
        explaining.explaining,
        exported.onnx,
        tables.reading,
        in_python.scaling,
        in_python.threading,
        commands.commands,
    )
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--threads", type=int, default=os.cpu_count())
    parser.add_argument("--smoorf-python", help="the Python of an environment that has smoorf")
    options = parser.parse_args()
    for method in "Forest", "OptimalTrees", "AutoForest":  # compile before any clock runs
        in_python.fit(method, *in_python.friedman(50, 5))().predict(in_python.friedman(50, 5)[0])
    for name in options.parts:
        PARTS[name](options.threads, options)


if __name__ == "__main__":
    main()
