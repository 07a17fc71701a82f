"""Makes a model's word vectors: fastText on the catalog's own text, or a table from the user's file."""

import tempfile
from collections.abc import Sequence
from pathlib import Path

import fasttext
import numpy as np

from packlens.encoder.words.terms import terms
from packlens.encoder.words.word_vectors import CENTRE, FASTTEXT, WordVectors
from packlens.trainer.examples import Example
from packlens.trainer.fusion.vector_files import read_vectors

# Short subwords survive misreadings. Longer training pulls the words of one label together, and they then
# tell siblings apart worse. One thread makes it repeatable.
_FASTTEXT = {
    "dim": 300,
    "minn": 2,
    "maxn": 4,
    "bucket": 8192,
    "minCount": 2,
    "epoch": 1,
    "thread": 1,
    "verbose": 0,
}


def make_word_vectors(examples: Sequence[Example], file: Path | None) -> WordVectors:
    texts = (" ".join([example.title.text, *(word.text for word in example.features.words)]) for example in examples)
    if file:
        return read_vectors(Path(file), {term for text in texts for term in terms(text)})
    # fastText counts line ends as a word, so two spare ones keep its vocabulary from being empty.
    lines = "".join(" ".join(terms(text)) + "\n" for text in texts) + "\n\n"
    with tempfile.TemporaryDirectory() as folder:
        corpus, saved = Path(folder, "corpus.txt"), Path(folder, "model.bin")
        corpus.write_text(lines, encoding="utf-8")
        model = fasttext.train_unsupervised(str(corpus), **_FASTTEXT)
        model.save_model(str(saved))
        centre = np.mean([model.get_word_vector(word) for word in model.words], axis=0)
        return WordVectors({FASTTEXT: saved.read_bytes(), CENTRE: centre.astype("<f4").tobytes()})
