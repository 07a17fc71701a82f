"""What one look came to, and how that is told to the shopper."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from packlens.search.answer import SearchResult
from packlens.search.evidence.record import Evidence
from packlens.search.looks import Look
from packlens.search.results import Judgement, Ranked, choices
from packlens.search.snapshot import Candidate, Snapshot
from packlens.search.verdict import Weighing

_CATEGORY_SURE = 0.9  # Share of the shortlist's chances that one category holds.
_CATEGORY_LIKENESS = 0.76  # Below this, photos of other kinds of goods begin.


@dataclass(frozen=True, eq=False)
class Assessment:
    look: Look
    candidates: Sequence[Candidate]
    evidence: Evidence
    weighing: Weighing

    @property
    def merit(self) -> float:
        """How good the look is: how sure it makes the answer and, between equals, how much it reads."""
        return self.weighing.confidence + self.weighing.present + 0.05 * float(self.evidence.words.found.max())

    def judgement(self, snapshot: Snapshot) -> Judgement:
        weighing, order = self.weighing, np.argsort(-self.weighing.odds, kind="stable")
        stored = snapshot.products([candidate.product for candidate in self.candidates])
        votes: Counter[str] = Counter()
        for entry, chance in zip(stored, weighing.chances, strict=True):
            votes[entry.product.category] += chance
        category, share = votes.most_common(1)[0]
        familiar = weighing.verdict != "none" or self.evidence.likeness[order[0]] >= _CATEGORY_LIKENESS
        contenders = [stored[place] for place in weighing.contenders()]
        answer = SearchResult(
            verdict=weighing.verdict,
            confidence=round(weighing.confidence, 4),
            category=category or None,
            category_sure=bool(category and (weighing.verdict == "match" or (familiar and share >= _CATEGORY_SURE))),
            choices=choices(snapshot, contenders) if weighing.verdict == "choose" else (),
        )
        # A product that the evidence puts ahead of a nearer one takes that one's cosine, so that scores fall in order.
        scores = np.maximum.accumulate(self.evidence.cosine[order][::-1])[::-1].tolist()
        pairs = zip((self.candidates[place] for place in order), scores, strict=True)
        return Judgement(answer, [Ranked(c.product, c.photo, score) for c, score in pairs], self.look.descriptor)
