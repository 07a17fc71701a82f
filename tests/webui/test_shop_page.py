"""The script tag from Settings, in a shop's page on another origin."""

import html
import re

import pytest
from image_host import ImageHost, Reply
from marionette_driver.keys import Keys
from marionette_driver.wait import Wait

from packlens.webui.settings import Shopfront

SHOP = """<!doctype html><html lang="en"><title>A shop</title><link rel="icon" href="data:,">
<style>html { font-size: 62.5%% } * { color: #600 !important; letter-spacing: 5px; text-transform: uppercase }</style>
<main><h1>A shop</h1><form role="search"><input type="search" aria-label="Find">
<button class="button">Go</button></form></main>%s"""
LOOKS = "(part) => ['color', 'fontSize', 'textTransform', 'borderRadius'].map((name) => getComputedStyle(part)[name])"


@pytest.fixture
def shops_page(storefront):
    manager, before = storefront.visitor(), storefront.site.settings.shopfront()
    manager.log_in()
    tag = html.unescape(re.search(r'id="script-tag".*?>(.*?)</textarea>', manager.get("/manage/settings").text)[1])
    with ImageHost() as host:
        storefront.site.settings.set_shopfront(Shopfront(origins=(host.url(""),)))
        yield host.serve("/", Reply((SHOP % tag).encode(), headers={"Content-Type": "text/html"}))
    storefront.site.settings.set_shopfront(before)


def test_one_tag_adds_photo_search_by_keyboard_in_the_shoppers_language(shops_page, shop, open_page, audit):
    page = open_page(shops_page, locale="de-DE")
    camera, dialog = page.get_by_role("button", name="Mit Foto suchen"), page.get_by_role("dialog")
    camera.wait_for()
    before = page.get_by_role("button", name="Go").evaluate(LOOKS)
    page.get_by_label("Find").press("Tab")
    with page.expect_file_chooser() as chooser:
        page.keyboard.press("Enter")
    chooser.value.set_files(shop.photos[0])

    assert dialog.locator("h1:focus").inner_text() == "Sunvale Orange"
    assert dialog.locator(".verdict .price").inner_text() == "1,49\xa0€"
    assert dialog.get_by_role("link", name="Im Shop ansehen").get_attribute("href") == "https://shop.example/orange"
    assert dialog.locator(".feature img").evaluate("(image) => image.decode().then(() => image.naturalHeight)") == 400
    assert dialog.locator(".badge.good").first.evaluate(LOOKS) == ["rgb(13, 107, 91)", "13.2px", "none", "16px"]
    assert page.get_by_role("button", name="Go").evaluate(LOOKS) == before
    audit(page)

    dialog.get_by_label("Preis bis").fill("1.2")
    page.keyboard.press("Enter")
    dialog.get_by_role("button", name="Ohne Filter anzeigen").click()
    dialog.get_by_role("link", name="Ähnliche Produkte").click()
    dialog.get_by_role("heading", name="Ähnlich wie Sunvale Orange").wait_for()
    page.set_input_files("[type=file]", shop.products)
    dialog.get_by_role("alert").get_by_text("Dieses Foto lässt sich nicht lesen").wait_for()
    page.keyboard.press("Escape")
    assert (dialog.count(), page.url) == (0, shops_page)
    assert camera.evaluate("(button) => button.matches(':focus')")


def test_the_shoppers_path_works_in_firefox(firefox, storefront, shops_page, shop):
    def find(selector, within=firefox):
        # Firefox's own wait goes on looking in the page that was left.
        return Wait(firefox, timeout=60).until(lambda _: within.find_elements("css selector", selector))[0]

    firefox.navigate(storefront.url)
    find("#photo").send_keys(str(shop.photos[14]))
    assert find(".verdict h1").text == "Kestrel Lager"
    find("#crop-start[aria-pressed]").click()
    find("#crop-box").send_keys(Keys.SHIFT, Keys.ARROW_RIGHT)
    find("#crop-apply").click()
    find("#crop[value='0.200,0.100,0.840,0.900']")
    assert find(".verdict h1").text == "Kestrel Lager"
    firefox.go_back()
    assert (find("#crop").get_property("value"), find("#crop-box").is_displayed()) == ("", False)
    find(".verdict a[href*='/product']").click()
    assert "Beer" in find(".facts").text

    firefox.navigate(shops_page)
    dialog = find("body > pack-lens").shadow_root
    find("[type=file]", dialog).send_keys(str(shop.photos[0]))
    assert find("h1", dialog).text == "Sunvale Orange"
    assert find(".badge.good", dialog).value_of_css_property("font-size") == "13.2px"
