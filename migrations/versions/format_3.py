"""Catalog format 3: imports that delete nothing and can be undone, sales whose times have a zone, and one verdict."""

import json
from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa
from alembic import op

from packlens.migrations.versions.format_1 import columns, counted

revision = "3"
down_revision = "2"

_MOMENTS = ("sale_start", "sale_end")


def upgrade() -> None:
    _tables()
    _changes_from_format_1()
    _sale_times()
    _calibrations()
    for name, text in _run("SELECT name, record FROM sources").all():
        record = json.loads(text) | {"ending": {}}
        del record["stamp"]
        _run("UPDATE sources SET record = :record WHERE name = :name", record=json.dumps(record), name=name)
    for table in ("photos", "aside"):
        _run(f"UPDATE {table} SET private = true WHERE hash IN (SELECT hash FROM feedback WHERE state = 'learnt')")
    # Nothing recorded whether the user chose the reader, so it must count as chosen.
    _run("INSERT INTO settings (name, value) SELECT 'site:reader chosen', 'true' FROM models WHERE state = 'live'")


def _tables() -> None:
    op.add_column("products", *columns("kept_from", server_default=""))
    op.add_column("products", *columns("untracked", sa.Boolean, server_default=sa.false()))
    op.add_column("aside", *columns("fate", index=True, server_default=""))
    op.add_column("withdrawn", *columns("cause", server_default="draft"))
    op.add_column("withdrawn", *columns("since", server_default=""))
    _run("UPDATE withdrawn SET since = :now", now=datetime.now(UTC).isoformat(timespec="seconds"))
    op.create_table("last_import", *columns("record"))
    counted("journal", *columns("id", index=True), *columns("before after"))


def _changes_from_format_1() -> None:
    """That format did not mark changes by hand, but its log shows them: an edit changes one product alone.

    Such a product is marked, unless its source has been imported since. One that was added by hand is all changes.
    """
    _run(
        "UPDATE products SET untracked = true "
        "WHERE original IS NULL AND source <> 'added by hand' AND source NOT IN (SELECT name FROM sources) "
        "AND key IN (SELECT product FROM changes "
        "WHERE key IN (SELECT max(key) FROM changes GROUP BY product HAVING count(*) > 1 "
        "OR (SELECT min(key) FROM changes) > 1) "
        "AND token IN (SELECT token FROM changes GROUP BY token HAVING count(*) = 1))"
    )
    texts = dict.fromkeys(("title", "brand", "category", "currency", "barcode", "url", "description", "group"), "")
    blank: dict[str, Any] = texts | dict.fromkeys(("price", "sale_price", *_MOMENTS, "in_stock")) | {"attributes": {}}
    for key, name in _run("SELECT key, id FROM products WHERE original IS NULL AND source = 'added by hand'").all():
        _run("UPDATE products SET original = :said WHERE key = :key", said=json.dumps(blank | {"id": name}), key=key)


def _sale_times() -> None:
    """A time without an offset gets that of the machine that upgrades, which is how it read the time until now."""
    dated = "sale_start IS NOT NULL OR sale_end IS NOT NULL OR original <> 'null'"
    for row in _run(f"SELECT key, sale_start, sale_end, original FROM products WHERE {dated}").mappings().all():
        original = json.dumps(_zoned(json.loads(row["original"] or "null")))
        values = _zoned(dict(row)) | {"original": original}
        _run(
            "UPDATE products SET sale_start = :sale_start, sale_end = :sale_end, original = :original WHERE key = :key",
            **values,
        )
    for name, text in _run('SELECT id, "row" FROM withdrawn').all():
        kept = json.loads(text)
        kept |= {part: _zoned(kept[part]) for part in ("product", "original")}
        _run('UPDATE withdrawn SET "row" = :kept WHERE id = :name', kept=json.dumps(kept), name=name)


def _calibrations() -> None:
    """A model keeps the scale of its cosines. Weights that a manager fitted were for other evidence, and go."""
    op.drop_table("learnt")
    counted("labelled", *columns("jpeg", sa.LargeBinary), *columns("ids kind"))
    for key, text in _run("SELECT key, calibration FROM models WHERE calibration <> 'null'").all():
        scale = {name: value for name, value in json.loads(text)["trust"].items() if name in ("unrelated", "same")}
        _run("UPDATE models SET calibration = :kept WHERE key = :key", kept=json.dumps({"trust": scale}), key=key)


def _zoned(product: Any) -> Any:
    for name in _MOMENTS:
        if product and product[name] and not (moment := datetime.fromisoformat(product[name])).tzinfo:
            product[name] = moment.astimezone().isoformat()
    return product


def _run(statement: str, **values: Any) -> Any:
    return op.get_bind().execute(sa.text(statement), values)
