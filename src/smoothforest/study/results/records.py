"""The records of a comparison, and what can be read from them."""

from collections import defaultdict
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np

from smoothforest.study.results.ranking import Ranking, rank_across_tables
from smoothforest.study.results.text import ranking_text, summary_text

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Record = dict[str, Any]

_SCORES = ("error", "brier", "sensitivity", "kappa", "mse", "r2")
_COSTS = ("trees", "bytes", "fit_seconds")
_HIGHER_IS_BETTER = ("sensitivity", "kappa", "r2")


class Comparison:
    """`records` has one flat dict for each estimator and split, ready for JSON or a data frame.

    Records of separate runs can be joined in a new Comparison. Estimators are only ever set against each other on the
    splits that all of them have. A `metric` of None is the first: error rate or mean squared error.
    """

    def __init__(self, records: Iterable[Record]) -> None:
        self.records = list(records)
        if not self.records:
            raise ValueError("A comparison needs at least one record.")
        self.estimators: list[str] = self._distinct("estimator")
        self.tables: list[str] = self._distinct("table")
        self.train_sizes: list[float] = self._distinct("train_size")
        self.metrics = [name for name in _SCORES if name in self.records[0]]

    def _distinct(self, field: str) -> list[Any]:
        return list(dict.fromkeys(record[field] for record in self.records))

    def _parts(self, *fields: str) -> list["Comparison"]:
        parts = defaultdict(list)
        for record in self.records:
            parts[tuple(record[field] for field in fields)].append(record)
        return [Comparison(records) for records in parts.values()]

    def select(self, *, estimator: Any = None, table: Any = None, train_size: Any = None) -> "Comparison":
        """A part of the comparison. Each argument is one value or a list."""
        records = self.records
        for field, wanted in {"estimator": estimator, "table": table, "train_size": train_size}.items():
            if wanted is not None:
                values, known = wanted if isinstance(wanted, list | tuple) else [wanted], self._distinct(field)
                for value in set(values) - set(known):
                    raise ValueError(f"There is no {field} {value!r}. Choose from {known}.")
                records = [record for record in records if record[field] in values]
        return Comparison(records)

    def values(self, metric: str | None = None) -> np.ndarray:
        """(splits, estimators) of a score or a cost, in the order of `estimators`."""
        metric = metric or self.metrics[0]
        if metric not in (*self.metrics, *_COSTS):
            raise ValueError(f"There is no metric {metric!r}. Choose from {[*self.metrics, *_COSTS]}.")
        splits: dict[tuple, dict[str, float]] = defaultdict(dict)
        for record in self.records:
            split = splits[record["table"], record["train_size"], record["split"]]
            if record["estimator"] in split:
                raise ValueError(f"{record['estimator']!r} has two records of one split. Give each run its own name.")
            split[record["estimator"]] = record[metric]
        shared = [split for split in splits.values() if len(split) == len(self.estimators)]
        if not shared:
            raise ValueError("The estimators have no split in common.")
        return np.array([[split[name] for name in self.estimators] for split in shared], float)

    def _losses(self, metric: str | None) -> np.ndarray:
        return self.values(metric) * (-1 if metric in _HIGHER_IS_BETTER else 1)

    def means(self, metric: str | None = None) -> dict[str, float]:
        """By estimator, over the splits where the metric is defined."""
        return dict(zip(self.estimators, map(_mean, self.values(metric).T), strict=True))

    def win_rate(self, estimator: str, against: str, metric: str | None = None) -> float:
        """The share of splits on which one estimator beats another. A tie is half a win."""
        pair = self.select(estimator=[estimator, against])
        own, other = pair._losses(metric).T[[pair.estimators.index(name) for name in (estimator, against)]]
        return _mean((np.sign(other - own) + 1) / 2)

    def summary(self) -> list[Record]:
        """One dict for each table, training size and estimator.

        It has each score's mean and standard error (`mse`, `mse_se`), the share of splits with the best first score
        (`wins`), the mean `trees` and `bytes`, and the median `fit_seconds`, as a first fit may load or compile code.
        """
        rows = []
        for part in self._parts("table", "train_size"):
            measured = {name: part.values(name).T for name in (*part.metrics, *_COSTS)}
            losses = part._losses(None)
            is_best = losses == losses.min(axis=1, keepdims=True)
            wins = (is_best / is_best.sum(axis=1, keepdims=True)).mean(axis=0)
            shared = {"table": part.tables[0], "train_size": part.train_sizes[0], "n_splits": len(losses)}
            shared |= {name: round(np.mean([each[name] for each in part.records])) for name in ("n_train", "n_test")}
            for index, estimator in enumerate(part.estimators):
                row = {"estimator": estimator} | shared
                for name in part.metrics:
                    row |= {name: _mean(measured[name][index]), f"{name}_se": _standard_error(measured[name][index])}
                row |= {"wins": float(wins[index])} | {
                    name: _mean(measured[name][index]) for name in ("trees", "bytes")
                }
                rows.append(row | {"fit_seconds": float(np.median(measured["fit_seconds"][index]))})
        return rows

    def ranking(self, metric: str | None = None, alpha: float = 0.05) -> Ranking:
        """Ranks by each table's mean score, and their tests. Estimators that lack the metric are left out."""
        tables = [table.means(metric) for table in self._parts("table")]
        means = np.array([[table.get(name, np.nan) for name in self.estimators] for table in tables])
        has_metric = ~np.isnan(means).all(axis=0)
        means = means[:, has_metric]
        losses = means[~np.isnan(means).any(axis=1)] * (-1 if metric in _HIGHER_IS_BETTER else 1)
        names = [name for name, has in zip(self.estimators, has_metric, strict=True) if has]
        # Equal counts of errors, summed in another order, must still tie.
        losses = (losses / (np.abs(losses).max(axis=1, keepdims=True, initial=0) + 1e-300)).round(12)
        return rank_across_tables(names, losses, metric or self.metrics[0], alpha)

    def plot_ranking(self, metric: str | None = None, alpha: float = 0.05) -> "Figure":
        """The critical-difference plot of `ranking`, as a matplotlib figure."""
        from smoothforest.study.results.ranking_plot import critical_difference_plot

        return critical_difference_plot(self.ranking(metric, alpha))

    def __repr__(self) -> str:
        parts = self._parts("table", "train_size")
        blocks = [summary_text(part.summary(), part.metrics, len(self.tables) > 1) for part in parts]
        for part in self._parts("train_size"):
            complete = [table for table in part._parts("table") if len(table.estimators) == len(part.estimators)]
            if len(complete) > 1 and len(part.estimators) > 1:
                blocks.append(ranking_text(part.ranking(), part.train_sizes[0]))
        legend = f"± is the standard error over splits; wins is the share of splits with the lowest {self.metrics[0]}."
        return "\n\n".join([*blocks, legend])


def _mean(values: np.ndarray) -> float:
    known = values[~np.isnan(values)]
    return float(known.mean()) if len(known) else np.nan


def _standard_error(values: np.ndarray) -> float:
    known = values[~np.isnan(values)]
    return float(known.std(ddof=1) / np.sqrt(len(known))) if len(known) > 1 else np.nan
