"""Barcodes in a photo, and the answer that one settles if it belongs to the product in view."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
import zxingcpp

from packlens.barcodes import gtins_in
from packlens.encoder.words.terms import centrality
from packlens.indexer.store import products
from packlens.photos import Photo
from packlens.records import Filters
from packlens.search.photo.reply import answer_to
from packlens.search.results import Judgement, Ranked
from packlens.search.snapshot import Snapshot
from packlens.search.verdict import MATCH_FROM, Decision, by_barcode

_KINDS = zxingcpp.BarcodeFormats(
    [getattr(zxingcpp.BarcodeFormat, name) for name in ("EANUPC", "ITF", "Code128", "DataBar", "DataMatrix", "QRCode")]
)
_AIMED_AT = 0.3  # The centrality from which a code can be what the shopper photographed.
_EQUALLY = 0.7  # Of the most central code's centrality.
_PLAUSIBLE = 1e-3  # The chance below which the photo contradicts a code.


@dataclass(frozen=True)
class Code:
    """A GTIN that the catalog knows, and the keys of its products."""

    gtin: str
    products: Sequence[int]
    centrality: float = 1.0


def known(snapshot: Snapshot, text: str) -> Code | None:
    """What a scanned or typed code stands for."""
    codes = (Code(gtin, products.with_gtin(snapshot.connection, [gtin])) for gtin in gtins_in(text))
    return next((code for code in codes if code.products), None)


def scan(snapshot: Snapshot, photo: Photo) -> list[Code]:
    """A catalog without barcodes is spared the time."""
    if not products.has_barcodes(snapshot.connection):
        return []
    grey, found = cv2.cvtColor(photo.pixels, cv2.COLOR_RGB2GRAY), []
    for barcode in zxingcpp.read_barcodes(grey, _KINDS, try_invert=False):
        if code := known(snapshot, barcode.text):
            start, end = barcode.position.top_left, barcode.position.bottom_right
            central = centrality((start.x, start.y, end.x, end.y), (0, 0, grey.shape[1], grey.shape[0]))
            found.append(dataclasses.replace(code, centrality=central))
    return found


def in_view(snapshot: Snapshot, codes: Sequence[Code], decision: Decision) -> list[Code]:
    """A code belongs to the product in view if the photo may show that product, or shows the code and no other.

    So a neighbour's shelf tag settles nothing.
    """
    if not codes:
        return []
    verdict, stored = decision.verdict(), decision.stored
    families = {entry.family for entry, chance in zip(stored, decision.chances, strict=True) if chance > _PLAUSIBLE}
    plausible = {entry.key for entry in stored if entry.family in families}
    shown = [stored[place] for place in decision.offered()]
    contenders = {entry.key for entry in shown} | {
        form.key for forms in products.variants(snapshot.connection, shown).values() for form in forms
    }
    if agreeing := [code for code in codes if contenders.intersection(code.products)]:
        codes = agreeing if len(codes) == 1 or verdict == "match" else codes
    else:
        aimed = [code for code in codes if code.centrality >= _AIMED_AT]
        codes = [code for code in aimed if verdict != "match" or plausible.intersection(code.products)]
    return [code for code in codes if code.centrality >= _EQUALLY * max(each.centrality for each in codes)]


def settle(snapshot: Snapshot, codes: Sequence[Code], vector: np.ndarray) -> Judgement:
    """The answer for the products that have these codes."""
    unfiltered = dataclasses.replace(snapshot, filters=Filters())
    candidates = unfiltered.among(vector, {key for code in codes for key in code.products})
    decision = by_barcode(candidates, snapshot.products([candidate.product for candidate in candidates]))
    gtin = max(codes, key=lambda code: code.centrality).gtin
    answer = dataclasses.replace(answer_to(snapshot, decision, MATCH_FROM), barcode=gtin)
    return Judgement(answer, [Ranked(each.product, each.photo, 1) for each in candidates], vector)
