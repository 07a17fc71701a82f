"""Search by words: titles as people type them, words for what is not stocked, synonyms, and speed.

The synonyms, translations and absent words are model-written. Of them, only "crisps" and "Hafermilch" were in sight
when the thresholds were chosen.
"""

import csv
import random
import re
import string
from collections.abc import Callable

import tantivy
from common import data, indexed, mean_ms, report, run_parts
from interfaces import served
from padding import padded

from packlens import Catalog

SETS = ("spirits", "snacks", "drinks")
_MOST = 150  # Titles of a set.
_HAN = "\u4e00-\u9fff"
SYNONYMS = {
    "snacks/catalog": "crisps, Maischips, chips de pommes de terre, ポテトチップス, aardappelchips, patatine",
    "spirits/catalog": "hard liquor, 波本威士忌, бурбон, 위스키, 龙舌兰酒, водка, Branntwein",
    "drinks/catalog": "bottled water, Milch, thé vert, cola, iced tea, jugo, sports drink, leche",
    "cartons/packshots": "Hafermilch, Orangensaft, lait, zumo de manzana, йогурт, 豆奶, crème fraîche, pamplemousse",
}
ABSENT = (
    "lawn mower, winter tyres, hdmi cable, Regenschirm, tennis racket, pillow, screwdriver, umbrella stand, 自行车, "
    "ботинки, jkhkjh, xxyyzz qq, fnord, wrzlbrmft, aaaaaa, qpwoeiru, 9999999, lorem ipsum, mortgage rates, violin"
)


def titles(name: str) -> dict[str, str]:
    with data(name, "catalog.csv").open(encoding="utf-8") as file:
        return {row["id"]: row["title"] for row in csv.DictReader(file)}


def tokens(text: str) -> list[str]:
    """Independent of the engine's own: runs of letters and digits, and single Chinese characters."""
    return re.findall(rf"[{_HAN}]|[^\W{_HAN}]+", text.casefold())


def reordered(title: str, rng: random.Random) -> str:
    parts = title.split()
    if len(parts) == 1 and re.search(f"[{_HAN}]", title):
        return f"{title[len(title) // 2 :]} {title[: len(title) // 2]}"
    return " ".join(rng.sample(parts, len(parts)))


def cut_short(title: str, _: random.Random) -> str:
    return title[: max(2, round(0.7 * len(title)))]


def with_typo(title: str, rng: random.Random) -> str:
    """A letter dropped, added, replaced or swapped with the next, in a run of four or more."""
    places = [p for run in re.finditer(r"[^\W\d]{4,}", title) for p in range(run.start(), run.end() - 1)]
    if not places:
        return title
    at = rng.choice(places)
    other = chr(rng.randrange(0x4E00, 0x9FA5)) if title[at] >= "\u4e00" else rng.choice(string.ascii_lowercase)
    this, following = title[at : at + 2]
    return (
        title[:at]
        + rng.choice([following, other + this + following, other + following, following + this])
        + title[at + 2 :]
    )


def bm25(known: dict[str, str]) -> Callable[[str], str]:
    schema = tantivy.SchemaBuilder().add_text_field("id", stored=True).add_text_field("t", tokenizer_name="whitespace")
    index = tantivy.Index(schema.build())
    with index.writer(num_threads=1) as writer:
        for name, title in known.items():
            writer.add_document(tantivy.Document(id=name, t=" ".join(tokens(title))))
    index.reload()

    def first(text: str) -> str:
        terms = [(tantivy.Occur.Should, tantivy.Query.term_query(index.schema, "t", token)) for token in tokens(text)]
        hits = index.searcher().search(tantivy.Query.boolean_query(terms), 1).hits
        return index.searcher().doc(hits[0][1])["id"][0] if hits else ""

    return first


def is_right(found: str, meant: str) -> bool:
    """Whether a title has all the words meant, of which the last may be unfinished."""
    *whole, last = tokens(meant)
    return set(whole) <= set(tokens(found)) and any(token.startswith(last) for token in tokens(found))


def own_titles() -> None:
    kinds = {"whole": lambda title, _: title, "reordered": reordered, "cut short": cut_short, "one typo": with_typo}
    for name in SETS:
        known, rng = titles(name), random.Random(1)
        plain, chosen = bm25(known), rng.sample(list(known.values()), min(_MOST, len(known)))
        with Catalog.open(indexed(f"{name}/catalog")) as catalog:
            for kind, change in kinds.items():
                ours = theirs = 0
                for title in chosen:
                    text = change(title, rng)
                    meant = text if change is cut_short else title
                    ours += any(is_right(hit.title, meant) for hit in catalog.search(text=text, top=1).results)
                    theirs += is_right(known.get(plain(text), ""), meant)
                share = 100 / len(chosen)
                report(f"{name}, {kind}: right first, %", packlens=ours * share, bm25=theirs * share, n=len(chosen))


def foreign_titles() -> None:
    for asked, stocked in (("snacks", "spirits"), ("spirits", "snacks")):
        with Catalog.open(indexed(f"{stocked}/catalog")) as catalog:
            verdicts = [catalog.search(text=title).verdict for title in titles(asked).values()]
        report(f"{asked} against {stocked}: none, %", share=100 * verdicts.count("none") / len(verdicts))


def meanings() -> None:
    for table, synonyms in SYNONYMS.items():
        with Catalog.open(indexed(table)) as catalog:
            found = {text: catalog.search(text=text, top=1).results for text in synonyms.split(", ")}
            wrong = [text for text in ABSENT.split(", ") if catalog.search(text=text).verdict != "none"]
        firsts = {text: hits[0].title if hits else None for text, hits in found.items()}
        report(f"{table}: synonyms' first results, and absent words that found something", **firsts, absent=wrong)


def speed() -> None:
    texts = ("oat milk", "juice", "brand7 juice", "Hafermilch", "yoghrut vanila", "p54321", "xqzv tractor")
    for photos in (964, 100_864):
        with served(padded(photos, 1)) as site:
            for text in texts:
                ms = mean_ms({"ms": lambda text: site.search(text=text)}, [text] * 20, [text] * 2)
                report(f"words over HTTP at {photos - 864:,} made-up products: {text}", **ms)


if __name__ == "__main__":
    run_parts([own_titles, foreign_titles, meanings, speed])
