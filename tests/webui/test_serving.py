import contextlib
import json
import re
import signal
import socket
import subprocess
import sys
import time
from http.client import HTTPConnection
from urllib.parse import urlsplit

import requests
from urllib3 import encode_multipart_formdata

from packlens import Catalog
from packlens.webui.app import create_app


@contextlib.contextmanager
def started(*arguments):
    command = [sys.executable, "-m", "packlens", *map(str, arguments), "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process
        finally:
            process.send_signal(signal.SIGTERM)


def test_serve_listens_on_loopback_and_finishes_its_searches_when_told_to_stop(trained, shop):
    with started("serve", "--json", "--catalog", trained.folder, "--samples", shop.photos[0].parent) as process:
        url = json.loads(process.stdout.readline())["url"]
        assert re.fullmatch(r"http://127\.0\.0\.1:\d+/", url)
        assert requests.get(f"{url}samples/0").content == shop.photos[0].read_bytes()

        body, kind = encode_multipart_formdata({"photo": ("a.jpg", shop.photos[0].read_bytes())})
        address = ("127.0.0.1", urlsplit(url).port)
        with contextlib.closing(HTTPConnection(*address)) as searching:
            searching.request("POST", "/api/search", body[:99], {"Content-Type": kind, "Content-Length": len(body)})
            requests.get(f"{url}healthz")
            process.send_signal(signal.SIGTERM)
            with contextlib.suppress(ConnectionError):
                while True:
                    socket.create_connection(address).close()
                    time.sleep(0.05)
            searching.send(body[99:])
            answer = json.load(searching.getresponse())
        assert (answer["verdict"], answer["results"][0]["id"]) == ("match", "sunvale-orange")
        assert process.wait() == 0


def test_a_port_in_use_gets_one_line(cli, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        run = cli("serve", "--catalog", tmp_path, "--port", taken.getsockname()[1])
    assert run.returncode == 1
    assert re.fullmatch(r"Error: Cannot listen on .* Choose another --host or --port\.\n", run.stderr)


def test_commands_set_the_password_and_make_and_revoke_tokens(cli, tmp_path):
    def set_password(line):
        command = [sys.executable, "-m", "packlens", "password", "--catalog", str(tmp_path)]
        return subprocess.run(command, input=line, text=True, capture_output=True).returncode

    assert (set_password("short\n"), set_password("long enough, this\n")) == (1, 0)
    token = cli("token", "shop", "--limit", "read", "--catalog", tmp_path).stdout.strip()
    assert list(json.loads(cli("token", "--json", "--catalog", tmp_path).stdout)) == ["shop"]
    with Catalog.open(tmp_path) as catalog:
        app, headers = create_app(catalog), {"Authorization": f"Bearer {token}"}
        assert app.extensions["packlens"].credentials.accepts_password("long enough, this")
        assert app.test_client().get("/api/jobs", headers=headers).status_code == 200
        assert app.test_client().delete("/api/products/a", headers=headers).status_code == 403
        assert cli("token", "shop", "--revoke", "--catalog", tmp_path).returncode == 0
        assert app.test_client().get("/api/jobs", headers=headers).status_code == 401
