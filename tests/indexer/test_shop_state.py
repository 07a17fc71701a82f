"""What shoppers are shown: today's price, stock, variants as one result, and only what is live."""

import time
from datetime import UTC, datetime, timedelta

import pytest
from stockroom import best, counts, digest, dump, holdings, picture, write_table

from packlens import Product
from packlens.errors import NotFoundError, StaleError
from packlens.indexer.store.gallery import BLANK

SHOPIFY = "Handle,Title,Option1 Name,Option1 Value,Variant SKU,Variant Inventory Qty,Variant Barcode,Image Src,Status"
SHIRTS = (
    "shirt,Shirt,Size,S,s,0,4006381333931,1.jpg,active",
    "shirt,,,M,m,2,96385074; 036000291452,,",
    "shirt,,,L,l,2,,,",
)


def found(catalog, **filters):
    return {hit.id for hit in catalog.search(picture(0), **filters).results}


def test_a_sale_begins_and_ends_without_an_import(local, reimport, monkeypatch):
    start = datetime.now(UTC) + timedelta(1)
    row = f"honey,1.00,{start.isoformat()},{(start + timedelta(1)).isoformat()}"
    assert counts(reimport(local, "id,sale_price,sale_start,sale_end", row, name="till")) == {"changed": 1}
    for days, prices in ((-0.5, (7, None)), (0.5, (1, 7)), (1.5, (7, None))):
        monkeypatch.setattr(time, "time", (start + timedelta(days)).timestamp)
        hit = local.search(picture(4)).results[0]
        assert (hit.price, hit.regular_price) == prices
        assert ("honey" in found(local, max_price=2)) == (days == 0.5)


def test_a_table_of_prices_or_stock_changes_only_those(stocked, reimport):
    before = holdings(stocked)
    report = reimport(stocked, "SKU,Price,Qty", "tea,5,0", "jam,,4", "oil,1,1", prune=True)
    assert counts(report) == {"changed": 2, "failed": 1} and "no such product" in report.problems[0].cause
    tea, jam = (stocked.product(name).product for name in ("tea", "jam"))
    assert (tea.title, tea.price, tea.in_stock, jam.price, jam.in_stock) == ("Green Tea", 5, False, 3, True)
    assert holdings(stocked) == before


def test_a_sold_out_product_is_recognised_and_leads_to_stocked_ones(local):
    local.edit("jam", in_stock=False)
    result = local.search(picture(3))
    assert (result.results[0].id, result.results[0].in_stock) == ("jam", False)
    assert [hit.id for hit in result.alternatives] == ["honey"]
    assert (found(local, in_stock=True), found(local, in_stock=False)) == ({"tea", "milk", "honey"}, {"jam"})


def test_filters_take_several_values_subcategories_and_one_currency(local):
    local.edit("tea", category=" Drinks > Hot ", brand=" Leaf ", currency="EUR")
    local.edit(" milk ", currency="EUR", brand="Cow")
    local.edit("jam", category="Drinks and more", currency="JPY")
    assert found(local, category="drinks") == found(local, brand=["leaf", " cow"]) == {"tea", "milk"}
    assert found(local, category=["Drinks/hot", "Spreads"]) == {"tea", "honey"}
    assert (
        found(local, attributes={"size": ["small", "large"]}) == found(local, max_price=9) == {"tea", "milk", "honey"}
    )
    assert found(local, max_price=9, currency="jpy") == {"jam"}
    assert [each.product.id for each in local.products(category="Drinks", min_price=2).products] == ["tea"]
    assert local.product("tea").product.brand == "Leaf" and local.currencies() == ["EUR", "JPY"]


def test_variants_are_one_result_and_a_barcode_names_the_exact_one(local, reimport):
    local.remove("tea")
    assert reimport(local, SHOPIFY, *SHIRTS[:2], name="monday").shared_images == ()
    reimport(local, SHOPIFY, *SHIRTS, name="tuesday")
    reimport(local, "id,group,image", "x,shirt,0.jpg", name="another shop")
    first, *others = local.search(picture(1)).results
    assert first.in_stock and {first.id, *(variant.id for variant in first.variants)} == {"s", "m", "l"}
    assert {hit.id for hit in others} == {"milk", "jam", "honey", "x"}
    for code, name in (("4006381333931", "s"), ("96385074", "m"), ("036000291452", "m")):
        assert local.search(text=code).results[0].id == name
    assert {hit.id for hit in local.search(like="s").results}.isdisjoint("sml")
    assert [each.product.id for each in local.products(variants=False).products][-2:] == ["s", "x"]


