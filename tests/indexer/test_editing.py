import json
from decimal import Decimal

import pytest
from stockroom import best, digest, dump, holdings, picture

from packlens import Product
from packlens.errors import InvalidError, NotFoundError, PhotoError


def test_another_catalog_object_sees_each_change_at_once(stocked, location, opened):
    server = opened(location)
    assert best(server, 3) == "jam"
    stocked.add(Product("oil", "Olive Oil", attributes={"Origin": "Crete"}), [picture(5), picture(5)])
    assert best(server, 5) == best(server, 0, attributes={"origin": "crete"}) == "oil"
    stocked.edit("oil", price="9.90", category="Oils", add_photos=[picture(6)], remove_photos=[digest(5)])
    [hit] = server.search(picture(6), category="oils").results
    assert (hit.id, hit.price, hit.image) == ("oil", Decimal("9.90"), digest(6))
    stocked.remove("oil")
    assert {hit.id for hit in server.search(picture(6)).results} == {"tea", "milk", "jam", "honey"}
    assert len(dump(stocked)["images"]) == 5


def test_a_catalog_that_was_emptied_can_be_filled_again(stocked):
    for name in holdings(stocked):
        stocked.remove(name)
    stocked.check()
    stocked.add(Product("oil"), [picture(5)])
    assert best(stocked, 5) == "oil"


@pytest.mark.parametrize(
    ("change", "error", "message"),
    [
        (lambda c: c.add(Product("tea"), [picture(0)]), InvalidError, "already has"),
        (lambda c: c.add(Product(" "), [picture(0)]), InvalidError, "needs an id"),
        (lambda c: c.add(Product(7), [picture(0)]), InvalidError, "id must be text"),
        (lambda c: c.add(Product("oil"), []), InvalidError, "at least one photo"),
        (lambda c: c.add(Product("oil"), "oil.jpg"), InvalidError, "as a list"),
        (lambda c: c.add(Product("oil"), [picture(0), "gone.jpg"]), PhotoError, r"gone\.jpg cannot be read"),
        (lambda c: c.edit("tea", title=None), InvalidError, "title must be text"),
        (lambda c: c.edit("tea", title="a\0"), InvalidError, "NUL"),
        (lambda c: c.edit("tea", attributes={"size": 5}), InvalidError, "'size' must be text"),
        (lambda c: c.edit("tea", price="NaN"), InvalidError, "not a number"),
        (lambda c: c.edit("tea", price="1e999999"), InvalidError, "not a number"),
        (lambda c: c.edit("tea", colour="red"), InvalidError, "no field"),
        (lambda c: c.edit("milk", hand_back=["colour"]), InvalidError, "not colour"),
        (lambda c: c.edit("milk", sale_price=1, sale_end="soon"), InvalidError, "is not a date"),
        (lambda c: c.edit("milk", in_stock="no"), InvalidError, "true, false or empty"),
        (lambda c: c.edit("milk", remove_photos=["abc"]), NotFoundError, "no photo abc"),
        (lambda c: c.remove("oil"), NotFoundError, "no product"),
    ],
)
def test_a_refused_edit_changes_nothing(local, change, error, message):
    before = dump(local)
    with pytest.raises(error, match=message):
        change(local)
    assert dump(local) == before


def test_commands_change_one_product_under_a_running_searcher(local, cli, tmp_path):
    def run(*arguments):
        done = cli(*arguments, "--json", "--catalog", local.folder)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    assert best(local, 3) == "jam"
    (tmp_path / "a.jpg").write_bytes(picture(0))
    run("add", "oil", tmp_path / "a.jpg", "--price", "9,90 €", "--attribute", "a=1", "--attribute", "b=2")
    [hit] = local.search(picture(0), attributes={"a": "1"}).results
    assert (hit.id, hit.price, hit.currency) == ("oil", Decimal("9.90"), "EUR")
    edited = run("edit", "oil", "--price", "", "--attribute", "a=")["product"]
    assert (edited["price"], edited["attributes"]) == (None, {"b": "2"})
    run("remove", "jam")
    assert best(local, 3) != "jam"
