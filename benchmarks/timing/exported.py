"""The default model's ONNX graph in onnxruntime, beside the estimator."""

from functools import partial

import numpy as np
from sklearn.datasets import load_breast_cancer, load_diabetes

import smoothforest as sf
from timing.clock import friedman, heading, show
from timing.in_python import bundled, fit, name_of


def onnx(threads, _):
    import onnxruntime

    heading("AutoForest predicts 10,000 rows")
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    tables = [friedman(400, 10), friedman(400, 10, 3)]
    tables += [(X[:400], y[:400]) for X, y in map(bundled, (load_diabetes, load_breast_cancer))]
    for X, y in tables:
        model = fit("AutoForest", X, y, n_jobs=threads)()
        session = onnxruntime.InferenceSession(sf.to_onnx(model).SerializeToString(), options)
        rows = X[np.random.default_rng(0).integers(len(X), size=10_000)]
        graph = {"its ONNX graph": partial(session.run, None, {"X": rows})}
        show(f"fitted on {name_of(X, y)}", partial(model.predict, rows), graph)
