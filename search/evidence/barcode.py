"""Barcodes in a photo, and the answer that a known one settles."""

from collections.abc import Sequence

import cv2
import numpy as np
import zxingcpp

from packlens.barcodes import gtin
from packlens.indexer.store import products
from packlens.photos import Photo
from packlens.search.answer import MAX_CHOICES, SearchResult
from packlens.search.evidence.words import centrality
from packlens.search.results import Judgement, Ranked, choices
from packlens.search.snapshot import Snapshot


def scan(snapshot: Snapshot, photo: Photo) -> list[str]:
    """The GTINs in a photo, the most central first. A catalog without barcodes is spared the time."""
    if not products.has_barcodes(snapshot.connection):
        return []
    grey = cv2.cvtColor(photo.pixels, cv2.COLOR_RGB2GRAY)
    kinds = zxingcpp.BarcodeFormats([zxingcpp.BarcodeFormat.EANUPC, zxingcpp.BarcodeFormat.ITF])

    def centred(code: zxingcpp.Barcode) -> float:
        start, end = code.position.top_left, code.position.bottom_right
        return centrality((start.x, start.y, end.x, end.y), (0, 0, grey.shape[1], grey.shape[0]))

    found = sorted(zxingcpp.read_barcodes(grey, kinds, try_invert=False), key=centred, reverse=True)
    return [code for code in (gtin(barcode.text) for barcode in found) if code]


def settle(snapshot: Snapshot, codes: Sequence[str], vector: np.ndarray) -> Judgement | None:
    """The products with the first code that the catalog knows. Where several share it, the shopper chooses."""
    for code in filter(None, codes):
        if found := snapshot.among(vector, products.with_gtin(snapshot.connection, [code])):
            stored = snapshot.products([candidate.product for candidate in found[:MAX_CHOICES]])
            answer = SearchResult(
                verdict="match" if len(found) == 1 else "choose",
                confidence=1 / len(found),
                category=stored[0].product.category or None,
                category_sure=all(entry.product.category == stored[0].product.category != "" for entry in stored),
                choices=choices(snapshot, stored) if len(found) > 1 else (),
                barcode=code,
            )
            return Judgement(answer, [Ranked(each.product, each.photo, 1) for each in found], vector)
    return None
