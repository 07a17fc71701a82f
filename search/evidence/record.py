"""The evidence for each candidate, and how it is gathered: the cheap kinds always, geometry on request."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from packlens.encoder.arrays import unit
from packlens.encoder.words.terms import terms
from packlens.indexer.store import gallery
from packlens.indexer.store.products import StoredProduct
from packlens.search.evidence import titles, words
from packlens.search.evidence.geometry import Overlay
from packlens.search.evidence.overlays import overlays
from packlens.search.photo.looks import Look
from packlens.search.snapshot import Candidate, Snapshot

_SAME_PICTURE = 0.995  # A visual cosine that only a copy reaches.


@dataclass(frozen=True, eq=False)
class Evidence:
    """Arrays are (candidates,), and NaN where there is nothing to compare.

    `cosine` is the descriptors'. `title` is the cosine of the title's meaning to
    the query, and `own_title` to the product's own photo. `learnt` marks products that training saw many photos of.

    `variants` and `twins` are (candidates, candidates). The second are other products that the photo cannot tell
    from the first. `overlays` and `contradicted` are None until geometry has been tried on a few.
    """

    cosine: np.ndarray
    title: np.ndarray
    own_title: np.ndarray
    packshot: np.ndarray
    learnt: np.ndarray
    words: words.Agreement
    unseen_label: bool
    variants: np.ndarray
    twins: np.ndarray
    overlays: Sequence[Overlay | None] | None = None
    contradicted: np.ndarray | None = None


def gather(
    snapshot: Snapshot, look: Look, candidates: Sequence[Candidate], stored: Sequence[StoredProduct]
) -> Evidence:
    model, keys = snapshot.model, [entry.key for entry in stored]
    shown = snapshot.photos(candidate.photo for candidate in candidates)
    hashes = [shown[candidate.photo].hash for candidate in candidates]
    features = list(map(snapshot.features(hashes).__getitem__, hashes))
    pictured = np.array(hashes) != gallery.BLANK
    names = [terms(entry.product.name) for entry in stored]
    prints = (words.Print.of(each.words, (0, 0, *each.size)) for each in features)
    wordings = list(map(words.Wording, names, snapshot.profiles(keys), prints))
    agreement = words.agreement(look.print, wordings, model.network.blend.lexicon)
    asked = unit(look.features.real)
    likeness = np.array([(asked @ unit(each.real).T).max() for each in features])
    wholes = unit(np.stack([each.visual for each in features]))
    mutual = wholes @ wholes.T * np.outer(pictured, pictured)
    twins = (mutual > _SAME_PICTURE) | (titles.namesakes(names) & (mutual >= likeness[:, None]))
    variants = np.equal.outer(*[[entry.family for entry in stored]] * 2)
    own = [each if has_photo else None for each, has_photo in zip(features, pictured, strict=True)]
    title, own_title = titles.meanings(look.features, snapshot.titles(keys), own)
    return Evidence(
        cosine=np.where(pictured, [candidate.cosine for candidate in candidates], np.nan),
        title=title,
        own_title=own_title,
        packshot=np.array([each.packshot for each in features], float),
        learnt=np.array([key in model.learnt(snapshot.connection) for key in keys], float),
        words=agreement,
        unseen_label=look.unseen_label is not None,
        variants=variants,
        twins=twins & ~agreement.tells & ~variants,
    )


def with_geometry(
    snapshot: Snapshot, look: Look, candidates: Sequence[Candidate], evidence: Evidence, places: Sequence[int]
) -> Evidence:
    laid = overlays(snapshot, look, candidates, places)
    pairs = zip(laid, snapshot.profiles([candidate.product for candidate in candidates]), strict=True)
    contradicted = np.array(
        [words.contradiction(each.facing if each else (), look.print.weights, profile) for each, profile in pairs]
    )
    return dataclasses.replace(evidence, overlays=laid, contradicted=contradicted)
