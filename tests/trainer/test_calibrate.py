import pytest
from stockroom import write_table

from packlens.errors import InvalidError


def test_labelled_photos_move_the_confidence_towards_how_often_it_is_right(catalog, shop, tmp_path):
    """Half of the labels name a wrong product, so the shipped weights are too sure."""
    rows = [f"{photo},sunvale-orange" for photo in shop.photos[:4]] * 5
    before = catalog.search(shop.photos[2]).confidence
    assert catalog.calibrate(write_table(tmp_path / "labelled.csv", "image,id", *rows)).photos == 20
    after = catalog.search(shop.photos[2])
    assert after.confidence < before - 0.1 or after.results[0].id == "sunvale-orange"
    assert catalog.train().calibrated == 20
    catalog.reindex()
    assert catalog.search(shop.photos[2]).confidence == pytest.approx(after.confidence, abs=0.02)
    assert catalog.train(reset=True).calibrated == 0
    assert catalog.search(shop.photos[2]).confidence == pytest.approx(before, abs=0.02)


def test_too_few_photos_are_refused(catalog, shop, tmp_path):
    with pytest.raises(InvalidError, match="needs 20 photos"):
        catalog.calibrate(write_table(tmp_path / "labelled.csv", "image,id", f"{shop.photos[0]},sunvale-orange"))
