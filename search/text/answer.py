"""Answers a query that has only words."""

import dataclasses

import numpy as np

from packlens.barcodes import gtin
from packlens.search.answer import SearchResult
from packlens.search.evidence import barcode
from packlens.search.results import Judgement, Ranked
from packlens.search.snapshot import Snapshot
from packlens.search.text.typed import TypedQuery

_BY_MEANING = 50


def judge_words(snapshot: Snapshot, text: str, count: int) -> Judgement:
    model = snapshot.model
    nowhere = np.zeros(model.index.refresh(snapshot.connection).width, np.float32)
    if settled := barcode.settle(snapshot, [gtin(text)], nowhere):
        return dataclasses.replace(settled, vector=snapshot.descriptor_of(settled.ranked[0].product))
    typed = TypedQuery(text, model.extractor.backbone)
    vector = None if typed.meaning is None else model.network.of_text(typed.meaning, len(nowhere))
    found = typed.products(snapshot, nowhere if vector is None else vector, count)
    found += [] if vector is None else snapshot.nearest(vector, max(count, _BY_MEANING))
    candidates = list({candidate.product: candidate for candidate in found}.values())
    scores = typed.scores(snapshot, candidates).clip(max=1).tolist()
    ranked = [Ranked(each.product, each.photo, score) for each, score in zip(candidates, scores, strict=True)]
    ranked.sort(key=lambda each: -each.score)
    category = next((entry.product.category for entry in snapshot.products([each.product for each in ranked[:1]])), "")
    return Judgement(SearchResult(category=category or None), ranked)
