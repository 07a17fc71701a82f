"""What an import does to products that the catalog already has, also where the table is its own export."""

import csv
import dataclasses
from decimal import Decimal

import pytest
from stockroom import BACKBONE, best, counts, digest, holdings, picture

from packlens import Product
from packlens.errors import InvalidError

TEA = Product("tea", "Green Tea", category="Drinks", price=Decimal("4.50"), attributes={"size": "small"})


def rewrite(table, change):
    with table.open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    change(rows)
    with table.open("w", newline="") as file:
        writer = csv.DictWriter(file, rows[0], extrasaction="ignore")
        writer.writeheader()
        writer.writerows(rows)


def test_a_blank_cell_clears_and_a_missing_column_does_not(stocked, reimport):
    stocked.edit("tea", brand="Leaf", attributes={"size": "small", "aisle": "3"})
    reimport(stocked, "id,price,image,size", "tea,,0.jpg,")
    assert stocked.product("tea").product == dataclasses.replace(
        TEA, brand="Leaf", price=None, attributes={"aisle": "3"}
    )


def test_naming_a_column_later_leaves_no_stale_attribute(local, reimport, shop_rows):
    reimport(local, *shop_rows, columns={"brand": "size"})
    assert local.product("tea").product == dataclasses.replace(TEA, brand="small", attributes={})


def test_a_shops_feed_replaces_all_of_its_products_text(local, reimport, tmp_path):
    (tmp_path / "0.jpg").write_bytes(picture(0))
    report = reimport(local, "id\ttitle\tlink\timage_link", "tea\tSencha\thttps://a.example/\t0.jpg")
    assert report.kind == "Google Merchant feed"
    assert local.product("tea").product == Product("tea", "Sencha", url="https://a.example/")


def test_importing_a_folder_again_keeps_what_was_typed(local, tmp_path):
    (tmp_path / "photos" / "Oils").mkdir(parents=True)
    (tmp_path / "photos" / "Oils" / "IMG_1.jpg").write_bytes(picture(0))
    local.index(tmp_path / "photos")
    local.edit("Oils/IMG_1.jpg", title="Olive Oil", price=9)
    assert counts(local.index(tmp_path / "photos", prune=True)) == {"unchanged": 1}
    assert local.product("Oils/IMG_1.jpg").product == Product("Oils/IMG_1.jpg", "Olive Oil", "", "Oils", Decimal(9))


def test_a_second_source_adds_to_a_product_and_the_first_leaves_that_alone(stocked, reimport, shop_rows):
    extra = ("id,brand,price,image,origin", "tea,Leaf,,3.jpg,Japan")
    assert reimport(stocked, *extra, name="supplier").other_sources == ("shop",)
    assert counts(reimport(stocked, *shop_rows, prune=True)) == {"unchanged": 4}
    assert counts(reimport(stocked, *extra, name="supplier", prune=True)) == {"unchanged": 1}
    expected = dataclasses.replace(TEA, brand="Leaf", attributes={"size": "small", "origin": "Japan"})
    assert stocked.product("tea").product == expected
    assert holdings(stocked)["tea"] == [digest(0), digest(1), digest(3)]


@pytest.mark.parametrize("table_first", [True, False])
def test_a_table_without_images_and_a_folder_of_photos_join_by_id(local, reimport, tmp_path, table_first):
    (tmp_path / "photos" / "A-1").mkdir(parents=True)
    (tmp_path / "photos" / "A-1" / "front.jpg").write_bytes(picture(0))
    steps = [
        lambda: local.index(tmp_path / "photos", folders="product"),
        lambda: reimport(local, "id,title", "A-1,Olive Oil", name="titles"),
    ]
    assert [counts(step()) for step in (steps[::-1] if table_first else steps)] == [{"added": 1}, {"changed": 1}]
    assert (local.product("A-1").product.title, holdings(local)["A-1"]) == ("Olive Oil", [digest(0)])


def test_another_sources_product_with_the_same_id_is_refused(stocked, reimport):
    [problem] = reimport(stocked, "id,title,image", "tea,Teapot,3.jpg", name="hardware").problems
    assert "belongs to another product, 'Green Tea', from shop" in problem.cause
    assert stocked.product("tea").product == TEA and len(holdings(stocked)["tea"]) == 2


def test_a_photo_that_replaces_all_the_old_ones_needs_no_prune(local, reimport):
    reimport(local, "id,image", "milk,0.jpg")
    assert holdings(local)["milk"] == [digest(0)]


def test_an_export_makes_an_equal_catalog(stocked, opened, tmp_path):
    stocked.edit("jam", title="=1+1", description='Two\nlines, "quoted"', barcode="007", attributes={"price": "low"})
    assert stocked.export(tmp_path / "out" / "all.csv") == 4
    copy = opened(tmp_path / "copy")
    assert counts(copy.index(tmp_path / "out" / "all.csv", backbone=BACKBONE)) == {"added": 4, "extracted": 5}
    assert best(copy, 1) == "tea"
    for ours, theirs in zip(stocked.products().products, copy.products().products, strict=True):
        assert (ours.product, ours.photos) == (theirs.product, theirs.photos)


def test_an_edited_export_changes_just_the_edited_cells(stocked, reimport, shop_rows, tmp_path):
    table, before = tmp_path / "all.csv", holdings(stocked)
    stocked.export(table)
    assert counts(stocked.index(table)) == {"unchanged": 4}

    def edit(rows):
        rows[0] |= {"title": "Sencha", "price": "", "size": ""}
        del rows[0]["category"]

    rewrite(table, edit)
    report = stocked.index(table)
    assert (counts(report), report.other_sources) == ({"unchanged": 3, "changed": 1}, ())
    assert stocked.product("tea").product == Product("tea", "Sencha", category="Drinks")
    assert holdings(stocked) == before
    assert reimport(stocked, *shop_rows[:-1], prune=True).removed == 1


def test_an_export_is_not_given_a_workbooks_name(local, tmp_path):
    with pytest.raises(InvalidError, match=r"ends in \.csv"):
        local.export(tmp_path / "all.xlsx")
