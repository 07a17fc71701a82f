"""What requests may hold. The API and the pages' forms are checked by the same schemas."""

import re
from collections.abc import Iterable
from decimal import Decimal
from typing import Any, get_args

from apiflask import Schema, fields, validators
from flask import request
from marshmallow import EXCLUDE, ValidationError, post_load
from werkzeug.datastructures import MultiDict

from packlens.search.answer import Verdict

MAX_TOP = 500
_FRACTION = r"(?:0|1|[01]?\.[0-9]{1,20})"


def whole(pattern: str, error: str) -> validators.Regexp:
    return validators.Regexp(re.compile(f"^{pattern}$"), error=error)


def line(description: str, longest: int = 600, **options: Any) -> fields.String:
    checks = [validators.Length(max=longest), whole(r"[^\x00]*", "Holds a NUL character.")]
    return fields.String(validate=checks, metadata={"description": description}, **options)


def amount(description: str, **options: Any) -> fields.String:
    check = whole(r"[0-9]{1,15}(?:\.[0-9]{1,6})?", "Write it as a number, such as 2.50.")
    return fields.String(validate=check, metadata={"description": description}, **options)


def pairs(description: str, **options: Any) -> fields.List:
    pair = fields.String(validate=whole(r"[^=\x00]+=[^\x00]*", "Write it as NAME=VALUE."))
    return fields.List(pair, validate=validators.Length(max=500), metadata={"description": description}, **options)


def mapping(written: Iterable[str]) -> dict[str, str]:
    """The names and values of a `pairs` field."""
    return {name.strip(): value.strip() for name, _, value in (pair.partition("=") for pair in written)}


def several(description: str) -> fields.List:
    return fields.List(line(""), validate=validators.Length(max=100), metadata={"description": description})


class Filtering(Schema):
    """Loads as the keywords of `Filters`."""

    category = several("Only products in or below one of these categories.")
    brand = several("Only products of one of these brands.")
    min_price = fields.Float(validate=validators.Range(0, 10**15))
    max_price = fields.Float(validate=validators.Range(0, 10**15))
    currency = line("That of the price bounds. The catalog's commonest by default.", 20)
    in_stock = fields.Boolean(metadata={"description": "true leaves out what is sold out; false leaves only that."})
    attributes = pairs("NAME=VALUE, any number of times. Only published attributes.", data_key="attribute")

    @post_load
    def _keywords(self, query: dict[str, Any], **_: Any) -> dict[str, Any]:
        for pair in query.pop("attributes", ()):
            [(name, value)] = mapping([pair]).items()
            query.setdefault("attributes", {}).setdefault(name, []).append(value)
        for bound in query.keys() & {"min_price", "max_price"}:
            query[bound] = Decimal(str(query[bound]))
        return query


class Query(Filtering):
    """Loads as the keywords of `Catalog.search`."""

    text = line("Words to search for, alone or with the photo.", 500)
    like = line("The id of a product: finds similar ones. Takes no photo or text.")
    top = fields.Integer(load_default=10, validate=validators.Range(1, MAX_TOP))


class _Cropped(Schema):
    crop = fields.String(
        validate=whole(",".join([_FRACTION] * 4), "Write it as LEFT,TOP,RIGHT,BOTTOM, such as 0.2,0,0.8,1."),
        metadata={"description": "LEFT,TOP,RIGHT,BOTTOM in fractions of the upright photo."},
    )

    @post_load
    def _box(self, query: dict[str, Any], **_: Any) -> dict[str, Any]:
        return query | {"crop": tuple(map(float, query["crop"].split(",")))} if "crop" in query else query


class PhotoQuery(Query, _Cropped):
    photo = fields.File(metadata={"description": "JPEG, PNG, WebP, HEIC, AVIF, GIF, TIFF or BMP. It is not kept."})
    all = fields.Boolean(metadata={"description": "Also find every product in the photo, as `regions`."})
    explain = fields.Boolean(metadata={"description": "Give each result its `evidence`. It needs a token."})
    match_from = fields.Float(
        validate=validators.Range(0.01, 1),
        metadata={"description": "The confidence from which the verdict is `match`, in place of the shop's."},
    )


class Feedback(_Cropped):
    """Loads as the keywords of `Feedback.send`."""

    product = line("The id of the product that the photo shows. Leave it out for: none of these.", load_default="")
    shown = line("The id of the answer's first result.")
    verdict = fields.String(validate=validators.OneOf(get_args(Verdict)))
    photo = fields.File(metadata={"description": "Only if the shopper chose to send it along. It is kept."})


class Browsing(Filtering):
    """Loads as the keywords of `Catalog.products`."""

    text = line("An id, a barcode or words.", 500)
    after = fields.Integer(validate=validators.Range(0, 2**31 - 1))
    limit = fields.Integer(validate=validators.Range(1, MAX_TOP))


class ImageSize(Schema):
    side = fields.Integer(validate=validators.OneOf([160, 400]), metadata={"description": "The longer side, at most."})


def from_form(schema: Schema, form: MultiDict[str, str] | None = None) -> dict[str, Any]:
    """Load a page's form or query string, where a control left blank is no value and a text area is a list."""
    given: dict[str, Any] = {}
    for name, field in schema.load_fields.items():
        key = field.data_key or name
        values: list[Any] = [file for file in request.files.getlist(key) if file.filename]
        written = [value.replace("\r\n", "\n") for value in (request.values if form is None else form).getlist(key)]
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
