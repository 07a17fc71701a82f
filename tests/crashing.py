"""Runs an operation in a process of its own that is killed, or that meets a full disk or a memory cap."""

import itertools
import multiprocessing
import os
import resource
import signal
import sys
import time
from pathlib import Path

import sqlalchemy as sa

from packlens import Catalog
from packlens.errors import PacklensError
from packlens.indexer.ingest import importer

# Children fork from one process that has imported, and not yet run, the slow libraries.
_PROCESSES = multiprocessing.get_context("forkserver")
_PROCESSES.set_forkserver_preload(["crashing", "packlens.search.pipeline", "packlens.trainer.train"])


def in_child(location, method, *arguments, kill_at=None, file_size=None, memory=None, **options):
    """Call a method of a catalog. Returns the number of its writes, the message of its error, or None if killed.

    It dies before its write number `kill_at`. No file grows past `file_size`, and its address space by `memory`.
    """
    receiver, sender = _PROCESSES.Pipe(duplex=False)
    work = (sender, location, method, arguments, options, kill_at, file_size, memory)
    child = _PROCESSES.Process(target=_run, args=work)
    child.start()
    child.join(300)
    if child.is_alive():
        child.kill()
    assert child.exitcode == (0 if kill_at is None else -signal.SIGKILL), child.exitcode
    return receiver.recv() if kill_at is None else None


def goes(leftovers):
    """Whether what a killed process left is cleared away. That takes a moment, and the wait is generous."""
    deadline = time.monotonic() + 60
    while leftovers() and time.monotonic() < deadline:
        time.sleep(0.02)
    return not leftovers()


def _run(sender, location, method, arguments, options, kill_at, file_size, memory):
    importer._COMMIT_SECONDS = 0  # So that the writes are the same from run to run.
    writes = itertools.count()

    def step():
        if next(writes) == kill_at:
            os.kill(os.getpid(), signal.SIGKILL)

    @sa.event.listens_for(sa.Engine, "before_cursor_execute")
    def before(connection, cursor, statement, *_):
        if statement.startswith(("INSERT", "UPDATE", "DELETE")):
            step()

    def on_event(name, values):
        if name == "os.rename" and Path(values[1]).parent == location:
            step()

    sys.addaudithook(on_event)
    if file_size:
        resource.setrlimit(resource.RLIMIT_FSIZE, (file_size, file_size))
    if memory:
        used = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (used + memory, used + memory))
    try:
        with Catalog.open(location) as catalog:
            result = getattr(catalog, method)(*arguments, **options)
        sender.send(" ".join(map(str, getattr(result, "problems", ()))) or next(writes))
    except PacklensError as error:
        sender.send(str(error))
