import pytest

from packlens.encoder.words.lexicon import Lexicon
from packlens.encoder.words.terms import terms, weighted_terms
from packlens.records import Word
from packlens.search.evidence.words import Print, Wording, agreement, information, resemblance, telling_words


@pytest.mark.parametrize(("read", "known"), [("graddfil", "gradofil"), ("mellanmjolk", "mjolk"), ("鲜牛奶", "牛奶")])
def test_misreadings_and_parts_are_alike(read, known):
    assert 0.4 < resemblance([read], [known])[0, 0] < 1


@pytest.mark.parametrize(("read", "known"), [("1205", "1805"), ("ipa", "apa"), ("orange", "vanilla")])
def test_other_numbers_and_short_words_are_not(read, known):
    assert resemblance([read], [known])[0, 0] == 0


def agreeing(read, *titles, lexicon=None):
    """Each candidate's label shows its title."""
    labels = [dict.fromkeys(terms(text), 1) for text in (read, *titles)]
    wordings = [Wording(list(label), label, Print(label, label)) for label in labels[1:]]
    return agreement(Print(labels[0], labels[0]), wordings, lexicon or Lexicon())


def test_a_siblings_word_counts_against_a_candidate():
    found = agreeing("Sunvale Orange", "Sunvale Orange", "Sunvale Cherry", "")
    assert found.found.tolist() == [2, 1, 0]
    assert found.foreign.tolist() == [0, 1, 2]
    assert (found.missing.tolist(), found.misnamed.tolist()) == ([0, 1, 0], [0, 1, 2])


def test_numbers_keep_their_decimals_and_count_as_full_words():
    assert terms("1,5 L 15% 2.50 1.0 100") == ["1.5", "l", "15", "2.5", "1", "100"]
    assert information(["9", "18", "creek"]).tolist() == [1, 1, 1]
    found = agreeing("Knob 18", "Knob 18", "Knob 9", "Knob 1.8")
    assert (found.found.tolist(), found.renumbered.tolist()) == ([2, 1, 1], [0, 1, 1])
    assert found.tells[0].tolist() == [False, True, True]


def test_a_word_that_every_product_has_says_little():
    lexicon = Lexicon.of([([f"brand{'x' * n}"], ["whiskey"]) for n in range(30)])
    common, rare = (agreeing(word, word, lexicon=lexicon).found[0] for word in ("whiskey", "brand"))
    assert common < 0.05 < 0.6 < rare


def test_a_misread_label_keeps_most_of_its_print_vector():
    right, misread, other = (
        Lexicon().vector(dict.fromkeys(terms(text), 1)) for text in ("whistlepig rye", "whistbepig rye", "knob creek")
    )
    assert right @ misread > 0.35 > 0.15 > abs(right @ other)


def test_a_photo_without_words_agrees_with_nothing():
    assert agreeing("", "Sunvale").found.tolist() == [0]


def test_words_at_the_edge_count_less():
    weights = weighted_terms([Word("Held", (40, 40, 60, 60), 1), Word("Shelf", (0, 40, 10, 60), 1)], (0, 0, 100, 100))
    assert weights["held"] == 1
    assert weights["shelf"] < 0.2


def test_telling_words_come_from_the_name_or_else_the_label():
    profiles = [{"arla": 1, "mjolk": 1, "3": 1}, {"arla": 1, "mjolk": 1, "laktosfri": 1, "noise": 0.1}]
    assert telling_words(["Arla Mjölk 3%", "Arla Mjölk"], profiles) == [("3%",), ("laktosfri",)]


def test_candidates_that_share_each_word_with_another_still_get_some():
    names = ["Arla Milk", "Arla Eco Milk", "Garant Eco Milk"]
    assert telling_words(names, [dict.fromkeys(terms(name), 1) for name in names]) == [
        ("Arla",),
        ("Arla", "Eco"),
        ("Garant",),
    ]


def test_a_lone_candidate_has_no_telling_words():
    assert telling_words(["Arla Mjölk"], [{"arla": 1, "mjolk": 1}]) == [()]
