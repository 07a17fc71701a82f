"""The tables of a catalog. A change here needs a migration."""

import json
from typing import Any

import sqlalchemy as sa


class Json(sa.TypeDecorator[Any]):
    """JSON kept as plain text, so that rows copy unchanged between SQLite and PostgreSQL."""

    impl = sa.Text
    cache_ok = True

    def process_bind_param(self, value: Any, dialect: sa.Dialect) -> str:
        return json.dumps(value, separators=(",", ":"))

    def process_result_value(self, value: str | None, dialect: sa.Dialect) -> Any:
        return None if value is None else json.loads(value)


metadata = sa.MetaData()


def _table(name: str, *parts: Any, counted: bool = False) -> sa.Table:
    # Without AUTOINCREMENT, SQLite reuses a deleted row's key and a cached vector would name another photo.
    key = [sa.Column("key", sa.Integer, primary_key=True)] if counted else []
    return sa.Table(name, metadata, *key, *parts, sqlite_autoincrement=counted)


def _column(name: str, kind: Any = sa.Text, **options: Any) -> sa.Column[Any]:
    return sa.Column(name, kind, nullable=False, **options)


def _owner(name: str, **options: Any) -> sa.Column[int]:
    return sa.Column(name, sa.ForeignKey(f"{name}s.key", ondelete="CASCADE"), nullable=False, **options)


settings = _table("settings", _column("name", primary_key=True), _column("value", Json))

products = _table(
    "products",
    _column("id", unique=True),
    _column("title"),
    _column("brand"),
    _column("category", index=True),
    sa.Column("price", sa.Text),
    _column("currency"),
    _column("barcode"),
    _column("url"),
    _column("description"),
    _column("attributes", Json),
    _column("source"),
    sa.Column("sale_price", sa.Text),
    sa.Column("sale_start", sa.Text),
    sa.Column("sale_end", sa.Text),
    sa.Column("in_stock", sa.Boolean),
    _column("group", index=True, server_default=""),
    sa.Column("original", Json),  # The product as its sources have it, where it was changed by hand.
    _column("kept_from", server_default=""),
    _column("untracked", sa.Boolean, server_default=sa.false()),
    counted=True,
)

# Products that are out of the shop, each with its former row. Their photos wait in `aside`.
withdrawn = _table(
    "withdrawn",
    _column("id", primary_key=True),
    _column("source", index=True),
    _column("row", Json),
    _column("cause", server_default="draft"),
    _column("since", server_default=""),
)

# One row for the last import that changed anything, and one in `journal` for each change that it made.
last_import = _table("last_import", _column("record", Json))
journal = _table("journal", _column("id", index=True), _column("before", Json), _column("after", Json), counted=True)

# What the last imports of a source were given, and what came of them.
sources = _table("sources", _column("name", primary_key=True), _column("record", Json))

# Each of a product's barcodes, in the form under which codes compare.
barcodes = _table("barcodes", _owner("product", index=True), _column("code", index=True))

# Attributes again, case-folded, for filters.
facets = _table(
    "facets",
    _owner("product", index=True),
    _column("name"),
    _column("value"),
    sa.Index("ix_facets_name_value", "name", "value"),
)

photos = _table(
    "photos",
    _owner("product", index=True),
    _column("hash", index=True),
    _column("private", sa.Boolean, server_default=sa.false()),
    counted=True,
)

# Which source lists a photo, and where. A photo stays for as long as one source lists it.
links = _table(
    "links",
    _owner("photo", index=True),
    _column("source", index=True),
    _column("location"),
    _column("crop", Json),
    _column("stamp"),
    counted=True,
)

# Links to photos that were `removed` by hand or that their source no longer lists, and those of withdrawn products.
aside = _table(
    "aside",
    _column("id", index=True),
    _column("hash", index=True),
    _column("source", index=True),
    _column("location"),
    _column("crop", Json),
    _column("stamp"),
    _column("private", sa.Boolean),
    _column("removed", sa.Boolean),
    _column("fate", index=True, server_default=""),
    counted=True,
)

images = _table("images", _column("hash", primary_key=True), _column("jpeg", sa.LargeBinary))

features = _table(
    "features",
    _column("hash", primary_key=True),
    _column("fingerprint", primary_key=True),
    _column("visual", sa.LargeBinary),
    _column("views", sa.LargeBinary),
    _column("words", Json),
    _column("size", Json),
    sa.Column("label", sa.LargeBinary),
    _column("packshot", sa.Boolean, server_default=sa.false()),
)

# Each product's brand and title through the text tower of the backbone behind a fingerprint of features.
titles = _table(
    "titles",
    _owner("product", primary_key=True),
    _column("fingerprint", primary_key=True),
    _column("text"),
    sa.Column("meaning", sa.LargeBinary),
)

# A model's network, word vectors and fine-tuned backbone, by content hash.
files = _table("files", _column("hash", primary_key=True), _column("data", sa.LargeBinary))

models = _table(
    "models",
    _column("token"),
    _column("state"),
    _column("created"),
    _column("extraction", Json),
    _column("fingerprint"),
    _column("files", Json),
    _column("training", Json),
    _column("described_at", sa.Integer),
    sa.Column("calibration", Json),
    counted=True,
)

descriptors = _table(
    "descriptors",
    _owner("model", primary_key=True),
    _owner("photo", primary_key=True, index=True),
    _column("vector", sa.LargeBinary),
)

# The words of each product's labels, title and brand, with the share of its photos that show them.
terms = _table(
    "terms",
    _owner("model", primary_key=True),
    _column("term", primary_key=True),
    _owner("product", primary_key=True),
    _column("weight", sa.Float),
    sa.Index("ix_terms_product", "product", "model"),
)

# The photos that the manager calibrated on. No search reads them.
labelled = _table("labelled", _column("jpeg", sa.LargeBinary), _column("ids", Json), _column("kind"), counted=True)

jobs = _table(
    "jobs",
    _column("id", primary_key=True),
    _column("created"),
    _column("updated"),
    _column("state"),
    _column("task", Json),
    _column("cancelling", sa.Boolean),
    _column("stage"),
    _column("done", sa.Integer),
    _column("total", sa.Integer),
    _column("message"),
    _column("result", Json),
)

# What shoppers said of an answer. `hash` is empty without a photo; a photo that is learnt from is in `images`.
feedback = _table(
    "feedback",
    _column("created"),
    _column("state", index=True),
    _column("product"),
    _column("shown"),
    _column("verdict"),
    _column("hash", index=True),
    sa.Column("jpeg", sa.LargeBinary),
    counted=True,
)

tallies = _table(
    "tallies", _column("day", primary_key=True), _column("kind", primary_key=True), _column("count", sa.Integer)
)

# One row per recent change of a product. A cached index replays the rows that it has not seen; the random token
# tells it when the history itself was replaced, as by a restore.
changes = _table("changes", _column("product", sa.Integer), _column("token"), counted=True)
