"""Prints how well packlens learns and decides, from stored features and glances. Run it before changing either.

Each set is searched with the weights that `calibrate.py` fitted without it. `cartons` and `apples` ask with training
and validation photos, or with `--test`, with their test splits. `--shipped` searches with the shipped weights.
"""

import dataclasses
import functools
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from unittest import mock

import cases
import numpy as np
from calibrate import fitted_without
from cases import Case, asked
from common import DEVELOPMENT, changed, indexed, product_ids, snapshot_of, trained

from packlens import Catalog
from packlens.encoder import calibration
from packlens.indexer.sources.queries import LabelledPhoto
from packlens.records import PhotoLink
from packlens.search import pipeline, results
from packlens.search.evaluation import answers
from packlens.search.evaluation.labels import is_right
from packlens.search.evaluation.outcomes import Outcome, search_set
from packlens.search.photo import looks
from packlens.search.query import Query

_TEST, _SHIPPED = "--test" in sys.argv, "--shipped" in sys.argv
_DRAWS = 5


@dataclass(frozen=True)
class Row:
    """What one query came to. `kind` is "stocked", "sibling" or "absent", and `precision` the descriptor's."""

    product: str
    kind: str
    first: bool
    matched: bool
    none: bool
    nearest: bool
    precision: float


def search_each(case: Case) -> list[Row]:
    weights, rows = {} if _SHIPPED else fitted_without(case.photo_set), []
    with (
        Catalog.open(case.catalog()) as catalog,
        snapshot_of(catalog) as now,
        mock.patch.dict(calibration.SHIPPED, weights),
    ):
        known = search_set(now)
        for query in case.queries():
            look, right = looks.glance(now.model, query.photo), tuple(i for i in query.ids if known.has("product", i))
            result = results.page(now, pipeline.judge_photo(now, look, Query(query.photo.source)), 4)
            descriptor = (looks.at_label(now.model, look) or look).descriptor
            ranking = next(known.rank(descriptor[None], [{"product": right}]))["product"]
            matched = answers.is_matched(Outcome(LabelledPhoto(PhotoLink(""), right), result, look.features, {}, {}))
            kind = "stocked" if right else "sibling" if query.sibling else "absent"
            figures = is_right(result.results[0], right), matched, result.verdict == "none"
            rows.append(Row("".join(query.ids[:1]), kind, *figures, ranking.first_right, ranking.precision))
    return rows


def listing() -> list[Case]:
    packshots = functools.partial(indexed, "cartons/packshots")

    def cartons(step: int = 1, test_step: int = 1) -> Callable[[], Sequence[cases.Asked]]:
        return lambda: asked("cartons/test")[::test_step] if _TEST else cases.cartons()[::step]

    def one_more(draw: int) -> list[Case]:
        def before() -> object:
            add = cases.adding(lambda: cases.single_photos()[draw : draw + 1])
            return changed(trained(packshots()), f"one more {draw}", add)

        after = Case(f"cartons one more, trained {draw}", lambda: trained(before()), cartons(3, 5))
        return [Case(f"cartons one more {draw}", before, cartons(3, 5)), after]

    def split(name: str) -> Case:
        whole = Case(f"{name} shop photos", lambda: trained(indexed(f"{name}/train")), lambda: asked(f"{name}/test"))
        return whole if _TEST else cases.folded(name, 0)

    def others(table: str, each: int) -> Case:
        return Case(f"cartons against {table}", lambda: trained(packshots()), lambda: cases.foreign(table, each=each))

    accepted = cases.adding(cases.first_photos)
    beer = [Case("beer", lambda: trained(indexed("beer/catalog", "whisky/bottles")), lambda: asked("beer/test"))]
    return [
        Case("cartons", lambda: trained(packshots()), cartons()),
        Case("cartons as for the draws", lambda: trained(packshots()), cartons(3, 5)),
        *(case for draw in range(_DRAWS) for case in one_more(draw)),
        Case("cartons accepted", lambda: trained(packshots(), "accepted", accepted), cartons()),
        Case("cartons crowd", lambda: trained(indexed(*cases.CROWD)), cartons(2)),
        *cases.thirds("cartons", "cartons/packshots", cartons(2)),
        *(
            Case(f"cartons late{n}", functools.partial(cases.late, "cartons/packshots", n), cartons(2))
            for n in range(3)
        ),
        split("cartons"),
        split("apples"),
        cases.folded("apples", 1, [0]),
        others("apples/test" if _TEST else "apples/train", 90),
        others("drinks/test", 70),
        *map(cases.development, DEVELOPMENT),
        *(
            dataclasses.replace(
                cases.development(name), name=f"{name} wordless", catalog=functools.partial(cases.wordless, name)
            )
            for name in ("spirits", "wine")
        ),
        *(beer + cases.thirds("beer", "beer/catalog", beer[0].queries) if _TEST else []),
    ]


def line(title: str, rows: Sequence[Row]) -> None:
    def percent(values: Sequence[float]) -> str:
        return f"{100 * np.mean(values):9.1f}" if len(values) else f"{'':9}"

    stocked, siblings, absent = ([row for row in rows if row.kind == kind] for kind in ("stocked", "sibling", "absent"))
    columns = [
        [row.first for row in stocked],
        [row.nearest for row in stocked],
        [row.precision for row in stocked],
        [row.matched and row.first for row in stocked],
        [row.none for row in stocked],
        [row.matched and not row.first for row in rows],
        [row.first for row in rows if row.matched],
        [row.matched for row in siblings],
        [row.none for row in absent],
    ]
    counts = f"{len(stocked)}/{len(siblings)}/{len(absent)}"
    print(f"{title:<42}{counts:>12}" + "".join(map(percent, columns)))


def main() -> None:
    found = cases.each_case(listing, search_each)

    def pooled(*names: str) -> list[Row]:
        return [row for name in names for row in found.pop(name)]

    with Catalog.open(indexed("cartons/packshots")) as catalog:
        thirds = {product: place % 3 for place, product in enumerate(product_ids(catalog))}
    late = [(thirds[row.product] == n, row) for n in range(3) for row in found.pop(f"cartons late{n}")]
    found["cartons added after training"] = [row for is_late, row in late if is_late]
    found["cartons, the others then"] = [row for is_late, row in late if not is_late]
    for name in ("cartons one more", "cartons one more, trained"):
        found[f"{name}, {_DRAWS} draws"] = pooled(*(f"{name} {draw}" for draw in range(_DRAWS)))
    found["spirits and wine"] = found["spirits"] + found["wine"]
    found["spirits and wine, without words"] = pooled("spirits wordless", "wine wordless")
    print("In percent. The counts are of stocked photos, siblings and photos of other goods.")
    headers = ("top-1", "nearest", "mAP", "matched", "none", "wrong", "precise", "siblings", "others")
    print(f"{'':<54}" + "".join(f"{header:>9}" for header in headers) + f"\n{'':<117}{'matched':>9}{'none':>9}")
    for name in sorted(found):
        line(name, found[name])


if __name__ == "__main__":
    main()
