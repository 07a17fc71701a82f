import csv
import shutil

import numpy as np
import pytest
from PIL import Image
from sklearn.metrics import average_precision_score

from packlens import Catalog, photos
from packlens.demo import BRANDS, draw_bottle
from packlens.encoder.arrays import unit
from packlens.encoder.extractor import Extractor
from packlens.encoder.features import Extraction
from packlens.encoder.views import cut_out
from packlens.errors import InvalidError, SourceError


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
    """Untrained, a shelf photo's descriptor is of its visual features alone."""
    labels = np.array(["a", "b", "b", "a", "b", "a", "a", "b", "a", "b"])
    rows = list(zip(shop.photos, labels, strict=False))
    with Catalog.open(tmp_path / "catalog") as catalog:
        catalog.index(table(tmp_path / "c.csv", ("image", "category"), *rows[:7]))
        evaluation = catalog.evaluate(table(tmp_path / "q.csv", ("image", "category"), *rows[7:]))
    vectors = unit(Extractor(Extraction()).visual([photos.decode(path).pixels for path, _ in rows]))
    known = Extractor(Extraction()).catalog_features([photos.decode(path).pixels for path, _ in rows[:7]])
    known = unit(vectors[:7] + unit(np.stack([features.label for features in known])))
    expected = [average_precision_score(labels[:7] == labels[n], known @ vectors[n]) for n in range(7, 10)]
    assert evaluation.category.map == pytest.approx(100 * np.mean(expected), abs=0.01)
    assert evaluation.category.map < 100
    assert evaluation.product is None


@pytest.mark.parametrize("size", [None, (360, 480), (240, 320), (97, 129)])
def test_a_query_that_is_in_the_catalog_is_refused_by_name(trained, shop, tmp_path, size):
    packshot, leak = shop.products.parent / "packshots/kestrel-stout.jpg", tmp_path / "renamed.jpg"
    Image.open(packshot).resize(size).save(leak, quality=60) if size else shutil.copy(packshot, leak)
    rows = (shop.photos[0], "sunvale-orange"), ("renamed.jpg", "kestrel-stout")
    with pytest.raises(SourceError, match=r"also in the catalog.*\n  renamed.jpg \(row 3\)$"):
        trained.evaluate(table(tmp_path / "q.csv", ("image", "id"), *rows))


def test_copies_can_be_left_out_and_a_sibling_is_no_copy(trained, shop, tmp_path):
    draw_bottle(BRANDS[2], "SCOUT").save(tmp_path / "sibling.jpg")
    rows = (shop.products.parent / "packshots/kestrel-stout.jpg", "kestrel-stout", ""), ("sibling.jpg", "", "sibling")
    evaluation = trained.evaluate(table(tmp_path / "q.csv", ("image", "id", "kind"), *rows), skip_copies=True)
    assert (evaluation.queries, evaluation.answers.absent_none.of, evaluation.product) == (1, 1, None)
    assert "copies of catalog photos" in evaluation.warnings[0]


def test_two_models_are_compared_on_the_same_queries(catalog, shop, tmp_path):
    queries = table(tmp_path / "q.csv", ("image", "id"), *((shop.photos[n], "sunvale-mango") for n in (2, 3, 4)))
    both = catalog.evaluate(queries, against="previous", report=tmp_path / "report")
    old = catalog.evaluate(queries, model="previous")
    assert (both.model.state, both.model.trained, both.comparison.model) == ("live", True, old.model)
    [found] = [each for each in both.comparison.differences if each.name == "product_map"]
    assert (found.ours, found.theirs) == (both.product.map, old.product.map)
    page = (tmp_path / "report/index.html").read_text()
    assert both.model.id[:8] in page
    assert old.model.id[:8] in page
    with pytest.raises(InvalidError, match="not with itself"):
        catalog.evaluate(queries, model="live", against="live")


def test_exported_descriptors_find_what_search_finds(trained, tmp_path):
    assert trained.export_descriptors(tmp_path / "out.npz") == 11
    with np.load(tmp_path / "out.npz") as archive:
        ids, images, vectors = archive["ids"].tolist(), archive["images"], archive["descriptors"]
    nearest = trained.search(like=ids[0]).results[0]
    place = np.argsort(-vectors @ vectors[0])[1]
    assert (ids[place], images[place]) == (nearest.id, nearest.image)
    with pytest.raises(InvalidError, match="cannot be written"):
        trained.export_descriptors(tmp_path / "missing/out.npz")
    assert [path.name for path in tmp_path.iterdir()] == ["out.npz"]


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
    assert "under 48 pixels wide: 1." in evaluation.warnings[-1]
    with pytest.raises(SourceError, match=r"shelf.jpg \(row 2\): the box lies outside.* 800 × 400"):
        trained.evaluate(table(tmp_path / "q.csv", header, ("shelf.jpg", left, 0, 400, 400, 800)))


def test_shoppers_test_photos_are_queries_and_their_learnt_ones_are_not_exported(catalog, shop, tmp_path):
    with pytest.raises(InvalidError, match="No shopper's photo"):
        catalog.evaluate(kept=True)
    sent = [
        ("sunvale-orange", 0, "test"),
        ("", 16, "test"),
        ("sunvale-mango", 2, "learn"),
        ("sunvale-mango", 2, "test"),
    ]
    for product, photo, use in sent:
        # The last is the learnt photo again, as a messenger would pass it on.
        image = Image.open(shop.photos[photo]).reduce(2 if (photo, use) == (2, "test") else 1)
        catalog.feedback.accept(catalog.feedback.send(product, photo=image).id, use=use, confirmed=True)
    evaluation = catalog.evaluate(kept=True, report=tmp_path / "report")
    assert (evaluation.queries, evaluation.answers.top1.count, evaluation.answers.absent_none.of) == (2, 1, 1)
    assert (catalog.status().photos, catalog.export_descriptors(tmp_path / "out.npz")) == (12, 11)
    private = catalog.product("sunvale-mango", private=True).photos[-1].image
    assert private not in np.load(tmp_path / "out.npz")["images"]


def test_a_shelf_is_scored_by_the_regions_that_search_finds(trained, tmp_path):
    shelf = Image.new("RGB", (600, 700), (170, 160, 150))
    for left, bottle in ((30, (BRANDS[0], "MANGO")), (330, (BRANDS[2], "STOUT"))):
        cut = Image.fromarray(cut_out(np.asarray(draw_bottle(*bottle))))
        shelf.paste(cut, (left, 60), cut)
    shelf.save(tmp_path / "shelf.jpg")
    rows = ("shelf.jpg", "sunvale-mango", 30, 60, 270, 640), ("shelf.jpg", "kestrel-lager", 330, 60, 570, 640)
    scores = trained.evaluate_shelves(table(tmp_path / "q.csv", ("image", "id", "x0", "y0", "x1", "y1"), *rows))
    assert (scores.photos, scores.found.count, scores.named.count, scores.named.of) == (1, 2, 1, 2)
    with pytest.raises(SourceError, match=r"shelf.jpg \(row 2\): .* x0, y0, x1 and y1"):
        trained.evaluate_shelves(table(tmp_path / "q.csv", ("image", "id"), rows[0][:2]))
