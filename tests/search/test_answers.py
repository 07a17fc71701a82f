import numpy as np
import pytest

from packlens.indexer.sources.queries import LabelledPhoto
from packlens.records import PhotoLink
from packlens.search.answer import Choice, Hit, Region, SearchResult, Variant
from packlens.search.evaluation import intervals, shelves
from packlens.search.evaluation.comparison import differences
from packlens.search.evaluation.outcomes import Outcome
from packlens.search.evaluation.ranking import Ranking
from packlens.search.evaluation.scores import summarise


def outcome(kind, ids, verdict, confidence, rank=None, choices="", row=1):
    query = LabelledPhoto(PhotoLink("photo", row), tuple(ids), kind=kind)
    result = SearchResult(verdict, confidence, choices=tuple(Choice(name, ()) for name in choices))
    if rank is None:
        return Outcome(query, result, None, {}, {})
    return Outcome(query, result, None, {"product": rank}, {"product": Ranking(1 / rank, rank == 2, np.zeros(20))})


def counts(answers):
    return {
        name: (share.count, share.of) for name, share in vars(answers).items() if isinstance(share, intervals.Share)
    }


def test_every_share_of_a_worked_example():
    evaluation = summarise(
        [
            outcome("present", "a", "match", 1.0, 1),
            outcome("present", "ab", "choose", 0.5, 1, choices="ba"),
            outcome("present", "ab", "choose", 0.5, 1, choices="ac"),
            outcome("present", "a", "choose", 0.5, 1, choices="a"),
            outcome("redesigned", "a", "match", 0.9, 2),
            outcome("redesigned", "a", "none", 0.1, 1),
            outcome("sibling", "", "match", 0.95),
            outcome("absent", "", "none", 0.0),
            outcome("absent", "", "choose", 0.4),
        ]
    )
    assert counts(evaluation.answers) == {
        "top1": (5, 6),
        "nearest": (1, 6),
        "right_match": (2, 6),
        "stocked_none": (1, 6),
        "absent_none": (1, 3),
        "wrong_match": (2, 9),
        "match_precision": (2, 4),
    }
    assert counts(evaluation.kinds["absent"]) == {"absent_none": (1, 2), "wrong_match": (0, 2)}
    assert (evaluation.product.top1, evaluation.match_precision) == (83.33, 50)
    assert [(band.low, band.stated, band.right.count, band.right.of) for band in evaluation.confidence] == [
        (0, 5, 1, 2),
        (40, 47.5, 3, 4),
        (90, 95, 1, 3),
    ]


@pytest.mark.parametrize(("won", "verdict"), [(0, "unclear"), (2, "unclear"), (8, "better")])
def test_a_comparison_pairs_the_queries(won, verdict):
    """Unpaired, 28 of 50 would not differ clearly from 20 of 50."""
    ours, theirs = (
        [outcome("", "a", "match", 0.9, 1 if row < right else 3, row=row) for row in range(50)]
        for right in (20 + won, 20)
    )
    found = {each.name: each for each in differences(ours, theirs[::-1])}
    assert (found["top1"].ours, found["top1"].theirs, found["top1"].gain.value) == (40 + 2 * won, 40, 2 * won)
    assert found["wrong_match"].gain.value == -2 * won
    assert {found[name].verdict for name in ("top1", "wrong_match", "product_map")} == {verdict}
    assert (next(differences(theirs, ours)).verdict == "worse") == (verdict == "better")


@pytest.mark.parametrize(("won", "lost", "size"), [(0.1, 0.02, 60), (0.01, 0.01, 40), (0.3, 0.2, 200)])
def test_the_interval_of_a_paired_gain_covers_the_truth(won, lost, size):
    draws = np.random.default_rng(0).choice([1, -1, 0], (400, size), p=[won, lost, 1 - won - lost])
    gains = [intervals.gain(draw >= 0, draw <= 0) for draw in draws]
    assert np.mean([gain.low <= 100 * (won - lost) <= gain.high for gain in gains]) >= 0.93
    assert np.mean([gain.high - gain.low for gain in gains]) < 100 * 4.5 * np.sqrt((won + lost + 1 / size) / size)


def test_the_regions_of_a_shelf_are_scored_by_its_boxes():
    def pack(left, width, *ids):
        return LabelledPhoto(PhotoLink("shelf"), ids, box=(left, 0, left + width, 100))

    def region(left, width, verdict, name, *variants):
        forms = tuple(Variant(form, "", None, None, "", None, "", "") for form in variants)
        hit = Hit(name, "", "", "", None, "", "", "", 1, variants=forms)
        return Region((left, 0, left + width, 100), verdict, 0.9, (hit,))

    pairs = [
        (pack(0, 100, "a"), region(0, 40, "match", "a")),  # Overlaps by just 0.4.
        (pack(200, 100, "a"), region(200, 39, "match", "a")),
        (pack(400, 100, "a"), region(400, 100, "choose", "b", "a")),
        (pack(600, 100, "a"), region(600, 100, "match", "b")),
        (pack(800, 47, "a"), region(800, 47, "match", "a")),
        (pack(1000, 100), region(1000, 100, "match", "a")),
    ]
    scores = shelves.summarise([shelves.Shelf(*zip(*pairs, strict=True))])
    assert counts(scores) == {
        "found": (3, 4),
        "named": (2, 4),
        "match_precision": (2, 5),
        "boxed_match_precision": (2, 4),
    }
