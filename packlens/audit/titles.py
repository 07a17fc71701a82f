"""Products whose label says something other than their title."""

import functools
import math
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence

from packlens.audit.findings import Finding
from packlens.audit.inventory import Item
from packlens.audit.label import Label
from packlens.audit.meanings import Meanings

_RIVALS_PER_TERM = 50  # A term that more titles have suggests none of them.
_USUAL_FROM = 0.02  # Of the labels: such a word as "straight" or "ml" names nothing.
_KIN_FROM = 0.45  # The cosine of packs of one brand.
_TITLES_ARE_PRINTED = 0.8  # Of the products. With fewer, the titles are translations or file names.
# In log-odds. Chosen on faults planted in a shop of 498 spirits, and on its true titles.
_ABSENCE, _PRESENCE, _FULL_FIT = 4.0, 3.0, 12.0
_SWAPPED = 1.7  # Times the logarithm of the products: among more of them, more pairs fit by chance.
_MISFIT_BELOW, _FITS_FROM = 0.35, 0.58  # Of `Meanings.fit`. Nine in ten strangers' titles fit by less than 0.3.


class Vocabulary:
    """What a catalog's own labels say of each term: how often it is read where a title has it, and elsewhere."""

    def __init__(self, items: Sequence[Item]) -> None:
        self.items = frozenset(items)
        self.titled = defaultdict[str, list[Item]](list)
        for item in items:
            for term in item.name:
                self.titled[term].append(item)
        self._read = Counter(term for item in items for term in item.name if item.label.shows(term))
        self._stray = Counter(term for item in items for term in item.label.terms if not item.title_has(term))
        single = [self._read[term] for term, having in self.titled.items() if len(having) == 1]
        self._unseen_rate = (sum(single) + 0.5) / (len(single) + 1)
        usual = (term for term, count in self._stray.most_common(200) if count >= max(3, _USUAL_FROM * len(items)))
        self._usual = Label(tuple(usual))
        self.is_particular = functools.cache(lambda term: len(term.encode()) > 2 and not self._usual.shows(term))
        self.kin = functools.cache(
            lambda item: [other for other, cos in item.look_alikes().items() if cos >= _KIN_FROM]
        )

    def support(self, terms: Collection[str], item: Item) -> float:
        """The log-odds that a label gives for these terms being in its title. The item itself is left out."""
        odds = 0.0
        for term in terms:
            shown, own = item.label.shows(term), term in item.name
            titles = len(self.titled.get(term, ())) - own
            titled = min(0.95, (self._read[term] - (own and shown) + self._unseen_rate) / (titles + 1))
            stray = (self._stray[term] + 0.5) / (len(self.items) - titles + 1)
            if shown:  # A brand prints some words on all its labels.
                kin = [other.label.shows(term) for other in self.kin(item) if term not in other.name]
                stray = max(stray, sum(kin) / (len(kin) + 1))
            stray = min(stray, titled)
            odds += math.log(titled / stray if shown else (1 - titled) / (1 - stray))
        return odds

    def lead(self, item: Item, rival: Item) -> tuple[float, float]:
        """What a label gives against the words that only its own title has, and for those of only the rival's."""
        own, other = set(item.name) - set(rival.name), set(rival.name) - set(item.name)
        return -self.support(own, item), self.support(other, item)

    def names(self, label: Label, item: Item) -> bool:
        """Whether a label has any word that is particular to a title."""
        return any(map(label.shows, filter(self.is_particular, item.name)))


def wrong_titles(items: Sequence[Item]) -> Iterator[Finding]:
    titled = [item for item in items if item.name]
    vocabulary, meanings = Vocabulary([item for item in titled if item.label.terms]), Meanings(titled)
    named = {item for item in vocabulary.items if vocabulary.names(item.label, item)}
    are_printed = len(named) >= _TITLES_ARE_PRINTED * len(vocabulary.items)
    for item in titled:
        fit = meanings.fit(item, item)
        is_doubtful = item not in named and (fit is None or fit < _FITS_FROM)
        if item.label.terms and (rival := _better_title(item, vocabulary, meanings)):
            said = f"the label reads like '{rival.title}'"
        elif is_doubtful and are_printed and (foreign := _foreign_print(item, vocabulary)):
            said = f"the label says '{' '.join(foreign[:6])}'"
        elif is_doubtful and fit is not None and fit < _MISFIT_BELOW:
            said = "the photo shows something else"
        else:
            continue
        yield Finding.of("wrong-title", {item.id: item.image}, f"The title is '{item.title}', but {said}.")


def _better_title(item: Item, vocabulary: Vocabulary, meanings: Meanings) -> Item | None:
    """The label lacks words that would have been read and has the rival's, or the two titles are better swapped."""
    suggested = (vocabulary.titled.get(term, []) for term in item.label.terms + item.name)
    rivals = [rival for some in suggested if len(some) <= _RIVALS_PER_TERM for rival in some]
    leads = {}
    for rival in filter(vocabulary.items.__contains__, dict.fromkeys([*rivals, *item.look_alikes()])):
        absence, presence = vocabulary.lead(item, rival)
        lead = absence + presence + _FULL_FIT * meanings.gain(item, rival)
        if lead <= 0:
            continue
        its_lead = sum(vocabulary.lead(rival, item)) + _FULL_FIT * meanings.gain(rival, item)
        if its_lead > 0 and lead + its_lead >= _SWAPPED * math.log(max(10, len(vocabulary.items))):
            leads[rival] = True, lead + its_lead
        elif absence >= _ABSENCE and presence >= _PRESENCE and vocabulary.names(item.label, rival):
            leads[rival] = False, lead
    return max(leads, key=leads.__getitem__, default=None)


def _foreign_print(item: Item, vocabulary: Vocabulary) -> list[str]:
    """The label's particular words that are large, or in the titles of packs like it.

    None if its title is much like that of the pack that looks most like it: then only the reader failed.
    """
    kin, own = vocabulary.kin(item), set(filter(vocabulary.is_particular, item.name))
    if not own or any(3 * len(own.intersection(other.name)) >= len(own) for other in kin[:1]):
        return []
    borrowed = (term for other in kin[:3] for term in other.name if item.label.shows(term))
    found = dict.fromkeys([*item.label.headline, *borrowed])
    return [term for term in found if vocabulary.is_particular(term) and not item.title_has(term)]
