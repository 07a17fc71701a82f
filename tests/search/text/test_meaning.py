import pytest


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
