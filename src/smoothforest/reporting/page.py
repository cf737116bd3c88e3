"""One self-contained page on a fitted model, for a reader who was not there."""

import html
import os
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import jinja2
import numpy as np
from matplotlib.figure import Figure

import smoothforest
from smoothforest.assessment.importances import Importances, Unseen, importances_of, most_importance_rows
from smoothforest.atomic import write_atomically
from smoothforest.estimators.base import Estimator
from smoothforest.explaining.effects import MADE_UP_ROWS
from smoothforest.explaining.wording import number_text
from smoothforest.model.model import Model
from smoothforest.reporting import columns, making
from smoothforest.reporting.section import Section
from smoothforest.study.evaluation import evaluate
from smoothforest.study.pipelines import Stages, stages_of, training_rows
from smoothforest.study.scorers import Columns
from smoothforest.study.several import Validations, joined_tables
from smoothforest.study.suspects import suspects
from smoothforest.study.validation import BASELINE, FOREST, MODEL, Validation, validate
from smoothforest.tables.writing import write_table
from smoothforest.threads import thread_count
from smoothforest.trees.sample import some_rows

_OF_ANOTHER_FIT = "validation is of another fit. Pass the result of validate on this estimator, or None."


@dataclass(frozen=True, eq=False)
class Report:
    """A page, which shows inline in a notebook, and what it was drawn from.

    Attributes
    ----------
    html : str
        The whole page.
    figures : dict
        Each plot as a matplotlib figure, by name. With several targets a name is "TARGET: NAME".
    tables : dict
        By name, each table as a dict of columns, which a data frame's constructor takes. With several targets
        the first column names the target.
    """

    html: str = field(repr=False)
    _sections: list[Section] = field(repr=False)

    @cached_property
    def figures(self) -> dict[str, Figure]:
        if len(self._sections) == 1:
            return self._sections[0].figures()
        return {f"{each.target}: {name}": figure for each in self._sections for name, figure in each.figures().items()}

    @cached_property
    def tables(self) -> dict[str, Columns]:
        if len(self._sections) == 1:
            return self._sections[0].tables()
        return joined_tables({str(each.target): each.tables() for each in self._sections})

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the page to `path`."""
        write_atomically(os.fspath(path), self.html.encode())

    def save_tables(self, folder: str | os.PathLike[str]) -> None:
        """Write each table to `folder` as NAME.csv. The folder is made if need be."""
        Path(folder).mkdir(exist_ok=True)
        for name, table in self.tables.items():
            write_table(str(Path(folder) / f"{name}.csv"), list(table), list(table.values()))

    def _repr_html_(self) -> str:
        # In a frame, so that the page's styles and the notebook's leave each other alone.
        style = "width: 100%; height: 50rem; border: 0; resize: vertical"
        return f'<iframe sandbox title="Report" style="{style}" srcdoc="{html.escape(self.html)}"></iframe>'


def report(
    estimator: Any,
    path: str | os.PathLike[str] | None = None,
    X: Any = None,
    y: Any = None,
    *,
    target: str | None = None,
    title: str | None = None,
    notes: Sequence[str] = (),
    validation: Validation | Validations | None = None,
    places: Sequence[str] | None = None,
) -> Report:
    """A page on how well a fitted estimator predicts, what drives it, and what looks wrong with its table.

    Parameters
    ----------
    estimator : estimator or Pipeline
        One of ours, or a Pipeline that ends in one. It is refitted in five folds, unless `X` or `validation` is given.
        A loaded model cannot be, so by itself it gets a page without scores.
    path : str or path, optional
        The HTML file to write.
    X, y : optional
        New rows and their targets, to report on instead of the training rows.
    target : str, optional
        The name to call y by. Several targets have their own, and get a section each.
    title : str, optional
        The heading. By default, "Predicting" and the target.
    notes : sequence of str, optional
        Sentences on how the table was read.
    validation : Validation, optional
        The scores to show, from `validate` or `evaluate` on this fit. This is how to choose folds or a threshold.
    places : sequence of str, optional
        What to call each row in warnings and in the table of predictions, such as "line 7".

    Returns
    -------
    Report
        It shows inline in a notebook, and has the plots as `figures` and the numbers as `tables`.
    """
    stages = stages_of(estimator)
    if X is not None or y is not None:
        if validation is not None or X is None:
            raise ValueError("Give either both X and y, or a validation.")
        validation = evaluate(stages, X, y)
    parts = _parts(stages, target, validation)
    sections = [_section(each, name, own_validation, places) for name, each, own_validation in parts]
    # Where blanks give the targets different rows, no one sample speaks for the table.
    samples = [section.training for section in sections if section.training is not None]
    is_shared = samples and all(np.array_equal(each.X, samples[0].X, equal_nan=True) for each in samples)
    training, schema = samples[0] if is_shared else None, sections[0].model.schema
    page = _template().render(
        title=title,
        notes=[notes] if isinstance(notes, str) else notes,
        sections=sections,
        training=training,
        n_columns=len(schema.columns),
        steps=[type(step).__name__ for step in stages.steps],
        name=type(stages.estimator).__name__,
        call=" ".join(repr(stages.estimator).split()),
        readings=columns.readings(schema, training),
    )
    found = Report(page.encode(errors="backslashreplace").decode(), sections)
    if path is not None:
        found.save(path)
    return found


def _parts(stages: Stages, target: str | None, validation: Any) -> list[tuple[str | None, Stages, Validation | None]]:
    """For each section, its target's name, its model and any scores that were given."""
    of_targets = stages.by_target()
    scored = set(validation) if isinstance(validation, Validations) else set()
    if validation is not None and not (bool(scored) == bool(of_targets) and scored <= set(of_targets)):
        raise ValueError(_OF_ANOTHER_FIT)
    if not of_targets:
        return [(target or stages.estimator.get_model().target, stages, validation)]
    if target is not None:
        raise ValueError(
            "Several targets are named by the columns of y at fit time. For one, pass model.for_target(name)."
        )
    return [(name, of_targets[name], own) for name, own in (validation or dict.fromkeys(of_targets)).items()]


