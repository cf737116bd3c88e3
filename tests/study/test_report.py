import base64
import html
import re
from html.parser import HTMLParser

import matplotlib
import numpy as np
import pandas as pd
import pytest
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import smoothforest as sf
from smoothforest.explaining.wording import number_text
from smoothforest.study.validation import validate

pytestmark = [
    pytest.mark.filterwarnings("ignore::smoothforest.columns.schema.DataWarning"),
    pytest.mark.filterwarnings("error::RuntimeWarning", "error:Glyph"),
]
RNG = np.random.default_rng(0)
X = pd.DataFrame({"dose": RNG.normal(size=120), "noise": RNG.normal(size=120), "site": RNG.choice(["n", "s"], 120)})
Y = X.dose + 1.5 * (X.site == "n") + 0.2 * RNG.normal(size=120)
LABELS = np.array(["low", "mid", "top"])[np.digitize(Y, [0, 1.5])]


class Page(HTMLParser):
    def __init__(self, estimator, folder, **options):
        super().__init__()
        sf.report(estimator, folder / "report.html", **options)
        self.tags, self.addresses, self.pieces = set(), [], []
        self.source = (folder / "report.html").read_text(encoding="utf-8")
        self.feed(self.source)
        self.text = " ".join(" ".join(self.pieces).split())
        self.pictures = [base64.b64decode(each.split(",")[1]).decode() for each in self.addresses if "svg+xml" in each]

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.addresses += [value for name, value in attrs if name in ("src", "href")]

    def handle_data(self, data):
        self.pieces.append(data)


def forest():
    return sf.ForestRegressor(20, random_state=0)


@pytest.mark.parametrize(
    ("model", "y", "making"),
    [
        (sf.AutoForestRegressor(), Y, "trees refitted together with the trend ("),
        (sf.AutoForestClassifier(), LABELS, "trees are smoothed"),
        (sf.AutoForestRegressor(max_trees=5), Y, "chosen to imitate"),
        (sf.ForestRegressor(20), Y, "Nothing is smoothed"),
        (sf.ForestClassifier(20), Y > 0.7, "Nothing is smoothed"),
        (sf.OptimalTreesRegressor(100, intervals=True), Y, "Of 100 trees grown, the best 20"),
        (sf.OptimalTreesClassifier(100, intervals=True), LABELS, "Of 100 trees grown, the best 20"),
        (sf.SmoothedForestRegressor(n_estimators=10, bandwidth=0.37), Y, "dose 0.37"),
        (sf.SmoothedForestClassifier(n_estimators=10, bandwidth="per_tree"), LABELS, "All of the trees are smoothed"),
    ],
)
def test_every_estimator_gets_a_whole_page_with_its_own_figures(model, y, making, tmp_path):
    validation = validate(model.set_params(random_state=0).fit(X, y), plain_forest=True, coverage=True)
    page = Page(model, tmp_path, validation=validation)
    for method, scores in (pair for block in validation.blocks.values() for pair in block.items()):
        assert " ".join([validation.describe(method).capitalize(), *map(str, scores.values())]) in page.text
    assert f"90% {validation.coverage[2].covered}" in page.text
    assert f"dose {model.feature_importances_[0]:.3f} ± {model.feature_importances_std_[0]:.3f}" in page.text
    assert making in page.text and "site category n s" in page.text
    assert len(page.pictures) >= 2  # the errors, and the curve of the dose


def test_the_confusion_matrix_has_a_row_for_each_actual_class(tmp_path):
    model = sf.ForestClassifier(20, random_state=0).fit(X, LABELS)
    counts = pd.crosstab(LABELS, validate(model).predictions["this model"].argmax(axis=1))
    text = Page(model, tmp_path).text
    for label, row in counts.iterrows():
        assert " ".join([label, *map(str, row)]) in text


