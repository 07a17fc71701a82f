"""The plain text of a shop's HTML description."""

import html
import re

_HIDDEN = re.compile(r"(?is)<(script|style)\b.*?(?:</\1\s*>|$)|<!--.*?(?:-->|$)")
_INLINE = re.compile(r"(?i)</?(?:a|b|i|u|em|strong|span|sup|sub)\b[^<>]*>")
_TAG = re.compile(r"</?[a-zA-Z][^<>]*>")


def plain_text(markup: str) -> str:
    """The words that a browser would show, on one line. This is no sanitiser: escape the result."""
    return " ".join(html.unescape(_TAG.sub(" ", _INLINE.sub("", _HIDDEN.sub("", markup)))).split())
