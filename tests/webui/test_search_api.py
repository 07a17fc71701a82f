import contextlib
import io
import json
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from PIL import Image
from prometheus_client.parser import text_string_to_metric_families

from packlens import Catalog
from packlens.webui.app import create_app
from packlens.webui.options import Options


def ids(response):
    assert response.status_code == 200, response.text
    return [hit["id"] for hit in response.json()["results"]]


@contextlib.contextmanager
def filled(lane):
    """Takes every place in a lane."""
    release = threading.Event()
    with ThreadPoolExecutor(lane.places) as waiting:
        for _ in range(lane.places):
            waiting.submit(lane.run, release.wait)
        try:
            while lane.load() < lane.places:
                time.sleep(0.01)
            yield
        finally:
            release.set()


def test_the_evidence_needs_a_token_that_may_read(server, shop):
    photo, tokens = shop.photos[2], server.site.credentials
    assert server.visitor().search(photo, explain="true").status_code == 401
    client = type(server.visitor())
    till = client(server, tokens.make_token("till", "stock"))
    assert till.search(photo, explain="true").status_code == 403
    answer = client(server, tokens.make_token("app", "read")).search(photo, explain="true", match_from=1).json()
    assert (answer["verdict"], "mango" in answer["results"][0]["evidence"]["agreed"]) == ("choose", True)


def test_the_api_answers_as_the_command_line_does(storefront, shop, cli):
    photo = shop.photos[2]
    printed = json.loads(cli("search", photo, "--json", "--catalog", storefront.catalog.folder).stdout)
    response = storefront.visitor().search(photo)
    assert response.json() == printed | {"photo": photo.name}
    assert ids(response)[0] == "sunvale-mango"
    assert "Set-Cookie" not in response.headers


def test_a_crop_picks_one_of_two_products_and_all_finds_both(storefront, pair):
    assert ids(storefront.visitor().search(pair, crop="0,0,0.5,1"))[0] == "sunvale-orange"
    assert ids(storefront.visitor().search(pair, crop="0.5,0,1,1"))[0] == "kestrel-lager"
    regions = storefront.visitor().search(pair, all="true").json()["regions"]
    assert {region["results"][0]["id"] for region in regions} >= {"sunvale-orange", "kestrel-lager"}


def test_words_find_a_product_alone_or_with_a_photo(storefront, shop):
    client = storefront.visitor()
    assert ids(client.get("/api/search", params={"text": "kestrell stout"}))[0] == "kestrel-stout"
    assert ids(client.post("/api/search", data={"text": "plum"}))[0] == "groveton-plum"
    expected = storefront.catalog.search(shop.photos[0], text="peach")
    assert ids(client.search(shop.photos[0], text="peach")) == [hit.id for hit in expected.results]
    assert expected.results != storefront.catalog.search(shop.photos[0]).results


def test_products_like_one_leave_it_out(storefront):
    found = ids(storefront.visitor().get("/api/search", params={"like": "kestrel-lager", "top": 3}))
    assert set(found) == {"kestrel-stout", "kestrel-porter", "kestrel-wheat"}


@pytest.mark.parametrize(
    ("filters", "expected"),
    [
        ({"category": "beer", "max_price": "3.10"}, {"kestrel-lager", "kestrel-stout"}),
        ({"brand": "Groveton", "min_price": "2.4"}, {"groveton-plum", "groveton-grape"}),
        ({"attribute": "size=Small"}, {"sunvale-mango"}),
        ({"attribute": ["size=small", "size=large"], "brand": ["Sunvale", "x"]}, {"sunvale-mango", "sunvale-orange"}),
        ({"brand": "nobody"}, set()),
    ],
)
def test_filters_narrow_the_results(storefront, shop, filters, expected):
    assert set(ids(storefront.visitor().search(shop.photos[0], **filters))) == expected


def test_filters_tell_nothing_of_unpublished_attributes(storefront):
    def probe(pair):
        response = storefront.visitor().get("/api/search", params={"like": "kestrel-lager", "attribute": pair})
        return response.status_code, response.text.replace("cost", "NAME").replace("absent", "NAME")

    assert probe("cost=0.4321") == probe("cost=9") == probe("absent=1")
    assert probe("cost=9")[0] == probe(" COST =9")[0] == 422
    assert storefront.visitor().get("/search?like=kestrel-lager&attribute.cost=0.4321").status_code == 422


