"""The library's messages speak of commands and their flags. This says the same of the site's pages and fields."""

import re

_FIELDS = {
    "column": "Columns",
    "source": "Source",
    "folders": "Folders",
    "encoding": "Encoding",
    "link": "Link",
    "currency": "Currency",
    "backbone": "Backbone",
    "reader": "Reader",
    "skip-copies": "Leave out copies of catalog photos",
    "prune": "Withdraw products that this source no longer lists",
    "whole": "Import it although it seems cut off",
}
_VALUE = r"(?:(?:[A-Za-z_]+=\S*[^\s.,]|[A-Z]{3,}|product|category)\b)"
_PHRASES = [
    (r"(?:(?<=: )|`)packlens reindex(?: --\w+ [A-Z]+)*`?", "Re-index, on the Model page"),
    (r"(?:(?<=: )|`)packlens train`?", "Train, on the Model page"),
    (r"(?:(?<=: )|`)packlens index(?: SOURCE)?`?", "the Import page"),
    (r"(?<=: )packlens withdrawn", "Withdrawn products, on the Products page"),
    (r"\bQUERIES\b", "labelled test photos"),
    (rf"(?<![\w-])--({'|'.join(_FIELDS)})\b(?: ({_VALUE}))?", lambda flag: _field(flag[1], flag[2])),
]


def for_the_site(message: str) -> str:
    for pattern, said in _PHRASES:
        message = re.sub(pattern, said, message)  # type: ignore[call-overload]
    return message


def _field(flag: str, value: str | None) -> str:
    label = f"“{_FIELDS[flag]}”"
    return f"{value} under {label}" if value and not value.isupper() else label
