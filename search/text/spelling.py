"""Finds and ranks products by how typed words are spelt."""

import math
from collections.abc import Collection, Iterable, Sequence

import numpy as np
from tantivy import Occur, Query

from packlens.barcodes import gtins_in
from packlens.errors import InvalidError
from packlens.indexer.loaded_model import LoadedModel
from packlens.indexer.store import products, shopfront
from packlens.indexer.store.database import Connection
from packlens.search.text import fields, index
from packlens.search.text.fields import SCHEMA
from packlens.search.text.words import Word, words

MAX_LETTERS = 500
_MAX_WORDS, _MAX_MISTYPED = 48, 12
# What a word is worth in each field, and as the beginning of a word there or with one or two typos.
_WEIGHTS = {
    "title": 1.0,
    "brand": 0.95,
    "category": 0.9,
    "codes": 0.8,
    "compounds": 0.7,
    "description": 0.6,
    "label": 0.55,
}
_ATTRIBUTE = 0.75
_BEGINNING, _BY_TYPOS = 0.85, (1.0, 0.8, 0.65)
# The parts of a score. Having every word outweighs where they stand, and being the very thing outweighs all.
_SHARE, BM25, COMPLETE = 0.3, 0.02, 0.4
_EXACT = {"id": 0.28, "code": 0.24, "title": 0.2, "category": 0.12}
_BUCKETS = 60_000  # Tantivy refuses an aggregation of over 65,000.


def check_length(text: str) -> None:
    if len(text) > MAX_LETTERS:
        raise InvalidError(f"Give at most {MAX_LETTERS} letters to search for.")


