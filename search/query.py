"""What is asked."""

from dataclasses import dataclass, field

from packlens import photos
from packlens.errors import InvalidError
from packlens.records import Box, Filters


@dataclass(frozen=True)
class Query:
    """A photo, words or both; or else the id of a product that the results are to be `like`.

    `all` asks for every product in the photo, and `explain` for each result's evidence. `match_from` is the
    confidence from which the verdict is `match`, where it is not the default.
    """

    photo: photos.PhotoSource | None = None
    text: str = ""
    like: str | None = None
    crop: Box | None = None
    top: int = 10
    filters: Filters = field(default_factory=Filters)
    all: bool = False
    explain: bool = False
    match_from: float | None = None

    def __post_init__(self) -> None:
        if (self.like is None) == (self.photo is None and not self.text):
            raise InvalidError("Search by a photo, by words, by both, or else for products like one product.")
        if self.all and self.photo is None:
            raise InvalidError("Only a photo can be searched for all of its products.")
        if self.explain and self.photo is None:
            raise InvalidError("Only a search by a photo can be explained.")
        if self.match_from is not None and not 0 < self.match_from <= 1:
            raise InvalidError("`match_from` is a chance above 0 and at most 1, such as 0.9.")
        if self.top < 1:
            raise InvalidError("Ask for at least one result.")
