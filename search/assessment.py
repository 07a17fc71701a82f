"""What one look came to: its shortlist, the evidence, and the weighing of that."""

import dataclasses
from collections.abc import Sequence, Set
from dataclasses import dataclass

from packlens.indexer.store.products import StoredProduct
from packlens.search.evidence import record
from packlens.search.evidence.record import Evidence
from packlens.search.photo import layout
from packlens.search.photo.looks import Look
from packlens.search.shortlist import shortlist
from packlens.search.snapshot import Candidate, Snapshot
from packlens.search.verdict import MATCH_FROM, Weighing, weigh, worth_overlaying

_MIDDLE = 0.15  # Of the frame's width, each way.
_ALIGNED = 20  # Inliers. A symmetric logo gives a few in the mirror too.


@dataclass(frozen=True, eq=False)
class Assessment:
    """`stored` are the candidates' products. A look that is `aimed` overrules those at the whole frame."""

    look: Look
    candidates: Sequence[Candidate]
    stored: Sequence[StoredProduct]
    evidence: Evidence
    weighing: Weighing
    aimed: bool = False

    @classmethod
    def of(cls, snapshot: Snapshot, look: Look, without: Set[int] = frozenset()) -> "Assessment":
        candidates = shortlist(snapshot, look, without)
        stored = snapshot.products([candidate.product for candidate in candidates])
        evidence = record.gather(snapshot, look, candidates, stored)
        return cls(look, candidates, stored, evidence, weigh(evidence, snapshot.model.calibration))

    def with_geometry(self, snapshot: Snapshot) -> "Assessment":
        places = worth_overlaying(self.evidence, self.weighing)
        evidence = record.with_geometry(snapshot, self.look, self.candidates, self.evidence, places)
        return dataclasses.replace(self, evidence=evidence, weighing=weigh(evidence, snapshot.model.calibration))

    @property
    def is_settled(self) -> bool:
        """Sure of a product that is upright, and on target."""
        return self.weighing.exact >= MATCH_FROM and self.is_on_target and not self.look.reading.turns

    @property
    def is_on_target(self) -> bool:
        """Whether what speaks for the best candidate lies where the shopper aimed, and is no neighbour's."""
        words, best = self.evidence.words, self.weighing.best
        overlay = self.evidence.overlays[best] if self.evidence.overlays else None
        in_middle = overlay is not None and abs(overlay.across - 0.5) < _MIDDLE and not self.look.label
        named = words.found[best] >= 0.5 * words.legible > 0
        return self.aimed or in_middle or named or not layout.shows_several(self.look.lines, 3)

    @property
    def may_be_mirrored(self) -> bool:
        """As by a selfie camera: there is print, which neither reads as a candidate's nor can be laid over one."""
        words, overlays = self.evidence.words, filter(None, self.evidence.overlays or ())
        aligned = any(overlay.inliers >= _ALIGNED for overlay in overlays)
        return bool(self.look.lines) and not aligned and not words.recognised

    @property
    def merit(self) -> float:
        """How good the look is: how sure it makes the answer and, between equals, how much it reads."""
        return self.weighing.exact + self.weighing.present + 0.05 * float(self.evidence.words.found.max())
