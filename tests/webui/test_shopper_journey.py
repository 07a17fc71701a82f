import base64
import io

import numpy as np
import pytest
import zxingcpp
from PIL import Image

from packlens import Product
from packlens.demo import BRANDS, draw_bottle
from packlens.webui.settings import Shopfront

PHONE = {"viewport": {"width": 360, "height": 740}, "is_mobile": True, "has_touch": True}
HAND_OVER = """([type, data]) => {
    const transfer = new DataTransfer();
    transfer.items.add(new File([Uint8Array.from(atob(data), (c) => c.charCodeAt(0))], "photo.jpg"));
    const options = {bubbles: true, cancelable: true, dataTransfer: transfer, clipboardData: transfer};
    document.body.dispatchEvent(type === "drop" ? new DragEvent(type, options) : new ClipboardEvent(type, options));
}"""


def headline(page):
    return page.locator("h1").inner_text()


def shelf(page):
    return page.locator("#shelf .name").all_inner_texts()


def follow(page, role, name):
    with page.expect_navigation():
        page.get_by_role(role, name=name, exact=True).first.click()


def choose(page, photo):
    with page.expect_navigation():
        page.set_input_files("#photo", photo)


def test_a_phone_photo_is_shrunk_upright_and_leads_to_the_product(storefront, shop, open_page, audit, tmp_path):
    pixels = np.asarray(Image.open(shop.photos[0]).crop((64, 0, 448, 512)).resize((3000, 4000)), np.int16)
    grainy = (pixels + np.random.default_rng(0).integers(-6, 7, pixels.shape, np.int16)).clip(0, 255).astype(np.uint8)
    sideways, exif = Image.fromarray(grainy).transpose(Image.Transpose.ROTATE_90), Image.Exif()
    exif[0x0112] = 6
    sideways.save(photo := tmp_path / "phone.jpg", quality=95, exif=exif)

    page = open_page(storefront.url, **PHONE)
    audit(page)
    with page.expect_file_chooser() as camera:
        page.get_by_role("button", name="Take a photo").tap()
    with page.expect_navigation():
        camera.value.set_files(photo)
    assert headline(page) == "Sunvale Orange"
    assert Image.open(io.BytesIO(base64.b64decode(page.input_value("[name=carried]")))).size == (1536, 2048)
    assert page.locator(".verdict .price").inner_text() == "€1.49"
    assert page.get_by_role("link", name="View in the shop").get_attribute("href") == "https://shop.example/orange"
    assert page.locator("#shelf h2").inner_text() == "More in Juice"
    assert len(shelf(page)) == 6
    assert "ORANGE" in page.locator(".words").inner_text()
    audit(page)

    follow(page, "link", "Details")
    assert "large" in page.locator(".facts").inner_text()
    audit(page)
    follow(page, "link", "See more and filter")
    assert headline(page) == "Similar to Sunvale Orange"
    assert set(shelf(page)[:3]) == {"Sunvale Mango", "Sunvale Peach", "Sunvale Apricot"}


def test_words_are_boxed_and_shaded_by_their_weight(storefront, shop, open_page):
    page = open_page(storefront.url)
    follow(page, "link", "Sample photo 3")
    words = storefront.catalog.search(shop.photos[2]).words
    boxes = [(float(r.get_attribute("x")), float(r.get_attribute("fill-opacity"))) for r in page.locator("rect").all()]
    assert [x for x, _ in boxes] == [word.box[0] for word in words]
    assert np.corrcoef([shade for _, shade in boxes], [word.weight for word in words])[0, 1] > 0.999


def test_a_photo_can_be_dropped_or_pasted(storefront, shop, open_page):
    page = open_page(storefront.url)
    for event, photo, title in (("drop", 2, "Sunvale Mango"), ("paste", 14, "Kestrel Lager")):
        with page.expect_navigation():
            page.evaluate(HAND_OVER, [event, base64.b64encode(shop.photos[photo].read_bytes()).decode()])
        assert headline(page) == title


def test_a_crop_is_dragged_or_moved_by_keys_and_then_filtered(storefront, pair, open_page, audit):
    page = open_page(storefront.url)
    choose(page, pair)

    stage = page.locator("#stage").bounding_box()
    page.mouse.move(stage["x"] + stage["width"] / 2, stage["y"] + 1)
    page.mouse.down()
    page.mouse.move(stage["x"] + stage["width"] + 9, stage["y"] + stage["height"] + 9)
    with page.expect_navigation():
        page.mouse.up()
    assert headline(page) == "Kestrel Lager"

    page.get_by_role("button", name="Crop").press("Enter")
    audit(page)
    for _ in range(14):
        page.keyboard.press("ArrowLeft")
    with page.expect_navigation():
        page.keyboard.press("Enter")
    assert headline(page) == "Sunvale Orange"

    page.get_by_label("Size").fill("small")
    follow(page, "button", "Search again")
    assert (headline(page), shelf(page)) == ("A filter hides this product", ["Sunvale Mango"])


