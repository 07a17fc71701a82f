import csv
import json
import os
import re
import shutil
from html.parser import HTMLParser

import numpy as np
import pytest
from sklearn.metrics import precision_recall_curve

from packlens import Catalog
from packlens.errors import InvalidError
from packlens.search.evaluation import intervals, metrics

MARKUP = "=<script>alert(1)</script>"


class Tags(HTMLParser):
    def __init__(self, page):
        super().__init__()
        self.names, self.addresses = set(), []
        self.feed(page)

    def handle_starttag(self, tag, attributes):
        self.names.add(tag)
        self.addresses += [value for name, value in attributes if name in ("src", "href")]


def table(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


@pytest.fixture(scope="module")
def reported(trained, shop, tmp_path_factory):
    """Queries with the right label, but one under a name that no product has and one under another product's."""
    folder = tmp_path_factory.mktemp("report")
    rows = [(shop.queries.parent / row["image"], row["id"], row["category"]) for row in table(shop.queries)[::5]]
    rows[0] = (rows[0][0], MARKUP, rows[0][2])
    rows[1] = (os.path.relpath(shutil.copy(rows[1][0], folder), folder), "kestrel-stout", rows[1][2])
    with (folder / "queries.csv").open("w", newline="") as file:
        csv.writer(file).writerows([("image", "id", "category"), *rows])
    return trained.evaluate(folder / "queries.csv", report=folder / "out"), folder / "out"


def test_the_page_has_every_section_and_links_its_tables(reported):
    page = (reported[1] / "index.html").read_text()
    headings = " ".join(re.findall("<h[23]>(.*?)</h", page))
    for section in (
        "visual-only",
        "Precision and recall",
        "confused",
        "AP per product",
        "worst",
        "weights",
        "Training",
    ):
        assert section in headings
    tags = Tags(page)
    assert {"polyline", "rect", "image", "img"} <= tags.names
    linked = {address for address in tags.addresses if not address.startswith("data:image/jpeg")}
    assert linked == {path.name for path in reported[1].iterdir()} - {"index.html"}


def test_confusions_are_between_real_products_and_show_them(reported):
    page, confusions = (reported[1] / "index.html").read_text(), table(reported[1] / "confusions.csv")
    assert "Kestrel Stout" in [row["truth_title"] for row in confusions]
    assert not any("script" in row["truth"] for row in confusions)
    pair = re.search(r"<b>Kestrel Stout</b> taken for <b>Sunvale.*?</article>", page, re.DOTALL)[0]
    assert (pair.count("<img"), "005.jpg (row 3)" in pair) == (3, True)
    assert str(reported[1].parent) not in page + (reported[1] / "queries.csv").read_text()


def test_labels_stay_text_in_the_page_and_the_tables(reported):
    page = (reported[1] / "index.html").read_text()
    assert "&lt;script&gt;" in page
    assert "script" not in Tags(page).names
    assert table(reported[1] / "queries.csv")[0]["product"] == f"'{MARKUP}"


def test_the_tables_and_the_json_agree_with_the_evaluation(reported):
    evaluation, folder = reported
    facts = json.loads((folder / "report.json").read_text())
    assert facts.items() >= evaluation.to_json().items()
    everything = facts["levels"]["product"]["groups"][0]
    assert {name: everything[name]["value"] for name in vars(evaluation.product)} == vars(evaluation.product)
    queries = table(folder / "queries.csv")
    assert np.mean([float(row["product_ap"]) for row in queries]) == pytest.approx(evaluation.product.map, abs=0.01)
    assert queries[0]["product_rank"] == ""
    assert facts["levels"]["product"]["unknown"] == {MARKUP: 1}
    assert table(folder / "classes.csv")[0]["class"] == "kestrel-stout"
    assert [float(row["loss"]) for row in table(folder / "training.csv")] == facts["training"]["losses"] != []


def test_an_untrained_model_gains_nothing_from_words(untrained_folder, reported, tmp_path):
    with Catalog.open(untrained_folder) as catalog:
        catalog.evaluate(reported[1].parent / "queries.csv", report=tmp_path)
    everything = json.loads((tmp_path / "report.json").read_text())["levels"]["category"]["groups"][0]
    assert everything["visual_map"]["value"] == pytest.approx(everything["map"]["value"], abs=0.01)
    assert "no training steps" in (tmp_path / "index.html").read_text()


def test_a_report_folder_that_is_a_file_is_refused(trained, shop):
    with pytest.raises(InvalidError, match="cannot be made"):
        trained.evaluate(shop.queries, report=shop.queries)


def test_the_precision_recall_curve_matches_scikit_learn():
    rng = np.random.default_rng(0)
    relevant = rng.random(300) < 0.2
    scores = rng.normal(size=300) + relevant
    precision, recall, _ = precision_recall_curve(relevant, scores)
    expected = [precision[recall >= level - 1e-9].max() for level in metrics.RECALLS]
    assert metrics.curve(metrics.precisions_at_hits(scores, relevant)) == pytest.approx(expected)


def test_confidence_intervals_match_worked_examples():
    assert intervals.share([True] * 10) == intervals.Share(100, 72.25, 100, 10, 10)
    halves = intervals.mean(np.arange(400) % 2)
    assert (halves.low, halves.value, halves.high) == pytest.approx((45.1, 50, 54.9), abs=0.6)
