import contextlib
import csv
import io
import os
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from image_host import ImageHost

from packlens import Catalog
from packlens.demo import BRANDS, draw_shop
from packlens.errors import SourceError
from packlens.photos import content_hash


@pytest.fixture(scope="module")
def waters(tmp_path_factory, zipped):
    """A zip with three products that the shop lacks."""
    folder = draw_shop(tmp_path_factory.mktemp("waters"), BRANDS[4:5]).products.parent
    return "waters.zip", zipped({f"Water/{path.name}": path for path in (folder / "packshots").iterdir()})


def counts(job):
    assert job["state"] == "done", job["message"]
    return [job["result"][name] for name in ("added", "changed", "unchanged", "removed", "failed")]


def again(client, job, action):
    return client.wait(client.post(f"/api/jobs/{job['id']}/{action}"))


def test_an_upload_reads_nothing_outside_itself_and_reports_each_row(server, shop, zipped):
    client, elsewhere = server.program, shop.photos[0]
    table = f"id,title,image\nok,Fine,a.jpg\n=1+1,Formula,gone.jpg\nnosy,Nosy,{elsewhere}\nup,Up,../../../x.jpg\n"
    upload = ("../new.zip", zipped({"new.csv": table, "a.jpg": shop.photos[1]}))
    job = client.wait(client.start("import", upload, preview=True))
    assert (counts(job), job["task"]["source"]) == ([1, 0, 0, 0, 3], "new.zip")
    assert server.catalog.status().products == 11

    report = client.get(f"/api/jobs/{job['id']}/rows.csv").content.decode("utf-8-sig")
    rows = {row["id"]: row for row in csv.DictReader(io.StringIO(report))}
    assert rows["ok"]["status"] == "added"
    assert "outside the uploaded folder" in rows["nosy"]["cause"]
    assert "outside the uploaded folder" in rows["up"]["cause"]
    assert "gone.jpg" in rows["'=1+1"]["cause"]
    assert str(server.catalog.folder) not in report


def test_a_later_upload_prunes_its_source_but_asks_before_removing_most(server, shop, zipped):
    client, [source] = server.program, server.catalog.status().sources
    header, first = shop.products.read_text().splitlines()[:2]
    packshot = "packshots/sunvale-orange.jpg"
    upload = ("less.zip", zipped({"less.csv": f"{header}\n{first}\n", packshot: shop.products.parent / packshot}))
    job = client.wait(client.start("import", upload, prune=True, source=source))
    assert (job["state"], server.catalog.status().products) == ("unconfirmed", 11)
    assert counts(again(client, job, "resume?confirmed=true")) == [0, 0, 1, 10, 0]
    assert [entry.product.id for entry in server.catalog.products().products] == ["sunvale-orange"]
    assert not list(server.catalog.folder.glob("jobs/**/*.zip"))
    assert client.post(f"/api/jobs/{job['id']}/resume").status_code == 409


def test_a_corrected_zip_replaces_the_photo_and_a_stale_preview_removes_nothing(server, shop, zipped, tmp_path):
    client, catalog = server.program, server.catalog
    for photo in shop.photos[:2]:
        job = client.wait(client.start("import", ("new.zip", zipped({"Juice/a.jpg": photo})), source="new"))
    assert counts(job) == [0, 1, 0, 0, 0]
    assert [photo.image for photo in catalog.product("Juice/a.jpg").photos] == [content_hash(photo.read_bytes())]

    [source] = catalog.status().sources.keys() - {"new"}
    listing = shop.products.read_text().splitlines()
    packshots = {f"packshots/{path.name}": path for path in (shop.products.parent / "packshots").iterdir()}
    upload = ("less.zip", zipped({"less.csv": "\n".join([*listing[:-1], ""])} | packshots))
    preview = client.wait(client.start("import", upload, source=source, prune=True, preview=True))
    assert [row["product"] for row in preview["result"]["rows"] if row["status"] == "removed"] == ["kestrel-wheat"]
    late = tmp_path / "late.csv"
    late.write_text(f"id,image\nlate,{shop.photos[1]}\n")
    catalog.index(late, name=source)
    assert again(client, preview, "apply")["state"] == "failed"
    assert catalog.status().products == 13


def test_neither_an_old_preview_nor_a_resumed_import_brings_old_prices_back(server, tmp_path):
    client, old = server.program, ("old.csv", "id,price\nkestrel-stout,1\n")
    preview = client.wait(client.start("import", old, preview=True))
    cancelled = again(client, client.start("import", old).json(), "cancel")
    (tmp_path / "new.csv").write_text("id,price\nkestrel-stout,2\n")
    server.catalog.index(tmp_path / "new.csv")
    for job, action in ((preview, "apply"), (cancelled, "resume")):
        assert "The catalog has changed" in again(client, job, action)["message"]
    assert again(client, cancelled, "resume")["task"]["preview"] and server.catalog.product("kestrel-stout").price == 2


