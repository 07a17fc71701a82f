import pytest

from packlens.records import Word
from packlens.search.evidence.words import agreement, resemblance, telling_words, weighted_terms


@pytest.mark.parametrize(("read", "known"), [("graddfil", "gradofil"), ("mellanmjolk", "mjolk"), ("鲜牛奶", "牛奶")])
def test_misreadings_and_parts_are_alike(read, known):
    assert 0.4 < resemblance([read], [known])[0, 0] < 1


@pytest.mark.parametrize(("read", "known"), [("1205", "1805"), ("ipa", "apa"), ("orange", "vanilla")])
def test_other_numbers_and_short_words_are_not(read, known):
    assert resemblance([read], [known])[0, 0] == 0


def test_a_siblings_word_counts_against_a_candidate():
    found = agreement({"sunvale": 1, "orange": 1}, [{"sunvale": 1, "orange": 1}, {"sunvale": 1, "cherry": 1}, {}])
    assert found.found.tolist() == [2, 1, 0]
    assert found.foreign.tolist() == [0, 1, 2]
    assert found.expected.tolist() == [1, 0.5, 0]


def test_a_photo_without_words_agrees_with_nothing():
    assert agreement({}, [{"sunvale": 1}]).found.tolist() == [0]


def test_words_at_the_edge_count_less():
    weights = weighted_terms([Word("Held", (40, 40, 60, 60), 1), Word("Shelf", (0, 40, 10, 60), 1)], (0, 0, 100, 100))
    assert weights["held"] == 1
    assert weights["shelf"] < 0.2


def test_telling_words_come_from_the_name_or_else_the_label():
    profiles = [{"arla": 1, "mjolk": 1, "3%": 1}, {"arla": 1, "mjolk": 1, "laktosfri": 1, "noise": 0.1}]
    assert telling_words(["Arla Mjölk 3%", "Arla Mjölk"], profiles) == [("3%",), ("laktosfri",)]


def test_a_lone_candidate_has_no_telling_words():
    assert telling_words(["Arla Mjölk"], [{"arla": 1, "mjolk": 1}]) == [()]
