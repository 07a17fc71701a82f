"""What the shopper's pages and the API say, without a browser."""

import re
from datetime import datetime
from decimal import Decimal

from packlens import Product
from packlens.search.answer import Choice, Hit, SearchResult
from packlens.webui.settings import Shopfront


def names(response):
    return re.findall(r'<a class="name".*?>(.*?)</a>', response.text)


def test_clearing_the_words_keeps_the_filters(storefront):
    asked = {"refined": 1, "text": "", "category": ["Beer", "Juice"], "min_price": "2.4", "max_price": "3.10"}
    response = storefront.visitor().get("/search", params=asked)
    assert set(names(response)) == {"Groveton Plum", "Groveton Grape", "Kestrel Lager", "Kestrel Stout"}
    assert 'name="max_price" value="3.10"' in response.text
    assert names(storefront.visitor().get("/search?text=&attribute.Size=small")) == ["Sunvale Mango"]
    assert len(names(storefront.visitor().get("/search", params=asked | {"unfiltered": "true"}))) == 11
    for path in ("/browse?attribute.cost=0.4321", "/api/products?attribute=cost=0.4321"):
        assert storefront.visitor().get(path).status_code == 422


def test_words_offer_their_brands_as_choices_or_say_that_nothing_matches(storefront):
    client = storefront.visitor()
    offered = re.findall(r'name="brand" value="(.*?)".*?"hint">(\d+)', client.get("/search?text=juice").text)
    assert dict(offered) == {"Sunvale": "4", "Groveton": "3"}
    assert len(names(client.get("/search?text=juice&brand=Groveton&brand=Kestrel"))) == 3
    nothing = client.get("/search?text=xqzv+tractor")
    assert ("<h1>Nothing matches “xqzv tractor”</h1>" in nothing.text, names(nothing)) == (True, [])


def test_a_filter_that_hides_the_product_is_named(storefront):
    assert "<h1>A filter hides this product</h1>" in storefront.visitor().get("/search?sample=0&brand=Kestrel").text
    assert "<h1>Sunvale Orange</h1>" in storefront.visitor().get("/search?sample=0&brand=Kestrel&unfiltered=1").text


def test_every_one_of_many_categories_is_reached_and_no_page_carries_them_all(storefront, monkeypatch):
    many = [f"Aisle {number:04}" for number in range(5000)]
    monkeypatch.setattr(storefront.catalog, "categories", lambda: many)
    client, reached, path = storefront.visitor(), [], "?"
    for page in ("/", "/browse", "/search?text=juice"):
        assert len(client.get(page).content) < 25_000
    assert 'href="/categories"' in client.get("/").text
    while path:
        text = client.get(f"/categories{path}").text
        reached += re.findall(r">(Aisle \d+)</a>", text)
        path = "".join(re.findall(r'href="([^"]*)" rel="next"', text))
    assert reached == many
    assert re.findall(r">(Aisle \d+)</a>", client.get("/categories?text=aisle+4999").text) == many[-1:]


def test_a_close_call_promises_marked_words_only_where_it_has_them(storefront, monkeypatch):
    hits = tuple(Hit(name, name, "", "", None, "", "", "", 0.5) for name in "ab")
    for words in ((), ("light",)):
        result = SearchResult("choose", results=hits, choices=(Choice("a", ()), Choice("b", words)))
        monkeypatch.setattr(storefront.catalog, "search", lambda *_, result=result, **__: result)
        text = storefront.visitor().get("/search?sample=0").text
        assert ("The marked words" in text, "<mark>" in text) == (bool(words), bool(words))


def test_shoppers_see_todays_price_stock_variants_and_every_public_photo(server, shop):
    client, catalog, path = server.visitor(), server.catalog, "/api/products/kestrel-lager"
    changes = {"price": "4.00", "sale_price": "2.50", "in_stock": False, "group": "lager"}
    assert server.program.patch(path, json=changes).status_code == 200
    catalog.edit("kestrel-wheat", group="lager", in_stock=True)
    catalog.edit("kestrel-stout", sale_price=Decimal("0.77"), sale_start=datetime(2999, 1, 1))
    catalog.edit("kestrel-lager", add_photos=[shop.photos[15]])
    catalog.add(Product("gift", "Gift card"), [])

    seen = client.get(path).json()
    assert (seen["price"], seen["regular_price"], seen["in_stock"]) == ("2.50", "4.00", False)
    assert [variant["id"] for variant in seen["variants"]] == ["kestrel-wheat"]
    assert "0.77" not in client.get("/api/products/kestrel-stout").text
    page = client.get("/product?id=kestrel-lager").text
    assert len(seen["images"]) == 2
    for part in ("€2.50", "€4.00</s>", "Sold out", "In stock instead", "Kestrel Wheat", *seen["images"]):
        assert part in page
    assert "Kestrel Lager" not in names(client.get("/browse?in_stock=true"))
    assert "Gift card" in names(client.get("/browse"))
    assert "/images/.jpg" not in client.get("/browse").text + client.get("/product?id=gift").text

    catalog.edit("kestrel-lager", group="")
    page = client.post("/search", files={"photo": shop.photos[14].read_bytes()}).text
    assert all(part in page for part in ("<h1>Kestrel Lager</h1>", "Sold out", "alternatives"))


def test_feedback_is_off_until_it_is_turned_on_and_its_photos_stay_private(server, shop):
    shopper, manager, catalog = server.visitor(), server.visitor(), server.catalog
    manager.log_in()

    def tell(photo):
        return shopper.post("/api/feedback", data={"product": "kestrel-lager"}, files={"photo": photo.read_bytes()})

    assert tell(shop.photos[14]).status_code == 409
    assert "data-tell" not in shopper.post("/search", files={"photo": shop.photos[14].read_bytes()}).text
    server.site.settings.set_shopfront(Shopfront(feedback=True))
    assert [tell(photo).status_code for photo in (*shop.photos[13:16], shop.products)] == [204, 204, 204, 422]

    wrong, learnt, test = sorted(note.id for note in catalog.feedback.notes())
    assert manager.get(f"/manage/feedback/{wrong}.jpg").headers["Content-Type"] == "image/jpeg"
    manager.submit(f"/manage/feedback/{wrong}/delete")
    manager.submit(f"/manage/feedback/{learnt}/accept", use="learn")
    page = manager.submit(f"/manage/feedback/{test}/accept", use="test").text
    assert all(count in page for count in ("Waiting: 0", "Learnt from: 1", "Test photos: 1"))
    assert re.findall(r'data-verdict="(.*?)">1<', page) == ["match"]

    [private] = server.program.get("/api/products/kestrel-lager").json()["private_images"]
    assert private not in shopper.get("/api/products/kestrel-lager").text + shopper.search(shop.photos[14]).text
    assert shopper.get(f"/images/{private}.jpg").status_code == 404
    for response in (server.program.get(f"/images/{private}.jpg"), manager.get(f"/manage/images/{private}.jpg")):
        assert (response.status_code, response.headers["Cache-Control"]) == (200, "no-store")
