"""Catalog format 2: a model keeps its calibration and what it learnt, and jobs have a table."""

import json

import sqlalchemy as sa
from alembic import op

from packlens.migrations.versions.format_1 import columns, owner

revision = "2"
down_revision = "1"


def upgrade() -> None:
    op.add_column("models", sa.Column("calibration", sa.Text))
    op.create_table("learnt", owner("model", primary_key=True), owner("product", primary_key=True, index=True))
    # Format 1 did not record what training saw, and went by the photos of the day.
    op.execute(
        "INSERT INTO learnt (model, product) SELECT models.key, many.product FROM models, "
        "(SELECT product FROM photos GROUP BY product HAVING count(*) >= 5) AS many WHERE models.files <> '{}'"
    )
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
