import csv
import shutil

import numpy as np
import pytest
from PIL import Image
from sklearn.metrics import average_precision_score

from packlens import Catalog, photos
from packlens.encoder.arrays import unit
from packlens.encoder.extractor import Extractor
from packlens.encoder.features import Extraction
from packlens.errors import SourceError


def table(path, header, *rows):
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([header, *rows])
    return path


def test_ranks_describe_what_search_returns(trained, shop, tmp_path):
    results = [hit.id for hit in trained.search(shop.photos[0], top=11).results]
    rows = [(shop.photos[0], product) for product in (results[0], results[2], results[7], "not-stocked")]
    evaluation = trained.evaluate(table(tmp_path / "q.csv", ("image", "id"), *rows))
    assert (evaluation.queries, evaluation.absent, evaluation.category) == (4, 1, None)
    assert (evaluation.product.top1, evaluation.product.top5) == (25, 50)
    assert evaluation.product.mrr == pytest.approx(100 * (1 + 1 / 3 + 1 / 8) / 4, abs=0.01)


def test_map_ranks_every_catalog_photo_by_cosine(shop, tmp_path):
    """Untrained, a shelf photo's descriptor is its visual feature, so the figure can be had without the catalog."""
    labels = np.array(["a", "b", "b", "a", "b", "a", "a", "b", "a", "b"])
    rows = list(zip(shop.photos, labels, strict=False))
    with Catalog.open(tmp_path / "catalog") as catalog:
        catalog.index(table(tmp_path / "c.csv", ("image", "category"), *rows[:7]))
        evaluation = catalog.evaluate(table(tmp_path / "q.csv", ("image", "category"), *rows[7:]))
    vectors = unit(Extractor(Extraction()).visual([photos.decode(path).pixels for path, _ in rows]))
    expected = [average_precision_score(labels[:7] == labels[n], vectors[:7] @ vectors[n]) for n in range(7, 10)]
    assert evaluation.category.map == pytest.approx(100 * np.mean(expected), abs=0.01)
    assert evaluation.category.map < 100
    assert evaluation.product is None


@pytest.mark.parametrize("resaved", [False, True])
def test_a_query_that_is_in_the_catalog_is_refused_by_name(trained, shop, tmp_path, resaved):
    packshot, leak = shop.products.parent / "packshots/kestrel-stout.jpg", tmp_path / "renamed.jpg"
    Image.open(packshot).resize((360, 480)).save(leak) if resaved else shutil.copy(packshot, leak)
    queries = table(tmp_path / "q.csv", ("image", "id"), (shop.photos[0], "sunvale-orange"), (leak, "kestrel-stout"))
    with pytest.raises(SourceError, match=r"also in the catalog.*\n.*renamed.jpg \(row 3\)$"):
        trained.evaluate(queries)


def test_an_unreadable_query_is_named(trained, tmp_path):
    (tmp_path / "broken.jpg").write_text("<html>")
    with pytest.raises(SourceError, match=r"broken.jpg \(row 2\): is a web page"):
        trained.evaluate(table(tmp_path / "q.csv", ("image", "id"), ("broken.jpg", "sunvale-orange")))


def test_boxes_are_cut_out_of_the_upright_photo(trained, shop, tmp_path):
    pair = [Image.open(shop.photos[n]).resize((400, 400)) for n in (0, 16)]
    shelf = Image.fromarray(np.hstack(pair))
    exif = Image.Exif()
    exif[0x0112] = 6
    shelf.rotate(90, expand=True).save(tmp_path / "shelf.jpg", exif=exif, quality=95)
    left, right = (trained.search(photo).results[0].id for photo in pair)
    header = ("image", "ids", "x0", "y0", "x1", "y1")
    rows = [(f"unknown|{left}", 0, 0, 400, 400), (right, 400, 0, 805, 400), (left, 0, 0, 47, 400)]
    evaluation = trained.evaluate(table(tmp_path / "q.csv", header, *(("shelf.jpg", *row) for row in rows)))
    assert left != right
    assert (evaluation.queries, evaluation.product.top1, evaluation.absent) == (2, 100, 0)
    assert (evaluation.answers.right_category.count, evaluation.answers.same_category.value) == (2, 100)
    assert "1 boxes under 48 pixels" in evaluation.warnings[-1]
    with pytest.raises(SourceError, match=r"shelf.jpg \(row 2\): the box lies outside.* 800 × 400"):
        trained.evaluate(table(tmp_path / "q.csv", header, ("shelf.jpg", left, 0, 400, 400, 800)))
