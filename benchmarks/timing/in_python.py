"""The features through the estimators, on arrays and data frames."""

import pickle
import tracemalloc
from functools import partial

import numpy as np
import pandas as pd
from sklearn.datasets import load_breast_cancer, load_diabetes, load_digits

import smoothforest as sf
from smoothforest.model.file import model_bytes
from timing import peers
from timing.clock import duration, friedman, heading, race, show

GROWING_SHAPES = (200, 10, 500), (2000, 20, 200), (50_000, 20, 20)


def ours(method, y, **settings):
    return getattr(sf, method + ("Classifier" if peers.is_classes(y) else "Regressor"))(random_state=0, **settings)


def fit(method, X, y, **settings):
    return lambda: ours(method, y, **settings).fit(X, y)


def scikit(X, y, threads, **settings):
    return {"scikit-learn": lambda: peers.scikit_forest(y, n_jobs=threads, **settings).fit(X, y)}


def name_of(X, y):
    return f"{len(X):,} x {X.shape[1]:,}" + (f", {len(set(y))} classes" if peers.is_classes(y) else "")


def bundled(load):
    X, y = load(return_X_y=True)
    return np.ascontiguousarray(X), y


def growing(threads, _):
    heading("Growing")
    cases = [
        ("", *friedman(rows, columns, classes), trees) for classes in (0, 2) for rows, columns, trees in GROWING_SHAPES
    ]
    cases += [("", *friedman(2000, 20, 3), 200)]
    cases += [("breast cancer, ", *bundled(load_breast_cancer), 300), ("digits, ", *bundled(load_digits), 100)]
    for name, X, y, trees in cases:
        shape = X, y, trees, X.shape[1] // 3, threads
        grow = fit("Forest", X, y, n_estimators=trees, max_features=shape[3], n_jobs=threads)
        show(f"{name}{name_of(X, y)}, {trees} trees", grow, peers.forest_fitters(*shape) | peers.ranger(*shape))


