"""What a manager's requests may hold, for the API and the forms alike."""

from typing import Any, get_args

from apiflask import Schema, fields, validators
from marshmallow import post_load
from werkzeug.datastructures import FileStorage

from packlens.indexer.sources import Folders
from packlens.webui.auth.credentials import Limit
from packlens.webui.jobs.records import Kind
from packlens.webui.schemas.shopper import amount, line, mapping, pairs, whole

_MAX_PHOTOS = 50
_ORIGIN = r"(?i:https?)://(?:[A-Za-z0-9.-]+|\[[0-9A-Fa-f:]+\])(?::[0-9]{1,5})?/?"


class _JsonBoolean(fields.Boolean):
    """A count of stock is refused, and not taken for true or false where it happens to be 1 or 0."""

    def _deserialize(self, value: Any, *_: Any, **__: Any) -> bool:
        if not isinstance(value, bool):
            raise self.make_error("invalid")
        return value


def _photos(**options: Any) -> fields.List:
    return fields.List(
        fields.File(), validate=validators.Length(1 if options.get("required") else 0, _MAX_PHOTOS), **options
    )


def contents(files: list[FileStorage]) -> list[bytes]:
    return [file.read() for file in files]


def _hashes(description: str) -> fields.List:
    return fields.List(line("A photo's hash."), metadata={"description": description})


def _private() -> fields.Boolean:
    return fields.Boolean(load_default=False, metadata={"description": "The photos help searches, and are not shown."})


class _Texts(Schema):
    title = line("The product's name.", 2000)
    brand = line("The brand.")
    category = line("The category.")
    currency = line("A code such as EUR.", 20)
    barcode = line("UPC-A, EAN-13 or GTIN-14.", 500)
    url = line("The product's page in the shop.", 4000)
    description = line("Plain text.", 100_000)
    group = line("Products of one source with the same group are variants of each other.")


class ProductForm(_Texts):
    """The manager's form, whose prices are written in any way that an import reads."""

    price = line("The usual price.", 80)
    sale_price = line("The price during a sale.", 80)
    in_stock = fields.Boolean()
    attributes = pairs("NAME=VALUE, any number of times.", data_key="attribute", load_default=list)

    @post_load
    def _mapped(self, product: dict[str, Any], **_: Any) -> dict[str, Any]:
        return product | {"attributes": mapping(product["attributes"])}


class NewProduct(ProductForm):
    id = line("Unique in the catalog.", required=True)
    price = amount("The usual price: a number as text, such as 2.50.")
    sale_price = amount("The price during a sale.")
    photos = _photos(load_default=list)
    private = _private()


class _PhotoChanges(Schema):
    remove_photos = _hashes("Photos to remove.")
    make_private = _hashes("Photos to show no longer.")
    make_public = _hashes("Private photos to show.")


class PhotoChoices(_PhotoChanges):
    private = _private()


class ProductPatch(_Texts, _PhotoChanges):
    """Fields that are left out stay as they are."""

    price = amount("A number as text, or null for none. Without a sale_price, it ends a sale.", allow_none=True)
    sale_price = amount("The price during a sale, or null for none.", allow_none=True)
    sale_start = fields.DateTime(allow_none=True)
    sale_end = fields.DateTime(allow_none=True)
    in_stock = _JsonBoolean(allow_none=True)
    attributes = fields.Dict(fields.String(), line("A value.", 100_000), metadata={"description": "Replaces them all."})
    hand_back = fields.List(
        line("A name under `edited`, or all."), metadata={"description": "Follow the source again."}
    )


class NewPhotos(Schema):
    product = line("The product's id.", required=True)
    photos = _photos(required=True)
    private = _private()


class NoteQuery(Schema):
    state = fields.String(load_default="waiting", validate=validators.OneOf(["waiting", "learnt", "test", "accepted"]))
    after = fields.Integer(validate=validators.Range(0, 2**31 - 1))


class NewJob(Schema):
    kind = fields.String(required=True, validate=validators.OneOf(get_args(Kind)))
    file = fields.File(metadata={"description": "import, evaluate: a table, a shop's export or a zip."})
    source = line("import: names the source across uploads. The file's name by default.", 200)
    columns = pairs("import, evaluate: FIELD=HEADER, any number of times.", data_key="column", load_default=list)
    folders = fields.String(validate=validators.OneOf(get_args(Folders)))
    reuse = line("import, evaluate: instead of a file, the id of the job whose upload to read again.", 16)
    encoding = line("import: the table's code page, such as windows-1251.", 40)
    link = line("import: makes the links that the source lacks, as in https://shop.example/p/{id}.", 2000)
    currency = line("import: for prices that name none.", 20)
    kept = fields.Boolean(metadata={"description": "evaluate: on the shoppers' photos that were kept as tests."})
    skip_copies = fields.Boolean(metadata={"description": "evaluate: leave out copies of catalog photos."})
    seen = line("The live, previous and candidate model's ids, joined by commas. If they differ, nothing starts.")
    prune = fields.Boolean(metadata={"description": "import: withdraw what this source no longer lists."})
    whole = fields.Boolean(metadata={"description": "import: take a table although it seems cut off."})
    preview = fields.Boolean(metadata={"description": "import: only report what would change."})
    keep = fields.Boolean(metadata={"description": "train, reindex: make the new model live at once."})
    backbone = line("reindex: another backbone.", 200)
    reader = line("reindex: another reader.", 200)


class Resumption(Schema):
    confirmed = fields.Boolean(load_default=False, metadata={"description": "Lets it withdraw many products."})


class ShopfrontForm(Schema):
    name = line("The name on every page.", 60, required=True)
    feedback = fields.Boolean(load_default=False)
    match_from = fields.Float(load_default=None, validate=validators.Range(0.01, 1))
    published = fields.List(line("An attribute's name."), load_default=list)
    origins = fields.List(
        fields.String(validate=whole(rf"\s*{_ORIGIN}\s*", "Write each as https://shop.example, without a path.")),
        load_default=list,
    )


class NewToken(Schema):
    token = line("Its name.", required=True)
    limit = fields.String(validate=validators.OneOf(get_args(Limit)))
