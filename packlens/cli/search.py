"""`search`."""

import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import click

from packlens.cli import common
from packlens.errors import PhotoError
from packlens.records import Box

if TYPE_CHECKING:
    from packlens.catalog import Catalog
    from packlens.search.answer import Hit, SearchResult


def crop_box(text: str) -> Box:
    try:
        left, top, right, bottom = map(float, text.split(","))
    except ValueError:
        raise ValueError("write it as LEFT,TOP,RIGHT,BOTTOM, such as 0.2,0,0.8,1") from None
    return left, top, right, bottom


@common.command("search")
@click.argument("photos", nargs=-1, metavar="[PHOTO]...")
@click.option("--text", default="", metavar="WORDS", help="Words to search for, alone or with each photo.")
@click.option("--like", metavar="ID", help="Find products like this one.")
@click.option("--crop", type=crop_box, metavar="L,T,R,B", help="Search a box, in fractions of the photo.")
@click.option("--top", default=10, type=click.IntRange(1), show_default=True)
@click.option("--category", metavar="NAME")
@click.option("--brand", metavar="NAME")
@click.option("--min-price", type=common.price, metavar="AMOUNT")
@click.option("--max-price", type=common.price, metavar="AMOUNT")
@common.pairs("--attribute", "attributes", metavar="NAME=VALUE", help="Only products with this attribute.")
def search(catalog: "Catalog", as_json: bool, photos: tuple[str, ...], **query: Any) -> None:
    """Find the product in each photo, or search by words."""
    if (query["like"] is None) == (not photos and not query["text"].strip()):
        raise click.UsageError("Give photos, --text or both; or else --like.")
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
    if result.verdict == "match":
        headline = f"match: {names[result.results[0].id]}" + (f" (barcode {result.barcode})" if result.barcode else "")
    elif result.verdict == "choose":
        options = (names.get(c.id, c.id) + (f" [{' '.join(c.words)}]" if c.words else "") for c in result.choices)
        headline = f"choose: {' or '.join(options)}?"
    else:
        headline = "none: not in this catalog" if result.verdict else f"{len(result.results)} results"
    lines = [f"{photo}: {headline}" if photo else headline]
    if result.words:
        words = sorted(result.words, key=lambda word: -word.weight)
        lines.append("  Words: " + ", ".join(f"{word.text} {word.weight:.2f}" for word in words))
    sections = [_section("Nearest", result.results), _section(f"In {result.category}", result.same_category)]
    first, second = sections[::-1] if result.category_sure and result.verdict != "match" else sections
    return lines + first + second


def _section(heading: str, hits: Sequence["Hit"]) -> list[str]:
    rows = [
        f"    {hit.score:6.3f}  "
        + "  ".join(filter(None, [hit.id, hit.title, f"{hit.price or ''} {hit.currency}".strip()]))
        for hit in hits
    ]
    return [f"  {heading}:", *rows] if rows else []
