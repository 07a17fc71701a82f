from decimal import Decimal

import pytest

from packlens.demo import BRANDS, draw_bottle


@pytest.fixture
def page(server, open_page):
    page = open_page(f"{server.url}/manage/")
    page.on("dialog", lambda dialog: dialog.accept())
    page.get_by_label("Password").fill(server.password)
    press(page, "Log in")
    return page


def press(page, name, role="button"):
    with page.expect_navigation():
        page.get_by_role(role, name=name, exact=True).click()


def run_job(page, button):
    press(page, button)
    assert page.wait_for_selector("[data-state]:not([data-state=running])").get_attribute("data-state") == "done"


def upload(page, name, content):
    page.set_input_files("[name=file]", {"name": name, "mimeType": "application/zip", "buffer": content})


def test_a_manager_finds_edits_adds_and_removes_products(server, page, audit, shop, tmp_path):
    catalog = server.catalog
    catalog.edit("kestrel-stout", attributes={"cost": "1", "notes": "two\nlines", "a=b": "c"})
    audit(page)
    page.get_by_label("Id, barcode or words").fill("stout")
    press(page, "Search")
    press(page, "Kestrel Stout", "link")
    assert "KESTREL · STOUT" in page.locator(".gallery").inner_text()
    audit(page)

    before = catalog.product("kestrel-stout")
    page.get_by_label("Price", exact=True).fill("4.25")
    page.get_by_label("Barcode").fill("")
    page.get_by_label("Add photos").set_input_files(shop.photos[16])
    page.get_by_label("Remove photo 1").check()
    press(page, "Save")
    after = catalog.product("kestrel-stout")
    assert vars(after.product) == vars(before.product) | {"price": Decimal("4.25"), "barcode": ""}
    assert [photo.size for photo in after.photos] == [(512, 512)]

    press(page, "Products", "link")
    press(page, "Add a product", "link")
    draw_bottle(BRANDS[5], "WHOLE").save(photo := tmp_path / "milk.png")
    page.get_by_label("Id or SKU").fill("milk/1")
    page.get_by_label("Title").fill("Meadows Whole")
    page.get_by_label("Add photos").set_input_files(photo)
    press(page, "Add the product")
    assert catalog.search(photo).results[0].title == "Meadows Whole"
    press(page, "Remove the product")
    assert catalog.status().products == 11


def test_a_manager_publishes_an_attribute_and_hands_out_a_token(server, page, audit):
    server.catalog.edit("kestrel-stout", attributes={"Strength": "5%", "cost": "1"})
    press(page, "Settings", "link")
    page.get_by_label("Published attributes").fill("strength\n\nsize")
    page.get_by_label("Your shop's sites").fill("https://Shop.example/")
    press(page, "Save")
    response = server.visitor().get("/api/products/kestrel-stout", headers={"Origin": "https://shop.example"})
    assert response.json()["attributes"] == {"Strength": "5%"}
    assert response.headers["Access-Control-Allow-Origin"] == "https://shop.example"

    page.get_by_label("Name of a new token").fill("till")
    press(page, "Make a token")
    till = server.visitor(page.inner_text("#new-token"))
    assert till.get("/api/status").json()["products"] == 11
    audit(page)
    with page.expect_navigation():
        page.get_by_role("row", name="till").get_by_role("button", name="Revoke").click()
    assert till.get("/api/status").status_code == 401
    press(page, "Log out")
    page.goto(f"{server.url}/manage/settings")
    assert page.title().startswith("Log in")
    audit(page)


def test_a_manager_imports_trains_compares_and_keeps_a_model(server, page, audit, shop, zipped, tmp_path):
    catalog = server.catalog
    draw_bottle(BRANDS[5], "WHOLE").save(photo := tmp_path / "milk.jpg")
    press(page, "Import", "link")
    audit(page)
    table = "id,title,category,image\nmilk,Meadows Whole,Milk,milk.jpg\nlost,Lost,Milk,lost.jpg\n"
    upload(page, "dairy.zip", zipped({"dairy.csv": table, "milk.jpg": photo}))
    run_job(page, "Preview the changes")
    assert page.locator("[data-count]").all_inner_texts() == ["1", "0", "0", "0", "1"]
    assert "lost.jpg" in page.get_by_role("row", name="Failed").inner_text()
    assert catalog.status().products == 11
    audit(page)
    run_job(page, "Run the import")
    assert catalog.product("milk").source == "dairy.zip"

    live = catalog.status().models["live"].created
    press(page, "Next: train the model", "link")
    press(page, "Train")
    audit(page)
    page.get_by_role("link", name="Evaluate it first").click()
    page.wait_for_url("**/model")
    assert catalog.status().models["live"].created == live
    audit(page)

    labels = "image,id,category\na.jpg,sunvale-orange,Juice\nb.jpg,kestrel-lager,Beer\n"
    upload(page, "test.zip", zipped({"test.csv": labels, "a.jpg": shop.photos[0], "b.jpg": shop.photos[14]}))
    run_job(page, "Evaluate")
    assert page.locator("[aria-label=Scores] thead th").all_inner_texts() == ["Percent", "Live", "New"]
    assert page.locator("[data-score='product top1'] td").all_inner_texts() == ["100.0", "100.0"]
    assert "Unclear" in page.get_by_role("region", name="Comparison").inner_text()
    assert page.get_by_role("rowheader", name="Stocked: rightly match", exact=True).count() == 2
    audit(page)
    press(page, "Read the report: new model", "link")
    assert "mAP" in page.inner_text("body")
    assert server.visitor().get(page.url.removeprefix(server.url)).url.startswith(f"{server.url}/manage/login")
    page.go_back()

    run_job(page, "Keep the new model")
    assert catalog.status().models["previous"].created == live
    press(page, "See the models", "link")
    kept = page.locator("[data-score=product]").all_inner_texts()
    assert kept == ["top-1 100.0%, mAP 100.0"] * 2
    run_job(page, "Roll back to this model")
    assert catalog.status().models["live"].created == live
    press(page, "Jobs", "link")
    assert page.locator("tbody .badge").all_inner_texts() == ["Done"] * 5
    audit(page)
    press(page, "Switch to the new model", "link")
    assert "no longer live" in page.inner_text("main h2")

    catalog.edit("milk", barcode=catalog.product("kestrel-stout").product.barcode)
    press(page, "Audit", "link")
    run_job(page, "Audit the catalog")
    press(page, "Audit", "link")
    assert set(page.locator("#duplicate-barcode a").all_inner_texts()) == {"Meadows Whole", "Kestrel Stout"}
    audit(page)