@pytest.mark.parametrize(
    ("fields", "status", "words"),
    [
        ({"top": "501"}, 400, "top"),
        ({"crop": "left"}, 400, "crop"),
        ({"crop": "0.9,0,0.1,1"}, 422, "crop"),
        ({"min_price": "NaN"}, 400, "min_price"),
        ({"attribute": "size"}, 400, "NAME=VALUE"),
        ({"max_prize": "2"}, 400, "no field called 'max_prize'"),
        ({"like": "kestrel-lager"}, 422, "or else"),
    ],
)
def test_a_mistake_is_named(storefront, shop, fields, status, words):
    response = storefront.visitor().search(shop.photos[0], **fields)
    assert response.status_code == status
    assert words in response.json()["error"]


def test_a_file_that_is_no_photo_gets_its_name_and_the_cause(storefront, shop):
    response = storefront.visitor().search(shop.products)
    assert (response.status_code, list(response.json())) == (422, ["photo", "error"])
    assert response.json()["photo"] == "products.csv"
    assert "not an image" in response.json()["error"]


def test_a_photo_over_the_limit_is_refused(trained):
    client = create_app(trained, Options(max_photo=100_000)).test_client()
    response = client.post("/api/search", data={"photo": (io.BytesIO(bytes(200_000)), "large.jpg")})
    assert (response.status_code, response.json) == (413, {"error": "The upload is too large. The limit is 0.1 MB."})


def test_a_full_queue_answers_503_and_the_server_stays_healthy(storefront, shop):
    client = storefront.visitor()
    with filled(storefront.site.photo_lane):
        refused = client.search(shop.photos[0])
        assert (refused.status_code, refused.headers["Retry-After"]) == (503, "2")
        assert client.get("/search?sample=0").headers["Retry-After"] == "2"
        assert client.get("/healthz").json() == {"status": "ok", "searchable": True}
    assert ids(client.search(shop.photos[0]))[0] == "sunvale-orange"


def test_words_and_shelves_do_not_hold_up_photos(storefront, shop):
    with filled(storefront.site.word_lane), filled(storefront.site.shelf_lane):
        assert storefront.visitor().search(shop.photos[0], all="true").status_code == 503
        assert storefront.visitor().get("/api/search?text=plum").status_code == 503
        assert ids(storefront.visitor().search(shop.photos[0]))[0] == "sunvale-orange"


def test_a_query_photo_is_not_kept(storefront, shop, tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    large = io.BytesIO()
    Image.open(shop.photos[0]).save(large, "BMP")  # Large enough to be spooled to the disk.
    folder = storefront.catalog.folder
    monkeypatch.setattr(storefront.site.upkeep, "store_counts", lambda: None)
    before = {path: path.stat().st_size for path in folder.rglob("*")}
    for path in ("/api/search", "/search"):
        assert "Sunvale Orange" in storefront.visitor().post(path, files={"photo": large.getvalue()}).text
    assert not list(tmp_path.iterdir())
    assert {path: path.stat().st_size for path in folder.rglob("*")} == before


def test_metrics_count_searches_and_refusals(storefront, shop):
    def count(name, **labels):
        families = text_string_to_metric_families(storefront.program.get("/metrics").text)
        return sum(s.value for family in families for s in family.samples if (s.name, s.labels) == (name, labels))

    def counts():
        refusals = count("packlens_requests_total", endpoint="api_search.search_photo", status="422")
        return count("packlens_searches_total", verdict="match"), refusals

    matches, refusals = counts()
    storefront.visitor().search(shop.photos[0])
    storefront.visitor().search(shop.products)
    assert counts() == (matches + 1, refusals + 1)


def test_a_missing_catalog_is_served_as_empty_and_not_created(serve, shop, tmp_path):
    with Catalog.open(tmp_path / "absent") as catalog:
        client = serve(catalog, password=None).visitor()
        assert client.get("/healthz").json() == {"status": "ok", "searchable": False}
        assert "This catalog is empty" in client.get("/").text
        assert client.get("/api/products").json() == {"products": [], "next": None}
        for response in (client.search(shop.photos[0]), client.get("/search?text=milk"), client.get("/product?id=a")):
            assert response.status_code == 503
            assert "catalog is empty" in response.text
            assert str(tmp_path) not in response.text
        assert "There is no password yet" in client.get("/manage/").text
    assert not (tmp_path / "absent").exists()
