"""Photos that are of no use by themselves: placeholders, tiny ones and unreadable ones."""

import re
from collections.abc import Iterator

from packlens.audit.appearance import Appearance
from packlens.audit.findings import Finding
from packlens.audit.inventory import Inventory, Picture
from packlens.audit.label import is_word

_TINY_BELOW = 150  # Pixels. Packshots of 172 still search well.
_BLANK_BELOW, _DIM_BELOW = 8, 50  # Grey levels.
_BLURRED_BELOW = 1.75  # Real packshots measure over 2, and under 1.65 once blurred by a hundredth of their size.
_FLAT_FROM = 0.5
_UNRELATED_FROM = 3
_MOSTLY = 0.9
# In English, German, French, Spanish, Italian, Portuguese, Dutch, Swedish and Chinese. Readers lose spaces.
_PICTURE = "(image[nm]?s?|photos?|pictures?|previews?|bild|foto|immagine|afbeelding)"
_EXCUSES = (
    *("placeholder", "coming soon", "暂无 无图", "片暂 暂缺"),
    f"(no|kein|pas de?|sin|sem|geen|ingen|nessuna|awaiting|missing) (product)? {_PICTURE}",
    f"{_PICTURE} (is|currently)? (unavailable|not available|not found|missing|folgt|saknas|(no|non|in) dispon)",
)
_EXCUSE = re.compile("|".join(rf"\b{excuse.replace(' ', ' ?')}" for excuse in _EXCUSES))


def _placeholder_cause(picture: Picture, looks: Appearance) -> str:
    """Empty for a real photo."""
    if len(picture.label.terms) <= 8 and _EXCUSE.search(" ".join(picture.label.terms)):
        return f"The picture says '{' '.join(picture.label.terms)}'."
    if looks.contrast < _BLANK_BELOW:
        return "The picture is blank."
    if looks.flat >= _FLAT_FROM and len(picture.label.terms) <= 4:
        return "The picture is a plain grey drawing."
    if len({item.family for item in picture.owners}) >= _UNRELATED_FROM and _are_unrelated(picture):
        return f"The picture stands in for {len(picture.owners)} products that have nothing in common."
    return ""


def _are_unrelated(picture: Picture) -> bool:
    names = [set(filter(is_word, item.name)) for item in picture.owners]
    return all(names) and not set.intersection(*names) and not any(map(picture.label.shows, set.union(*names)))


def picture_findings(inventory: Inventory) -> Iterator[tuple[Picture, Finding]]:
    """At most one for each picture."""
    worded = sum(bool(picture.label.terms) for picture in inventory.pictures) >= _MOSTLY * len(inventory.pictures)
    for picture in inventory.pictures:
        if fault := _fault(picture, worded):
            yield picture, Finding.of(fault[0], {item.id: picture.hash for item in picture.owners}, fault[1])


def _fault(picture: Picture, catalog_has_print: bool) -> tuple[str, str] | None:
    looks = picture.appearance
    if not looks:
        return "unreadable", "The stored file is damaged."
    if cause := _placeholder_cause(picture, looks):
        return "placeholder", cause
    if looks.side < _TINY_BELOW:
        return "tiny", f"The product spans {looks.side} pixels."
    if looks.contrast < _DIM_BELOW:
        return "unreadable", "The photo is too dark or too pale."
    if looks.sharpness < _BLURRED_BELOW:
        return "unreadable", "The photo is blurred."
    if catalog_has_print and not any(item.label.terms for item in picture.owners):
        return "unreadable", "No word could be read on it, unlike on the catalog's other products."
    return None
