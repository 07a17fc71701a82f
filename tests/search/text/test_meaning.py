import pytest

from packlens import Product


@pytest.mark.parametrize(("text", "word"), [("Kirschsaft", "cherry"), ("bière", "kestrel"), ("芒果汁", "mango")])
def test_a_translation_finds_what_is_stocked(trained, text, word):
    result = trained.search(text=text, top=3)
    assert result.verdict is None
    assert any(word in hit.id for hit in result.results)


@pytest.mark.parametrize("text", ["xqzv tractor", "running shoes", "asdfghjkl", "...", "\ud800"])
def test_words_for_nothing_that_is_stocked_are_answered_none(trained, text):
    result = trained.search(text=text)
    assert (result.verdict, result.results) == ("none", ())


def test_the_words_themselves_come_before_their_meaning(trained):
    first, *others = trained.search(text="mango juice").results
    assert first.id == "sunvale-mango"
    assert others and all(hit.score < first.score / 2 for hit in others)


def test_a_product_without_a_photo_is_found_by_the_meaning_of_its_title(catalog):
    catalog.add(Product("bar", "Dark chocolate bar"), [])
    assert [hit.id for hit in catalog.search(text="Zartbitterschokolade").results[:1]] == ["bar"]
    assert catalog.search(text="garden hose").verdict == "none"
