import contextlib
import json
import time
from http.client import HTTPConnection
from urllib.parse import urlsplit

import pytest

MEGABYTE = 1_000_000


@pytest.fixture
def announce():
    """Sends a POST's headers, and none of its body."""
    with contextlib.ExitStack() as connections:

        def announced(server, path, size, **headers):
            connection = HTTPConnection(urlsplit(server.url).netloc, timeout=60)
            connections.callback(connection.close)
            framing = {"Content-Length": size} if size else {"Transfer-Encoding": "chunked"}
            connection.putrequest("POST", path)
            for name, value in ({"Content-Type": "multipart/form-data; boundary=b"} | framing | headers).items():
                connection.putheader(name, value)
            connection.endheaders()
            return connection

        yield announced


def test_a_visitors_large_body_is_refused_before_it_is_sent(serve, blank, announce):
    server = serve(blank)
    till = {"Authorization": f"Bearer {server.site.credentials.make_token('till', 'stock')}"}
    for path, headers, status in [
        ("/api/jobs", {}, 401),
        ("/api/jobs", {"Authorization": "Bearer pl_wrong", "Expect": "100-continue"}, 401),
        ("/api/jobs", till, 403),
        ("/manage/jobs", {}, 303),
        ("/manage/login", {}, 413),
        ("/search", {}, 413),
        ("/nowhere", {}, 404),
    ]:
        assert announce(server, path, 900 * MEGABYTE, **headers).getresponse().status == status, path
    refused = announce(server, "/api/search", 41 * MEGABYTE).getresponse()
    assert json.load(refused) == {"error": "The upload is too large. The limit is 40 MB."}


def test_a_body_of_no_declared_size_is_cut_off_at_the_limit(serve, blank, announce):
    connection = announce(serve(blank, max_photo=MEGABYTE), "/api/search", None)
    connection.send(b"%x\r\n" % (900 * MEGABYTE) + bytes(MEGABYTE))
    assert connection.getresponse().status == 413


def test_a_manager_and_a_token_may_send_more_than_a_visitor(serve, blank):
    server = serve(blank, max_photo=MEGABYTE)
    manager, large = server.visitor(), {"file": ("a.zip", bytes(3 * MEGABYTE))}
    manager.log_in()
    assert "takes a file" in server.program.post("/api/jobs", data={"kind": "train"}, files=large).text
    assert "takes a file" in manager.submit("/manage/jobs", files=large, kind="train").text


def test_visitors_together_cannot_fill_the_disk(serve, blank, announce):
    server = serve(blank, max_photo=MEGABYTE)
    for _ in range(8):
        announce(server, "/api/search", MEGABYTE).send(bytes(MEGABYTE - 1))
    while sum(request.public_bytes() for request in list(server._gate.requests())) < 8 * (MEGABYTE - 1):
        time.sleep(0.01)
    (ninth := announce(server, "/api/search", MEGABYTE)).send(bytes(1000))
    refused = ninth.getresponse()
    assert (refused.status, refused.headers["Retry-After"]) == (503, "2")
    assert server.visitor().get("/healthz").status_code == 200


def test_each_client_that_can_be_told_apart_has_sixty_searches_a_minute(serve, blank):
    server = serve(blank, proxy="127.0.0.1")

    def refused(address, client=None, path="/api/search?top=0"):
        headers = {"X-Forwarded-For": address} if address else {}
        return (client or server.visitor()).get(path, headers=headers).status_code == 429

    assert [refused("192.0.2.1") for _ in range(61)] == [False] * 60 + [True]
    assert refused("192.0.2.1", path="/search?text=milk")
    assert refused("192.0.2.1", path="/api/products?text=milk")
    assert not refused("192.0.2.2")
    assert not refused("192.0.2.1", server.program)
    assert not refused("192.0.2.1", path="/api/products")
    assert [refused(f"2001:db8::{number + 1}") for number in range(61)].index(True) == 60
    assert not any(refused(None) for _ in range(61))
