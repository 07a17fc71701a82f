"""Fits search/weights.json on training and validation photos. It opens no test split.

The catalogs are of every kind that the verdict must hold for: packshots, many photos, one shelf photo each, five
products, untrained, and with products missing. The queries include goods of other kinds.
"""

import dataclasses
import functools
import io
import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from common import indexed, kept, product_ids, removing, report, trained
from PIL import Image
from scipy import optimize, special

from packlens import Catalog, Product, demo, photos
from packlens.encoder.reader import Reading
from packlens.indexer import products
from packlens.search import geometry, looking, rerank, verdict
from packlens.search.view import View
from packlens.trainer.examples import Example, load_examples
from packlens.trainer.split import fold_numbers

# These catalogs are small. In a large one, many a product far from the photo has one of its words by chance.
_LEAST = {"cosine": 8, "aligned": None}
BY_CATEGORY = "bottles by category"
RANKING = {
    "descriptor": ["cosine", "nearness"],
    "words": ["found", "expected"],
    "overlay": ["aligned", "inliers", "pattern", "colour"],
}
# Evidence by the sign that its weight may have, so that no fit can make a worse photo the better match.
FOR, AGAINST, EITHER = (0, None), (None, 0), (None, None)
GLANCE = (
    dict.fromkeys(["one", "packshot", "learnt"], EITHER)
    | dict.fromkeys(["packshot likeness", "scene likeness", "bare likeness", "learnt cosine"], FOR)
    | dict.fromkeys(["found", "expected", "lead", "short lead"], FOR)
    | dict.fromkeys(["foreign", "swapped"], AGAINST)
)
OVERLAID = (
    GLANCE
    | {"aligned": EITHER}
    | dict.fromkeys(["inliers", "packshot pattern", "sharp"], FOR)
    | dict.fromkeys(["clash", "contradicted"], AGAINST)
)


@dataclass(frozen=True, eq=False)
class Query:
    example: Example
    photo: photos.Photo


@dataclass(frozen=True)
class Sample:
    """`right` is the true product's place among the candidates, or -1. Where only the category is known,
    `of_category` lists the places of the candidates that have it, and the sample serves the ranking alone."""

    case: str
    evidence: dict[str, np.ndarray]
    right: int
    stocked: bool
    foreign: bool
    of_category: list[int] | None


class RememberingOverlayer(rerank.Overlayer):
    """The same pairs of photos meet in many catalogs."""

    def __init__(self) -> None:
        super().__init__()
        self._seen: dict[tuple[photos.Photo, str], geometry.Overlay] = {}
        self._landmarks = functools.cache(lambda photo, words: geometry.landmarks(photo.pixels, words))

    def overlay(self, view: View, look: looking.Look, digest: str) -> geometry.Overlay:
        if (look.photo, digest) not in self._seen:
            vars(look)["landmarks"] = self._landmarks(look.photo, look.reading.words)
            self._seen[look.photo, digest] = super().overlay(view, look, digest)
        return self._seen[look.photo, digest]


@functools.cache
def queries(table: str | Path) -> list[Query]:
    with (
        Catalog.open(table if isinstance(table, Path) else indexed(table)) as catalog,
        catalog.searcher.opened() as (view, _),
    ):
        examples = load_examples(view.connection, view.model.fingerprint, 0)
        return [Query(example, photos.decode(catalog.image(example.hash))) for example in examples]


@functools.cache
def foreigners() -> list[Query]:
    return queries("apples/train")[::7] + queries("bottles/train")[::16] + queries("whisky/bottles")[::2]


def without(held: list[Query], drop: Callable[[int], bool] = lambda place: False) -> Callable[[Catalog], None]:
    def change(catalog: Catalog) -> None:
        for product_id in product_ids(catalog):
            hashes = [query.example.hash for query in held if query.example.product == product_id]
            if len(hashes) == len(catalog.product(product_id).photos):
                catalog.remove(product_id)
            else:
                catalog.edit(product_id, remove_photos=hashes)
        removing(drop)(catalog)

    return change


def fold(table: str, number: int) -> list[Query]:
    numbers = fold_numbers([query.example for query in queries(table)])
    return [query for query, its in zip(queries(table), numbers, strict=True) if its == number]


