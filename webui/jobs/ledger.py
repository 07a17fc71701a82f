"""The stored records of jobs, and the folder in which each keeps its upload and reports."""

import dataclasses
import re
import shutil
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from packlens.errors import NotFoundError
from packlens.indexer.store import Store
from packlens.webui.jobs.records import Job, load_job
from packlens.webui.settings import Settings

ID_PATTERN = "[0-9a-f]{16}"
_SILENCE = timedelta(minutes=2)  # A running job reports every second, unless the database is busy.


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds")


class Ledger:
    def __init__(self, store: Store) -> None:
        self._settings = Settings(store)
        self._root = store.folder / "jobs"

    def folder(self, job_id: str) -> Path:
        return self._root / job_id

    def lock(self, job_id: str) -> FileLock:
        """Held by the server for as long as the job runs, and so released however that server ends."""
        return FileLock(self.folder(job_id) / "running.lock", thread_local=False)

    def all(self) -> list[Job]:
        """Newest first."""
        jobs = (self._checked(load_job(stored)) for stored in self._settings.starting_with("job:"))
        return sorted(jobs, key=lambda job: job.created, reverse=True)

    def get(self, job_id: str) -> Job:
        stored = self._settings.get(f"job:{job_id}") if re.fullmatch(ID_PATTERN, job_id) else None
        return self._checked(_required(stored))

    def save(self, job: Job) -> None:
        self._settings.put(f"job:{job.id}", job)

    def update(self, job_id: str, **changes: Any) -> Job:
        """Change a running job. One that has ended stays as it ended."""

        def changed(stored: Any) -> Job:
            job = _required(stored)
            return dataclasses.replace(job, updated=now(), **changes) if job.state == "running" else job

        return load_job(self._settings.change(f"job:{job_id}", changed))

    def delete(self, job_id: str) -> None:
        self._settings.put(f"job:{job_id}", None)
        shutil.rmtree(self.folder(job_id), ignore_errors=True)

    def _checked(self, job: Job) -> Job:
        if job.state != "running" or self._is_alive(job):
            return job
        return self.update(job.id, state="interrupted", message="The server stopped while this was running.")

    def _is_alive(self, job: Job) -> bool:
        if not self.folder(job.id).is_dir():  # It belongs to a server on another machine.
            return datetime.now(UTC) - datetime.fromisoformat(job.updated) < _SILENCE
        try:
            with self.lock(job.id).acquire(timeout=0):
                return False
        except Timeout:
            return True


def _required(stored: Any) -> Job:
    if stored is None:
        raise NotFoundError("There is no such job.")
    return load_job(stored)
