"""Catalog format 2: sales, stock, variants, changes by hand, private photos, feedback, calibration and jobs."""

import json

import sqlalchemy as sa
from alembic import op

from packlens.migrations.versions.format_1 import columns, counted, owner

revision = "2"
down_revision = "1"


def upgrade() -> None:
    _products()
    _barcodes()
    _feedback()
    _models()
    _jobs()


def _products() -> None:
    for name in ("sale_price", "sale_start", "sale_end", "original"):
        op.add_column("products", sa.Column(name, sa.Text))
    op.add_column("products", sa.Column("in_stock", sa.Boolean))
    op.add_column("products", *columns("group", index=True, server_default=""))
    op.add_column("photos", *columns("private", sa.Boolean, server_default=sa.false()))
    op.create_table("withdrawn", *columns("id", primary_key=True), *columns("source", index=True), *columns("row"))
    op.create_table("sources", *columns("name", primary_key=True), *columns("record"))
    counted(
        "aside",
        *columns("id hash source", index=True),
        *columns("location crop stamp"),
        *columns("private removed", sa.Boolean),
    )


def _barcodes() -> None:
    barcodes = op.create_table("barcodes", owner("product", index=True), *columns("code", index=True))
    rows = op.get_bind().execute(sa.text("SELECT key, barcode, gtin FROM products WHERE barcode <> ''")).all()
    op.bulk_insert(
        barcodes, [{"product": key, "code": gtin or text.strip().casefold()[:600]} for key, text, gtin in rows]
    )
    op.drop_index("ix_products_gtin", "products")
    op.drop_column("products", "gtin")


def _feedback() -> None:
    counted(
        "feedback",
        *columns("state hash", index=True),
        *columns("created product shown verdict"),
        sa.Column("jpeg", sa.LargeBinary),
    )
    op.create_table("tallies", *columns("day kind", primary_key=True), *columns("count", sa.Integer))


def _models() -> None:
    op.add_column("models", sa.Column("calibration", sa.Text))
    op.add_column("features", sa.Column("label", sa.LargeBinary))
    op.add_column("features", *columns("packshot", sa.Boolean, server_default=sa.false()))
    op.execute("UPDATE features SET packshot = true WHERE length(views) > 0")
    op.create_table(
        "titles",
        owner("product", primary_key=True),
        *columns("fingerprint", primary_key=True),
        *columns("text"),
        sa.Column("meaning", sa.LargeBinary),
    )
    op.create_table("learnt", owner("model", primary_key=True), owner("product", primary_key=True, index=True))
    # Format 1 did not record what training saw, and went by the photos of the day.
    op.execute(
        "INSERT INTO learnt (model, product) SELECT models.key, many.product FROM models, "
        "(SELECT product FROM photos GROUP BY product HAVING count(*) >= 5) AS many WHERE models.files <> '{}'"
    )
    # Its networks have a class for each product, and their cosines are on this scale.
    for kind, which in (("drawn", "files <> '{}'"), ("photographed", "key IN (SELECT model FROM learnt)")):
        trust = json.dumps({"trust": {"kind": kind, "unrelated": 0.0, "same": 0.88}})
        op.execute(sa.text(f"UPDATE models SET calibration = :trust WHERE {which}").bindparams(trust=trust))


def _jobs() -> None:
    jobs = op.create_table(
        "jobs",
        *columns("id", primary_key=True),
        *columns("created updated state task stage message result"),
        *columns("done total", sa.Integer),
        *columns("cancelling", sa.Boolean),
    )
    among_settings = "FROM settings WHERE name LIKE 'site:job:%'"
    for job in map(json.loads, op.get_bind().scalars(sa.text(f"SELECT value {among_settings}")).all()):
        encoded = {name: json.dumps(job[name]) for name in ("task", "result")}
        op.bulk_insert(jobs, [job | encoded])
    op.execute(sa.text(f"DELETE {among_settings}"))