def drawn(folder: Path) -> None:
    """The sample shop, whose siblings differ in one legible word. The real photos are too small to have many such."""
    with Catalog.open(folder / "shop") as shop, Catalog.open(folder / "queries") as asked:
        shop.index(demo.draw_shop(folder / "drawings").products)
        for number, product_id in enumerate(product_ids(shop)):
            packshot = Image.open(io.BytesIO(shop.image(shop.product(product_id).photos[0].image)))
            asked.add(Product(product_id), [demo.photograph(packshot, 1000 + 6 * number + n) for n in range(6)])


def cases() -> Iterator[tuple[str, Path, list[Query]]]:
    train, val = queries("cartons/train"), queries("cartons/val")
    others = foreigners()
    packshots, many = indexed("cartons/packshots"), indexed("cartons/train")
    yield "packshots", trained(packshots), train + val + others
    yield "untrained packshots", packshots, (train + val + others)[::3]
    yield "untrained photos", many, val + others[::3]
    for third in range(3):
        folder = trained(packshots, f"third{third}", removing(lambda place, third=third: place % 3 == third))
        yield f"packshots less third {third}", folder, train + val
        held = fold("cartons/train", third)
        change = without(held, lambda place, third=third: place % 6 == 2 * third)
        yield f"photos, fold {third}", trained(many, f"fold{third}", change), held + val + others[third::3]
    five = trained(packshots, "five", removing(lambda place: place % 7 != 1))
    yield "five packshots", five, train[::4] + others[::2]
    firsts = {query.example.product: query for query in train}.values()
    rest = [query for query in train if query not in firsts]
    single = trained(many, "single", without(rest, lambda place: place % 5 == 0))
    yield "one shelf photo each", single, rest[::4] + val + others[::3]
    yield "unrelated bottles", trained(indexed("bottles/train")), val
    drawings = kept("drawn", drawn)
    for half in range(2):
        shop = trained(drawings / "shop", f"half{half}", removing(lambda place, half=half: place % 2 == half))
        yield f"drawings less half {half}", shop, queries(drawings / "queries")
    held = fold("bottles/train", 0)
    yield BY_CATEGORY, trained(indexed("bottles/train"), "fold0", without(held)), held
    held = fold("apples/train", 0)
    yield "apples", trained(indexed("apples/train"), "fold0", without(held)), held + val[::4]


def gather(folder: Path) -> None:
    overlayer, samples = RememberingOverlayer(), []
    for case, location, asked in cases():
        with Catalog.open(location) as catalog, catalog.searcher.opened() as (view, _):
            keys = dict(view.connection.exec_driver_sql("SELECT id, key FROM products").all())
            for query in asked:
                features = query.example.features
                look = looking.look_at(
                    view.describer, query.photo, 0, query.photo.pixels, features.visual, Reading(features.words)
                )
                listed = rerank.shortlist(view, look, rerank.CALIBRATED_BACKBONE)
                assert listed
                leaders = np.argsort(-listed.evidence["cosine"])[: rerank.OVERLAID].tolist()
                evidence = rerank.with_overlays(view, listed, overlayer, leaders).evidence
                found = [candidate.product for candidate in listed.candidates]
                key = keys.get(query.example.product)
                foreign = not key and query in foreigners()
                plain = {name: values.tolist() for name, values in evidence.items()}
                stored = products.by_keys(view.connection, found)
                alike = [n for n, k in enumerate(found) if stored[k].product.category == query.example.category]
                right = found.index(key) if key in found else -1
                samples.append([case, plain, right, bool(key), foreign, alike if case == BY_CATEGORY else None])
    (folder / "samples.json").write_text(json.dumps(samples))


def fit_ranking(samples: list[Sample]) -> dict[str, dict[str, float]]:
    names = [name for group in RANKING.values() for name in group]
    # The catalogs less a third repeat the whole one's queries, and would outweigh the other kinds.
    ranked = [
        s for s in samples if (s.right >= 0 or s.of_category) and not ("untrained" in s.case or "third" in s.case)
    ]
    width = max(len(sample.evidence["cosine"]) for sample in ranked)
    values, truth = np.zeros((len(ranked), width, len(names))), np.zeros((len(ranked), width))
    values[..., 0] = -99
    for row, right, sample in zip(values, truth, ranked, strict=True):
        row[: len(sample.evidence["cosine"])] = np.column_stack([sample.evidence[name] for name in names])
        right[sample.of_category or sample.right] = 1
    overlay = np.isin(names, RANKING["overlay"])

    def loss(weights: np.ndarray) -> float:
        odds = values @ (weights * ~overlay) + (values @ (weights * overlay)).clip(0)
        # A few photos show only a pack's back. No weights get those right, so they must not flatten the others.
        return -np.log((special.softmax(odds, axis=1) * truth).sum(1) + 0.002).sum() + 0.003 * weights @ weights

    bounds = [(_LEAST.get(name, 0), None) for name in names]
    fitted = dict(
        zip(names, optimize.minimize(loss, [10, *[1] * len(names[1:])], bounds=bounds).x.round(2), strict=True)
    )
    return {group: {name: float(fitted[name]) for name in members} for group, members in RANKING.items()}


