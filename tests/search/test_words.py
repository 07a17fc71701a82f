import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from packlens.encoder.words.lexicon import Lexicon
from packlens.encoder.words.terms import terms, weighted_terms
from packlens.records import Word
from packlens.search.evidence.spelling import information, resemblance, telling_words
from packlens.search.evidence.words import Wording, agreements, print_of


@pytest.mark.parametrize(("read", "known"), [("graddfil", "gradofil"), ("mellanmjolk", "mjolk"), ("鲜牛奶", "牛奶")])
def test_misreadings_and_parts_are_alike(read, known):
    assert 0.4 < resemblance([read], [known])[0, 0] < 1


@pytest.mark.parametrize(("read", "known"), [("1205", "1805"), ("ipa", "apa"), ("orange", "vanilla")])
def test_other_numbers_and_short_words_are_not(read, known):
    assert resemblance([read], [known])[0, 0] == 0


def printed(text):
    return print_of([Word(word, (40, 45, 60, 55), 1) for word in text.split()], (0, 0, 100, 100))


def agreeing(read, title, label=None, owners=1):
    """The candidate's label shows its title, unless it is given."""
    wording = Wording(terms(title), {}, printed(title if label is None else label))
    return agreements(printed(read), [wording], dict.fromkeys(terms(read), owners))[0]


def test_a_sibling_has_a_missing_and_a_stray_word():
    same, sibling = (agreeing("Sunvale Orange", title) for title in ("Sunvale Orange", "Sunvale Cherry"))
    assert (same.found, same.missing, same.stray) == (2, {}, {})
    assert (sibling.found, sibling.missing, sibling.stray) == (1, {"cherry": 1}, {"orange": 1})


@settings(derandomize=True, max_examples=25)
@given(st.lists(st.text("bdfhkqwxz", min_size=4, max_size=9), max_size=12))
def test_no_number_of_shared_words_drowns_the_one_that_differs(brand):
    sibling = agreeing(" ".join([*brand, "Lime"]), " ".join([*brand, "Coconut"]))
    assert (sibling.missing, sibling.stray) == ({"coconut": 1}, {"lime": 1})


def test_numbers_keep_their_decimals_and_count_as_full_words():
    assert terms("1,5 L 15% 2.50 1.0 100") == ["1.5", "l", "15", "2.5", "1", "100"]
    assert [information(term) for term in ("9", "18", "creek")] == [1, 1, 1]


def test_another_year_replaces_the_titles_even_if_the_label_lacks_it_and_no_product_has_it():
    assert agreeing("Olmo 2021", "Olmo 2018", label="Olmo").replaced == {"2018": ("2021", 1)}
    assert agreeing("Olmo 2018 1875", "Olmo 2018").replaced == agreeing("Olmo 750", "Olmo 2018").replaced == {}


def test_without_a_title_the_large_print_names_a_product():
    assert agreeing("Olmo", "", label="Olmo Rioja").naming == {"olmo", "rioja"}
    assert agreeing("Olmo", "Olmo", label="Olmo Rioja").naming == {"olmo"}


def test_a_word_that_many_products_have_says_little():
    assert agreeing("whiskey", "whiskey", owners=36).found == pytest.approx(1 / 6)


def test_a_misread_label_keeps_most_of_its_print_vector():
    right, misread, other = (
        Lexicon().vector(dict.fromkeys(terms(text), 1)) for text in ("whistlepig rye", "whistbepig rye", "knob creek")
    )
    assert right @ misread > 0.35 > 0.15 > abs(right @ other)


def test_a_photo_without_words_agrees_with_nothing():
    assert agreeing("", "Sunvale").found == 0


def test_words_at_the_edge_count_less():
    weights = weighted_terms([Word("Held", (40, 40, 60, 60), 1), Word("Shelf", (0, 40, 10, 60), 1)], (0, 0, 100, 100))
    assert weights["held"] == 1
    assert weights["shelf"] < 0.2


def test_telling_words_come_from_the_names_alone():
    assert telling_words(["Arla Mjölk 3%", "Arla Mjölk"]) == [("3%",), ()]


def test_candidates_that_share_each_word_with_another_still_get_some():
    assert telling_words(["Arla Milk", "Arla Eco Milk", "Garant Eco Milk"]) == [("Arla",), ("Arla", "Eco"), ("Garant",)]


def test_a_lone_candidate_has_no_telling_words():
    assert telling_words(["Arla Mjölk"]) == [()]
