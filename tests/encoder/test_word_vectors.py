import pickle

import pytest

from packlens.encoder.features import Features
from packlens.encoder.words.word_vectors import FASTTEXT, WordRule
from packlens.errors import ModelError
from packlens.records import Word
from packlens.trainer.examples import Example
from packlens.trainer.fusion import vector_files
from packlens.trainer.fusion.vector_files import read_vectors
from packlens.trainer.fusion.word_vectors import make_word_vectors

GLOVE = "#tea 9 9\nTea 1 2\ntea 8 8\n. . . 7 7\ncafé 3 4\nU.S. 6 6\nmilk 5 -0.5\n"


def words(*texts):
    return tuple(Word(text, (0, 0, 1, 1), 1 - place / 10) for place, text in enumerate(texts))


@pytest.fixture(scope="module")
def own():
    features = Features(None, words("Tropicana", "orange", "juice", "vanilla", "yoghurt"), (1, 1), None)
    return make_word_vectors([Example("", features, "", "")] * 3, None)


def test_a_misread_word_stays_near_its_word(own):
    assert own["tropicana"] @ own["troplcana"] > 0.4 > own["tropicana"] @ own["yoghurt"]


def test_the_default_rule_keeps_short_words_and_the_papers_does_not(own):
    label = words("IPA", "3%", "Pale", "Brewery")
    assert [token.term for token in own.tokens(label, WordRule())] == ["ipa", "3", "pale", "brewery"]
    assert [(token.term, token.word) for token in own.tokens(label, WordRule(4, limit=1))] == [("pale", 2)]


@pytest.mark.parametrize("header", ["", "7 2\n"], ids=["glove", "vec"])
def test_a_text_file_gives_each_term_its_first_vector(header, tmp_path):
    (tmp_path / "vectors").write_text(header + GLOVE, encoding="utf-8")
    vectors = read_vectors(tmp_path / "vectors", ())
    tokens = vectors.tokens(words("TEA", "Café", "unknown", "u", "milk"), WordRule())
    assert {t.term: vectors[t.term].tolist() for t in tokens} == {"tea": [1, 2], "cafe": [3, 4], "milk": [5, -0.5]}


def test_only_common_words_and_the_catalogs_own_are_kept(tmp_path, monkeypatch):
    monkeypatch.setattr(vector_files, "COMMON_WORDS", 1)
    (tmp_path / "vectors").write_text(GLOVE, encoding="utf-8")
    tokens = read_vectors(tmp_path / "vectors", {"milk"}).tokens(words("tea", "cafe", "milk"), WordRule())
    assert [token.term for token in tokens] == ["tea", "milk"]


def test_a_fasttext_model_gives_vectors_to_words_that_it_never_saw(own, tmp_path):
    (tmp_path / "model.bin").write_bytes(own.files[FASTTEXT])
    vectors = read_vectors(tmp_path / "model.bin", {"troplcana"})
    assert vectors["tropicana"] @ vectors["troplcana"] > vectors["yoghurt"] @ vectors["troplcana"]


@pytest.mark.parametrize("size", [6, 100, 100_000])
def test_a_fasttext_model_that_ends_early_is_refused(own, tmp_path, size):
    (tmp_path / "model.bin").write_bytes(own.files[FASTTEXT][:size])
    with pytest.raises(ModelError, match="incomplete"):
        read_vectors(tmp_path / "model.bin", ())


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"tea 1 2 3\nmilk 1 2\n", "row 2: has 2 numbers where the file's vectors have 3"),
        (b"2 300\ntea 1 2\n", "row 2: has 2 numbers where the file's vectors have 300"),
        (b"3 2\ntea 1 2\n", "ends after 1 of the 3"),
        (b"tea 1 nan\n", "row 1: has a number that is too large or not finite"),
        (b"a shopping list\n", "row 1: is not a word and its numbers"),
        (pickle.dumps({"tea": [1, 2]}), "row 1: is not a word and its numbers"),
        (b"", "holds no word vectors"),
        (None, "cannot be read"),
    ],
)
def test_a_bad_vector_file_is_named_with_its_row(content, cause, tmp_path):
    if content is not None:
        (tmp_path / "vectors").write_bytes(content)
    with pytest.raises(ModelError, match=f"vectors.*{cause}"):
        read_vectors(tmp_path / "vectors", ())
