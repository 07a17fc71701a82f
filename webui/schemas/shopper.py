"""What requests may hold. The API and the pages' forms are checked by the same schemas."""

import re
from collections.abc import Iterable
from decimal import Decimal
from typing import Any

from apiflask import Schema, fields, validators
from flask import request
from marshmallow import EXCLUDE, ValidationError, post_load

MAX_TOP = 500
_FRACTION = r"(?:0|1|[01]?\.[0-9]{1,20})"


def whole(pattern: str, error: str) -> validators.Regexp:
    return validators.Regexp(re.compile(f"^{pattern}$"), error=error)


def line(description: str, longest: int = 600, **options: Any) -> fields.String:
    checks = [validators.Length(max=longest), whole(r"[^\x00]*", "Holds a NUL character.")]
    return fields.String(validate=checks, metadata={"description": description}, **options)


def price(description: str, **options: Any) -> fields.String:
    check = whole(r"[0-9]{1,15}(?:\.[0-9]{1,6})?", "Write it as a number, such as 2.50.")
    return fields.String(validate=check, metadata={"description": description}, **options)


def pairs(description: str, **options: Any) -> fields.List:
    pair = fields.String(validate=whole(r"[^=\x00]+=[^\x00]*", "Write it as NAME=VALUE."))
    return fields.List(pair, validate=validators.Length(max=500), metadata={"description": description}, **options)


def mapping(written: Iterable[str]) -> dict[str, str]:
    """The names and values of a `pairs` field."""
    return {name.strip(): value.strip() for name, _, value in (pair.partition("=") for pair in written)}


class Query(Schema):
    """Loads as the keywords of `Catalog.search`."""

    text = line("Words to search for, alone or with the photo.", 500)
    like = line("The id of a product: finds similar ones. Takes no photo or text.")
    top = fields.Integer(load_default=10, validate=validators.Range(1, MAX_TOP))
    category = line("Only products of this category.")
    brand = line("Only products of this brand.")
    min_price = fields.Float(validate=validators.Range(0, 10**15))
    max_price = fields.Float(validate=validators.Range(0, 10**15))
    attributes = pairs("NAME=VALUE, any number of times. Only published attributes.", data_key="attribute")

    @post_load
    def _keywords(self, query: dict[str, Any], **_: Any) -> dict[str, Any]:
        if "attributes" in query:
            query["attributes"] = mapping(query["attributes"])
        for bound in query.keys() & {"min_price", "max_price"}:
            query[bound] = Decimal(str(query[bound]))
        if "crop" in query:
            query["crop"] = tuple(map(float, query["crop"].split(",")))
        return query


class PhotoQuery(Query):
    photo = fields.File(metadata={"description": "JPEG, PNG, WebP, HEIC, AVIF, GIF, TIFF or BMP. It is not kept."})
    crop = fields.String(
        validate=whole(",".join([_FRACTION] * 4), "Write it as LEFT,TOP,RIGHT,BOTTOM, such as 0.2,0,0.8,1."),
        metadata={"description": "LEFT,TOP,RIGHT,BOTTOM in fractions of the upright photo."},
    )


class Browsing(Schema):
    """Loads as the keywords of `Catalog.products`."""

    text = line("An id, or words that must all be in the title, brand or labels.", 500)
    category = line("A category's exact name.")
    after = fields.Integer(validate=validators.Range(0, 2**31 - 1))
    limit = fields.Integer(validate=validators.Range(1, MAX_TOP))


class ImageSize(Schema):
    side = fields.Integer(validate=validators.OneOf([160, 400]), metadata={"description": "The longer side, at most."})


def from_form(schema: Schema) -> dict[str, Any]:
    """Load a page's form or query string, where a control left blank is no value and a text area is a list."""
    given: dict[str, Any] = {}
    for name, field in schema.load_fields.items():
        key = field.data_key or name
        values: list[Any] = [file for file in request.files.getlist(key) if file.filename]
        written = [value.replace("\r\n", "\n") for value in request.values.getlist(key)]
        if isinstance(field, fields.List):
            written = [line for value in written for line in value.splitlines()]
        values += [value for value in written if value.strip()]
        if values:
            given[key] = values if isinstance(field, fields.List) else values[-1]
    return schema.load(given, unknown=EXCLUDE)


def complaints(messages: Any, field: str = "") -> str:
    """The messages of a `ValidationError`, each after the name of its field."""
    if isinstance(messages, ValidationError):
        return complaints(messages.messages)
    if isinstance(messages, dict):
        return " ".join(complaints(inner, field or str(name)) for name, inner in messages.items())
    return " ".join(f"{field}: {message}" for message in messages)
