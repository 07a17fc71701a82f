import shutil

import pytest
from stockroom import best, counts, digest, dump, holdings, picture, write_table

from packlens import Product
from packlens.errors import ConfirmationError, InvalidError, SourceError
from packlens.indexer.store import schema
from packlens.records import timestamp


def test_nothing_is_removed_without_prune(stocked, reimport, shop_rows):
    before, shorter = holdings(stocked), shop_rows[:2] + shop_rows[3:-1]
    assert counts(reimport(stocked, *shorter)) == {"unchanged": 3, "unlisted": 1}
    assert holdings(stocked) == before
    assert counts(reimport(stocked, *shorter, prune=True)) == {"unchanged": 2, "changed": 1, "removed": 1}
    assert holdings(stocked) == {"tea": [digest(0)], "milk": [digest(2)], "jam": [digest(3)]}
    assert [photo.image for photo in stocked.product("tea", private=True).photos] == [digest(0)]
    assert counts(reimport(stocked, *shop_rows)) == {"unchanged": 2, "changed": 1, "added": 1}
    assert holdings(stocked) == before


def test_a_pruned_product_returns_with_all_that_was_done_to_it(stocked, reimport, shop_rows):
    stocked.edit("honey", title="Heather Honey", add_photos=[picture(0)], make_private=[digest(4)])
    stocked.feedback.accept(stocked.feedback.send("honey", photo=picture(5)).id, confirmed=True)
    before = stocked.product("honey", private=True)
    assert reimport(stocked, *shop_rows[:-1], prune=True).removed == 1 and "honey" not in holdings(stocked)
    [out] = stocked.withdrawn()
    assert (out.id, out.title, out.source, out.cause) == ("honey", "Heather Honey", "shop", "unlisted")
    assert counts(reimport(stocked, *shop_rows[:-1], prune=True)) == {"unchanged": 3} and stocked.withdrawn() == [out]
    assert counts(reimport(stocked, *shop_rows, prune=True)) == {"added": 1, "unchanged": 3}
    assert stocked.product("honey", private=True) == before
    assert (best(stocked, 5), stocked.feedback.counts(), stocked.withdrawn()) == ("honey", {"learnt": 1}, [])


def test_a_product_that_is_brought_back_stays_until_its_source_has_listed_it_again(stocked, reimport, shop_rows):
    reimport(stocked, *shop_rows[:-1], prune=True)
    with pytest.raises(InvalidError, match="withdrawn"):
        stocked.add(Product("honey", "Honey"))
    assert stocked.bring_back("honey") and best(stocked, 4) == "honey"
    assert counts(reimport(stocked, *shop_rows[:-1], prune=True)) == {"unchanged": 3}
    reimport(stocked, *shop_rows)
    assert reimport(stocked, *shop_rows[:-1], prune=True).removed == 1
    stocked.remove("honey")
    assert not stocked.withdrawn() and len(dump(stocked)["images"]) == 4


def test_another_source_takes_over_a_withdrawn_product(local, reimport, shop_rows):
    local.edit("honey", brand="Bee")
    reimport(local, *shop_rows[:-1], prune=True)
    assert counts(reimport(local, "id,image", "honey,4.jpg", name="new shop")) == {"added": 1}
    assert counts(reimport(local, *shop_rows[:-1], prune=True)) == {"unchanged": 3}
    assert (local.product("honey").product.brand, local.product("honey").source) == ("Bee", "new shop")


def test_a_table_of_stock_neither_publishes_an_unlisted_product_nor_changes_why_it_is_out(local, reimport, shop_rows):
    reimport(local, *shop_rows[:-1], prune=True)
    before = local.withdrawn()
    for active in ("yes", "no"):
        reimport(local, "id,active", f"honey,{active}", name="till")
        assert local.withdrawn() == before


def test_only_an_unlisted_product_expires_and_only_after_more_than_a_year(local, reimport):
    rows = ("id,published,image", "tea,yes,0.jpg", "tea,,1.jpg", "jam,no,3.jpg", "milk,yes,2.jpg")
    local.remove("milk")
    for days, left in ((0, 3), (370, 3), (401, 2)):
        with local._store.write() as connection:
            connection.execute(schema.withdrawn.update().values(since=timestamp(days=-days)))
        reimport(local, *rows, prune=True)
        assert len(local.withdrawn()) == left
    assert {each.cause for each in local.withdrawn()} == {"draft", "removed"} and len(dump(local)["images"]) == 3