def test_a_draft_leaves_without_prune_and_returns_with_all_that_it_had(stocked, reimport):
    def export(status, name="shopify", **options):
        return reimport(stocked, SHOPIFY, f"oil,Oil,,,oil,,,5.jpg,{status}", name=name, **options)

    export("active")
    stocked.edit("oil", title="Olive Oil", add_photos=[picture(0)])
    report = export("draft", name="under a new name")
    assert (counts(report), report.left_out, stocked.status().withdrawn) == ({"removed": 1}, 1, 1)
    assert counts(reimport(stocked, "id,image", "oil,5.jpg", name="photos")) == {"unchanged": 1}
    assert "oil" not in found(stocked)
    with pytest.raises(NotFoundError):
        stocked.image(digest(5))
    assert counts(export("active")) == {"added": 1}
    assert (stocked.product("oil").product.title, best(stocked, 5)) == ("Olive Oil", "oil")
    assert set(holdings(stocked)["oil"]) == {digest(5), digest(0)}
    export("draft")
    stocked.remove("oil")
    assert len(dump(stocked)["images"]) == 5 and not dump(stocked)["aside"]


def test_another_shops_draft_with_the_same_id_withdraws_nothing(local, reimport):
    assert counts(reimport(local, SHOPIFY, "pot,Teapot,,,tea,,,0.jpg,draft", name="hardware")) == {}


def test_a_product_without_a_photo_is_found_and_shows_no_stand_in(stocked, reimport, shop_rows, tmp_path):
    header = "id,title,barcode,image"
    assert counts(reimport(stocked, header, "salt,Sea Salt,96385074,", name="b")) == {"added": 1}
    for text in ("96385074", "sea salt"):
        hit = stocked.search(text=text).results[0]
        assert (hit.id, hit.image) == ("salt", "")
    assert (holdings(stocked)["salt"], stocked.status().photos) == ([], 5)
    with pytest.raises(NotFoundError):
        stocked.image(BLANK, private=True)
    stocked.export(table := tmp_path / "all.csv")
    table.write_text(table.read_text().replace("Sea Salt", "Rock Salt"))
    assert counts(stocked.index(table)) == {"unchanged": 4, "changed": 1} and BLANK not in table.read_text()
    assert counts(reimport(stocked, header, "salt,Sea Salt,96385074,0.jpg", name="b")) == {"changed": 1}
    assert holdings(stocked)["salt"] == [digest(0)] and len(dump(stocked)["photos"]) == 6
    stocked.add(Product("pepper", "Pepper"))
    reimport(stocked, header, "oil,Oil,,", name="b", prune=True)
    assert reimport(stocked, header, "rice,Rice,,", name="b", prune=True).removed == 1
    assert list(holdings(stocked))[4:] == ["pepper", "rice"]


def test_a_preview_shows_what_would_change_and_is_refused_once_stale(local, reimport, shop_rows):
    rows = [row.replace("1.20", "1.30") for row in shop_rows[:-1]]
    preview = reimport(local, *rows, prune=True, dry_run=True)
    news = [(row.status, row.title, *map(str, row.changes)) for row in preview.rows if row.status != "unchanged"]
    assert news == [("changed", "Whole Milk", "price: 1.20 → 1.30"), ("removed", "Wild Honey")]
    assert (preview.columns["price"], preview.attributes) == ("price", ("size",))
    reimport(local, "id,image", "oil,0.jpg")
    with pytest.raises(StaleError):
        reimport(local, *rows, prune=True, seen=preview.revision)
    assert local.status().products == 5
    assert reimport(local, *rows, prune=True, seen=reimport(local, *rows, dry_run=True).revision).removed == 2


def test_a_corrected_photo_replaces_the_wrong_one_from_any_folder(local, tmp_path, shop_rows):
    table = write_table(tmp_path / "upload 2" / "shop.csv", *shop_rows)
    table.with_name("1.jpg").write_bytes(picture(4))
    assert counts(local.index(table, name="shop", confine=table.parent)) == {"changed": 1, "unchanged": 3}
    assert holdings(local)["tea"] == [digest(0), digest(4)]


def test_a_link_and_a_currency_are_remembered(local, reimport, shop_rows):
    assert reimport(local, *shop_rows, link="https://s/{id}", currency="EUR").changed == 4
    assert counts(reimport(local, *shop_rows)) == {"unchanged": 4}
    assert (local.product("jam").product.url, local.status().imports["shop"].currency) == ("https://s/jam", "EUR")


def test_a_polygon_in_pixels_crops_the_photo(local, reimport):
    reimport(local, '0.jpg,,set,a,general-v1,A,,"0,0,96,48"', name="google")
    assert local.product("a").photos[0].size == (96, 48)
