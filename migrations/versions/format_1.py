"""Catalog format 1."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "1"
down_revision = None


def _columns(names: str, kind: Any = sa.Text, **options: Any) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind, nullable=False, **options) for name in names.split()]


def _owner(name: str, **options: Any) -> sa.Column[int]:
    parent = sa.ForeignKey(f"{name}s.key", ondelete="CASCADE")
    return sa.Column(name, sa.Integer, parent, nullable=False, **options)


def _counted(name: str, *columns: sa.Column[Any]) -> None:
    op.create_table(name, sa.Column("key", sa.Integer, primary_key=True), *columns, sqlite_autoincrement=True)


def upgrade() -> None:
    op.create_table("settings", *_columns("name", primary_key=True), *_columns("value"))
    _counted(
        "products",
        *_columns("id", unique=True),
        *_columns("category gtin", index=True),
        *_columns("title brand currency barcode url description attributes source"),
        sa.Column("price", sa.Text),
    )
    op.create_table("facets", _owner("product", index=True), *_columns("name value"))
    op.create_index("ix_facets_name_value", "facets", ["name", "value"])
    _counted("photos", _owner("product", index=True), *_columns("hash", index=True))
    _counted(
        "links",
        _owner("photo", index=True),
        *_columns("source", index=True),
        *_columns("location crop stamp"),
    )
    op.create_table("images", *_columns("hash", primary_key=True), *_columns("jpeg", sa.LargeBinary))
    op.create_table(
        "features",
        *_columns("hash fingerprint", primary_key=True),
        *_columns("words size"),
        *_columns("visual views", sa.LargeBinary),
    )
    op.create_table("files", *_columns("hash", primary_key=True), *_columns("data", sa.LargeBinary))
    _counted(
        "models",
        *_columns("token state created extraction fingerprint files training"),
        *_columns("described_at", sa.Integer),
    )
    op.create_table(
        "descriptors",
        _owner("model", primary_key=True),
        _owner("photo", primary_key=True, index=True),
        *_columns("vector", sa.LargeBinary),
    )
    op.create_table(
        "terms",
        _owner("model", primary_key=True),
        *_columns("term", primary_key=True),
        _owner("product", primary_key=True),
        *_columns("weight", sa.Float),
    )
    op.create_index("ix_terms_product", "terms", ["product", "model"])
    _counted("changes", *_columns("product", sa.Integer), *_columns("token"))
