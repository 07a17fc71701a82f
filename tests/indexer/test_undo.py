"""Taking back an import, and going on with one that stopped."""

import pytest
from stockroom import best, counts, digest, essence, holdings, picture

from packlens.errors import NotFoundError, StaleError
from packlens.indexer.ingest import importer

WRONG = (
    "id,title,category,price,image,size",
    "tea,Wrong,Drinks,450,0.jpg,",
    "milk,Wrong,,120,5.jpg,",
    "jam,Wrong,,300,3.jpg,",
    "oil,Oil,,1,6.jpg,",
)


class Stopped(Exception):
    pass


def stop_halfway(stage, done, total):
    if done == total // 2:
        raise Stopped


def test_an_undo_restores_prices_titles_photos_and_products(stocked, reimport, shop_rows):
    before = essence(stocked)
    reimport(stocked, *WRONG, prune=True, currency="JPY")
    assert counts(reimport(stocked, *WRONG, prune=True)) == {"unchanged": 4}
    with pytest.raises(StaleError):
        stocked.undo(seen="an earlier import")
    assert stocked.undo(seen=stocked.status().last_import.id).products == 5
    assert essence(stocked) == before and best(stocked, 4) == "honey" and not stocked.withdrawn()
    assert counts(reimport(stocked, *shop_rows)) == {"unchanged": 4}
    with pytest.raises(NotFoundError, match="no import to undo"):
        stocked.undo()


def test_an_undo_keeps_what_a_manager_did_since(local, reimport):
    local.edit("milk", title="Milk")
    reimport(local, *WRONG, prune=True)
    local.edit("tea", title="Sencha", add_photos=[picture(2)], make_private=[digest(0)])
    local.edit("milk", hand_back=["title"])
    local.edit("oil", brand="Crete")
    local.remove("jam")
    local.undo()
    tea = local.product("tea")
    assert (tea.product.title, tea.edited["title"], tea.price) == ("Sencha", "Green Tea", 4.5)
    assert (local.product("milk").product.title, local.product("milk").edited) == ("Whole Milk", {})
    assert holdings(local) == {"tea": [digest(2), digest(1)], "milk": [digest(2)], "honey": [digest(4)]}
    assert {each.id: each.cause for each in local.withdrawn()} == {"oil": "unlisted", "jam": "removed"}


def test_an_import_that_stopped_goes_on_only_if_nothing_came_between_and_is_undone_as_one(local, reimport, monkeypatch):
    monkeypatch.setattr(importer, "_COMMIT_SECONDS", 0)
    before = essence(local)
    for between in (False, True):
        since = local.status().revision
        with pytest.raises(Stopped):
            reimport(local, *WRONG, progress=stop_halfway)
        assert local.product("tea").price == 450
        if between:
            local.edit("honey", price=1)
            with pytest.raises(StaleError, match="catalog has changed"):
                reimport(local, *WRONG, since=since)
        else:
            assert reimport(local, *WRONG, since=since).added == 1
            local.undo()
            assert essence(local) == before
