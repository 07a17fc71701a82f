"""Feeds at a URL, and downloads that go wrong. Every server is on the loopback interface."""

import gzip
import socket
import threading

import pytest
from image_host import ImageHost, Reply
from stockroom import counts, digest, dump, holdings, picture

from packlens.errors import SourceError
from packlens.records import as_json


@pytest.fixture
def host():
    with ImageHost() as host:
        for number in range(5):
            host.serve(f"/{number}.jpg", picture(number))
        yield host


def feed(host, *rows):
    return "".join(f"{row}\n" for row in ("id,image,price", *rows)).replace("HOST", host.url("")).encode()


def test_a_feed_that_is_the_same_still_brings_changed_photos_and_its_failure_is_recorded(local, host):
    url = host.serve("/feed", Reply(feed(host, "a,HOST/0.jpg,1", "b,HOST/1.jpg,1"), headers={"ETag": '"1"'}))
    name = local.index(url, prune=True).source
    host.serve("/0.jpg", picture(4))
    assert counts(local.index(url, prune=True)) == {"changed": 1, "unchanged": 1} and holdings(local)["a"] == [
        digest(4)
    ]
    assert local.index(url, prune=True, currency="EUR").changed == 2
    host.serve("/feed", Reply(gzip.compress(feed(host, "a,HOST/0.jpg,2")), headers={"ETag": '"2"'}))
    assert counts(local.index(url, prune=True)) == {"changed": 1, "removed": 1}
    succeeded = local.status().imports[name].succeeded
    host.serve("/feed", Reply(status=403))
    with pytest.raises(SourceError, match="HTTP 403"):
        local.index(url)
    status = local.status().imports[name]
    assert status.succeeded == succeeded != "" and status.failed and "HTTP 403" in status.error


@pytest.mark.parametrize(
    "ending",
    [
        "<br />\n<b>Fatal error</b>:  Out of memory in <b>/feed.php</b> on line <b>12</b><br />\n",
        "t,Te<br />\n<b>Fatal error</b>: Uncaught\n#0 /feed.php(3): row(1, 2, 3, 4)\n  thrown in <b>3</b><br />\n",
        "<html>\n<style>\nh1, h2, p { }\n</style>\n<h1>502 Bad Gateway</h1>\n</html>\n",
        "Datenbank nicht erreichbar, bitte warten\n",
        "t,Tea,1",
        "t,Te",
        "t,Te\n",
        't,"Te',
    ],
)
@pytest.mark.parametrize("fetched", [True, False])
def test_a_table_that_ends_in_an_error_or_inside_a_row_changes_nothing(local, host, tmp_path, ending, fetched):
    def run(text, **options):
        (tmp_path / "feed.csv").write_text(text)
        source = host.serve("/feed", text.encode()) if fetched else tmp_path / "feed.csv"
        return local.index(source, name="feed", prune=True, confirmed=True, **options)

    start = "id,title,price\na,Ale,2\n"
    run(f"{start}t,Tea,12.50\nu,Urn,3\n")
    before = dump(local)
    with pytest.raises(SourceError, match=r"row [3-6]: .*(error page|cut off|cut short)") as caught:
        run(start.replace("2", "9") + ending)
    assert dump(local) == before and str(caught.value).endswith(local.status().imports["feed"].error)
    assert run(f"{start}t,Tea,12.50\nu,Urn,3\n").unchanged == 3 and not local.status().imports["feed"].failed


def test_an_ending_is_held_against_the_sources_last_run(local, tmp_path):
    def run(text, **options):
        (tmp_path / "a.csv").write_text(f"id,title,price\n{text}")
        return counts(local.index(tmp_path / "a.csv", **options))

    with pytest.raises(SourceError, match="row 3: an error page"):
        run("a,Ale,2\nFatal error: out of memory\n")
    assert [run("a,Ale"), run("a,Ale,2"), run("a,Ale,3"), run("a,Ale,4\r\n")] == [{"added": 1}, *[{"changed": 1}] * 3]
    with pytest.raises(SourceError, match="--whole"):
        run("a,Ale,5")
    assert run("a,Ale,5", whole=True) == run("a,Ale,6") == {"changed": 1}


def test_a_failed_photo_is_tried_again_though_the_feed_is_the_same(local, host):
    url = host.serve("/feed", Reply(feed(host, "a,HOST/late.jpg,1"), headers={"ETag": '"1"'}))
    assert counts(local.index(url)) == {"failed": 1}
    host.serve("/late.jpg", picture(0))
    assert counts(local.index(url)) == {"added": 1}


