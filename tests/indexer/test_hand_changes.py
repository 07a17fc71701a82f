"""What a manager changed by hand, against later imports; and private photos."""

import os
import time
from datetime import UTC, datetime

import pytest
from stockroom import best, counts, digest, dump, holdings, picture

from packlens import Product
from packlens.errors import InvalidError, NotFoundError
from packlens.indexer.store import schema
from packlens.records import as_json


def test_text_and_photos_survive_imports_until_they_are_handed_back(stocked, reimport, shop_rows):
    changes = {"title": "Sencha", "category": "", "attributes": {"aisle": "3"}}
    stocked.edit("tea", **changes, add_photos=[picture(4)], remove_photos=[digest(1)])
    rows = [row.replace("Green Tea", "Tea").replace("4.50", "5") for row in shop_rows]
    assert counts(reimport(stocked, *rows, prune=True)) == {"changed": 1, "unchanged": 3}
    tea = stocked.product("tea")
    assert tea.product == Product("tea", "Sencha", price=5, attributes={"aisle": "3"})
    source = {"title": "Tea", "category": "Drinks", "attribute:size": "small", "attribute:aisle": "", "photos": "2"}
    assert (tea.edited, tea.removed_photos, holdings(stocked)["tea"]) == (source, (digest(1),), [digest(0), digest(4)])
    stocked.edit("tea", hand_back=["title"])
    assert (stocked.product("tea").product.title, stocked.product("tea").product.category) == ("Tea", "")
    stocked.edit("tea", hand_back=["all"])
    assert (stocked.product("tea").edited, holdings(stocked)["tea"]) == ({}, [digest(0), digest(1)])
    assert counts(reimport(stocked, *rows)) == {"unchanged": 4} and best(stocked, 1) == "tea"


def test_a_price_or_stock_lasts_until_the_sources_own_changes(local, reimport):
    def after(price, sale, stock):
        reimport(local, "id,title,price,sale_price,stock,image", f"jam,Jam,{price},{sale},{stock},3.jpg")
        return *local.product("jam").product.prices(), local.product("jam").product.in_stock

    assert after(59, 39, 5) == (39, 59, True)
    local.edit("jam", price="39.00")
    assert local.product("jam").edited == {}
    local.edit("jam", price=45, in_stock=False)
    assert after(59, 39, 4) == (45, None, False)
    assert after(59, "", 4) == (59, None, False)
    assert after(59, "", 0) == (59, None, False)
    assert after(59, "", 1) == (59, None, True)


def test_a_round_trip_through_an_export_keeps_changes_by_hand(local, reimport, shop_rows, tmp_path):
    local.edit("tea", title="Sencha")
    local.export(table := tmp_path / "all.csv")
    table.write_text(table.read_text().replace("Plum Jam", "Damson Jam"))
    local.index(table)
    assert counts(reimport(local, *shop_rows)) == {"unchanged": 4}
    assert [local.product(name).edited for name in ("tea", "jam")] == [{"title": "Green Tea"}, {"title": "Plum Jam"}]


def test_the_only_photo_can_be_removed_and_stays_removed(local, reimport, shop_rows):
    local.edit("milk", remove_photos=[digest(2)])
    assert counts(reimport(local, *shop_rows)) == {"unchanged": 4} and holdings(local)["milk"] == []
    assert reimport(local, *(row for row in shop_rows if "milk" not in row), prune=True).removed == 1
    assert counts(reimport(local, *shop_rows)) == {"added": 1, "unchanged": 3} and holdings(local)["milk"] == []


def test_a_product_that_no_source_lists_cannot_be_handed_back(local):
    local.add(Product(" oil ", "Oil"), [picture(0)])
    assert local.product("oil").edited == {}
    with pytest.raises(InvalidError, match="No source lists 'oil'"):
        local.edit("oil", hand_back=["all"])


@pytest.mark.parametrize("image", ["0.jpg", ""])
def test_a_product_added_by_hand_is_handed_back_to_the_source_that_comes_to_list_it(local, reimport, image):
    local.add(Product("oil", "Olive Oil", "Crete", price=9), [picture(0)] if image else [])
    reimport(local, "id,title,price,image", f"oil,Olive Oil,9,{image}", name="oils")
    assert local.product("oil").edited == {"brand": ""}
    local.edit("oil", title="Oil")
    assert local.product("oil").edited["title"] == "Olive Oil"
    local.edit("oil", hand_back=["title"])
    assert local.product("oil").product == Product("oil", "Olive Oil", "Crete", price=9)


