import base64
from html.parser import HTMLParser

import matplotlib
import numpy as np
import pandas as pd
import pytest
from sklearn.frozen import FrozenEstimator
from sklearn.inspection import partial_dependence

import smoothforest as sf
from smoothforest.reporting.columns import number_text
from smoothforest.reporting.effects import effect_of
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
    for method, scores in validation.scores.items():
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


def test_effect_curves_are_scikit_learns_partial_dependence():
    model = forest().fit(X, Y)
    effect = effect_of(model.model_, validate(model).sample, 0, 1)
    expected = partial_dependence(model, X, ["dose"], custom_values={"dose": effect.grid})["average"]
    assert effect.means[:, 0] == pytest.approx(expected[0])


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
    assert page.text.count("(may be chance)") == len(page.pictures) - 3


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
    model.save(tmp_path / "model.sf")
    with pytest.raises(ValueError, match="holds no training rows"):
        sf.report(sf.load(tmp_path / "model.sf"), path)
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
