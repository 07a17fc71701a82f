"""The stored records of jobs, and the folder in which each keeps its upload and reports."""

import dataclasses
import re
import shutil
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from packlens.catalog import Catalog
from packlens.errors import NotFoundError
from packlens.webui.jobs.records import Job, Kind, load_job
from packlens.webui.jobs.uploads import Upload

ID_PATTERN = "[0-9a-f]{16}"
_SILENCE = timedelta(minutes=2)  # A running job reports every second, unless the database is busy.


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds")


class Ledger:
    def __init__(self, catalog: Catalog) -> None:
        self._table = catalog.jobs
        self._root = catalog.folder / "jobs"

    def folder(self, job_id: str) -> Path:
        return self._root / job_id

    def upload(self, job: Job) -> Upload:
        return Upload(self.folder(job.id), job.task.file)

    def lock(self, job_id: str) -> FileLock:
        """Held by the server for as long as the job runs, and so released however that server ends."""
        return FileLock(self.folder(job_id) / "running.lock", thread_local=False)

    def is_held(self, job_id: str) -> bool:
        """Whether a server on this machine holds the job's lock."""
        if not self.folder(job_id).is_dir():
            return False
        try:
            with self.lock(job_id).acquire(timeout=0):
                return False
        except Timeout:
            return True

    def all(self) -> list[Job]:
        """Newest first."""
        return [self._checked(load_job(row)) for row in self._table.rows()]

    def running(self) -> Job | None:
        return next((job for job in self.all() if job.state == "running"), None)

    def finished(self, kind: Kind) -> list[Job]:
        """Newest first."""
        return [job for job in self.all() if (job.task.kind, job.state) == (kind, "done")]

    def get(self, job_id: str) -> Job:
        rows = self._table.rows(job_id) if re.fullmatch(ID_PATTERN, job_id) else []
        if not rows:
            raise NotFoundError("There is no such job.")
        return self._checked(load_job(rows[0]))

    def save(self, job: Job) -> None:
        self._table.put(dataclasses.asdict(job))

    def update(self, job_id: str, **changes: Any) -> Job:
        """Change a running job. One that has ended stays as it ended."""
        self._table.update_running(job_id, changes | {"updated": now()})
        return self.get(job_id)

    def delete(self, job_id: str) -> None:
        self._table.delete(job_id)
        shutil.rmtree(self.folder(job_id), ignore_errors=True)

    def _checked(self, job: Job) -> Job:
        if job.state != "running" or self._is_alive(job):
            return job
        return self.update(job.id, state="interrupted", message="The server stopped while this was running.")

    def _is_alive(self, job: Job) -> bool:
        if not self.folder(job.id).is_dir():  # It belongs to a server on another machine.
            return datetime.now(UTC) - datetime.fromisoformat(job.updated) < _SILENCE
        return self.is_held(job.id)