def predicting(threads, _):
    heading("Plain prediction with 100 trees")
    for X, y in friedman(200, 10), friedman(2000, 20, 3), friedman(20_000, 20):
        shape, new = (X, y, 100, X.shape[1] // 3, threads), friedman(10_000, X.shape[1], seed=1)[0]
        model = fit("Forest", X, y, max_features=shape[3], n_jobs=threads)()
        fitted = {name: fitter() for name, fitter in peers.forest_fitters(*shape).items() if "256" not in name}
        for rows in new, new[:1]:
            others = {name: partial(predict, rows) for name, predict in fitted.items()} | peers.ranger(
                *shape, len(rows)
            )
            show(f"{len(rows):,} row(s); grown on {name_of(X, y)}", partial(model.predict, rows), others)


def papers(threads, options):
    heading("The papers' methods")
    for X, y in friedman(100, 10, 2), friedman(500, 20, 2), friedman(500, 10):
        settings = {"n_estimators": 1500, "max_features": "sqrt", "n_jobs": threads}
        others = scikit(X, y, threads, n_estimators=1500, max_features="sqrt") | {
            "our growing alone": fit("Forest", X, y, bootstrap=False, max_samples=0.9, **settings),
            "intervals=True": fit("OptimalTrees", X, y, intervals=True, **settings),
        }
        show(f"OTE fit, {name_of(X, y)}", fit("OptimalTrees", X, y, **settings), others)
    for X, y in friedman(50, 8), friedman(200, 8):
        settings = {"n_estimators": 10, "bandwidth": "per_tree_feature", "objective": "tree", "n_jobs": threads}
        others = peers.smoorf(options.smoorf_python, X, y, threads)
        show(f"EST-PD fit, {name_of(X, y)}", fit("SmoothedForest", X, y, **settings), others)


def auto(threads, _):
    heading("AutoForest")
    small = [friedman(50, 8), friedman(400, 10), friedman(400, 40, 2), friedman(400, 10, 4)]
    small += [(X[:400], y[:400]) for X, y in map(bundled, (load_diabetes, load_breast_cancer))]
    for X, y in [
        *small,
        friedman(2000, 10),
        friedman(2000, 10, 2),
        friedman(10_000, 20),
        friedman(10_000, 20, 2),
        friedman(100_000, 20),
    ]:
        others = scikit(X, y, threads) | peers.catboost(X, y, threads)
        show(f"fit, {name_of(X, y)}", fit("AutoForest", X, y, n_jobs=threads), others)
    heading("AutoForest predicts, fitted on 400 rows")
    for X, y in friedman(400, 10), small[4], friedman(400, 10, 3), small[5]:
        new, forest = np.resize(X, (10_000, X.shape[1])), scikit(X, y, threads)["scikit-learn"]()
        new = new + np.random.default_rng(0).normal(size=new.shape) * X.std(axis=0) / 2
        whole, few = (fit("AutoForest", X, y, max_trees=most, n_jobs=threads)() for most in (None, 10))
        sizes = [len(pickle.dumps(forest)) / len(model_bytes(each.model_)) for each in (whole, few)]
        for rows in new, new[:1]:
            others = {
                "scikit-learn": partial(forest.predict, rows),
                "its gradient": partial(whole.predict_gradient, rows),
                "ten trees": partial(few.predict, rows),
            }
            smaller = f"; files {sizes[0]:.1f}x and {sizes[1]:.0f}x smaller" * (len(rows) > 1)
            show(f"{len(rows):,} row(s); {name_of(X, y)}{smaller}", partial(whole.predict, rows), others)
    new = friedman(10_000, 10, seed=1)[0]
    smoothed = fit("SmoothedForest", *friedman(400, 10), n_jobs=threads)()
    others = {"its gradient": partial(smoothed.predict_gradient, new)}
    show("a smoothed forest predicts 10,000 rows; fitted on 400 x 10", partial(smoothed.predict, new), others)


def frames(threads, _):
    heading("Data frames: a plain forest on 20 columns, of which 4 are text")
    X, y = friedman(10_000, 20)
    frame = pd.DataFrame(X).add_prefix("x")
    codes = frame.assign(**{name: (frame[name] * 8).astype(int) for name in frame.columns[3:7]})
    frame = codes.assign(**{name: "level " + codes[name].astype(str) for name in frame.columns[3:7]})
    settings = {"max_features": 6, "n_jobs": threads}
    ours_fit, theirs = (
        fit("Forest", frame[:400], y[:400], **settings),
        scikit(codes[:400], y[:400], threads, max_features=6),
    )
    show("fit 400 rows (scikit-learn gets codes)", ours_fit, theirs)
    model, forest = ours_fit(), theirs["scikit-learn"]()
    for rows in 10_000, 1:
        others = {"scikit-learn": partial(forest.predict, codes[:rows])}
        show(f"predict {rows:,} row(s)", partial(model.predict, frame[:rows]), others)


def features(threads, _):
    heading("Other features of AutoForest, beside its fit")
    for X, y in friedman(400, 10), friedman(5000, 20, 2), friedman(200, 2000):
        fitted, fresh = fit("AutoForest", X, y, n_jobs=threads)(), fit("AutoForest", X, y, n_jobs=threads)
        others = {
            "fit and save": lambda fresh=fresh: model_bytes(fresh().model_),
            "fit and report": lambda fresh=fresh: sf.report(fresh()),
            "evaluate": partial(sf.evaluate, fitted, X[::-1] + 0.01, y[::-1]),
            "effect": partial(fitted.effect, 0),
            "compress": partial(sf.compress, fitted, X),
        }
        show(name_of(X, y), fresh, others)


def _peak_bytes(work):
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def scaling(threads, _):
    print("\n## Ten times the work\n\n| fit | time | times | peak memory | times |\n|---|---|---|---|---|")
    for method, base, grown, settings, more in [
        ("Forest", (10_000, 20), (100_000, 20), {"n_estimators": 20}, {}),
        ("Forest", (2000, 20), (2000, 200), {"n_estimators": 20}, {}),
        ("Forest", (2000, 20), (2000, 20), {"n_estimators": 100}, {"n_estimators": 1000}),
        ("OptimalTrees", (10_000, 20), (100_000, 20), {"n_estimators": 100}, {}),
        ("SmoothedForest", (10_000, 20), (100_000, 20), {"n_estimators": 20}, {}),
        ("AutoForest", (10_000, 20), (100_000, 20), {}, {}),
        ("AutoForest", (200, 500), (200, 5000), {}, {}),
    ]:
        fits = (
            fit(method, *friedman(*base), n_jobs=threads, **settings),
            fit(method, *friedman(*grown), n_jobs=threads, **settings | more),
        )
        (short, long), (light, heavy) = race(dict(enumerate(fits))).values(), map(_peak_bytes, fits)
        work = f"{method}, {base[0]:,} x {base[1]:,} to " + (
            "1000 trees from 100" if more else f"{grown[0]:,} x {grown[1]:,}"
        )
        print(
            f"| {work} | {duration(long)} | {long / short:.1f} | {heavy / 1e6:.0f} MB | {heavy / light:.1f} |",
            flush=True,
        )


def threading(threads, _):
    heading(f"{threads} threads")
    (X, y), new = friedman(20_000, 20), friedman(100_000, 20, seed=1)[0]
    for method, rows in ("Forest", 100_000), ("AutoForest", 5000):
        fits = [fit(method, X, y, n_jobs=jobs) for jobs in (threads, 1)]
        show(f"{method} fits 20,000 x 20", fits[0], {"one thread": fits[1]})
        many, one = (partial(each().predict, new[:rows]) for each in fits)
        show(f"it predicts {rows:,} rows", many, {"one thread": one})
