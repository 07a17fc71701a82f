"""Products whose label, or whose look, belongs to another category."""

import functools
import re
from collections import Counter, defaultdict
from collections.abc import Container, Iterator, Mapping, Sequence

from rapidfuzz import fuzz, process

from packlens.audit.findings import Finding
from packlens.audit.inventory import Item
from packlens.audit.label import is_word, tokens
from packlens.indexer.store.products import within

_MOSTLY = 0.6
_NEAR_FROM, _LEAD = 0.45, 0.25  # Cosines.
_SAME_WORD = 90  # As "whisky" and "whiskey" are.
_SAMPLE = 200


def wrong_categories(items: Sequence[Item]) -> Iterator[Finding]:
    """A product is safe if its label or title names its own category."""
    members = defaultdict(list)
    for item in items:
        if item.category:
            members[item.category].append(item)
    markers = _markers(members)

    @functools.cache
    def excludes(other: str, own: str) -> bool:
        """A bourbon filed as whiskey contradicts nothing: most bourbons say that they are whiskey."""
        some = members[other][:_SAMPLE]
        is_broader = _names(own, _naming(other)) or sum(_claims(item, own) for item in some) >= _MOSTLY * len(some)
        return not (is_broader or within(own, [other]) or within(other, [own]))

    for own, filed in members.items():
        for item in (item for item in filed if not _claims(item, own)):
            named = (markers[t] for t in item.name + item.label.terms if t in markers and t not in _naming(own))
            near = _nearest_categories(item, members) if len(filed) > 1 else []
            if other := next((category for category in named if excludes(category, own)), ""):
                said = f"its label or title says '{other}'"
            elif near and all(excludes(category, own) for category in near):
                said = f"it looks like the products in '{near[0]}'"
            else:
                continue
            yield Finding.of("wrong-category", {item.id: item.image}, f"The category is '{own}', but {said}.")


def _nearest_categories(item: Item, known: Container[str]) -> list[str]:
    """Of the product that looks most like it, and of all that look nearly as much so."""
    near = [(other.category, cosine) for other, cosine in item.look_alikes().items() if other.category in known]
    return [category for category, cosine in near if near[0][1] >= _NEAR_FROM and cosine >= near[0][1] - _LEAD]


def _markers(members: Mapping[str, Sequence[Item]]) -> dict[str, str]:
    """Each word of a category's name that is mostly found on products of that category, with the category."""
    known = {term for category in members for term in _naming(category)}
    found_in = defaultdict[str, Counter[str]](Counter)
    for category, items in members.items():
        for term in (term for item in items for term in known.intersection(item.name + item.label.terms)):
            found_in[term][category] += 1
    commonest = {term: counts.most_common(1)[0] for term, counts in found_in.items()}
    return {
        term: category
        for term, (category, count) in commonest.items()
        if term in _naming(category) and count >= max(2, _MOSTLY * found_in[term].total())
    }


def _claims(item: Item, category: str) -> bool:
    return _names(category, item.name + item.label.terms)


def _names(category: str, terms: Sequence[str]) -> bool:
    """Whether these terms hold all of a category's name, perhaps run together."""
    text, naming = "".join(terms), _naming(category)
    found = (t in text or process.extractOne(t, terms, scorer=fuzz.ratio, score_cutoff=_SAME_WORD) for t in naming)
    return bool(naming) and all(found)


@functools.lru_cache(maxsize=4096)
def _naming(category: str) -> tuple[str, ...]:
    """The words of the last part of its path. Labels say 'gin' where shops say 'Gins'."""
    return tuple(term.removesuffix("s") for term in tokens(re.split("[>/]", category)[-1]) if is_word(term))
