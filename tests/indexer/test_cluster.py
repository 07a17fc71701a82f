import contextlib
import os
import socket
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest
from stockroom import essence, write_table

from packlens.errors import PacklensError

pytest.importorskip("ray")

import psutil  # Ray brings it.
import ray_cluster


@pytest.fixture(scope="module")
def cluster():
    # Not pytest's folder, whose path is too long for Ray's sockets.
    with tempfile.TemporaryDirectory(prefix="ray", ignore_cleanup_errors=True) as folder:
        environment = os.environ | ray_cluster.ENVIRONMENT | {"RAY_TMPDIR": folder}
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        with subprocess.Popen([sys.executable, ray_cluster.__file__], env=environment, **pipes) as process:
            address = process.stdout.readline().strip()
            assert address.startswith("127.0.0.1:")
            yield SimpleNamespace(address=address, environment=environment, process=psutil.Process(process.pid))


def busy_workers(cluster):
    found = []
    for child in cluster.process.children(recursive=True):
        with contextlib.suppress(psutil.Error):
            if "".join(child.cmdline()).startswith("ray::_extract_remotely"):
                found.append(child)
    return found


@pytest.mark.parametrize("kill", [False, True], ids=["undisturbed", "worker killed"])
def test_an_import_on_two_nodes_equals_a_local_one(kill, cluster, local, stocked_at, cli, tmp_path):
    table = write_table(tmp_path / "new.csv", "id,image", "bad,new.csv", *(f"p{n},{n}.jpg" for n in range(5, 16)))
    spread = stocked_at(tmp_path / "spread")
    command = ("index", table, "--ray", cluster.address, "--catalog", spread.folder)
    nodes, killed = set(), None
    with ThreadPoolExecutor(1) as pool:
        run = pool.submit(cli, *command, env=cluster.environment, timeout=300)
        while not run.done():
            for worker in busy_workers(cluster):
                with contextlib.suppress(psutil.Error):
                    nodes.add(worker.ppid())
                    if kill and not killed:
                        (killed := worker).kill()
            time.sleep(0.1)
    assert "11 added, 0 changed, 0 unchanged, 0 removed, 1 failed" in run.result().stdout, run.result().stderr
    assert len(nodes) == 2 and bool(killed) == kill
    local.index(table)
    assert essence(spread) == essence(local)


def test_an_address_with_no_cluster_is_refused(local, reimport):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        for address, message in ((f"127.0.0.1:{closed.getsockname()[1]}", "No Ray cluster"), ("local", "HOST:PORT")):
            with pytest.raises(PacklensError, match=message):
                reimport(local, "id,image", "oil,5.jpg", ray=address)
