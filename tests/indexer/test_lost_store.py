"""A catalog that is deleted or replaced under a running process, and a writer that loses its lock."""

import shutil

import pytest
import sqlalchemy as sa
from stockroom import best, holdings

from packlens import Product
from packlens.errors import CatalogError


def refuses_everything(catalog, cause):
    actions = [
        catalog.status,
        lambda: catalog.search(like="tea"),
        lambda: catalog.edit("tea", title="Lost"),
        lambda: catalog.add(Product("oil", "Oil")),
        lambda: catalog.settings.put("name", "Lost"),
        lambda: catalog.tallies.add({("2027-01-31", "match"): 1}),
    ]
    for action in actions:
        with pytest.raises(CatalogError, match=cause):
            action()


def test_a_deleted_folder_is_not_made_again_until_it_is_restored(local, opened, stock):
    best(local, 0)
    shutil.rmtree(local.folder)
    refuses_everything(local, "was deleted")
    assert not local.folder.exists()
    opened(local.folder).restore(stock / "catalog")
    local.edit("tea", title="Found")
    assert local.search(like="milk").results


@pytest.mark.parametrize("how", ["moved", "overwritten", "overwritten by its past", "made anew"])
def test_a_replaced_file_is_left_as_it_is(local, opened, tmp_path, how):
    file, other = local.folder / "catalog.sqlite", tmp_path / "other" / "catalog.sqlite"
    if how == "overwritten by its past":
        shutil.copytree(local.folder, other.parent)
    else:
        local.backup(other.parent)
    local.remove("jam")
    expected = other.read_bytes()
    if how == "made anew":
        file.unlink()
    (shutil.move if how == "moved" else shutil.copyfile)(other, file)
    refuses_everything(local, "was replaced")
    local.close()
    assert file.read_bytes() == expected
    assert "jam" in holdings(opened(local.folder)) and opened(local.folder).check()


def test_a_write_during_which_the_file_goes_is_not_confirmed(local):
    with pytest.raises(CatalogError, match="deleted or replaced"):
        local.settings.change("name", lambda _: shutil.rmtree(local.folder))


def test_a_writer_that_lost_its_postgres_lock_stops(postgres, stocked_at, opened, reimport):
    catalog = stocked_at(url := postgres())
    other = opened(url)

    def cut_the_lock(*_):
        with other._store.read() as connection:
            ending = "SELECT pg_terminate_backend(pid, 5000) FROM pg_locks WHERE locktype = 'advisory' AND database = "
            connection.execute(sa.text(ending + "(SELECT oid FROM pg_database WHERE datname = current_database())"))
        other.edit("tea", title="The next writer's")

    with pytest.raises(CatalogError, match=r"held the lock .* broke"):
        reimport(catalog, "id,title,image", "tea,The first writer's,0.jpg", progress=cut_the_lock)
    assert catalog.product("tea").edited == {"title": "Green Tea"}
    catalog.remove("tea")
