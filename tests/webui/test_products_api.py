import io
from urllib.parse import quote

from PIL import Image

from packlens.demo import BRANDS, draw_bottle, photograph


def jpeg(image):
    buffer = io.BytesIO()
    image.save(buffer, "JPEG", quality=92)
    return buffer.getvalue()


def test_pages_list_every_product_once(storefront):
    client, listed, after = storefront.visitor(), [], 0
    while after is not None:
        page = client.get("/api/products", params={"limit": 4, "after": after}).json()
        listed, after = listed + [product["id"] for product in page["products"]], page["next"]
    assert len(listed) == len(set(listed)) == 11
    assert [p["id"] for p in client.get("/api/products?text=stout").json()["products"]] == ["kestrel-stout"]
    assert client.get("/api/categories").json() == {"categories": ["Beer", "Juice"]}


def test_shoppers_see_published_attributes_and_a_token_sees_all(storefront):
    visitor, path = storefront.visitor(), "/api/products/sunvale-orange"
    assert visitor.get(path).json()["attributes"] == {"size": "large"}
    assert storefront.program.get(path).json()["attributes"] == {"size": "large", "cost": "0.4321"}
    assert storefront.visitor("wrong").get(path).status_code == 401
    for public in ("/", "/browse", "/product?id=sunvale-orange", "/search?sample=0", "/api/products"):
        page = visitor.get(public).text
        assert "Sunvale Orange" in page
        assert "0.4321" not in page


def test_a_field_that_a_route_does_not_take_is_refused(storefront):
    for path in ("/api/search?text=plum&", "/api/products?", "/api/categories?", "/api/jobs?"):
        response = storefront.program.get(f"{path}catagory=Beer")
        assert (response.status_code, "'catagory'" in response.json()["error"]) == (400, True)
    assert "'prun'" in storefront.program.start("train", prun=True).json()["error"]


def test_a_photo_is_served_whole_or_small(storefront):
    client = storefront.visitor()
    [digest] = client.get("/api/products/kestrel-stout").json()["images"]
    assert client.get(f"/images/{digest}.jpg").content == storefront.catalog.image(digest)
    assert Image.open(io.BytesIO(client.get(f"/images/{digest}.jpg?side=160").content)).size == (120, 160)
    assert client.get("/images/unknown.jpg").status_code == 404


def test_a_product_is_added_found_edited_and_removed(server):
    client, packshot = server.program, draw_bottle(BRANDS[4], "LEMON")
    fields = {"id": "Water//a b?#%.jpg", "title": "Fjella Lemon", "price": "0.90", "attribute": ["cost=0.1", "a=b=c"]}
    path, query = "/api/products/" + quote(fields["id"], safe=""), jpeg(photograph(packshot, 1))

    added = client.post("/api/products", data=fields, files={"photos": jpeg(packshot)})
    assert added.status_code == 201
    assert (added.json()["price"], added.json()["attributes"]) == ("0.90", {"cost": "0.1", "a": "b=c"})
    assert client.post("/api/products", data=fields, files={"photos": query}).status_code == 422
    assert client.post("/api/search", files={"photo": query}).json()["results"][0]["id"] == fields["id"]

    first, second = client.post("/api/photos", data={"product": fields["id"]}, files={"photos": query}).json()["images"]
    edited = client.patch(path, json={"brand": "Fjella", "price": None, "remove_photos": [first]}).json()
    assert edited == added.json() | {"brand": "Fjella", "price": None, "images": [second]}
    assert client.patch(path, json={"remove_photos": [second]}).json()["images"] == []
    assert client.patch(path, json={"colour": "red"}).status_code == 400
    assert client.patch(path, data={"brand": "A form"}).status_code == 400

    assert client.delete(path).status_code == 204
    assert client.get(path).status_code == 404
    assert server.catalog.status().products == 11
