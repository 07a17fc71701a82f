"""How common each piece of a term is in a catalog, and the vector that stands for a photo's print."""

import functools
import hashlib
import zlib
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field

import numpy as np

WIDTH = 256  # Of a print vector. Twice as many gain nothing on development photos.
_FULL = 5  # Rare pieces, from which on a vector nears its full length. One or two may be chance.
_SLOTS = 1 << 18


@dataclass(frozen=True, eq=False)
class Lexicon:
    """`counts` has, by hash, the number of products with a piece of a term; its first is that of all.

    A sample of a catalog tells how common a piece is as well as the whole would, and a piece that it lacks is rare.
    """

    counts: np.ndarray = field(default_factory=lambda: np.zeros(_SLOTS, "<u2"))

    @classmethod
    def of(cls, products: Iterable[Collection[str]]) -> "Lexicon":
        """From the terms of each product's name and labels."""
        counts = np.zeros(_SLOTS, "<u2")
        for terms in products:
            counts[[0, *{_slot(piece) for term in terms for piece in _pieces(term)}]] += 1
        return cls(counts)

    def vector(self, weights: Mapping[str, float]) -> np.ndarray:
        """(WIDTH,), shorter than 1, and the shorter the less the terms say. Misread terms keep most of their pieces."""
        pieces = {piece: weights[term] for term in sorted(weights, key=weights.__getitem__) for piece in _pieces(term)}
        directions = np.array([_direction(piece) for piece in pieces], np.float32).reshape(-1, WIDTH)
        total = (self._rarity(pieces) * list(pieces.values())) @ directions
        return total / np.sqrt(total @ total + _FULL)

    def _rarity(self, keys: Iterable[str]) -> np.ndarray:
        everything = self.counts[0] + 1.0
        return np.log(everything / (self.counts[list(map(_slot, keys))] + 0.5)) / np.log(2 * everything)


def _pieces(term: str) -> list[str]:
    """A number whole; ideographs singly and in pairs; letters in threes."""
    sizes = [len(term)] if term[0].isdigit() else [1, 2] if term[0] >= "⺀" else [3]
    return [term[start : start + size] for size in sizes for start in range(len(term) - size + 1)]


def _slot(key: str) -> int:
    return 1 + zlib.crc32(key.encode()) % (_SLOTS - 1)


@functools.lru_cache(maxsize=1 << 14)
def _direction(piece: str) -> np.ndarray:
    """A unit vector of signs that depends on the piece alone, the same in every release."""
    bits = np.unpackbits(np.frombuffer(hashlib.shake_128(piece.encode()).digest(WIDTH // 8), np.uint8))
    return (bits.astype(np.float32) * 2 - 1) / WIDTH**0.5