def at_a_glance(sample: Sample) -> Sample:
    return dataclasses.replace(sample, evidence={k: v for k, v in sample.evidence.items() if k != "aligned"})


def is_right(sample: Sample) -> bool:
    return int(verdict.ranking_odds(sample.evidence).argmax()) == sample.right


def fit_chance(
    samples: list[Sample], signs: dict, truth: Callable[[Sample], bool], siblings: float = 1
) -> dict[str, float]:
    """`siblings` is the weight of the queries that show an unstocked product of a stocked kind."""
    counts = np.array([1 if sample.stocked or sample.foreign else siblings for sample in samples])
    best = [verdict.of_the_best(sample.evidence) for sample in samples]
    values = np.array([[found[name] for name in signs] for found in best])
    spread = np.where(values.std(0) > 0, values.std(0), 1)
    agreeing = values / spread * np.where([truth(sample) for sample in samples], 1, -1)[:, None]
    penalised = values.std(0) > 0

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        odds, shrunk = agreeing @ weights, weights * penalised
        return counts @ np.logaddexp(0, -odds) + shrunk @ shrunk, 2 * shrunk - counts * special.expit(-odds) @ agreeing

    fitted = optimize.minimize(loss, np.zeros(len(signs)), jac=True, bounds=list(signs.values()), tol=1e-12).x / spread
    return {name: round(float(weight), 2) for name, weight in zip(signs, fitted, strict=True) if abs(weight) >= 0.01}


def show(case: str, samples: list[Sample]) -> None:
    glances = [verdict.weigh(at_a_glance(sample).evidence) for sample in samples]
    doubts = np.array([glance.in_doubt for glance in glances])
    final = [verdict.weigh(s.evidence) if doubt else g for s, g, doubt in zip(samples, glances, doubts, strict=True)]
    said, right = np.array([w.verdict for w in final]), np.array([w.odds.argmax() for w in final])
    right = right == [sample.right for sample in samples]
    stocked, foreign = np.array([(sample.stocked, sample.foreign) for sample in samples]).T
    figures = {
        "top1": right[stocked],
        "overlaid": doubts[stocked],
        "match": said[stocked] == "match",
        "match right": right[stocked & (said == "match")],
        "wrongly none": said[stocked] == "none",
        "absent matched": said[~stocked & ~foreign] == "match",
        "absent none": said[~stocked & ~foreign] == "none",
        "foreign none": said[foreign] == "none",
    }
    report(case, **{name: round(100 * float(flags.mean()), 1) for name, flags in figures.items() if len(flags)})


def main() -> None:
    rows = json.loads((kept("calibration", gather) / "samples.json").read_text())
    samples = [Sample(case, {k: np.array(v) for k, v in found.items()}, *rest) for case, found, *rest in rows]
    verdict.WEIGHTS.update(fit_ranking(samples))
    loose = [sample for sample in samples if sample.of_category is not None]
    report(
        BY_CATEGORY,
        nearest_top1=100 * np.mean([s.evidence["cosine"].argmax() in s.of_category for s in loose]),
        top1=100 * np.mean([verdict.ranking_odds(s.evidence).argmax() in s.of_category for s in loose]),
    )
    samples = [sample for sample in samples if sample.of_category is None]
    for stage, names, seen in (("glance", GLANCE, list(map(at_a_glance, samples))), ("overlaid", OVERLAID, samples)):
        verdict.WEIGHTS[f"exact {stage}"] = fit_chance(seen, names, is_right)
        unled = {name: sign for name, sign in names.items() if "lead" not in name}
        # To offer a missing product's sibling does less harm than to deny a product that is there.
        verdict.WEIGHTS[f"present {stage}"] = fit_chance(seen, unled, lambda sample: sample.right >= 0, siblings=0.25)
    Path(verdict.__file__).with_name("weights.json").write_text(json.dumps(verdict.WEIGHTS, indent=2) + "\n")
    for case in dict.fromkeys(sample.case for sample in samples):
        show(case, [sample for sample in samples if sample.case == case])


if __name__ == "__main__":
    main()
