"""Alembic migrations; they run when a catalog opens."""

from pathlib import Path

import sqlalchemy as sa

FORMATS = ("1", "2", "3")
"""Every catalog format, oldest first. Listed here so that opening a current catalog does not load Alembic."""

SCRIPTS = Path(__file__).parent


def stored_format(connection: sa.Connection) -> str | None:
    """None where the database holds no catalog yet."""
    if not sa.inspect(connection).has_table("alembic_version"):
        return None
    return connection.scalar(sa.text("SELECT version_num FROM alembic_version"))


def upgrade(connection: sa.Connection, to_format: str) -> None:
    from alembic import command, config

    settings = config.Config(attributes={"connection": connection})
    settings.set_main_option("script_location", str(SCRIPTS).replace("%", "%%"))
    command.upgrade(settings, to_format)