class Spelling:
    """One text against one moment of the index. Only with `private` do unpublished attributes count.

    `complete` are the keys of the products that have every word. Words are read leniently only where no product has
    them all as typed, so "beer" finds no bear in a shop that sells beer.
    """

    def __init__(self, connection: Connection, model: LoadedModel, text: str, *, private: bool = False) -> None:
        check_length(text)
        text = products.escaped(text)
        self._searcher = index.searcher(connection, model)
        attributes = ["every_attribute"] if private else map(fields.attribute_field, shopfront.published(connection))
        self._fields = ["title", "brand", "category", "codes", "description", *attributes]
        self._tried: dict[tuple[str, str, int, bool], list[Query]] = {}
        self._words = list({word.text: word for word in words(text)}.values())[:_MAX_WORDS]
        carrying = next(filter(None, (products.with_gtin(connection, [code]) for code in gtins_in(text))), [])
        self._exact = {kind: Query.term_query(SCHEMA, "exact", fields.exact(kind, text)) for kind in _EXACT}
        self._exact["code"] = _any([self._exact["code"], _keyed(carrying)])
        for lenient in (False, True):
            self._each = [self._word(word, lenient) for word in self._words]
            self._whole = _any([*self._exact.values(), Query.boolean_query([(Occur.Must, q) for q in self._each])])
            self.complete = self._keys(self._whole)
            if len(self.complete):
                break
        self.is_code = self._count(self._exact["code"]) > 0
        self._share = self._weighted()

    def best_complete(self, limit: int, among: Collection[int] | None = None) -> dict[int, float]:
        """The first of `complete` with their scores, from `COMPLETE` to 1."""
        exact = Query.disjunction_max_query([Query.const_score_query(self._exact[k], v) for k, v in _EXACT.items()])
        return self._top(
            [(Occur.Must, Query.const_score_query(self._whole, COMPLETE)), *self._ranking(exact)], limit, among
        )

    def best_partial(self, limit: int, among: Collection[int] | None = None) -> dict[int, float]:
        """The products with most of the words, each with its share of them from 0 to 1. Rare words count more."""
        return {key: score / _SHARE for key, score in self._top(self._ranking(), limit, among).items()}

    def _ranking(self, *more: Query) -> list[tuple[Occur, Query]]:
        # BM25 orders the products that have the same words: a title that says little else comes first.
        most = 2.2 * math.log(2 + self._searcher.num_docs) * max(1, len(self._words))
        bm25 = _any([Query.term_query(SCHEMA, "title", word.text, "freq") for word in self._words])
        parts = [Query.boost_query(self._share, _SHARE), Query.boost_query(bm25, BM25 / most), *more]
        return [(Occur.Should, part) for part in parts]

    def _weighted(self) -> Query:
        """A word that no product has weighs as much as one that a single product has."""
        counts = np.array([max(1, self._count(query)) for query in self._each])
        rarity = np.log(2 + self._searcher.num_docs / counts) * [0.5 if w.kind == "pair" else 1 for w in self._words]
        return _any([Query.boost_query(q, r) for q, r in zip(self._each, rarity / rarity.sum(), strict=True)])

    def _word(self, word: Word, lenient: bool) -> Query:
        """Scores a product by the best way in which it has the word."""
        text, last, several = word.text, word is self._words[-1], len(self._words) > 1
        ways = self._ways(text, [*self._fields, "compounds", "label"])
        if word.kind == "letters" and (len(text) >= 3 or (last and (lenient or len(text) > 1))):
            ways += self._ways(text, self._fields, prefix=True)
        elif word.kind == "number" and lenient and (len(text) >= 4 or (last and several)):
            ways += self._ways(text, ["title", "codes"] if several else ["codes"], prefix=True)
        if word.kind == "letters" and (lenient or not ways) and word in self._words[:_MAX_MISTYPED]:
            letters = len(text) + (lenient and several)  # Among other words, even a short one is seldom mistaken.
            for typos in range(1, 1 + (letters >= 4) + (letters >= 9)):
                ways += self._ways(text, [*self._fields, "compounds"], typos=typos)
        return Query.disjunction_max_query(ways)

    def _ways(self, text: str, names: Iterable[str], *, typos: int = 0, prefix: bool = False) -> list[Query]:
        """A query for each field where it finds anything. Walking a field's terms is the slow part of a search."""
        asked = [(name, text, typos, prefix) for name in names]
        for name, *_ in filter(lambda each: each not in self._tried, asked):
            if typos or prefix:
                query = Query.fuzzy_term_query(SCHEMA, name, text, typos, prefix=prefix)
            else:
                query = Query.term_query(SCHEMA, name, text, "basic")
            worth = _WEIGHTS.get(name, _ATTRIBUTE) * (_BEGINNING if prefix else _BY_TYPOS[typos])
            self._tried[name, text, typos, prefix] = [Query.const_score_query(query, worth)] * bool(self._count(query))
        return [query for each in asked for query in self._tried[each]]

    def _count(self, query: Query) -> int:
        return self._searcher.search(Query.const_score_query(query, 1), 1).count  # type: ignore[attr-defined]

    def _top(self, clauses: list[tuple[Occur, Query]], limit: int, among: Collection[int] | None) -> dict[int, float]:
        query = Query.boolean_query(clauses)
        if among is not None:
            query = query.and_must_match(Query.const_score_query(_keyed(among), 0))
        hits = self._searcher.search(query, max(1, min(limit, self._searcher.num_docs)), count=False).hits
        keys = self._searcher.fast_field_values("key", [address for _, address in hits])
        scored = [(int(key or 0), round(score, 6)) for key, (score, _) in zip(keys, hits, strict=True)]
        return dict(sorted(scored, key=lambda pair: (-pair[1], pair[0])))

    def _keys(self, query: Query) -> np.ndarray:
        """Of all matches. As hits they would each cost a Python object, so the index sums their bits in blocks."""
        highest = self._searcher.search(query, 1, count=False, order_by_field="key").hits
        blocks = []
        for start in range(0, highest[0][0] + 1 if highest else 0, _BUCKETS * fields.BITS):
            bounds = {"min": start, "max": start + _BUCKETS * fields.BITS - 1}
            histogram = {"field": "key", "interval": fields.BITS, "min_doc_count": 1, "hard_bounds": bounds}
            asked = {"blocks": {"histogram": histogram, "aggs": {"bits": {"sum": {"field": "bit"}}}}}
            found = self._searcher.aggregate(query, asked)["blocks"]["buckets"]
            blocks += [(block["key"], block["bits"]["value"]) for block in found]
        firsts, bits = np.array(blocks, np.int64).reshape(-1, 2).T
        places = np.arange(fields.BITS)
        return (firsts[:, None] + places)[bits[:, None] >> places & 1 > 0]


def _any(queries: Sequence[Query]) -> Query:
    return Query.boolean_query([(Occur.Should, query) for query in queries])


def _keyed(keys: Collection[int]) -> Query:
    return Query.term_set_query(SCHEMA, "key", [int(key) for key in keys])
