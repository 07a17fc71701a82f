import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from packlens import Catalog


def test_two_servers_share_one_postgresql_catalog(serve, trained, postgres, shop, tmp_path, monkeypatch, request):
    trained.backup(url := postgres())
    with monkeypatch.context() as another_machine:
        another_machine.setenv("PACKLENS_CACHE", str(tmp_path))
        there = Catalog.open(url)
    with Catalog.open(url) as here, there:
        request.addfinalizer(lambda: shutil.rmtree(here.folder))
        earlier = sum(sum(day.values()) for day in here.tallies.by_day().values())
        first, second = serve(here, location=url), serve(there, password=None, location=url)
        programs = [first.program, second.visitor(first.token)]
        assert [client.search(shop.photos[14]).json()["results"][0]["id"] for client in programs] == [
            "kestrel-lager"
        ] * 2

        ids = [listed.product.id for listed in here.products().products]
        with ThreadPoolExecutor(4) as tills:
            edits = tills.map(
                lambda n: programs[n % 2].patch(f"/api/products/{ids[n]}", json={"price": f"{n + 10}"}), range(11)
            )
            assert {response.status_code for response in edits} == {200}
        assert programs[1].delete("/api/products/kestrel-lager").status_code == 204
        for client in programs:
            found = client.search(shop.photos[14], top=20).json()["results"]
            assert {hit["id"]: hit["price"] for hit in found} == {
                name: f"{n + 10}" for n, name in enumerate(ids) if name != "kestrel-lager"
            }

        started = programs[0].start("audit")
        assert programs[1].start("audit").status_code == 409
        assert programs[1].wait(started)["result"]["products"] == 10
        for server in (first, second):
            server.site.upkeep.store_counts()
        assert sum(sum(day.values()) for day in here.tallies.by_day().values()) == earlier + 4


@pytest.mark.parametrize("loss", ["deleted", "replaced"])
def test_a_server_whose_catalog_is_gone_is_unhealthy_and_confirms_no_write(server, trained_folder, loss):
    folder, client = server.catalog.folder, server.program
    assert client.get("/healthz").status_code == 200
    shutil.rmtree(folder)
    if loss == "replaced":
        shutil.copytree(trained_folder, folder)
    before = {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
    assert client.get("/healthz").status_code == 503
    assert client.patch("/api/products/kestrel-stout", json={"price": "1"}).status_code == 503
    assert client.start("audit").status_code == 503
    assert {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()} == before
    assert folder.exists() == (loss == "replaced")
