"""Answers a query that has only words, for a shopper or for a list of products."""

import dataclasses

import numpy as np
import regex

from packlens.indexer.store import products
from packlens.records import Filters
from packlens.search.answer import SearchResult
from packlens.search.photo import barcode
from packlens.search.results import Judgement, Ranked
from packlens.search.snapshot import Snapshot
from packlens.search.text.matches import Matches
from packlens.search.text.meaning import Meaning
from packlens.search.text.spelling import COMPLETE, Spelling

_ENOUGH = 50  # With so many products that have every word, no others are sought, and the text tower is not run.
# The share of the words that makes a product a result by itself. A fitting photo makes up for what is missing.
_MOST_WORDS, _MOST_WORDS_UNSEEN = 0.65, 0.5
_NEAR_BEST = 0.7  # Where something fits very well, what merely stands on the same shelf is no result.
_MEANING_WEIGHT = 0.8  # Against the share of the words, in ordering those results.
_SAYS_SOMETHING = regex.compile(r"[\p{L}\p{N}\p{So}]")  # An emoji has a meaning; punctuation has none.


def judge_words(snapshot: Snapshot, text: str, count: int) -> Judgement:
    """The products with every word, then those with most of them or with their meaning."""
    if code := barcode.known(snapshot, text):
        return barcode.settle(snapshot, [code], snapshot.descriptor_of(code.products[0]))
    spelling, count = Spelling(snapshot.connection, snapshot.model, text), max(count, _ENOUGH)
    enough = spelling.is_code or len(spelling.complete) >= _ENOUGH or not _SAYS_SOMETHING.search(text)
    related = {} if enough else _related(snapshot, spelling, text, count)
    keys = np.concatenate([spelling.complete, np.fromiter(related, np.int64)])
    matches = Matches(snapshot, keys)
    ranked = [Ranked(*each) for each in matches.leaders(matches.best_complete(spelling, count) | related)[:count]]
    first = products.by_keys(snapshot.connection, [each.product for each in ranked[:1]]).values()
    answer = SearchResult(
        verdict=None if ranked else "none",
        category=next((entry.product.category for entry in first), "") or None,
        hidden=len(keys) > 0 and not ranked,
        facets=matches.facets(),
    )
    return Judgement(answer, ranked)


def listed(snapshot: Snapshot, text: str, start: int, count: int, *, variants: bool, private: bool) -> list[int]:
    """Keys of the products that have every word, best first and from place `start`."""
    spelling = Spelling(snapshot.connection, snapshot.model, text, private=private)
    matches = Matches(snapshot, spelling.complete, each_variant=variants)
    found = matches.leaders(matches.best_complete(spelling, start + count))
    return [key for key, _, _ in found[start : start + count]]


def _related(snapshot: Snapshot, spelling: Spelling, text: str, count: int) -> dict[int, float]:
    """Products that lack a word, best first, with scores below `COMPLETE`."""
    keys, fits, backbone = set(spelling.best_partial(count)), {}, snapshot.model.extractor.backbone
    if backbone.reads_text:
        meaning = Meaning(text, backbone)
        for filters in (Filters(), snapshot.filters)[: 1 + bool(snapshot.filters)]:
            keys |= {each.product for each in meaning.nearest(dataclasses.replace(snapshot, filters=filters), count)}
        fits = meaning.fits(snapshot, keys)
        bar = max(1, _NEAR_BEST * max(fits.values(), default=0))
        fits = {key: fit / bar for key, fit in fits.items()}
    keys -= set(spelling.complete.tolist())
    shares, scores = spelling.best_partial(len(keys), keys), {}
    for key in sorted(keys):
        share, fit = shares.get(key, 0), fits.get(key, 0)
        if share / (_MOST_WORDS if key in fits else _MOST_WORDS_UNSEEN) + fit >= 1:
            scores[key] = COMPLETE * (share + _MEANING_WEIGHT * fit) / (1.1 + _MEANING_WEIGHT / _NEAR_BEST)
    return dict(sorted(scores.items(), key=lambda pair: -pair[1]))
