"""Fits the shipped weights on training, validation and development photos, and again without each set."""

import dataclasses
import json
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

from cases import Case, each_case, for_fitting
from common import WORK, snapshot_of

from packlens import Catalog
from packlens.encoder import calibration
from packlens.encoder.calibration import Weights
from packlens.indexer.store import products
from packlens.search.photo.looks import glance
from packlens.trainer.calibrate import Sample, fit, samples

# Each kind of photo counts for so many in a set, however many it has. Siblings are an everyday query.
_KINDS = {"stocked": 100, "sibling": 80, "absent": 40}
_SETS = {"spirits": 2, "cartons": 2, "market": 0.5, "apples": 0.7, "drawings": 0.4, "vintages": 0.4, "backs": 0.3}
_CASES = {"untrained": 0.25, "unstocked": 0.3}  # By the last word of their names.

_SHIPPED = Path(calibration.__file__).with_suffix(".json")

Gathered = list[tuple[str, Sample]]


def gather(case: Case) -> Gathered:
    """Each sample with its kind."""
    found = []
    with Catalog.open(case.catalog()) as catalog, snapshot_of(catalog) as now:
        stored = products.by_ids(now.connection, products.ids(now.connection))
        for query in case.queries():
            right = {stored[name].key for name in query.ids if name in stored}
            kind = "stocked" if right else "sibling" if query.sibling else "absent"
            # Nobody has said whether a removed product leaves its brand behind.
            related = None if query.ids and not right else kind != "absent"
            for sample in samples(now, glance(now.model, query.photo), right, related):
                found.append((kind, dataclasses.replace(sample, front=case.name != "backs")))
    return found


def weighted(gathered: Mapping[str, Gathered]) -> dict[str, list[Sample]]:
    """By photo set."""
    rows = [
        (case.split()[0], kind, sample, sample.weight * _CASES.get(case.split()[-1], 1))
        for case, found in gathered.items()
        for kind, sample in found
    ]
    totals, by_set = Counter[tuple[str, str]](), dict[str, list[Sample]]()
    for name, kind, _, weight in rows:
        totals[name, kind] += weight
    for name, kind, sample, weight in rows:
        share = _SETS.get(name, 1) * _KINDS[kind] * weight / totals[name, kind]
        by_set.setdefault(name, []).append(dataclasses.replace(sample, weight=share))
    return by_set


def fitted_without(name: str) -> Weights:
    """The shipped weights, for a set that had no part in them."""
    file = WORK / f"without-{name}.json"
    return json.loads((file if file.exists() else _SHIPPED).read_bytes())


def save(gathered: Sequence[Sample], file: Path) -> None:
    file.write_text(json.dumps(fit(gathered), indent=1) + "\n")


def main() -> None:
    by_set = weighted(each_case(for_fitting, gather))
    save([sample for found in by_set.values() for sample in found], _SHIPPED)
    for left_out in by_set:
        save(
            [s for name, found in by_set.items() if name != left_out for s in found], WORK / f"without-{left_out}.json"
        )


if __name__ == "__main__":
    main()
