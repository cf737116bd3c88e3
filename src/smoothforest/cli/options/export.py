"""The options of smoothforest export."""

from argparse import ArgumentParser

from smoothforest.cli.options.shared import Once, add_model, checked

USAGE, SUMMARY = "MODEL --to {onnx,c} -o FILE", "Write a model as ONNX or C."
_confidence = checked("between 0 and 1, such as 0.9", float, lambda value: 0 < value < 1)


def add_options(command: ArgumentParser) -> None:
    add_model(command)
    command.add_argument("--to", choices=("onnx", "c"), required=True, help="an ONNX graph, or one C99 file")
    command.add_argument("-o", "--output", metavar="FILE", required=True, help="the file to write")
    command.add_argument("--prefix", metavar="NAME", default="model", help="of the names in C (default: model)")
    command.add_argument(
        "--precision", choices=("double", "single"), default="double", help="of the numbers in C (default: double)"
    )
    command.add_argument("--confidence", metavar="P", type=_confidence, help="also export intervals or sets, at this")
    command.add_argument("--target", metavar="COL", action=Once, help="of several targets, export only this one")
