"""`search`."""

import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import click

from packlens.cli import common
from packlens.cli.products import price
from packlens.errors import PhotoError
from packlens.records import Box
from packlens.search.answer import MAX_CHOICES

if TYPE_CHECKING:
    from packlens.catalog import Catalog
    from packlens.search.answer import Hit, SearchResult


def crop_box(text: str) -> Box:
    try:
        left, top, right, bottom = map(float, text.split(","))
    except ValueError:
        raise ValueError("write it as LEFT,TOP,RIGHT,BOTTOM, such as 0.2,0,0.8,1") from None
    return left, top, right, bottom


def _attributes(context: click.Context, parameter: click.Parameter, pairs: tuple[str, ...]) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for name, equals, value in (pair.partition("=") for pair in pairs):
        if not name or not equals:
            raise click.BadParameter("write it as NAME=VALUE")
        found.setdefault(name.strip().casefold(), []).append(value)
    return found


@common.command("search")
@click.argument("photos", nargs=-1, metavar="[PHOTO]...")
@click.option("--text", default="", metavar="WORDS", help="Words to search for, alone or with each photo.")
@click.option("--like", metavar="ID", help="Find products like this one.")
@click.option("--crop", type=crop_box, metavar="L,T,R,B", help="Search a box, in fractions of the photo.")
@click.option("--all", is_flag=True, help="Find every product in the photo.")
@click.option("--explain", is_flag=True, help="Show the evidence for each result.")
@click.option("--match-from", type=click.FloatRange(0, 1, min_open=True), metavar="P", help="How sure a match must be.")
@click.option("--top", default=10, type=click.IntRange(1), show_default=True)
@click.option("--category", multiple=True, metavar="NAME", help="With its subcategories. Any number of times.")
@click.option("--brand", multiple=True, metavar="NAME", help="Any number of times.")
@click.option("--min-price", type=price, metavar="AMOUNT")
@click.option("--max-price", type=price, metavar="AMOUNT")
@click.option("--currency", metavar="CODE", help="Of the price bounds. By default the catalog's commonest.")
@click.option("--in-stock", flag_value=True, default=None, help="Leave out what is sold out.")
@click.option(
    "--attribute",
    "attributes",
    multiple=True,
    callback=_attributes,
    metavar="NAME=VALUE",
    help="Only products with this attribute. Several values of one name are alternatives.",
)
def search(catalog: "Catalog", as_json: bool, photos: tuple[str, ...], **query: Any) -> None:
    """Find the product in each photo, or search by words."""
    if (query["like"] is None) == (not photos and not query["text"].strip()):
        raise click.UsageError("Give photos, --text or both; or else --like.")
    for name in ("min_price", "max_price"):
        if query[name]:
            query[name], currency = query[name]
            query["currency"] = query["currency"] or (currency if len(currency) == 3 else None)
    failed = False
    for photo in photos or (None,):
        try:
            result = catalog.search(photo, **query)
        except PhotoError as error:
            failed = True
            common.present(as_json, {"photo": photo, "error": str(error)})
            common.say(f"Error: {error}", err=True)
        else:
            common.present(as_json, result.to_json(photo), *_lines(photo, result))
    sys.exit(1 if failed else 0)


def _lines(photo: str | None, result: "SearchResult") -> list[str]:
    names = {hit.id: hit.title or hit.id for hit in result.results}
    if result.verdict == "match" and not result.hidden:
        headline = f"match: {names[result.results[0].id]}" + (f" (barcode {result.barcode})" if result.barcode else "")
    elif lacked := result.unstocked:
        stocked = f"{names[result.results[0].id]} [{lacked.stocked}]"
        headline = f"choose: the catalog lacks {f'the {lacked.seen}' if lacked.seen else 'this one'}. It has {stocked}"
    elif result.verdict == "choose" and result.choices:
        options = (names.get(c.id, c.id) + (f" [{' '.join(c.words)}]" if c.words else "") for c in result.choices)
        headline = f"choose: {' or '.join(options)}?"
    elif result.hidden:
        headline = f"{result.verdict}: a filter hides " + ("the product in this photo" if photo else "all results")
    elif result.verdict:
        headline = "none: not in this catalog" if photo else "none: nothing matches these words"
    else:
        headline = f"{len(result.results)} results"
    lines = [f"{photo}: {headline}" if photo else headline]
    if result.words:
        lines.append("  Words: " + " ".join(word.text for word in result.words))
    sections = [_section("Nearest", result.results), _section(f"In {result.category}", result.same_category)]
    first, second = sections[::-1] if result.category_sure and result.verdict != "match" else sections
    lines += _section("Sold out. In stock instead", result.alternatives) + first + second
    for region in result.regions or ():
        box = ",".join(f"{edge:.0f}" for edge in region.box)
        shown = {"match": 1, "choose": MAX_CHOICES}.get(region.verdict or "", 0)
        lines += _section(f"At {box}, {region.verdict}", region.results[:shown]) or [f"  At {box}, none"]
    return lines + [line for hit in result.results[:MAX_CHOICES] for line in _evidence(hit)]


def _evidence(hit: "Hit") -> list[str]:
    facts = hit.evidence.titled() if hit.evidence else {}
    return [f"  Evidence for {hit.title or hit.id}:", *(f"    {k:<15}{v}" for k, v in facts.items())] if facts else []


def _section(heading: str, hits: Sequence["Hit"]) -> list[str]:
    return [f"  {heading}:", *(f"    {hit.score:6.3f}  {_offer(hit)}" for hit in hits)] if hits else []


def _offer(hit: "Hit") -> str:
    parts = [
        hit.id,
        hit.title,
        "" if hit.price is None else f"{hit.price} {hit.currency}".strip(),
        "" if hit.regular_price is None else f"(was {hit.regular_price})",
        "sold out" if hit.in_stock is False else "",
        f"+{len(hit.variants)} variants" if hit.variants else "",
    ]
    return "  ".join(filter(None, parts))
