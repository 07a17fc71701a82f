"""The command line and the HTTP server as processes of their own, as users run them."""

import contextlib
import json
import os
import subprocess
import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil
import requests

PASSWORD = "for this benchmark"


@dataclass(frozen=True)
class Finished:
    seconds: float
    peak_mb: float
    output: str


def timed_process(*command: object) -> Finished:
    start = time.perf_counter()
    process = subprocess.Popen(list(map(str, command)), stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True)
    output, peak = "", 0
    # Sampled, because the peak that the kernel reports for a child includes what this process held at the fork.
    while True:
        with contextlib.suppress(psutil.Error):
            peak = max(peak, psutil.Process(process.pid).memory_info().rss)
        with contextlib.suppress(subprocess.TimeoutExpired):
            output = process.communicate(timeout=0.2)[0]
            break
    if process.returncode:
        sys.exit(f"{command} failed with status {process.returncode}")
    return Finished(time.perf_counter() - start, peak / 1e6, output)


def command_line(catalog: Path, *arguments: object) -> Finished:
    return timed_process(sys.executable, "-m", "packlens", *arguments, "--catalog", catalog)


@dataclass(frozen=True)
class Served:
    url: str
    pid: int
    session: requests.Session

    def search(self, photo: Path | bytes | None = None, **fields: Any) -> requests.Response:
        if photo is None:
            return self.get("api/search", **fields)
        content = photo.read_bytes() if isinstance(photo, Path) else photo
        reply = self.session.post(self.url + "api/search", fields, files={"photo": ("photo", content)})
        reply.raise_for_status()
        return reply

    def get(self, path: str, **fields: Any) -> requests.Response:
        reply = self.session.get(self.url + path, params=fields, allow_redirects=False)
        if reply.status_code != 200:
            sys.exit(f"{path} answered {reply.status_code}: {reply.text[:200]}")
        return reply

    def log_in(self) -> None:
        token = self.get("manage/login").text.partition('name="csrf_token" value="')[2].partition('"')[0]
        self.session.post(self.url + "manage/login", {"password": PASSWORD, "csrf_token": token}).raise_for_status()

    def memory_mb(self) -> float:
        return psutil.Process(self.pid).memory_info().rss / 1e6


@contextlib.contextmanager
def served(catalog: Path) -> Iterator[Served]:
    packlens, environment = [sys.executable, "-m", "packlens"], os.environ | {"PACKLENS_CATALOG": str(catalog)}
    subprocess.run([*packlens, "password"], input=PASSWORD.encode(), env=environment, check=True, capture_output=True)
    server = subprocess.Popen(
        [*packlens, "serve", "--port", "0", "--json"],
        env=environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
    )
    try:
        with requests.Session() as session:
            session.trust_env = False
            assert server.stdout
            yield Served(json.loads(server.stdout.readline())["url"], server.pid, session)
    finally:
        server.terminate()
        server.wait()
