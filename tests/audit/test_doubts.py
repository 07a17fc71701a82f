"""The questions that come before a shopper's photo is accepted."""

import pytest

from packlens.errors import ConfirmationError


def test_a_photo_of_another_product_or_a_near_copy_is_questioned(catalog, shop):
    orange, second_orange, lager = shop.photos[0], shop.photos[1], shop.photos[14]

    def accept(photo, product, use, crop=None):
        catalog.feedback.accept(catalog.feedback.send(product, photo=photo, crop=crop).id, use)

    accept(orange, "sunvale-orange", "learn")
    accept(second_orange, "sunvale-orange", "test")
    for doubt, *choice in (
        ("looks like Kestrel Lager, and not like sunvale-mango", lager, "sunvale-mango", "learn"),
        ("learnt from for sunvale-orange", orange, "sunvale-mango", "learn"),
        ("learnt from for sunvale-orange", orange, "sunvale-orange", "test", (0.2, 0.1, 0.9, 0.8)),
        ("kept as a test for sunvale-orange", second_orange, "sunvale-orange", "learn", (0, 0.05, 1, 1)),
    ):
        with pytest.raises(ConfirmationError, match=doubt):
            accept(*choice)
    assert catalog.feedback.counts() == {"learnt": 1, "test": 1, "waiting": 4}
    catalog.feedback.accept(catalog.feedback.notes()[0].id, confirmed=True)
    assert catalog.feedback.counts()["learnt"] == 2
