"""The options of smoothforest export."""

from argparse import ArgumentParser

from smoothforest.cli.options.shared import add_model

USAGE, SUMMARY = "MODEL --to {onnx,c} -o FILE", "Write a model as ONNX or C."


def add_options(command: ArgumentParser) -> None:
    add_model(command)
    command.add_argument("--to", choices=("onnx", "c"), required=True, help="an ONNX graph, or one C99 file")
    command.add_argument("-o", "--output", metavar="FILE", required=True, help="the file to write")
    command.add_argument("--prefix", metavar="NAME", default="model", help="of the names in C (default: model)")
