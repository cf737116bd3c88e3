"""smoothforest export"""

from argparse import Namespace

import smoothforest
from smoothforest.atomic import write_atomically
from smoothforest.cli.outputs import check_outputs
from smoothforest.cli.terminal import say
from smoothforest.model.file import load_model


def run(arguments: Namespace) -> None:
    check_outputs([arguments.output], [arguments.model])
    if arguments.to == "onnx" and arguments.precision == "single":
        raise ValueError("--precision single is for --to c. An ONNX graph takes and gives 64-bit floats.")
    model, confidence = load_model(arguments.model), arguments.confidence
    if arguments.to == "c":
        content = smoothforest.to_c(
            model, arguments.prefix, precision=arguments.precision, confidence=confidence
        ).encode()
    else:
        content = smoothforest.to_onnx(model, confidence=confidence).SerializeToString()
    write_atomically(arguments.output, content)
    say(f"Wrote {arguments.output} ({len(content):,} bytes).")
