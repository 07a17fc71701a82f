import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from packlens.search.text.words import words


def texts(text):
    return [word.text for word in words(text)]


@pytest.mark.parametrize(
    "spellings",
    [
        (
            "1.5 L",
            "1,5l",
            "1500 ml",
            "1,500 ml",
            "1.500ml",
            "150cl",
            "1.50 litres",
            "1,5 л",
            "1.5升",
            "１．５Ｌ",
            "1.500 l",
        ),
        ("0.5 kg", ".5kg", "500 g", "500gr", "1/2 kg", "½ kg", "500克"),
        ("12 fl oz", "12 fl. oz.", "12oz", "12-ounce"),
        ("1,5%", "1.5 %", "1.50%"),
        ("6x330ml", "6 x 33 cl"),
        ("Crème Fraîche", "creme fraiche", "CRE\u0300ME FRAI\u0302CHE"),
        ("Smørrebrød Straße Łódź", "smorrebrod strasse lodz"),
        ("Lay's™", "Lay`s", "LAY’S", "lays"),
        ("Ёжик", "ежик"),
        ("ﾋﾞｰﾙ", "ビール"),
        ("١٢", "12"),
    ],
)
def test_spellings_of_one_thing_give_the_same_words(spellings):
    assert len({tuple(texts(text)) for text in spellings}) == 1


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("1.5 L", "15 L"),
        ("1,5%", "15%"),
        ("500 g", "500 ml"),
        ("1.500 kg", "1500 kg"),
        ("ビール", "ヒール"),
        ("दाल", "दिल"),
    ],
)
def test_different_things_give_different_words(one, other):
    assert texts(one) != texts(other)


def test_a_word_that_begins_like_a_unit_is_no_unit():
    assert texts("2 lemons, 12 Glenlivet") == ["2", "lemons", "12", "glenlivet"]


def test_a_script_without_spaces_gives_characters_and_pairs():
    assert texts("NFC无糖茶500ml装") == ["nfc", "无", "糖", "茶", "无糖", "糖茶", "500ml", "装"]


@settings(max_examples=500, deadline=None, derandomize=True)
@given(st.text() | st.text("0159.,/ lkg%x½'", max_size=40))
def test_any_text_gives_words_that_the_index_keeps_whole(text):
    assert all(len(word.text.split()) == 1 for word in words(text))