def test_users_text_stays_text_and_the_page_asks_for_nothing(tmp_path):
    texts = [f'"></title><script>{n}</script><img src=//x> $\\frac{{ 温度 {{{{ 7*7 }}}}' for n in range(9)]
    table = pd.DataFrame({texts[0]: X.dose, texts[1]: np.where(X.site == "n", texts[2], "\ud800")}, dtype=object)
    model = sf.SmoothedForestClassifier(n_estimators=10, random_state=0)
    model.fit(table, np.array(texts[3:6])[np.digitize(Y, [0, 1.5])])
    page = Page(model, tmp_path, target=texts[6], title=texts[7], notes=texts[8:])
    assert all(text in page.text for text in texts)
    assert "script" not in page.tags and "url(" not in page.source
    assert all(address.startswith("data:") for address in page.addresses)
    assert not any("frac" in picture for picture in page.pictures)


def test_the_page_names_what_is_suspect_but_holds_no_rows(tmp_path):
    table = X.assign(patient=[f"Name{row}" for row in range(120)], day=pd.date_range("2024-01-01", periods=120))
    page = Page(forest().fit(table, Y + np.arange(120) / 20), tmp_path)
    assert "does not use column 'patient'" in page.text and "2024-01-01 to 2024-04-29" in page.text
    assert "Name1" not in page.source
    assert not any(f"{value:.6f}"[:-1] in page.source for value in X.noise)


def test_of_many_columns_only_those_that_matter_are_named(tmp_path):
    wide = np.random.default_rng(0).normal(size=(200, 300))
    page = Page(forest().fit(wide, 2 * wide[:, 7] + wide[:, 250]), tmp_path)
    assert "It relies most on column 7 and column 250 ." in page.text and "The top 12 of 300 columns" in page.text
    assert page.text.count("(may be chance)") == page.source.count("<figure>") - 2


def test_noise_is_not_presented_as_a_finding(tmp_path):
    text = Page(forest().fit(X, np.random.default_rng(1).normal(size=120)), tmp_path).text
    assert "may be noise" in text and "relies most on" not in text


@pytest.mark.parametrize(
    ("model", "n_rows", "y", "words"),
    [
        (forest(), 1, Y, "two independent rows"),
        (forest(), 3, Y, "too few to tell"),
        (sf.ForestClassifier(5), 2, ["a", "b"], "too few to tell"),
        (sf.SmoothedForestRegressor(n_estimators=5), 30, np.ones(30), "single value"),
        (sf.ForestClassifier(5), 30, ["a"] * 30, "single value"),
        (forest(), 120, Y * 1e200, "e+199"),
        (sf.OptimalTreesRegressor(20), 30, Y, "No intervals were checked"),
        (sf.ForestClassifier(5), 120, np.arange(120) % 30, "(all others)"),
    ],
)
def test_odd_tables_get_a_page_that_says_so(model, n_rows, y, words, tmp_path):
    assert words in Page(model.set_params(random_state=0).fit(X[:n_rows], y[:n_rows]), tmp_path).text


def test_a_forest_smoothed_on_its_training_rows_shows_no_score(tmp_path):
    model = sf.SmoothedForestRegressor(FrozenEstimator(forest().fit(X, Y)), rows="training").fit(X, Y)
    text = Page(model, tmp_path).text
    assert "no cross-validated score" in text and "RMSE" not in text and "Width of the blur" in text


def test_the_page_neither_follows_nor_changes_matplotlibs_settings(tmp_path):
    model = forest().fit(X, Y)
    plain = Page(model, tmp_path).source
    with matplotlib.rc_context({"text.usetex": True, "axes.facecolor": "black"}):
        assert Page(model, tmp_path).source == plain
        assert matplotlib.rcParams["text.usetex"] and matplotlib.rcParams["axes.facecolor"] == "black"


def test_a_refusal_leaves_the_old_page(tmp_path):
    model, path = forest().fit(X, Y), tmp_path / "report.html"
    path.write_text("old")
    with pytest.raises(ValueError, match="another fit"):
        sf.report(model, path, validation=validate(forest().fit(X, -Y)))
    with pytest.raises(ValueError, match="both X and y"):
        sf.report(model, path, y=Y)
    assert path.read_text() == "old"


@pytest.mark.parametrize(
    ("value", "spread", "text"),
    [
        (43.21, np.inf, "43.2"),
        (896240.3, 8e5, "896,240"),
        (1e9 + 0.25, 1, "1,000,000,000.25"),
        (1.234e-9, 1, "1.23e-09"),
    ],
)
def test_numbers_keep_the_digits_that_matter(value, spread, text):
    assert number_text(value, spread) == text


