"""Word vectors: a fastText model of the catalog's own text, or a table taken from the user's file."""

import json
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import safetensors.numpy

from packlens.encoder.arrays import unit
from packlens.encoder.words.terms import terms
from packlens.records import Word

FASTTEXT, CENTRE, TABLE, VOCABULARY = "fasttext.bin", "word-centre", "word-table.safetensors", "words.json"


@dataclass(frozen=True)
class WordRule:
    """Terms shorter than `min_letters` are left out, and a photo keeps its `limit` most confident.

    In a recipe, a `limit` of 0 is the paper's N_max: the most terms in any training photo.
    """

    min_letters: int = 1
    limit: int = 24


@dataclass(frozen=True)
class Token:
    """A term of the photo's word number `word`."""

    term: str
    word: int
    confidence: float


class WordVectors:
    """Built from a model's files."""

    def __init__(self, files: Mapping[str, bytes]) -> None:
        self.files = {name: files[name] for name in (FASTTEXT, CENTRE, TABLE, VOCABULARY) if name in files}
        self._fasttext = None
        if FASTTEXT in files:
            import fasttext

            with tempfile.TemporaryDirectory() as folder:  # It loads only from a path.
                Path(folder, FASTTEXT).write_bytes(files[FASTTEXT])
                self._fasttext = fasttext.load_model(str(Path(folder, FASTTEXT)))
            self._centre = np.frombuffer(files[CENTRE], "<f4")
            self.width = len(self._centre)
        else:
            self._table = safetensors.numpy.load(files[TABLE])["vectors"]
            self._rows = {term: row for row, term in enumerate(json.loads(files[VOCABULARY]))}
            self.width = self._table.shape[1]

    def __getitem__(self, term: str) -> np.ndarray:
        if self._fasttext:
            return unit(self._fasttext.get_word_vector(term) - self._centre)
        return self._table[self._rows[term]].astype(np.float32)

    def tokens(self, words: Sequence[Word], rule: WordRule) -> list[Token]:
        """The terms of a photo that enter the network. A table has no vector for a word that it lacks."""
        found = [
            Token(term, number, max(word.confidence, 1e-3))
            for number, word in enumerate(words)
            for term in terms(word.text)
            if len(term) >= rule.min_letters and (self._fasttext or term in self._rows)
        ]
        return sorted(found, key=lambda token: -token.confidence)[: rule.limit or None]
