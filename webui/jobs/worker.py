"""The process that runs one job. Training's memory goes back to the system with it, and searches go first.

Its input is JSON with the catalog's location and the job's id. It ends when the server lets go of the job's lock.
"""

import contextlib
import json
import os
import signal
import sys
import threading
import time
from typing import Any

from packlens.catalog import Catalog
from packlens.errors import CatalogError, ConfirmationError, PacklensError
from packlens.webui.jobs.ledger import Ledger
from packlens.webui.jobs.uploads import Upload
from packlens.webui.jobs.work import perform
from packlens.webui.wording import for_the_site

_REPORT_EVERY, _ASK_EVERY = 0.7, 0.2  # Seconds.


class _Cancelled(Exception):
    pass


class _Reporter:
    """A `Progress` that is stored from a thread of its own, since the work may call it inside a transaction."""

    def __init__(self, ledger: Ledger, job_id: str) -> None:
        self._ledger, self._id = ledger, job_id
        self.latest: dict[str, Any] = {}
        self._cancelled = ledger.get(job_id).cancelling
        threading.Thread(target=self._report, daemon=True).start()

    def __call__(self, stage: str, done: int, total: int) -> None:
        self.latest = {"stage": stage, "done": int(done), "total": int(total)}
        if self._cancelled:
            raise _Cancelled

    def _report(self) -> None:
        while True:
            time.sleep(_REPORT_EVERY)
            with contextlib.suppress(CatalogError):  # The database is busy; the next report will do.
                self._cancelled = self._ledger.update(self._id, **self.latest).cancelling


def run(catalog: Catalog, job_id: str) -> None:
    ledger = Ledger(catalog)
    task, folder, progress = ledger.get(job_id).task, ledger.folder(job_id), _Reporter(ledger, job_id)
    upload = Upload(folder, task.file)
    ending: dict[str, Any]
    try:
        progress("Starting", 0, 0)
        ending = {"state": "done", "result": perform(catalog, task, folder, progress)}
    except _Cancelled:
        ending = {"state": "cancelled", "message": "Cancelled. What was finished before that is kept."}
    except PacklensError as error:
        state = "unconfirmed" if isinstance(error, ConfirmationError) else "failed"
        ending = {"state": state, "message": for_the_site(upload.plain(str(error)))}
    ledger.update(job_id, cancelling=False, **progress.latest, **ending)
    if ending["state"] == "done" and task.kind == "import" and not task.preview:
        upload.discard()


def _end_with_server(ledger: Ledger, job_id: str) -> None:
    # It asks rather than waits on its input, because on Windows a thread blocked there hangs every later import.
    while ledger.is_held(job_id):
        time.sleep(_ASK_EVERY)
    if hasattr(os, "killpg") and os.getpgrp() == os.getpid():
        os.killpg(0, signal.SIGKILL)  # This process and the extraction workers that it started.
    os._exit(1)


def main() -> None:
    order = json.load(sys.stdin)
    if hasattr(os, "nice"):
        os.nice(5)
    with Catalog.open(order["location"]) as catalog:
        threading.Thread(target=_end_with_server, args=(Ledger(catalog), order["job"]), daemon=True).start()
        run(catalog, order["job"])


if __name__ == "__main__":
    main()
