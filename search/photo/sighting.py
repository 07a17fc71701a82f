"""What one look comes to: its shortlist, the evidence for each candidate, and the decision."""

from collections.abc import Sequence, Set
from dataclasses import dataclass

import numpy as np

from packlens.search.evidence import inputs, record
from packlens.search.evidence.record import Evidence
from packlens.search.evidence.spelling import FULL_TERM, letters
from packlens.search.photo import layout
from packlens.search.photo.looks import Look
from packlens.search.shortlist import shortlist
from packlens.search.snapshot import Snapshot
from packlens.search.verdict import CONTRADICTS, MATCH_FROM, Decision, decide

_COMPARED = 3  # Candidates at a time. Each takes a few milliseconds.
_SURE, _HOPELESS = 0.85, 0.1  # Beyond these chances, more evidence seldom changes the verdict.
_IN_CONTENTION = 0.01  # The chance from which a close comparison could still put a candidate first.
_MIDDLE = 0.15  # Of the frame's width, each way.
_ALIGNED = 20  # Inliers. A symmetric logo gives a few in the mirror too.


@dataclass(frozen=True, eq=False)
class Sighting:
    """`evidence` and the inputs `given` by it are in the order of the decision's candidates.

    A look that is `aimed` overrules wider ones.
    """

    look: Look
    evidence: Sequence[Evidence]
    given: inputs.Inputs
    decision: Decision
    aimed: bool = False

    @property
    def winner(self) -> Evidence:
        return self.evidence[self.decision.best]

    @property
    def in_doubt(self) -> bool:
        """Whether a look at the label could change the verdict, and so is worth its time."""
        contradicted = self.given["replaced"][self.decision.best] >= 2 * CONTRADICTS
        return self.decision.exact < _SURE and self.decision.related > _HOPELESS and not contradicted

    @property
    def is_settled(self) -> bool:
        """Sure of a product that is upright, and on target."""
        return self.decision.exact >= MATCH_FROM and self.is_on_target and not self.look.reading.turns

    @property
    def is_on_target(self) -> bool:
        """Whether what speaks for the winner lies where the shopper aimed, and is no neighbour's."""
        overlay, width = self.winner.overlay, self.look.features.size[0]
        in_middle = overlay is not None and abs(overlay.centre[0] / width - 0.5) < _MIDDLE
        named = self.winner.words.found >= 1 and not (overlay and overlay.inliers)
        return self.aimed or in_middle or named or not layout.shows_several(self.look.lines, 3)

    @property
    def may_be_mirrored(self) -> bool:
        """As by a selfie camera: there is print, which neither reads as a candidate's nor can be laid over one."""
        aligned = any(each.overlay and each.overlay.inliers >= _ALIGNED for each in self.evidence)
        known = {term for each in self.evidence for term in each.words.wording.terms}
        recognised = any(letters(term) > FULL_TERM and term in known for term in self.look.print)
        return bool(self.look.lines) and not aligned and not recognised

    @property
    def merit(self) -> float:
        """How good the look is: how sure it makes the answer and, between equals, how much it reads."""
        return self.decision.exact + self.decision.related + 0.05 * self.winner.words.found


def sight(snapshot: Snapshot, look: Look, *, aimed: bool = False, without: Set[int] = frozenset()) -> Sighting:
    """The winner is always compared closely, and so are the rivals that have a chance.

    A calibration asks what the look would come to `without` some products.
    """
    calibration, owners = snapshot.model.calibration, snapshot.owners(look.print)
    candidates = [each for each in shortlist(snapshot, look, owners) if each.product not in without]
    evidence = record.gather(snapshot, look, candidates, owners)
    while True:
        given = inputs.of_candidates(look, evidence, calibration.trust)
        decision = decide(evidence, given, calibration.weights)
        if evidence[decision.best].overlay:
            return Sighting(look, evidence, given, decision, aimed)
        likely = (p for p in np.argsort(-decision.chances, kind="stable") if decision.chances[p] > _IN_CONTENTION)
        count = 1 if decision.related < _HOPELESS else _COMPARED
        places = [place for place in likely if not evidence[place].overlay][:count]
        compared = record.compare_closely(snapshot, look, [evidence[place] for place in places])
        for place, closely in zip(places, compared, strict=True):
            evidence[place] = closely
