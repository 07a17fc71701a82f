"""Starts, cancels and resumes jobs. One runs at a time, because a catalog has one writer."""

import contextlib
import dataclasses
import json
import secrets
import shutil
import subprocess
import sys
import threading
from pathlib import Path
from typing import IO, Any

from filelock import FileLock

from packlens.catalog import Catalog
from packlens.errors import BusyError, InvalidError, NotFoundError, StaleError
from packlens.webui.jobs.ledger import Ledger, now
from packlens.webui.jobs.records import Job, Task, footing, models_seen
from packlens.webui.jobs.uploads import Upload
from packlens.webui.jobs.work import ROWS_FILE, report_folder

KEPT_JOBS = 30


class Jobs:
    def __init__(self, catalog: Catalog, location: str | None) -> None:
        self._catalog, self.ledger = catalog, Ledger(catalog)
        self._location = str(catalog.folder) if catalog.is_folder else location
        self._starting = threading.Lock()
        self._workers: dict[FileLock, threading.Thread] = {}

    def start(self, task: Task, upload: IO[bytes] | None = None) -> Job:
        with self._starting, upload or contextlib.nullcontext():
            self._require_idle()
            self._require_models(task.seen)
            task = dataclasses.replace(task, seen=footing(task.kind, self._catalog.status()))
            job_id = secrets.token_hex(8)
            if upload:
                self._receive(job_id, Upload(self.ledger.folder(job_id), task.file).file, upload)
            for old in self.ledger.all()[KEPT_JOBS - 1 :]:
                self.ledger.delete(old.id)
            return self._launch(job_id, task)

    def apply(self, job_id: str) -> Job:
        """Run the import that a preview showed. It fails if the catalog has changed since."""
        with self._starting:
            job = self.ledger.get(job_id)
            if not job.can_apply:
                raise BusyError("Only a finished preview can be applied.")
            return self._again(job, preview=False, resumed=False, revision=(job.result or {}).get("revision", ""))

    def resume(self, job_id: str, confirmed: bool = False) -> Job:
        job = self.ledger.get(job_id)
        if not job.can_resume:
            raise BusyError("This job is running or has finished.")
        if job.state == "done":
            again = dataclasses.replace(job.task, seen=None)
            return self.start(again, self.ledger.upload(job).open() if job.task.file else None)
        with self._starting:
            if job.task.kind in ("keep", "rollback"):
                self._require_models(job.task.seen)
            if job.needs_preview:
                return self._again(job, preview=True, resumed=False, revision=None)
            return self._again(job, confirmed=confirmed, resumed=not job.task.preview)

    def cancel(self, job_id: str) -> Job:
        """The job stops at its next step."""
        if self.ledger.get(job_id).state != "running":
            raise BusyError("This job is not running.")
        return self.ledger.update(job_id, cancelling=True)

    def delete(self, job_id: str) -> None:
        """Forget a job, with its upload and reports."""
        with self._starting:
            if self.ledger.get(job_id).state == "running":
                raise BusyError("This job is running. Cancel it first.")
            self.ledger.delete(job_id)

    def rows(self, job_id: str) -> Path:
        """The CSV with the outcome of each row of an import."""
        return _existing(self.ledger.folder(self.ledger.get(job_id).id) / ROWS_FILE)

    def report(self, job_id: str, model: str) -> Path:
        """The folder with an evaluation's report on one model."""
        job = self.ledger.get(job_id)
        if model not in (job.result or {}).get("models", ()):
            raise NotFoundError("This job has no such report.")
        return _existing(report_folder(self.ledger.folder(job.id), model))

    def close(self) -> None:
        """Stop this server's job, which then counts as interrupted."""
        for lock, watcher in list(self._workers.items()):
            lock.release()
            watcher.join()

    def _require_models(self, seen: str | None) -> None:
        if seen and seen != models_seen(self._catalog.status().models):
            raise StaleError("The models have changed since this job was ordered, so nothing was done. Look again.")

    def _require_idle(self) -> None:
        if self.ledger.running():
            raise BusyError("Another job is running. Wait for it, or cancel it.")
        if not self._location:
            raise InvalidError("Jobs on PostgreSQL need the database's URL as the server's `location` option.")

    def _receive(self, job_id: str, file: Path, upload: IO[bytes]) -> None:
        try:
            file.parent.mkdir(parents=True)
            with file.open("wb") as target:
                shutil.copyfileobj(upload, target)
        except OSError as error:
            self.ledger.delete(job_id)
            raise InvalidError(f"The upload cannot be stored: {error.strerror}.") from error

    def _again(self, job: Job, **changes: Any) -> Job:
        self._require_idle()
        return self._launch(job.id, dataclasses.replace(job.task, **changes))

    def _launch(self, job_id: str, task: Task) -> Job:
        self.ledger.folder(job_id).mkdir(parents=True, exist_ok=True)
        job, lock = Job(job_id, task, now(), now()), self.ledger.lock(job_id)
        with contextlib.ExitStack() as failing:
            lock.acquire()  # A job's last process may still be on its way out.
            failing.callback(lock.release)
            self.ledger.save(job)
            command = [sys.executable, "-P", "-m", "packlens.webui.jobs.worker"]
            process = subprocess.Popen(command, stdin=subprocess.PIPE, bufsize=0, start_new_session=True)
            assert process.stdin
            # Not an argument, because a database's URL may hold its password.
            with process.stdin:
                process.stdin.write(json.dumps({"location": self._location, "job": job_id}).encode())
            failing.pop_all()
        watcher = threading.Thread(target=self._watch, args=(job_id, process, lock), name="job", daemon=True)
        self._workers[lock] = watcher
        watcher.start()
        return job

    def _watch(self, job_id: str, process: subprocess.Popen[bytes], lock: FileLock) -> None:
        try:
            status = process.wait()
            if status and lock.is_locked:
                cause = "was killed, perhaps for lack of memory" if status < 0 else "failed; the server's log says why"
                with contextlib.suppress(NotFoundError):
                    self.ledger.update(job_id, state="failed", message=f"The job's process {cause}.")
        finally:
            lock.release()
            del self._workers[lock]


def _existing(path: Path) -> Path:
    if not path.exists():
        raise NotFoundError("This job has no such report on this server.")
    return path