def test_a_removed_product_stays_removed_until_it_is_brought_back(stocked, reimport, shop_rows):
    stocked.remove("honey")
    assert len(dump(stocked)["images"]) == 4
    for rows, name in ((shop_rows[:-1], "shop"), (shop_rows, "shop"), (shop_rows, "renamed")):
        report = reimport(stocked, *rows, name=name, prune=True)
        assert counts(report) == {"unchanged": len(rows) - 2} and "honey" not in holdings(stocked)
    assert "removed by hand" in report.rows[-1].cause and "removed by hand" in report.notes[0]
    with pytest.raises(NotFoundError, match="removed already"):
        stocked.remove("honey")
    assert not stocked.bring_back("honey") and reimport(stocked, *shop_rows).added == 1


def test_a_sale_keeps_its_end(local, reimport):
    def after(price, sale, end=""):
        reimport(local, "id,price,sale_price,sale_end", f"jam,{price},{sale},{end}")
        jam = local.product("jam").product
        return jam.price, jam.sale_price, jam.sale_end and jam.sale_end.year

    after(5, 4)
    local.edit("jam", sale_end="2098-01-31")
    local.edit("jam", sale_price=3)
    assert [after(5, 4), after(6, 4), after(6, 2)] == [(5, 3, 2098), (6, 4, 2098), (6, 2, 2098)]
    assert after(6, 2, "2099-01-31") == (6, 2, 2099)
    local.edit("jam", sale_price=None)
    assert [after(7, 2, "2099-01-31"), after(7, 1, "2099-01-31")] == [(7, None, None), (7, 1, 2099)]
    after(7, 1, "2020-01-31")
    local.edit("jam", sale_price=2)
    assert local.product("jam").price == 2


@pytest.mark.skipif(os.name != "posix", reason="sets the time zone")
def test_a_sale_ends_at_the_same_moment_on_every_machine(local, reimport, monkeypatch):
    try:
        with monkeypatch.context() as patch:
            patch.setenv("TZ", "JST-9")
            time.tzset()
            reimport(local, "id,sale_price,sale_end", "jam,1,2099-01-31 18:00")
            local.edit("tea", sale_price=1, sale_end=datetime(2099, 1, 31, 18))
    finally:
        time.tzset()
    assert {local.product(name).product.sale_end for name in ("jam", "tea")} == {datetime(2099, 1, 31, 9, tzinfo=UTC)}


def test_a_private_photo_is_recognised_and_shown_to_no_shopper(stocked, reimport, shop_rows, tmp_path):
    stocked.edit("jam", add_photos=[picture(5)], private=True)
    stocked.edit("honey", make_private=[digest(4)])
    reimport(stocked, *shop_rows)
    assert (best(stocked, 5), best(stocked, 4)) == ("jam", "honey")
    stocked.export(tmp_path / "out" / "all.csv")
    answers = [stocked.search(picture(5)), stocked.products(), stocked.product("jam"), stocked.product("honey")]
    public = str([as_json(answers), (tmp_path / "out" / "all.csv").read_text(), *(tmp_path / "out").rglob("*")])
    for number in (4, 5):
        assert digest(number) not in public and stocked.image(digest(number), private=True)
        with pytest.raises(NotFoundError):
            stocked.image(digest(number))
    assert [photo.private for photo in stocked.product("jam", private=True).photos] == [False, True]
    stocked.edit("honey", make_public=[digest(4)])
    assert stocked.image(digest(4))
    assert reimport(stocked, *(row for row in shop_rows if "jam" not in row), prune=True).removed == 1


def test_the_words_on_a_photo_are_searched_only_while_it_is_public(local):
    local.edit("jam", add_photos=[picture(5)], private=True)
    with local._store.write() as connection:
        read = schema.features.update().where(schema.features.c.hash == digest(5))
        connection.execute(read.values(words=[["Prescription", [0, 0, 90, 20], 0.99]]))
    for change, ids in (("make_public", ["jam"]), ("make_private", [])):
        local.edit("jam", **{change: [digest(5)]})
        assert [hit.id for hit in local.search(text="prescription").results] == ids
        assert [each.product.id for each in local.products(text="prescription").products] == ids