def test_a_feed_reaches_no_file_and_no_other_private_host(local, host, tmp_path):
    (tmp_path / "a.jpg").write_bytes(picture(0))
    elsewhere = f"http://localhost:{host.port}/0.jpg"
    host.serve("/hop", Reply(status=302, headers={"Location": elsewhere}))
    images = [tmp_path / "a.jpg", (tmp_path / "a.jpg").as_uri(), "../a.jpg", elsewhere, "HOST/hop"]
    url = host.serve("/feed", feed(host, *(f"p{n},{image},1" for n, image in enumerate(images))))
    assert counts(local.index(url)) == {"failed": 5} and ("/0.jpg", 200) not in host.requests
    with pytest.raises(SourceError, match="private address"):
        local.index(url, confine=tmp_path)


def test_a_feeds_secrets_appear_nowhere(local, host):
    said = []
    for query in ("?token=secret1&k=secret", "?token=secret2&k=secret"):
        url = host.serve(f"/secret/feed{query}", feed(host, "a,HOST/0.jpg,1", "b,b.jpg,1")).replace(
            "//", "//me:secret@"
        )
        said.append(local.index(url))
    assert said[0].source == said[1].source
    for reply in (Reply(status=404), b"<html>", b"a,b\n"):
        host.serve(f"/secret/feed{query}", reply)
        with pytest.raises(SourceError, match=r"^http://127\.0\.0\.1") as caught:
            local.index(url)
        said.append(str(caught.value))
    with pytest.raises(SourceError, match=r"^A feed's URL begins with http"):
        local.index(url.replace("http", "ftp"))
    assert "secret" not in str([as_json(said), dump(local), local.status()])
    assert b"secret" not in (local.folder / "catalog.sqlite").read_bytes()


@pytest.mark.parametrize("cut", ["length", "chunks", "row", "unmeasured row", "unmeasured", "gzip"])
def test_a_feed_that_was_cut_off_removes_nothing(local, host, cut):
    whole = feed(host, "a,HOST/0.jpg,19", "b,HOST/1.jpg,19")
    local.index(host.serve("/feed", whole), name="feed")
    half = whole[: whole.index(b"b,http")]
    before, reply = (
        dump(local)["products"],
        {
            "length": b"Content-Length: %d\r\n\r\n%b" % (len(whole), half),
            "chunks": b"Transfer-Encoding: chunked\r\n\r\n%x\r\n%b\r\n" % (len(half), half),
            "row": b"Content-Length: %d\r\n\r\n%b" % (len(half) - 7, half[:-7]),
            "unmeasured row": b"\r\n" + half[:-2],
            "unmeasured": b"\r\n" + half,
            "gzip": b"\r\n" + gzip.compress(whole)[:-12],
        }[cut],
    )

    def answer(server):
        for _ in range(3 if cut in ("length", "chunks") else 1):
            with server.accept()[0] as connection:
                connection.recv(9999)
                connection.sendall(b"HTTP/1.1 200 OK\r\nConnection: close\r\n" + reply)

    with socket.create_server(("127.0.0.1", 0)) as server:
        threading.Thread(target=answer, args=[server], daemon=True).start()
        url = f"http://127.0.0.1:{server.getsockname()[1]}/feed"
        if cut == "unmeasured":
            assert "may be cut off" in local.index(url, name="feed", prune=True).notes[0]
        else:
            with pytest.raises(SourceError, match=r"cut off|broke before"):
                local.index(url, name="feed", prune=True)
    assert dump(local)["products"] == before


@pytest.mark.parametrize(("target", "lost"), [("/x1.jpg", "01"), ("/img/no-photo.png", "0"), ("", "01")])
def test_a_placeholder_replaces_no_photo(local, host, target, lost):
    url = host.serve("/feed", feed(host, "a,HOST/0.jpg,1", "b,HOST/1.jpg,1"))
    local.index(url)
    before = holdings(local)
    host.serve(target, picture(4))
    for number in lost:
        host.serve(f"/{number}.jpg", Reply(status=302, headers={"Location": target}) if target else picture(4))
    report = local.index(url, prune=True)
    assert counts(report) == {"unchanged": 2, "failed": len(lost)} and "placeholder" in report.problems[0].cause
    assert holdings(local) == before


def test_a_redirect_in_raw_utf8_leads_to_a_new_photo(local, host):
    url = host.serve("/feed", feed(host, "a,HOST/0.jpg,1"))
    local.index(url)
    host.serve("/%C3%A4pple.jpg", picture(4))
    host.serve("/0.jpg", Reply(status=302, headers={"Location": "/äpple.jpg".encode().decode("latin-1")}))
    assert counts(local.index(url)) == {"changed": 1} and holdings(local)["a"] == [digest(4)]
