"""smoothforest info"""

from argparse import Namespace

from smoothforest.cli.describing import column_rows, counted
from smoothforest.cli.notes import FitNotes, typed
from smoothforest.cli.terminal import say, say_table
from smoothforest.columns.text import listed
from smoothforest.model.file import load_model
from smoothforest.model.model import Model


def run(arguments: Namespace) -> None:
    model = load_model(arguments.model)
    notes, ensemble = FitNotes.found_in(model.notes), model.ensemble
    parameters = typed(model.notes.get("parameters"), dict).items()
    task = "regression" if model.classes is None else f"classification into {listed(map(str, model.classes), 20)}"
    smoothing = (
        "not smoothed" if ensemble.bandwidths is None else f"smoothed with the {ensemble.bandwidths.kernel} kernel"
    )
    facts = [
        ["Estimator", typed(model.notes.get("estimator"), str)],
        ["Parameters", ", ".join(f"{name}={value!r}" for name, value in parameters if value is not None)],
        ["Target", notes.target or ""],
        ["Task", task],
        ["Encoding", model.schema.encoding or ""],
        ["Trees", f"{ensemble.trees.n_trees:,}, with {counted(len(ensemble.trees.jump), 'node')}, {smoothing}"],
        ["Intervals" if model.classes is None else "Sets", _reach(model)],
    ]
    say(f"{arguments.model}:")
    say_table([fact for fact in facts if fact[1]])
    say()
    rows = column_rows(model.schema)
    if importances := _importances(model):
        rows = [
            [name, kind, f"{value:z10.3f}", held] for (name, kind, held), value in zip(rows, importances, strict=True)
        ]
        rows.insert(0, ["", "", "importance", ""])
    say("Columns:" if model.schema.names else "Columns, taken in order since the model has no names for them:")
    say_table(rows)
    for line in ["", *notes.summary] if notes.summary else ():
        say(line)


def _reach(model: Model) -> str:
    highest = 0 if model.uncertainty is None else model.uncertainty.highest_confidence
    return f"at a confidence of up to {int(1000 * highest + 1e-9) / 1000}" if highest else "none"


def _importances(model: Model) -> list[float]:
    means = typed(next(iter(typed(model.notes.get("importances"), list)), None), list)
    return means if len(means) == len(model.schema.columns) and all(type(each) is float for each in means) else []
