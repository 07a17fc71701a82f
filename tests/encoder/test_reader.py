from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont

from packlens.encoder.words.reader import CLOSE, PpOcrReader
from packlens.encoder.words.terms import terms


@pytest.fixture(scope="module")
def reader():
    return PpOcrReader()


def sign(*lines):
    image = Image.new("RGB", (400, 300), "#f3e9d0")
    for number, line in enumerate(lines):
        ImageDraw.Draw(image).text((40, 50 + 80 * number), line, "navy", ImageFont.load_default(44))
    return np.asarray(image)


def test_every_word_is_read_with_its_own_box(reader):
    words = {word.text: word.box for word in reader.read(sign("Hazy IPA", "3% fat")).words}
    assert set(words) == {"Hazy", "IPA", "3%", "fat"}
    assert words["Hazy"] == pytest.approx((40, 55, 135, 105), abs=16)
    assert words["IPA"] == pytest.approx((145, 55, 215, 105), abs=16)


@pytest.mark.parametrize("turns", range(4))
def test_a_close_read_says_how_to_turn_the_photo_upright(reader, turns):
    reading = reader.read(np.rot90(sign("Sparkling", "Lemonade"), turns).copy(), CLOSE)
    assert {word.text for word in reading.words} == {"Sparkling", "Lemonade"}
    assert (turns + reading.turns) % 4 == 0


@pytest.mark.parametrize("shape", [(300, 400), (1, 1), (1024, 3), (2, 1024)])
def test_a_blank_photo_of_any_shape_has_no_words(reader, shape):
    assert reader.read(np.full((*shape, 3), 128, np.uint8)).words == ()


def test_threads_each_get_their_own_words(reader):
    names = ["Mango", "Porter", "Cherry", "Vanilla"] * 4
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(lambda name: reader.read(sign(name)).words[0].text, names)) == names


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Mjölk 1,5 %", ["mjolk", "1.5"]),
        ("MJOLK 1.5%", ["mjolk", "1.5"]),
        ("2%FETT", ["2", "fett"]),
        ("Blanton's 12yo", ["blanton", "s", "12", "yo"]),
        ("ＩＰＡ 牛奶", ["ipa", "牛奶"]),
        ("— !", []),
    ],
)
def test_terms_ignore_what_readers_miss(text, expected):
    assert terms(text) == expected
