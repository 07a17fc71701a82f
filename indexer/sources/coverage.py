"""What a source has columns for. It says nothing of the rest, so importing it leaves the rest alone."""

from dataclasses import dataclass, field

from packlens.records import Listing


@dataclass(frozen=True)
class Coverage:
    """The fields and attributes in which a blank means "none".

    With `guessed`, the text is made up from file names, and only good for a product that is new.
    """

    fields: frozenset[str] = frozenset()
    attributes: frozenset[str] = frozenset()
    guessed: bool = False


@dataclass(frozen=True)
class PartialListing(Listing):
    """A listing that, unlike a shop's export, does not hold all there is to say of its products."""

    coverage: Coverage = field(default_factory=Coverage)
