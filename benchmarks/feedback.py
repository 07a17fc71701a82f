"""What shoppers' accepted photos gain over packshots alone."""

from collections import Counter

from common import data, indexed, report, run_parts, trained

from packlens import Catalog
from packlens.indexer.sources import read_queries
from packlens.records import as_json
from packlens.search.evaluation.comparison import differences

_PHOTOS_EACH = 2


def accept_first_photos(catalog: Catalog) -> None:
    sent = Counter[str]()
    for query in read_queries(data("cartons/train.csv")):
        sent[query.product] += 1
        if sent[query.product] <= _PHOTOS_EACH:
            note = catalog.feedback.send(query.product, photo=query.link.location)
            catalog.feedback.accept(note.id, use="learn", confirmed=True)


def accepted() -> None:
    """The cartons' packshots, and the same with each product's first two shop photos. Both are trained."""
    packshots, outcomes = indexed("cartons/packshots"), []
    for name, folder in (
        ("alone", trained(packshots)),
        ("accepted", trained(packshots, "accepted", accept_first_photos)),
    ):
        with Catalog.open(folder) as catalog:
            evaluation = catalog.evaluate(data("cartons/test.csv"))
        outcomes.append(evaluation.outcomes)
        report(f"packshots, {name}", **as_json(evaluation.answers))
    for difference in differences(outcomes[1], outcomes[0]):
        report(f"gained: {difference.title}", **as_json(difference.gain))


if __name__ == "__main__":
    run_parts([accepted])