def _section(
    stages: Stages, target: str | None, validation: Validation | None, places: Sequence[str] | None
) -> Section:
    ours, training = stages.estimator, training_rows(stages.estimator)
    model = replace(ours.complete_model(), schema=stages.named_schema())
    if validation is not None and validation.source is not model.ensemble:
        raise ValueError(_OF_ANOTHER_FIT)
    if validation is None and training is not None:
        validation = validate(stages, plain_forest=True, coverage=True)
    if validation is not None and validation.is_of_new_rows:
        section = _on_new_rows(ours, model, validation, target)
    elif validation is not None and training is not None:
        importances = None if training.is_constant else ours.get_record().importances
        warnings = [*validation.warnings, *validation.shortfalls(), *suspects(stages, target, places=places)]
        threads = thread_count(ours.n_jobs)
        section = Section(target, model, validation, warnings, importances, training.X, training.weights, None, threads)
    else:
        section = _without_rows(ours, model, target)
    is_selected = training is not None and ours.get_record().fit.is_selected
    return replace(section, places=places, training=training, making=making.making(ours, is_selected))


def _on_new_rows(estimator: Estimator, model: Model, validation: Validation, target: str | None) -> Section:
    sample, rng, threads = validation.sample, np.random.default_rng(0), thread_count(estimator.n_jobs)
    unseen = Unseen(some_rows(len(sample), most_importance_rows(sample), rng), model.ensemble)
    importances = None if sample.is_constant else importances_of(sample, [unseen], rng, threads)
    warnings = [*validation.warnings, *validation.shortfalls()]
    return Section(target, model, validation, warnings, importances, sample.X, sample.weights, None, threads)


def _without_rows(estimator: Estimator, model: Model, target: str | None) -> Section:
    if model.summary is None:
        raise ValueError("This model holds no training rows, nor a summary of them. Give new rows as X and y.")
    has_importances = hasattr(estimator, "feature_importances_")
    importances = (
        Importances(estimator.feature_importances_, estimator.feature_importances_std_) if has_importances else None
    )
    X, threads = model.summary.made_up_rows(MADE_UP_ROWS), thread_count(estimator.n_jobs)
    return Section(target, model, None, [], importances, X, np.ones(len(X)), model.summary.groups, threads)


def _template() -> jinja2.Template:
    pages = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "templates"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pages.globals |= {"MODEL": MODEL, "FOREST": FOREST, "BASELINE": BASELINE, "number": number_text}
    return pages.get_template("report.html", globals={"version": smoothforest.__version__})
