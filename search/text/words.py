"""Splits a text into the words under which it is indexed and searched, in any script."""

import itertools
import unicodedata
from dataclasses import dataclass
from typing import Literal

import regex
import tantivy

from packlens.search.text import quantities

_MAX_LETTERS = 40
_SHORTEST_ENDING, _SHORTEST_STEM = 4, 3
_SPACELESS = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}ー]"
_LETTERS = rf"[[\p{{L}}\p{{M}}]--{_SPACELESS}]+"
_WORD = regex.compile(
    rf"(?P<number>{quantities.NUMBER})(?:[ \-]?(?P<unit>{quantities.UNIT}))?"
    rf"|(?P<run>{_SPACELESS}+)|{_LETTERS}(?:'{_LETTERS})*",
    regex.VERSION1,
)
# In other scripts a mark is a vowel or makes another letter.
_ACCENTS = regex.compile(r"(?<=[\p{Latin}\p{Greek}\p{Cyrillic}\p{Arabic}\p{Hebrew}ـ])\p{Mn}+|\p{Cf}|\p{Cs}")
_SIGNS = str.maketrans(dict.fromkeys("’‘`´ʼ", "'") | dict.fromkeys("™®©", " "))
_DIGIT = regex.compile(r"[\d--[0-9]]", regex.VERSION1)
# For letters such as ø, ł and æ, which Unicode does not take apart.
_FOLDING = tantivy.TextAnalyzerBuilder(tantivy.Tokenizer.whitespace()).filter(tantivy.Filter.ascii_fold()).build()


@dataclass(frozen=True)
class Word:
    """A script without spaces gives each "character" and each "pair" of them. `parts` also find this word."""

    text: str
    kind: Literal["letters", "number", "quantity", "character", "pair"]
    parts: tuple[str, ...] = ()


def plain(text: str) -> str:
    """Without case, accents, special widths or extra spaces."""
    if text.isascii():
        return " ".join(text.lower().replace("`", "'").split())
    bare = _ACCENTS.sub("", unicodedata.normalize("NFKD", text.translate(_SIGNS)).casefold())
    bare = _DIGIT.sub(lambda digit: str(unicodedata.digit(digit[0], 0)), unicodedata.normalize("NFC", bare))
    return " ".join(_FOLDING.analyze(bare)).lower()


def words(text: str) -> list[Word]:
    found = []
    for match in _WORD.finditer(plain(text)):
        amount, unit, run = match.group("number", "unit", "run")
        if unit:
            found.append(Word(quantities.quantity(amount, unit), "quantity", (quantities.number(amount), unit)))
        elif amount:
            found.append(Word(quantities.number(amount)[:_MAX_LETTERS], "number"))
        elif run:
            found += [Word(character, "character") for character in run]
            found += [Word(first + second, "pair") for first, second in itertools.pairwise(run)]
        else:
            pieces = match[0][:_MAX_LETTERS].split("'")
            found.append(Word("".join(pieces), "letters", tuple(pieces) if len(pieces) > 1 else ()))
    return found


def compounds(found: list[Word]) -> list[str]:
    """Words' endings and neighbours run together: "juice" finds "Apelsinjuice", and "redbull" finds "Red Bull"."""
    texts = [word.text for word in found if word.kind == "letters"]
    endings = [text[start:] for text in texts for start in range(_SHORTEST_STEM, len(text) - _SHORTEST_ENDING + 1)]
    return [*endings, *map("".join, itertools.pairwise(texts))]
