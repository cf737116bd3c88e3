"""Frames, categories, blanks and labels."""

import warnings

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from made_up import classifier, mixed_frame, regressor, thirds, waves

import smoothforest as sf
from smoothforest.columns.frames import as_data
from smoothforest.columns.inference import infer_schema
from smoothforest.columns.order import OrderedLabels, as_labels, declared_order
from smoothforest.columns.schema import DataWarning


def test_a_row_gets_the_same_bits_alone_in_a_batch_and_with_levels_reordered(method):
    frame, y = mixed_frame()
    model = regressor(method).fit(frame, y)
    together = model.predict(frame)
    assert model.score(*mixed_frame(200, 1)) > 0.6
    assert [model.predict(frame[row : row + 1])[0] for row in range(12)] == together[:12].tolist()
    reordered = frame.assign(soil=pd.Categorical(frame["soil"], ["sand", "peat", "loam", "clay"]))
    np.testing.assert_array_equal(model.predict(reordered[::-1]), together[::-1])


CONVERSIONS = {
    "nullable": lambda frame: frame.convert_dtypes(),
    "categorical": lambda frame: frame.astype({"soil": "category"}),
    "objects": lambda frame: frame.astype(object),
    "arrow-backed": lambda frame: frame.convert_dtypes(dtype_backend="pyarrow"),
    "time zone": lambda frame: frame.assign(sown=frame["sown"].dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo")),
    "dates as text": lambda frame: frame.astype({"sown": str}),
    "polars": pl.from_pandas,
    "polars enum and date": lambda frame: pl.from_pandas(frame).cast({"soil": pl.Categorical, "sown": pl.Date}),
    "arrow": pa.Table.from_pandas,
    "arrow dictionary": lambda frame: pa.Table.from_pandas(frame.astype({"soil": "category"})),
    "object array": lambda frame: frame.to_numpy(),
    "lists": lambda frame: frame.to_numpy().tolist(),
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("kind", CONVERSIONS)
def test_every_kind_of_frame_gives_the_same_model(kind):
    frame, y = mixed_frame()
    converted = CONVERSIONS[kind](frame)
    expected = regressor("Forest").fit(frame, y).predict(frame)
    np.testing.assert_array_equal(regressor("Forest").fit(converted, pd.Series(y)).predict(converted), expected)
    pd.testing.assert_frame_equal(frame, mixed_frame()[0])


def test_arrays_of_any_layout_work_and_stay_the_callers_own(method):
    X, y = waves(50)
    model, odd = regressor(method).fit(X, y), np.asfortranarray(X)
    odd.flags.writeable = False
    expected = regressor(method).fit(odd, y)
    np.testing.assert_array_equal((X, odd), (waves(50)[0],) * 2)
    X[:], y[:] = 0, 0
    np.testing.assert_array_equal(model.predict_interval(odd), expected.predict_interval(odd))


def test_an_unseen_level_counts_as_a_blank_with_one_warning_each(method):
    frame, y = mixed_frame()
    model = regressor(method).fit(frame, y)
    with pytest.warns(DataWarning, match="'soil' has levels that training did not, such as 'peat'") as unseen:
        with_peat = model.predict(frame.assign(soil="peat"))
    with pytest.warns(DataWarning, match="'soil' has blanks") as blank:
        np.testing.assert_array_equal(model.predict(frame.assign(soil=None)), with_peat)
    assert len(unseen) == len(blank) == 1


@pytest.mark.parametrize("columns", [1, 3])
def test_being_blank_can_itself_be_learnt(method, columns):
    X = waves(100)[0][:, :columns]
    X[::3, 0] = np.nan
    assert regressor(method).fit(X, np.isnan(X[:, 0]) * 1.0).score(X, np.isnan(X[:, 0])) > 0.99


def test_many_levels_work_and_neither_they_nor_names_top_the_importances(method):
    rng, (X, y) = np.random.default_rng(0), waves(400, noise=0.3)
    frame = pd.DataFrame(X, columns=["a", "b", "c"]).assign(site=rng.integers(60, size=400).astype(str))
    frame = frame.assign(site="s" + frame["site"], name=[f"sample {row}" for row in range(400)])
    with pytest.warns(DataWarning, match="'name' looks like an identifier"):
        model = regressor(method).fit(frame[:200], y[:200])
    with warnings.catch_warnings(action="ignore"):
        assert model.score(frame[200:], y[200:]) > 0.65
    importances = model.feature_importances_
    assert importances[:2].min() > 0.3 and np.abs(importances[2:]).max() < 0.05
    assert (model.feature_importances_std_[:2] < importances[:2] / 4).all()


def test_sixty_levels_that_matter_are_learnt(method):
    rng = np.random.default_rng(0)
    site = rng.integers(60, size=600)
    y = rng.normal(size=60)[site] + rng.normal(0, 0.2, 600)
    X = np.column_stack([site, rng.random(600)])
    with warnings.catch_warnings(action="ignore"):
        assert regressor(method, categorical_features=[0]).fit(X[:200], y[:200]).score(X[200:], y[200:]) > 0.7


def test_bins_and_long_integers_are_levels_of_their_own():
    X, y = waves(40)
    frame = pd.DataFrame({"bin": pd.cut(X[:, 0], 4), "code": 2**60 + np.arange(40) % 3})
    columns = regressor("Forest", categorical_features=["code"]).fit(frame, y).model_.schema.columns
    assert [len(column.levels) for column in columns] == [4, 3]


def test_columns_are_never_matched_by_position():
    frame, y = mixed_frame()
    model = regressor("Forest").fit(frame, y)
    for wrong in frame[frame.columns[::-1]], frame.assign(extra=1), frame.drop(columns="dose"):
        for convert in pd.DataFrame, pl.from_pandas, pa.Table.from_pandas:
            with pytest.raises(ValueError, match="feature names should match"):
                model.predict(convert(wrong))


def test_stray_text_among_numbers_is_an_error_and_codes_stay_text():
    X, y = waves(40)
    frame = pd.DataFrame({"lead": X[:, 0].astype(str), "plot": ["007", "7", "None", "010"] * 10})
    assert regressor("Forest").fit(frame, y).model_.schema.columns[1].levels == ("007", "010", "7", "None")
    frame.loc[5, "lead"] = "<0.01"
    with pytest.raises(ValueError, match=r"Column 'lead' holds numbers, but row 5 .* '<0\.01'"):
        regressor("Forest").fit(frame, y)


@pytest.mark.parametrize("labels", [[0, 1], [False, True], ["no", "yes"], [-1.0, 1.0]])
def test_labels_keep_their_type(method, labels):
    X = waves(60)[0]
    y = np.array(labels)[(X[:, 0] < 0).astype(int)]
    model = classifier(method).fit(X, y)
    assert model.classes_.tolist() == labels and model.predict(X).dtype == y.dtype and model.score(X, y) > 0.9


def test_rare_classes_keep_their_column_and_their_chance(method):
    X, y = waves(100)[0], np.repeat(["c", "a", "b"], [97, 2, 1])
    model = classifier(method).fit(X, y)
    probabilities = model.predict_proba(waves(500, 1)[0])
    assert model.classes_.tolist() == ["a", "b", "c"] and probabilities.mean(axis=0).min() > 0.002
    np.testing.assert_allclose(probabilities.sum(axis=1), 1)


def test_rows_without_a_target_are_left_out_and_counted(method):
    X, y = waves(50)
    for make, full, blank in (regressor, y, np.nan), (classifier, thirds(y).astype(object), None):
        with pytest.warns(DataWarning, match="4 of 50 rows have no target"):
            model = make(method).fit(X, np.where(np.arange(50) < 4, blank, full))
        np.testing.assert_array_equal(model.predict(X), make(method).fit(X[4:], full[4:]).predict(X))


GRADES = ["poor", "fair", "unused", "good", "best"]
ORDERED = {
    "pandas": lambda labels: pd.Series(pd.Categorical(labels, GRADES, ordered=True)),
    "polars": lambda labels: pl.Series(list(labels), dtype=pl.Enum(GRADES)),
    "arrow": lambda labels: pa.array(pd.Categorical(labels, GRADES, ordered=True)),
    "pandas around arrow": lambda labels: pd.Series(pd.arrays.ArrowExtensionArray(ORDERED["arrow"](labels))),
}


@pytest.mark.parametrize("kind", ORDERED)
def test_an_ordered_column_is_its_codes_in_the_order_of_fit_time(kind, tmp_path):
    codes = np.resize([0, 1, 3, 4], 40)
    column = ORDERED[kind](np.array(GRADES)[codes])
    frame = {"polars": pl.DataFrame, "arrow": pa.table}.get(kind, pd.DataFrame)({"grade": column})
    y = codes + waves(40)[1] / 10
    regressor("SmoothedForest").fit(frame, y).save(tmp_path / "m.sf")
    backwards = pd.DataFrame({"grade": pd.Categorical(GRADES, GRADES[::-1], ordered=True)})
    expected = regressor("SmoothedForest").fit(codes[:, None], y).predict(np.arange(5)[:, None])
    with warnings.catch_warnings(action="error"):
        for new in backwards, backwards.astype(str):
            np.testing.assert_array_equal(sf.load(tmp_path / "m.sf").predict(new), expected)
    assert regressor("Forest", categorical_features=["grade"]).fit(frame, y).model_.schema.columns[0].kind == "category"


def test_a_target_declares_its_order():
    labels = ["good", None, "poor"]
    own, bare = OrderedLabels(np.array(labels), tuple(GRADES)), pd.Categorical(labels, GRADES, ordered=True)
    for y in own, bare, pa.chunked_array([pa.array(bare)] * 2)[:3], *(make(labels) for make in ORDERED.values()):
        assert declared_order(y) == GRADES
        assert [label if isinstance(label, str) else None for label in np.asarray(as_labels(y))] == labels
    for y in labels, pd.Series(labels, dtype="category"), pl.Series(labels, dtype=pl.Categorical), pa.array(labels):
        assert declared_order(y) is None
    bins = pd.cut([12, 3], [0, 5, 10, 20])
    assert declared_order(bins) == ["(0, 5]", "(5, 10]", "(10, 20]"]
    assert as_labels(bins).tolist() == ["(10, 20]", "(0, 5]"]


@pytest.mark.filterwarnings("ignore:X does not have valid feature names")
@pytest.mark.parametrize(
    "names", [[400.5, 410.5, 420.5], [2020, 2021, 2022], [0, 1, 2], [2, 1, 0], [("a", 1), ("a", 2), ("b", 1)]]
)
def test_names_that_are_not_text_are_names_too(names):
    X, y = waves(40)
    frame = pd.DataFrame(X, columns=pd.Index(names))
    model = regressor("Forest").fit(frame, y)
    np.testing.assert_array_equal(model.predict(frame), model.predict(X))
    with pytest.raises(ValueError, match="feature names should match"):
        model.predict(frame.iloc[:, ::-1])


@pytest.mark.parametrize("number", [20200301, 43891, 43891.5, "43891", "2020"])
def test_a_date_column_refuses_numbers(number):
    frame, y = mixed_frame()
    with pytest.raises(ValueError, match="'sown' holds dates"):
        regressor("Forest").fit(frame, y).predict(frame.assign(sown=number))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("fitted", "given"),
    [
        ([True, False], ["True", "FALSE"]),
        (["true", "false"], [True, False]),
        (["007", "012"], [7, 12]),
        (np.float32([0.1, 0.7]), [0.1, 0.7]),
        (pd.to_datetime(["2024-01-31", "2024-02-01"]), ["2024-01-31", "2024-02-01"]),
    ],
)
def test_a_level_is_the_same_in_another_type(fitted, given):
    model = regressor("Forest", categorical_features=[0]).fit(pd.DataFrame({"x": np.tile(fitted, 10)}), [1, 5] * 10)
    np.testing.assert_allclose(model.predict(pd.DataFrame({"x": given})), [1, 5])


def test_a_lazy_frame_is_collected():
    frame, y = mixed_frame()
    lazy = pl.from_pandas(frame).lazy()
    expected = regressor("Forest").fit(frame, y).predict(frame)
    np.testing.assert_array_equal(regressor("Forest").fit(lazy, y).predict(lazy), expected)


@pytest.mark.parametrize("kind", ["str", "object", "mixed", "category", "polars", "enum", "arrow", "chunks"])
def test_a_long_frame_is_encoded_as_its_short_parts_are(kind):
    cells = ["b", "a", None, "", "c", "1", "True"] * 30
    frame = {
        "str": lambda: pd.DataFrame({"x": cells}),
        "object": lambda: pd.DataFrame({"x": cells}, dtype=object),
        "mixed": lambda: pd.DataFrame({"x": [*cells, 1, True]}, dtype=object),
        "category": lambda: pd.DataFrame({"x": pd.Categorical(cells, ["unused", "c", "b", "a", "", "1", "True"])}),
        "polars": lambda: pl.DataFrame({"x": cells}),
        "enum": lambda: pl.DataFrame({"x": pl.Series(cells, dtype=pl.Enum(["c", "b", "a", "", "1", "True"]))}),
        "arrow": lambda: pa.table({"x": cells}),
        "chunks": lambda: pa.table({"x": pa.chunked_array([cells[:2], cells[4:]]).dictionary_encode()}),
    }[kind]()
    schema, _ = infer_schema(as_data(pd.DataFrame({"x": ["a", "b", "1", "True", None]})))
    expected = np.vstack([schema.encode(as_data(frame[row : row + 9]), warn=False) for row in range(0, len(frame), 9)])
    with pytest.warns(DataWarning, match="levels that training did not, such as 'c'"):
        np.testing.assert_array_equal(schema.encode(as_data(frame)), expected)
    np.testing.assert_array_equal(schema.encode(as_data(frame).take(slice(3, 90)), warn=False), expected[3:90])
