"""Holds the queries' labels against the catalog, so that one that matches nothing is never a silent miss."""

import dataclasses
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass

from packlens.errors import SourceError
from packlens.indexer.sources.queries import LabelledPhoto
from packlens.indexer.store.products import folded
from packlens.search.answer import Hit

_SHOWN = 5


@dataclass(frozen=True)
class Labels:
    """The queries as they will be judged, and what the user should know of how their labels were read."""

    queries: list[LabelledPhoto]
    warnings: tuple[str, ...]


def right_labels(query: LabelledPhoto) -> dict[str, tuple[str, ...]]:
    """By level, for the levels at which the query is labelled."""
    categories = (folded(query.category),) if query.category else ()
    return {level: labels for level, labels in (("product", query.products), ("category", categories)) if labels}


def is_right(hit: Hit, ids: Collection[str]) -> bool:
    """A result stands for all the variants of its product."""
    return any(form.id in ids for form in hit.variants) or hit.id in ids


def check(queries: Sequence[LabelledPhoto], categories_by_id: Mapping[str, str]) -> Labels:
    """A level at which no label matches is not scored. If that leaves nothing to score, it raises."""
    stocked = dict.fromkeys(map(folded, categories_by_id.values()))
    read = [_as_meant(query, categories_by_id, folded(query.category) in stocked) for query in queries]
    warnings = []
    if short := [(a.product, b.product) for a, b in zip(queries, read, strict=True) if "" != b.product != a.product]:
        warnings.append("Ids were read without their folders: '{}' as '{}'.".format(*short[0]))
    ids = {name: name in categories_by_id for query in read for name in query.products}
    categories = {query.category: folded(query.category) in stocked for query in read if query.category}
    if ids and not any(ids.values()):
        warnings.append(f"The catalog has none of the ids {_some(ids)}. Its ids are {_some(categories_by_id)}.")
        read = [dataclasses.replace(query, products=()) for query in read]
    elif unknown := [name for name, known in ids.items() if not known]:
        warnings.append(f"The catalog has no product with the id {_some(unknown)}. No result can be right for that id.")
    if categories and not any(categories.values()):
        own = _some(filter(None, categories_by_id.values()))
        instead = f"Its categories are {own}." if own else "Its products have no categories."
        warnings.append(f"The catalog has no such categories: {_some(categories)}. {instead}")
        read = [dataclasses.replace(query, category="") for query in read]
    elif unknown := [name for name, known in categories.items() if not known]:
        warnings.append(f"The catalog has no category {_some(unknown)}. No result can be right for that category.")
    if not (judged := [query for query in read if query.absent or right_labels(query)]):
        raise SourceError(" ".join([*warnings, _advice(categories, categories_by_id)]))
    if left_out := len(read) - len(judged):
        warnings.append(f"Left out for want of a label that can be scored: {left_out:,}.")
    return Labels(judged, tuple(warnings))


def _as_meant(query: LabelledPhoto, ids: Mapping[str, str], category_is_stocked: bool) -> LabelledPhoto:
    """An id may itself hold a bar, and a folder `category/product` may name a product whose id is plain."""
    given = (query.product,) if query.product in ids else query.products
    plain = (name.rpartition("/")[2] if query.link.row is None else name for name in given)
    products = tuple(name if name in ids or last not in ids else last for name, last in zip(given, plain, strict=True))
    if not query.absent:
        return dataclasses.replace(query, products=products)
    if found := [name for name in products if name in ids]:
        raise SourceError(f"{query}: is marked '{query.kind}', but the catalog has '{found[0]}'. Change one of them.")
    return dataclasses.replace(query, products=(), category=query.category if category_is_stocked else "")


def _advice(categories: Iterable[str], ids: Mapping[str, str]) -> str:
    if any(name in ids for name in categories):
        return "These labels are ids: add --folders product for a folder, or name a table's column id."
    return "Label the photos as the catalog does. If the shop lacks a product, write 'absent' in a column named kind."


def _some(names: Iterable[str]) -> str:
    distinct = list(dict.fromkeys(names))
    more = f" and {len(distinct) - _SHOWN:,} more" if len(distinct) > _SHOWN else ""
    return ", ".join(f"'{name}'" for name in distinct[:_SHOWN]) + more
