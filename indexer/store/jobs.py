"""The rows of the site's jobs."""

from collections.abc import Mapping
from typing import Any

from packlens.indexer.store.database import Store
from packlens.indexer.store.schema import jobs


class JobTable:
    """A row is a mapping with the table's columns. Reading never creates a catalog."""

    def __init__(self, store: Store) -> None:
        self._store = store

    def rows(self, job_id: str | None = None) -> list[dict[str, Any]]:
        """That of one job, or all, newest first."""
        if not self._store.exists():
            return []
        query = jobs.select().order_by(jobs.c.created.desc())
        with self._store.read() as connection:
            return [row._asdict() for row in connection.execute(query.where(jobs.c.id == job_id) if job_id else query)]

    def put(self, row: Mapping[str, Any]) -> None:
        with self._store.write() as connection:
            connection.execute(jobs.delete().where(jobs.c.id == row["id"]))
            connection.execute(jobs.insert(), row)

    def update_running(self, job_id: str, values: Mapping[str, Any]) -> None:
        """A job that has ended stays as it ended."""
        with self._store.write() as connection:
            connection.execute(jobs.update().where(jobs.c.id == job_id, jobs.c.state == "running"), values)

    def delete(self, job_id: str) -> None:
        with self._store.write() as connection:
            connection.execute(jobs.delete().where(jobs.c.id == job_id))
