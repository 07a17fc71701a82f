"""Reads a user's GloVe or fastText file into a table small enough to live in the catalog."""

import functools
import json
import struct
from collections.abc import Callable, Collection, Iterator
from pathlib import Path

import fasttext
import numpy as np
import safetensors.numpy

from packlens.encoder.words.terms import terms
from packlens.encoder.words.word_vectors import TABLE, VOCABULARY, WordVectors
from packlens.errors import ModelError

COMMON_WORDS = 50_000  # Kept besides the catalog's own, for labels that it has not seen: 30 MB at 300 numbers each.
_FASTTEXT_MAGIC = struct.pack("<i", 793712314)
_FASTTEXT_HEADER = struct.Struct("<8x i 28x i 24x i")  # Its width, subword buckets and words.

# A word, and how to get its vector. Most rows of a large file are never parsed.
Row = tuple[str, Callable[[], np.ndarray]]


def read_vectors(path: Path, needed: Collection[str]) -> WordVectors:
    """The vectors of the `needed` terms and of the file's first words, which are its commonest."""
    table: dict[str, np.ndarray] = {}
    try:
        with path.open("rb") as file:
            binary = file.read(4) == _FASTTEXT_MAGIC
        for word, vector in _binary_rows(path, needed) if binary else _text_rows(path):
            term, *others = terms(word) or [""]
            # "U.S." is two terms and "#tea" is not the word tea: neither may take a term's place.
            whole = term and not others and word[0].isalnum() and (word[-1].isalnum() or not word.isascii())
            if (whole or word == term) and term not in table and (len(table) < COMMON_WORDS or term in needed):
                table[term] = vector()
    except OSError as error:
        raise ModelError(f"{path}: cannot be read: {error.strerror}.") from error
    if not table:
        raise ModelError(f"{path}: holds no word vectors. Give a GloVe .txt, or a fastText .vec or .bin file.")
    vectors = safetensors.numpy.save({"vectors": np.stack(list(table.values())).astype(np.float16)})
    return WordVectors({TABLE: vectors, VOCABULARY: json.dumps(list(table)).encode()})


def _binary_rows(path: Path, needed: Collection[str]) -> Iterator[Row]:
    """A fastText model also has a vector, from subwords, for each needed term that it never saw."""
    _check_whole(path)
    try:
        model = fasttext.load_model(str(path))
    except (ValueError, RuntimeError, MemoryError) as error:
        raise ModelError(f"{path}: is a damaged fastText model ({error}).") from error
    for word in [*model.get_words(on_unicode_error="replace")[: 2 * COMMON_WORDS], *sorted(needed)]:
        yield word, functools.partial(model.get_word_vector, word)


def _check_whole(path: Path) -> None:
    """fastText's loader never returns from a file that ends early, so its size is held against its header."""
    with path.open("rb") as file:
        width, buckets, words = _FASTTEXT_HEADER.unpack(file.read(_FASTTEXT_HEADER.size).ljust(_FASTTEXT_HEADER.size))
    if path.stat().st_size < 4 * width * (buckets + words):
        raise ModelError(f"{path}: is incomplete or quantised. Give the whole fastText .bin file.")


def _text_rows(path: Path) -> Iterator[Row]:
    """GloVe's rows are a word and its numbers. fastText's .vec has a first row with their count and width."""
    width = promised = number = 0
    with path.open(encoding="utf-8-sig", errors="replace", newline="\n") as file:
        for number, line in enumerate(file, 1):
            word, *numbers = line.rstrip().split(" ")
            if number == 1 and len(numbers) == 1 and word.isdecimal() and numbers[0].isdecimal():
                promised, width = int(word), int(numbers[0])
            elif word:
                width = width or len(numbers)
                if len(numbers) > width and not _is_number(numbers[0]):
                    continue  # GloVe has a few words with spaces in them.
                if len(numbers) != width or not width:
                    cause = f"has {len(numbers)} numbers where the file's vectors have {width}"
                    raise ModelError(f"{path}, row {number}: {cause if width else 'is not a word and its numbers'}.")
                yield word, functools.partial(_parsed, numbers, f"{path}, row {number}")
    if number <= promised > 0:
        raise ModelError(f"{path}: ends after {number - 1:,} of the {promised:,} vectors that its first row names.")


def _is_number(text: str) -> bool:
    return text.lstrip("-")[:1].isdecimal()


def _parsed(numbers: list[str], place: str) -> np.ndarray:
    try:
        vector = np.array(numbers, np.float32)
    except ValueError:
        raise ModelError(f"{place}: is not a word and its numbers. Give a GloVe or fastText file.") from None
    if not (np.abs(vector) < np.finfo(np.float16).max).all():
        raise ModelError(f"{place}: has a number that is too large or not finite.")
    return vector