def test_the_metrics_show_a_refused_feed_and_show_visitors_nothing(server, tmp_path):
    for text, failed in (("id,price\nkestrel-stout,12.50\n", False), ("id,price\nkestrel-stout,1", True)):
        (tmp_path / "till.csv").write_text(text)
        with contextlib.suppress(SourceError):
            server.catalog.index(tmp_path / "till.csv", name="till")
        assert ('packlens_import_failed{source="till"} 1.0' in server.program.get("/metrics").text) == failed
    till = server.visitor(server.site.credentials.make_token("till", "stock"))
    assert (server.visitor().get("/metrics").status_code, till.get("/metrics").status_code) == (401, 403)


def test_an_uploaded_table_fetches_its_images_and_says_why_a_path_is_not_there(server, shop, tmp_path, monkeypatch):
    # The job's process takes this test's own image host for a public one.
    allowed = "from packlens.indexer.ingest import connections\nconnections.is_public = '127.0.0.1'.__eq__\n"
    (tmp_path / "sitecustomize.py").write_text(allowed)
    client, photo = server.program, shop.photos[0].read_bytes()
    with ImageHost() as host:
        table = f"id,price,image\nweb,1,{host.serve('/a.jpg', photo)}\ngone,2,{host.url('/b.jpg')}\ndisk,3,c.jpg\n"
        preview = client.wait(client.start("import", ("web.csv", table), preview=True))
        assert (counts(preview), host.requests) == ([0, 0, 0, 0, 3], [])
        assert preview["result"]["new_beside"] == list(server.catalog.status().sources)
        monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
        job = client.wait(client.start("import", reuse=preview["id"]))
    assert counts(job) == [1, 0, 0, 0, 2]
    assert [photo.image for photo in server.catalog.product("web").photos] == [content_hash(photo)]
    causes = {row["product"]: row["cause"] for row in job["result"]["rows"]}
    assert ("404" in causes["gone"], "Upload a zip of the table with its photos" in causes["disk"]) == (True, True)


def test_evaluating_again_leaves_the_earlier_evaluation(server, shop, zipped):
    client, labels = server.program, "image,id\na.jpg,sunvale-orange\n"
    first = client.wait(client.start("evaluate", ("t.zip", zipped({"t.csv": labels, "a.jpg": shop.photos[0]}))))
    second = client.post(f"/api/jobs/{first['id']}/resume").json()
    assert again(client, second, "cancel")["state"] == "cancelled"
    assert (first["state"], client.get(f"/api/jobs/{first['id']}").json()) == ("done", first)


def test_a_file_that_cannot_be_read_fails_its_job_by_its_own_name(server):
    client = server.program
    job = client.wait(client.start("import", ("photos.zip", b"not a zip")))
    assert (job["state"], job["message"]) == ("failed", "photos.zip: is no zip, or is damaged.")
    manager = server.visitor()
    manager.log_in()
    assert "Choose none to read photos.zip again" in manager.get(f"/manage/jobs/{job['id']}").text
    assert client.delete(f"/api/jobs/{job['id']}").status_code == 204
    assert client.get("/api/jobs").json() == {"jobs": []}
    assert not list((server.catalog.folder / "jobs").iterdir())
    assert client.start("import").status_code == client.start("train", preview=True).status_code == 422


def test_a_job_is_cancelled_cut_off_by_a_restart_and_resumed(serve, waters, tmp_path):
    with Catalog.open(tmp_path / "new") as catalog:
        first = serve(catalog)
        client = first.program
        job = client.start("import", waters).json()
        assert client.start("train").status_code == client.delete(f"/api/jobs/{job['id']}").status_code == 409
        assert again(client, job, "cancel")["state"] == "cancelled"

        client.wait(client.post(f"/api/jobs/{job['id']}/resume"), until=lambda job: job["stage"] != "Starting")
        first.site.jobs.close()

        client = serve(catalog).program
        cut_off = client.get(f"/api/jobs/{job['id']}").json()
        assert (cut_off["state"], cut_off["message"]) == ("interrupted", "The server stopped while this was running.")
        assert sum(counts(again(client, job, "resume"))[:3]) == 3
        assert catalog.status().sources == {"waters.zip": 3}


def test_sixteen_clients_get_their_own_answers_during_an_import_and_a_model_swap(server, shop, waters):
    photos, finished = shop.photos[:16], threading.Event()
    expected = [server.catalog.search(photo) for photo in photos]
    assert len({result.results[0].id for result in expected}) == 8

    def keep_searching(photo, result):
        client, read = server.visitor(), {word.text for word in result.words}
        while True:
            last = finished.is_set()
            answer = client.search(photo).json()
            assert (answer["photo"], answer["results"][0]["id"]) == (photo.name, result.results[0].id)
            assert read & {word["text"] for word in answer["words"]}
            if last:
                return
            finished.wait(8)  # Leaves the jobs some of the processor.

    manager, before = server.program, server.catalog.status().models["live"]
    with ThreadPoolExecutor(16) as clients:
        searches = [clients.submit(keep_searching, *pair) for pair in zip(photos, expected, strict=True)]
        try:
            assert counts(manager.wait(manager.start("import", waters))) == [3, 0, 0, 0, 0]
            assert manager.wait(manager.start("reindex", keep=True))["state"] == "done"
        finally:
            finished.set()
        for search in searches:
            search.result()
    assert server.catalog.status().models["live"].id != before.id
    assert manager.get("/api/status").json()["products"] == 14