def test_prune_touches_only_what_its_source_brought(stocked, reimport, shop_rows):
    reimport(stocked, "id,image", "oil,0.jpg", "honey,1.jpg", name="supplier")
    stocked.add(Product("salt"), [picture(2)])
    stocked.edit("tea", add_photos=[picture(3)])
    report = reimport(stocked, *shop_rows[:-1], prune=True)
    assert report.rows[-1].cause == "no longer in the source; stays with its other photos (supplier)"
    numbers = {"tea": [0, 1, 3], "milk": [2], "jam": [3], "honey": [1], "oil": [0], "salt": [2]}
    assert holdings(stocked) == {name: list(map(digest, each)) for name, each in numbers.items()}
    assert stocked.status().sources == {"shop": 3, "supplier": 2, "added by hand": 1}
    assert counts(reimport(stocked, "id,image", "oil,0.jpg", name="supplier", prune=True))["removed"] == 1


@pytest.mark.parametrize(
    ("row", "damaged"),
    [
        (2, "tea,,,,gone.jpg,"),
        (2, "tea,,,cheap,1.jpg,"),
        (2, "#REF!,,,,1.jpg,"),
        (3, "milk,Whole, Milk,Drinks,1.20,2.jpg,large"),
        (3, "milk,Whole Milk,Drinks,1.20,shop.csv,large"),
        (3, "4.00638E+12,Whole Milk,Drinks,1.20,2.jpg,large"),
    ],
)
def test_a_failed_row_removes_neither_its_product_nor_its_photo(local, reimport, shop_rows, row, damaged):
    before, shop_rows[row] = holdings(local), damaged
    assert [problem.row for problem in reimport(local, *shop_rows, prune=True).problems] == [row + 1]
    assert holdings(local) == before


def test_a_blank_image_cell_removes_no_photo(local, reimport, shop_rows):
    before, shop_rows[3] = holdings(local), "milk,Whole Milk,Drinks,1.20,,large"
    assert counts(reimport(local, *shop_rows, prune=True)) == {"unchanged": 4}
    assert holdings(local) == before


def test_a_missing_folder_of_photos_removes_nothing(local, tmp_path, shop_rows):
    before, table = holdings(local), tmp_path / "alone.csv"
    table.write_text("\n".join([*shop_rows, ""]))
    assert counts(local.index(table, name="shop", prune=True)) == {"unchanged": 4, "failed": 5}
    (tmp_path / "unmounted").mkdir()
    for source in (tmp_path / "missing", tmp_path / "unmounted", write_table(table, shop_rows[0])):
        with pytest.raises(SourceError):
            local.index(source, name="shop", prune=True, confirmed=True)
    assert holdings(local) == before


def test_a_linked_subfolder_that_is_gone_removes_nothing(local, tmp_path):
    for folder, number in ((tmp_path / "photos" / "oils", 0), (tmp_path / "share", 1)):
        folder.mkdir(parents=True)
        (folder / "a.jpg").write_bytes(picture(number))
    (tmp_path / "photos" / "spices").symlink_to(tmp_path / "share")
    assert local.index(tmp_path / "photos").added == 2
    shutil.rmtree(tmp_path / "share")
    assert counts(local.index(tmp_path / "photos", prune=True)) == {"unchanged": 1, "failed": 1, "unlisted": 1}


def test_a_source_that_lacks_over_a_tenth_of_its_own_products_asks_before_writing_anything(stocked, reimport):
    def run(count, price=1, **options):
        rows = (f"p{number},Thing,{price}" for number in range(count))
        return reimport(stocked, "id,title,price", *rows, name="feed", prune=True, **options)

    reimport(stocked, "id,title", *(f"q{number},Other" for number in range(30)), name="another")
    run(22)
    assert run(20).removed == 2
    before = dump(stocked)
    with pytest.raises(ConfirmationError, match="lacks 3 of its 20 products"):
        run(17, price=2)
    assert dump(stocked) == before and "lacks 3" in stocked.status().imports["feed"].error
    assert run(17, confirmed=True).removed == 3


def test_the_commands_refuse_a_short_table_and_list_bring_back_and_undo(local, cli, tmp_path):
    def run(*arguments):
        return cli(*arguments, "--catalog", local.folder)

    short = ("index", write_table(tmp_path / "shop.csv", "id,image", "milk,2.jpg"), "--source", "shop", "--prune")
    done = run(*short)
    assert done.returncode == 1 and "add --yes" in done.stderr and "lacks 3 of its 4" in run("status").stdout
    assert local.index(short[1], name="shop", prune=True, confirmed=True).removed == 3
    assert "jam (Plum Jam): Not listed by shop since" in run("withdrawn").stdout
    assert run("bring-back", "jam").returncode == 0 and set(holdings(local)) == {"milk", "jam"}
    assert "3 products" in run("undo").stdout and local.status().products == 4
