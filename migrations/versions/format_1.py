"""Catalog format 1."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "1"
down_revision = None


def columns(names: str, kind: Any = sa.Text, **options: Any) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind, nullable=False, **options) for name in names.split()]


def owner(name: str, **options: Any) -> sa.Column[int]:
    parent = sa.ForeignKey(f"{name}s.key", ondelete="CASCADE")
    return sa.Column(name, sa.Integer, parent, nullable=False, **options)


def counted(name: str, *rest: sa.Column[Any]) -> None:
    op.create_table(name, sa.Column("key", sa.Integer, primary_key=True), *rest, sqlite_autoincrement=True)


def upgrade() -> None:
    op.create_table("settings", *columns("name", primary_key=True), *columns("value"))
    counted(
        "products",
        *columns("id", unique=True),
        *columns("category gtin", index=True),
        *columns("title brand currency barcode url description attributes source"),
        sa.Column("price", sa.Text),
    )
    op.create_table("facets", owner("product", index=True), *columns("name value"))
    op.create_index("ix_facets_name_value", "facets", ["name", "value"])
    counted("photos", owner("product", index=True), *columns("hash", index=True))
    counted(
        "links",
        owner("photo", index=True),
        *columns("source", index=True),
        *columns("location crop stamp"),
    )
    op.create_table("images", *columns("hash", primary_key=True), *columns("jpeg", sa.LargeBinary))
    op.create_table(
        "features",
        *columns("hash fingerprint", primary_key=True),
        *columns("words size"),
        *columns("visual views", sa.LargeBinary),
    )
    op.create_table("files", *columns("hash", primary_key=True), *columns("data", sa.LargeBinary))
    counted(
        "models",
        *columns("token state created extraction fingerprint files training"),
        *columns("described_at", sa.Integer),
    )
    op.create_table(
        "descriptors",
        owner("model", primary_key=True),
        owner("photo", primary_key=True, index=True),
        *columns("vector", sa.LargeBinary),
    )
    op.create_table(
        "terms",
        owner("model", primary_key=True),
        *columns("term", primary_key=True),
        owner("product", primary_key=True),
        *columns("weight", sa.Float),
    )
    op.create_index("ix_terms_product", "terms", ["product", "model"])
    counted("changes", *columns("product", sa.Integer), *columns("token"))
