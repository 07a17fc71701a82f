"""What a manager's requests may hold, for the API and the forms alike."""

import re
from typing import IO, Any, get_args

from apiflask import Schema, fields, validators
from marshmallow import post_load
from werkzeug.datastructures import FileStorage

from packlens.errors import InvalidError
from packlens.indexer.sources import Folders
from packlens.webui.auth.credentials import Limit
from packlens.webui.jobs.records import Kind, Task
from packlens.webui.schemas.shopper import line, mapping, pairs, price, whole

_MAX_PHOTOS = 50
_ORIGIN = r"(?i:https?)://(?:[A-Za-z0-9.-]+|\[[0-9A-Fa-f:]+\])(?::[0-9]{1,5})?/?"


def _photos(**options: Any) -> fields.List:
    return fields.List(fields.File(), validate=validators.Length(1, _MAX_PHOTOS), **options)


def contents(files: list[FileStorage]) -> list[bytes]:
    return [file.read() for file in files]


class ProductFields(Schema):
    title = line("The product's name.", 2000)
    brand = line("The brand.")
    category = line("The category.")
    price = price("A number as text, such as 2.50.")
    currency = line("A code such as EUR.", 20)
    barcode = line("UPC-A, EAN-13 or GTIN-14.", 100)
    url = line("The product's page in the shop.", 4000)
    description = line("Plain text.", 100_000)


class _FormProduct(ProductFields):
    attributes = pairs("NAME=VALUE, any number of times.", data_key="attribute", load_default=list)

    @post_load
    def _mapped(self, product: dict[str, Any], **_: Any) -> dict[str, Any]:
        return product | {"attributes": mapping(product["attributes"])}


class NewProduct(_FormProduct):
    id = line("Unique in the catalog.", required=True)
    photos = _photos(required=True)


class EditedProduct(_FormProduct):
    """The whole form of an existing product."""

    photos = _photos(load_default=list)
    remove_photos = fields.List(fields.String(), load_default=list)


class ProductPatch(ProductFields):
    """Fields that are left out stay as they are."""

    price = price("A number as text, or null for none.", allow_none=True)
    attributes = fields.Dict(fields.String(), line("A value.", 100_000), metadata={"description": "Replaces them all."})
    remove_photos = fields.List(line("A photo's hash."))


class NewPhotos(Schema):
    product = line("The product's id.", required=True)
    photos = _photos(required=True)


class NewJob(Schema):
    kind = fields.String(required=True, validate=validators.OneOf(get_args(Kind)))
    file = fields.File(metadata={"description": "import, evaluate: a table, a shop's export or a zip."})
    source = line("import: names the source across uploads. The file's name by default.", 200)
    columns = pairs("import, evaluate: FIELD=HEADER, any number of times.", data_key="column", load_default=list)
    folders = fields.String(validate=validators.OneOf(get_args(Folders)))
    prune = fields.Boolean(metadata={"description": "import: remove what this source no longer lists."})
    preview = fields.Boolean(metadata={"description": "import: only report what would change."})
    keep = fields.Boolean(metadata={"description": "train, reindex: make the new model live at once."})
    backbone = line("reindex: another backbone.", 200)
    reader = line("reindex: another reader.", 200)


def task_of(order: dict[str, Any]) -> tuple[Task, IO[bytes] | None]:
    """A loaded `NewJob` as its task and its upload."""
    given: dict[str, Any] = order | {"columns": mapping(order["columns"])}
    upload = given.pop("file", None)
    if given["kind"] != "import" and (given.get("preview") or given.get("prune")):
        raise InvalidError("Only an import can preview or prune.")
    if upload is None:
        if given["kind"] == "import":
            raise InvalidError("Choose a table or a zip to import.")
        return Task(**given), None
    if given["kind"] not in ("import", "evaluate"):
        raise InvalidError("Only an import or an evaluation takes a file.")
    name = re.sub(r".*[/\\]|[\x00-\x1f]", "", upload.filename or "")[-200:] or "upload"
    given["source"] = given.get("source") or name
    return Task(file=name, **given), upload.stream


class Resumption(Schema):
    confirmed = fields.Boolean(load_default=False, metadata={"description": "Lets it remove most of the catalog."})


class ShopfrontForm(Schema):
    name = line("The name on every page.", 60, required=True)
    published = fields.List(line("An attribute's name."), load_default=list)
    origins = fields.List(
        fields.String(validate=whole(rf"\s*{_ORIGIN}\s*", "Write each as https://shop.example, without a path.")),
        load_default=list,
    )


class NewToken(Schema):
    token = line("Its name.", required=True)
    limit = fields.String(validate=validators.OneOf(get_args(Limit)))
