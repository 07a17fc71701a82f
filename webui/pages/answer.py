"""What a shopper's page makes of a search's result."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from flask_babel import _

from packlens.search.answer import MAX_CHOICES, Choice, Hit, Region, SearchResult, Unstocked
from packlens.webui.schemas.shopper import MAX_TOP

PAGE = 12
LAST_PAGE = MAX_TOP // PAGE


@dataclass(frozen=True)
class Answer:
    """`kind` is the verdict on a photo, or "hidden" by a filter, "nothing" for words, or a plain "list".

    `shelf` is one page of the ranked products under it, all in `category` unless that is empty.
    """

    kind: Literal["match", "choose", "none", "hidden", "nothing", "list"]
    headline: str
    result: SearchResult | None = None
    choices: Sequence[tuple[Hit, tuple[str, ...]]] = ()
    category: str = ""
    shelf: Sequence[Hit] = ()
    page: int = 1
    more: bool = False


def of_list(result: SearchResult, page: int, words: str, like: str) -> Answer:
    """For a search by `words`, or for products like the one of that name."""
    if result.verdict == "none" and not result.hidden:
        return Answer("nothing", _("Nothing matches “%(words)s”", words=words), result)
    headline = _("Similar to %(name)s", name=like) if like else _("Results for “%(words)s”", words=words)
    return Answer("list", headline, result, (), "", *_paged(result.results, page))


def of_photo(result: SearchResult, page: int) -> Answer:
    by_category = bool(result.same_category) and (result.category_sure or result.verdict != "none")
    category, hits = (result.category or "", result.same_category) if by_category else ("", result.results)
    by_id = {hit.id: hit for hit in result.results}
    choices = [(by_id[choice.id], choice.words) for choice in result.choices if choice.id in by_id]
    if result.verdict == "choose" and choices:
        return Answer(
            "choose", _question(result.unstocked, len(choices)), result, choices, category, *_paged(hits, page)
        )
    if result.hidden:
        return Answer("hidden", _("A filter hides this product"), result, (), category, *_paged(hits, page))
    if result.verdict == "match":
        found = result.results[0]
        others = [hit for hit in hits if hit.id != found.id]
        return Answer("match", found.title or found.id, result, (), category, *_paged(others, page))
    headline = _("This looks like %(category)s", category=category) if category else _("Not in this catalog")
    return Answer("none", headline, result, (), category, *_paged(hits, page))


def of_region(region: Region) -> Answer:
    choices = tuple(Choice(hit.id, ()) for hit in region.results[:MAX_CHOICES])
    answer = of_photo(SearchResult(region.verdict, region.confidence, results=region.results, choices=choices), 1)
    return dataclasses.replace(answer, shelf=()) if answer.choices else answer


def _question(lacked: Unstocked | None, choices: int) -> str:
    if lacked and lacked.seen:
        return _("We don’t have the %(seen)s. We have the %(stocked)s.", seen=lacked.seen, stocked=lacked.stocked)
    if lacked:
        return _("We don’t seem to have this very one")
    return _("Which of these is it?") if choices > 1 else _("Is it this one?")


def _paged(hits: Sequence[Hit], page: int) -> tuple[Sequence[Hit], int, bool]:
    return hits[(page - 1) * PAGE : page * PAGE], page, len(hits) > page * PAGE and page < LAST_PAGE
