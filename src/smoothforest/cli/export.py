"""smoothforest export"""

from argparse import Namespace

import smoothforest
from smoothforest.atomic import write_atomically
from smoothforest.cli.notes import FitNotes
from smoothforest.cli.outputs import check_outputs
from smoothforest.cli.terminal import say
from smoothforest.model.file import load_models
from smoothforest.model.model import position_of


def run(arguments: Namespace) -> None:
    check_outputs([arguments.output], [arguments.model])
    if arguments.to == "onnx" and arguments.precision == "single":
        raise ValueError("--precision single is for --to c. An ONNX graph takes and gives 64-bit floats.")
    models, confidence = load_models(arguments.model), arguments.confidence
    if arguments.target is not None:
        names = [FitNotes.found_in(model.notes).target or model.target for model in models]
        models = [models[position_of(arguments.target, names)]]
    if arguments.to == "c":
        content = smoothforest.to_c(
            models, arguments.prefix, precision=arguments.precision, confidence=confidence
        ).encode()
    else:
        content = smoothforest.to_onnx(models, confidence=confidence).SerializeToString()
    write_atomically(arguments.output, content)
    say(f"Wrote {arguments.output} ({len(content):,} bytes).")
