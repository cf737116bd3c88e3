"""Seeded damage to model files. A long run: python tests/model/fuzzing.py 50000"""

import copy
import sys
import tempfile
import warnings
from pathlib import Path

import numpy as np

import smoothforest as sf
from smoothforest.columns.order import OrderedLabels
from smoothforest.columns.table import Table
from smoothforest.model.file import read_parts, serialise

SAVED = Path(__file__).parent / "version_1"
ODD_VALUES = [None, True, -1, 0, 2**70, 1e308, float("nan"), "", "category", "softmax", "O", [], [[]], ["a", "a"], {}]


def damage_bytes(content, rng):
    at = rng.integers(len(content))
    return content[:at] + rng.bytes(rng.integers(3)) + (content[at + rng.integers(3) :] if rng.random() < 0.8 else b"")


def damage_array(array, rng):
    flat, choice = array.ravel().copy(), rng.integers(6) if array.size else 0
    if choice == 0:
        return np.resize(array, rng.integers(4, size=rng.integers(4)))
    if choice == 1:
        return array.astype(rng.choice(["int8", "uint32", "uint64", "float16", "float64", "bool"]))
    if choice == 2:
        return array[:-1]
    if choice == 3:
        return rng.permutation(flat).reshape(array.shape)
    if choice == 4:
        flat.view(np.uint8)[rng.integers(flat.nbytes)] = rng.integers(256)
    else:
        flat[rng.integers(flat.size)] = np.array(rng.choice([0, -1, 1, 1e308, 1e-320, np.nan])).astype(flat.dtype)
    return flat.reshape(array.shape)


def damage_header(header, rng):
    key = rng.choice(list(header)) if isinstance(header, dict) else rng.integers(len(header))
    if isinstance(header[key], dict | list) and header[key] and rng.random() < 0.8:
        damage_header(header[key], rng)
    elif rng.random() < 0.2:
        del header[key]
    else:
        header[key] = copy.deepcopy(ODD_VALUES[rng.integers(len(ODD_VALUES))])


def damaged(path, rng):
    """Most damage gets a fresh checksum, so that it reaches the checks behind that."""
    if rng.random() < 0.15:
        return damage_bytes(path.read_bytes(), rng)
    arrays, header = read_parts(path)
    if rng.random() < 0.3:
        damage_header(header, rng)
    else:
        name = rng.choice(sorted(arrays))
        arrays[name] = damage_array(arrays[name], rng)
    return serialise(arrays, header)


def use(estimator):
    schema = estimator.model_.schema
    cells = [np.array([*column.levels[:2], None, None][:3], object) for column in schema.columns]
    cells = [
        text if column.levels else np.array([column.low, np.nan, 1e9])
        for text, column in zip(cells, schema.columns, strict=True)
    ]
    rows = Table(schema.names, tuple(np.tile(column, 20) for column in cells))
    assert len(estimator.predict(rows)) == 60
    if estimator.model_.ensemble.bandwidths is not None:
        assert len(estimator.model_.gradient(rows)) == 60
    if estimator.model_.uncertainty is not None and len(estimator.model_.uncertainty.scores):
        assert (
            len(getattr(estimator, "predict_set" if hasattr(estimator, "classes_") else "predict_interval")(rows, 0.5))
            == 60
        )


def current_files(folder):
    """Files of today's format that between them hold every part."""
    rng = np.random.default_rng(0)
    X = np.repeat(np.column_stack([rng.normal(size=(15, 2)), np.arange(15) % 3]), 4, axis=0)
    y = np.exp(X[:, 0] + np.repeat(rng.normal(size=15), 4))
    grades = OrderedLabels(np.digitize(y, [0.5, 2]), (0, 1, 2))
    options = {"categorical_features": [2], "random_state": 0}
    sf.AutoForestRegressor(3, **options).fit(X, y).save(folder / "regressor.sf")
    sf.AutoForestClassifier(3, **options).fit(X, grades).save(folder / "classifier.sf")
    return [folder / "regressor.sf", folder / "classifier.sf"]


def fuzz(count, folder, first_seed=0):
    """How many damaged files were refused. The others loaded and were used; anything else raises."""
    refused, paths, target = 0, [*sorted(SAVED.glob("*.sf")), *current_files(folder)], folder / "damaged.sf"
    with warnings.catch_warnings(action="ignore"):
        for seed in range(first_seed, first_seed + count):
            target.write_bytes(damaged(paths[seed % len(paths)], np.random.default_rng(seed)))
            try:
                estimator = sf.load(target)
            except ValueError as error:
                assert str(error).startswith("Cannot load")
                refused += 1
            else:
                use(estimator)
    return refused


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        print(fuzz(int(sys.argv[1]), Path(scratch)), "refused")
