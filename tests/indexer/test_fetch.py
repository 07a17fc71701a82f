import gzip
import os
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from image_host import ImageHost, Reply

from packlens.errors import PhotoError
from packlens.indexer.ingest import connections, fetch
from packlens.indexer.ingest.fetch import Fetched, Fetcher, is_url


@pytest.fixture
def host(monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    with ImageHost() as host:
        yield host


@pytest.fixture
def fetcher():
    return Fetcher(backoff=0)


def test_only_http_is_a_url():
    assert [is_url(text) for text in ("HTTPS://a/b", "http://a", "/http://a", "file:///a")] == [1, 1, 0, 0]


def test_a_file_is_read_again_only_when_replaced(tmp_path, fetcher):
    path, other = tmp_path / "a.jpg", tmp_path / "b.jpg"
    path.write_bytes(b"one")
    first = fetcher.fetch(str(path))
    assert (first.data, fetcher.fetch(str(path), first.stamp)) == (b"one", Fetched(None, first.stamp))
    other.write_bytes(b"two")
    os.utime(other, ns=(0, path.stat().st_mtime_ns))
    other.replace(path)
    assert fetcher.fetch(str(path), first.stamp).data == b"two"


@pytest.mark.parametrize(("name", "cause"), [("gone", "no such file"), ("pipe", "not a file"), ("", "not a file")])
def test_only_regular_files_are_read(tmp_path, fetcher, name, cause):
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(PhotoError, match=cause):
        fetcher.fetch(str(tmp_path / name))


@pytest.mark.parametrize("name", ["ETag", "Last-Modified"])
def test_an_unchanged_url_is_not_downloaded_again(host, fetcher, name):
    url = host.serve("/a", Reply(b"one", headers={name: "1"}))
    stamp = fetcher.fetch(url).stamp
    assert fetcher.fetch(url, stamp) == Fetched(None, stamp)
    host.serve("/a", Reply(b"two", headers={name: "2"}))
    assert fetcher.fetch(url, stamp).data == b"two"
    assert ([status for _, status in host.requests], host.connections) == ([200, 304, 200], 1)


def test_redirects_are_followed_and_urls_encoded(host, fetcher):
    host.serve("/b", b"photo")
    host.serve("/caf%C3%A9%201.jpg", Reply(b"moved", 302, {"Location": "b"}))
    assert fetcher.fetch(host.url("/café 1.jpg")).data == b"photo"


@pytest.mark.parametrize(
    ("reply", "cause", "requests"),
    [
        (Reply(status=404), "HTTP 404", 1),
        (Reply(status=500), "HTTP 500", 3),
        (Reply(status=503, headers={"Retry-After": "soon"}), "HTTP 503", 3),
        (Reply(status=429, headers={"Retry-After": "3600"}), "asked to wait 3600 s", 1),
        (Reply(status=302, headers={"Location": "/a"}), "more than 10 times", 11),
        (Reply(status=302, headers={"Location": "file:///a.jpg"}), "other than an http", 1),
        (Reply(b"half", headers={"Content-Length": "9", "Connection": "close"}), "connection broke", 3),
        (Reply(headers={"Content-Length": "200000001"}), "larger than 200 MB", 1),
    ],
)
def test_a_failure_names_its_cause(host, fetcher, reply, cause, requests):
    with pytest.raises(PhotoError, match=cause):
        fetcher.fetch(host.serve("/a", reply))
    assert len(host.requests) == requests


@pytest.mark.parametrize("url", ["http://", "http://[bad/a.jpg", "http://127.0.0.1:99999/a.jpg"])
def test_a_malformed_url_is_refused(fetcher, url):
    with pytest.raises(PhotoError, match="not valid"):
        fetcher.fetch(url)


def test_the_size_cap_counts_unpacked_bytes_and_files(host, tmp_path):
    fetcher = Fetcher(max_bytes=1000)
    (tmp_path / "a").write_bytes(bytes(1001))
    url = host.serve("/a", Reply(gzip.compress(bytes(1001)), headers={"Content-Encoding": "gzip"}))
    for location in (url, str(tmp_path / "a")):
        with pytest.raises(PhotoError, match="larger than"):
            fetcher.fetch(location)


def test_retry_after_is_waited_for(host, fetcher):
    url = host.serve("/a", Reply(status=429, headers={"Retry-After": "1"}), b"photo")
    start = time.monotonic()
    assert fetcher.fetch(url).data == b"photo"
    assert time.monotonic() - start >= 1


@pytest.mark.parametrize(
    ("reply", "limit"), [(Reply(delay=60), {"timeout": 0.1}), (Reply(bytes(3000), drip=0.02), {"total": 0.2})]
)
def test_a_silent_or_dripping_server_times_out(host, reply, limit):
    start = time.monotonic()
    with pytest.raises(PhotoError, match="timed out"):
        Fetcher(**limit).fetch(host.serve("/a", reply))
    assert time.monotonic() - start < 10


def test_a_dead_host_is_not_tried_for_every_photo(host):
    fetcher, url = Fetcher(timeout=0.05), host.serve("/a", Reply(delay=60))
    for attempt in range(100):
        with pytest.raises(PhotoError, match="timed out") as caught:
            fetcher.fetch(url)
        assert ("not tried" in str(caught.value)) == (attempt >= fetch.DEAD_AFTER)


def test_a_host_is_used_again_after_its_rest(host, fetcher, monkeypatch):
    monkeypatch.setattr(fetch, "REST", 0)
    for _ in range(fetch.DEAD_AFTER):
        with pytest.raises(PhotoError):
            fetcher.fetch(host.serve("/a", Reply(status=503)))
    assert fetcher.fetch(host.serve("/a", b"photo")).data == b"photo"


def test_missing_photos_do_not_make_a_host_dead(host, fetcher):
    for _ in range(2 * fetch.DEAD_AFTER):
        with pytest.raises(PhotoError, match=r"^the server answered HTTP 404"):
            fetcher.fetch(host.url("/gone"))


def test_threads_get_their_own_photos(host, fetcher):
    urls = [host.serve(f"/{number}", b"%d" % number) for number in range(40)]
    with ThreadPoolExecutor(4) as pool:
        assert [int(fetched.data) for fetched in pool.map(fetcher.fetch, urls)] == list(range(40))


@pytest.mark.parametrize("origin", ["http://127.0.0.1", "https://127.0.0.1", "http://localhost", "http://2130706433"])
def test_a_private_host_is_never_connected_to(host, origin):
    with pytest.raises(PhotoError, match="private address"):
        Fetcher(private_hosts=False).fetch(f"{origin}:{host.port}/a")
    assert host.connections == 0


def test_a_redirect_cannot_reach_a_private_host(host, monkeypatch):
    verdicts = iter([True, False])  # The first server stands in for a public one.
    monkeypatch.setattr(connections, "is_public", lambda _: next(verdicts))
    with ImageHost() as private, pytest.raises(PhotoError, match="private address"):
        url = host.serve("/a", Reply(status=302, headers={"Location": private.serve("/b", b"secret")}))
        Fetcher(private_hosts=False).fetch(url)
    assert (host.requests, private.connections) == ([("/a", 302)], 0)


def test_a_proxy_is_used_only_where_private_hosts_are_allowed(host, monkeypatch):
    with ImageHost() as proxy:
        monkeypatch.setenv("no_proxy", "")
        monkeypatch.setenv("http_proxy", proxy.url(""))
        with pytest.raises(PhotoError, match="private address"):
            Fetcher(private_hosts=False).fetch(host.url("/a"))
        assert proxy.connections == 0
        proxy.serve(host.url("/a"), b"by proxy")
        assert Fetcher().fetch(host.url("/a")).data == b"by proxy"


def test_only_addresses_on_the_open_internet_are_public():
    public = ["8.8.8.8", "2606:4700::1", "::ffff:8.8.8.8", "64:ff9b::808:808"]
    private = [
        *("0.0.0.0", "127.0.0.2", "10.0.0.1", "172.16.0.1", "192.168.1.1", "169.254.0.1", "100.64.0.1"),
        *("224.0.0.1", "::", "::1", "fe80::1%eth0", "fc00::1", "fec0::1", "ff0e::1"),
        *("::ffff:10.0.0.1", "::10.0.0.1", "64:ff9b::a00:1", "2002:a00:1::1"),
    ]
    assert list(filter(connections.is_public, public + private)) == public