def test_a_loaded_model_reports_on_new_rows_or_on_itself(tmp_path):
    model = forest().fit(X[:80], Y[:80])
    _ = model.feature_importances_
    model.save(tmp_path / "model.sf")
    loaded = sf.load(tmp_path / "model.sf")
    text = Page(loaded, tmp_path, X=X[80:].assign(noise=X.noise + 3), y=Y[80:]).text
    assert "How well it predicts new rows" in text and "Column 'noise' has shifted" in text and "Mean width" in text
    text = Page(loaded, tmp_path).text
    assert "holds no rows" in text and "RMSE" not in text and "How the prediction moves" in text


def test_a_pipeline_is_reported_under_the_names_of_its_columns(tmp_path):
    pipeline = make_pipeline(StandardScaler(), forest()).fit(X[["dose", "noise"]], Y)
    text = Page(pipeline, tmp_path).text
    assert "after StandardScaler" in text and "It relies most on dose" in text


def test_levels_show_their_values_in_their_order_and_years_have_no_separator(tmp_path):
    sizes = pd.Categorical(np.resize(["small", "medium", "large"], 120), ["small", "medium", "large"], ordered=True)
    table = pd.DataFrame({"size": sizes, "year": np.arange(120) % 4 + 2001})
    text = Page(forest().fit(table, 10.0 * sizes.codes + 4 * (table.year - 2002.5)), tmp_path).text
    assert re.search(r"small \S+ medium (9\.\d+|10\S*) large", text)
    assert "2001 to 2004" in text and "2,00" not in text


def test_a_report_shows_inline_and_gives_its_figures_and_tables(tmp_path):
    model = sf.ForestClassifier(20, random_state=0).fit(X, np.where(Y > 1.5, "=ill", "well"))
    report = sf.report(model, validation=validate(model, coverage=True, threshold=0.2, positive_class="=ill"))
    assert html.unescape(report._repr_html_().split('srcdoc="')[1].split('"')[0]) == report.html
    assert "At a threshold of 0.2" in report.html
    assert set(report.figures) >= {"calibration", "ROC", "precision-recall", "importances", "effect of dose"}
    assert report.figures["effect of site"]._repr_png_().startswith(b"\x89PNG")

    report.save_tables(tmp_path / "paper")
    tables = {path.stem: pd.read_csv(path) for path in (tmp_path / "paper").iterdir()}
    assert set(tables) == {"scores", "predictions", "coverage", "thresholds", "importances", "effects", "reasons"}
    called = tables["predictions"].prediction == "'=ill"
    assert called.any() and (called == (tables["predictions"]["probability_=ill"] >= 0.2)).all()
    assert tables["importances"].importance.max() == pytest.approx(model.feature_importances_.max())


@pytest.mark.parametrize("as_target", [lambda y: y, lambda y: y > 0, lambda y: np.digitize(y, [-0.5, 0.5])])
def test_the_page_names_the_pair_that_interacts(tmp_path, as_target):
    table = X.assign(heat=np.random.default_rng(1).normal(size=120))
    y = as_target(np.where(X.site == "n", 3, -0.7) * X.dose + 0.3 * table.heat)
    model = (sf.ForestRegressor if y.dtype.kind == "f" else sf.ForestClassifier)(20, random_state=0).fit(table, y)
    page, report = Page(model, tmp_path), sf.report(model)
    assert "The effect of dose depends on site" in page.text and "site = n site = s" in page.text
    assert {"reasons", "interaction"} <= set(report.figures) and report.tables["reasons"]["leading_share"][0] > 0.3


def test_columns_that_add_up_are_said_to(tmp_path):
    text = Page(sf.AutoForestRegressor(random_state=0).fit(X, Y - 10), tmp_path).text
    assert "None that matter" in text and "← s n →" in text and "one of 120 rows" in text


def test_the_page_tells_of_constraints_and_of_intervals_that_fail(tmp_path):
    model = forest().set_params(monotonic_cst={"dose": 1}).fit(X, Y)
    text = Page(model, tmp_path, X=X, y=Y + 3).text
    assert "prediction never falls as dose rises." in text and "intervals held the truth for only" in text
