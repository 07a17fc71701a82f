"""What an audit reports."""

from dataclasses import dataclass
from typing import Any

from packlens.records import as_json

KINDS = {
    "duplicate-barcode": "Products with the same barcode",
    "placeholder": "Placeholders in place of a photo",
    "shared-photo": "Products with the same photo",
    "wrong-title": "Labels that contradict their title",
    "wrong-category": "Labels that contradict their category",
    "indistinguishable": "Products that cannot be told apart",
    "unreadable": "Photos that cannot be read",
    "tiny": "Tiny photos",
}
"""Each kind's heading, in the order of an audit's findings."""

ADVICE = {
    "duplicate-barcode": "Correct the barcode that is wrong. If these are one product, keep only one of them.",
    "placeholder": "Replace the picture with a photo of the product.",
    "shared-photo": "Give each product its own photo. If they are forms of one product, give them one group.",
    "wrong-title": "Look at the photo, then correct the title or replace the photo.",
    "wrong-category": "Look at the photo, then correct the category or replace the photo.",
    "indistinguishable": "Add photos that show the difference. If they are forms of one product, give them one group.",
    "unreadable": "Replace it with a sharp, well-lit photo of the front of the pack.",
    "tiny": "Replace it with a larger photo, in which the product is at least 500 pixels tall or wide.",
}


@dataclass(frozen=True)
class Finding:
    """`detail` says what was seen, and `advice` what to do.

    `images` has a photo's hash for each of the `products`, or "" for one without photos. It may be a private one's.
    """

    kind: str
    products: tuple[str, ...]
    advice: str
    detail: str
    images: tuple[str, ...]

    @classmethod
    def of(cls, kind: str, images_by_id: dict[str, str], detail: str) -> "Finding":
        return cls(kind, tuple(images_by_id), ADVICE[kind], detail, tuple(images_by_id.values()))


@dataclass(frozen=True)
class Audit:
    """`products` and `photos` count what was examined."""

    products: int
    photos: int
    findings: tuple[Finding, ...]

    def to_json(self) -> dict[str, Any]:
        return as_json(self)