def test_a_finger_moves_the_crop_and_back_shows_what_was_searched(storefront, shop, open_page):
    page = open_page(f"{storefront.url}/search?sample=0", **PHONE)
    finger = page.context.new_cdp_session(page)

    def slide(start, by):
        """Both in fractions of the photo."""
        page.locator("#stage").scroll_into_view_if_needed()
        stage = page.locator("#stage").bounding_box()
        for kind, part in (("touchStart", 0), ("touchMove", 0.5), ("touchMove", 1)):
            x, y = (start[axis] + part * by[axis] for axis in (0, 1))
            point = {"x": stage["x"] + x * stage["width"], "y": stage["y"] + y * stage["height"]}
            finger.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [point]})
        finger.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})

    page.get_by_text("Add words or filter").tap()
    page.get_by_label("Price to").fill("9")
    page.get_by_role("button", name="Crop").tap()
    slide((0.5, 0.5), (-0.1, 0.05))
    slide((0.7, 0.95), (0.2, 0))
    follow(page, "button", "Search this part")
    assert [float(side) for side in page.input_value("#crop").split(",")] == pytest.approx(
        [0.1, 0.15, 0.9, 0.95], abs=0.01
    )

    page.go_back()
    assert (page.input_value("#crop"), page.input_value("[name=max_price]")) == ("", "")
    assert not page.locator("#crop-box").is_visible()
    page.evaluate("() => { window.sent = 0; document.getElementById('upload').submit = () => window.sent++ }")
    for times in (1, 2):
        with page.expect_file_chooser() as chooser:
            page.get_by_role("link", name="New photo").tap()
        assert page.input_value("#photo") == ""
        chooser.value.set_files(shop.photos[0])
        page.wait_for_function(f"() => window.sent === {times}")


def test_a_tap_answers_for_another_product_and_feedback_sends_a_photo_only_by_choice(server, pair, open_page, audit):
    server.site.settings.set_shopfront(Shopfront(feedback=True))
    page, notes = open_page(server.url, **PHONE), server.catalog.feedback.notes
    choose(page, pair)
    page.get_by_role("button", name="Kestrel Lager", exact=True).first.tap()
    assert headline(page) == "Kestrel Lager"
    audit(page)
    page.get_by_role("button", name="None of these").tap()
    page.get_by_text("Thank you").wait_for()
    assert [(note.product, note.shown, note.has_photo) for note in notes()] == [("", "kestrel-lager", False)]

    page.get_by_role("button", name="Sunvale Orange", exact=True).first.tap()
    page.get_by_label("Send my photo along").check()
    page.get_by_role("button", name="This one: Sunvale Orange").tap()
    page.get_by_text("Thank you").wait_for()
    [sent] = [note for note in notes() if note.has_photo]
    assert sent.product == "sunvale-orange"
    assert Image.open(io.BytesIO(server.catalog.feedback.photo(sent.id))).width < 600


def test_words_alone_find_a_product(storefront, open_page):
    page = open_page(storefront.url)
    page.get_by_label("Search by words").fill("cherry")
    follow(page, "button", "Search")
    assert (headline(page), shelf(page)[0]) == ("Results for “cherry”", "Groveton Cherry")


def test_a_stranger_is_not_in_this_catalog(storefront, open_page, audit, tmp_path):
    Image.radial_gradient("L").save(photo := tmp_path / "glow.png")
    page = open_page(storefront.url)
    choose(page, photo)
    assert (headline(page), len(shelf(page))) == ("Not in this catalog", 11)
    audit(page)


def test_without_javascript_a_close_call_is_asked_and_its_category_paged(server, shop, open_page, audit, tmp_path):
    lager = shop.products.parent / "packshots" / "kestrel-lager.jpg"
    stout = shop.products.parent / "packshots" / "kestrel-stout.jpg"
    # Two products with one barcode make a close call under any model.
    code = server.catalog.product("kestrel-lager").product.barcode
    server.catalog.add(Product("sixpack", "Kestrel Lager Sixpack", "Kestrel", "Beer", barcode=code), [lager])
    scanned = Image.open(shop.photos[14])
    scanned.paste(Image.fromarray(np.asarray(zxingcpp.create_barcode(code, zxingcpp.EAN13).to_image(scale=2))))
    scanned.save(photo := tmp_path / "scanned.png")
    for number in range(12):
        server.catalog.add(Product(f"stout-{number}", f"Stout {number}", "Kestrel", "Beer"), [stout])

    page = open_page(server.url, java_script_enabled=False)
    page.get_by_label("Photo", exact=True).set_input_files(photo)
    follow(page, "button", "Search by this photo")
    assert headline(page) == "Which of these is it?"
    assert set(page.locator(".choices .name").all_inner_texts()) == {"Kestrel Lager", "Kestrel Lager Sixpack"}
    assert page.locator(".choices mark").all_inner_texts() == ["Sixpack"]
    first = shelf(page)
    follow(page, "button", "Next")
    ranked = server.catalog.search(photo, top=99).same_category
    assert (len(first), len(ranked)) == (12, 17)
    assert sorted(first + shelf(page)) == sorted(hit.title for hit in ranked)
    assert page.get_by_role("button", name="Next").count() == 0

    choose(page := open_page(server.url), photo)
    audit(page)


def test_what_a_shop_or_a_label_says_stays_text(server, open_page, tmp_path):
    markup = '"><img src=x onerror=alert(1)>{{7*7}}'
    draw_bottle(BRANDS[5], "<b>OAT</b>").save(photo := tmp_path / "oat.jpg")
    product = Product(markup, markup, markup, markup, url="javascript:alert(1)", description=markup)
    server.catalog.add(product, [photo])
    page = open_page(server.url)
    choose(page, photo)
    for step in ("Details", markup, None):
        assert headline(page) == markup
        assert page.title() == f"{markup} · packlens"
        assert page.locator("[onerror], main b, [href^=javascript]").count() == 0
        if step:
            follow(page, "link", step)
