"""Photos that a source replaces or drops, and a manager's decisions about them."""

import pytest
from image_host import ImageHost
from stockroom import best, digest, dump, holdings, picture

from packlens.errors import NotFoundError
from packlens.indexer.ingest.relink import PAST_PHOTOS


def replaced(catalog, name):
    return {photo.image for photo in catalog.product(name, private=True).photos if photo.replaced and photo.private}


def test_the_last_few_replaced_packshots_are_recognised_in_private(stocked, reimport, shop_rows, tmp_path):
    designs = [3, *range(5, 6 + PAST_PHOTOS)]
    for number in designs[1:]:
        (tmp_path / "3.jpg").write_bytes(picture(number))
        reimport(stocked, *shop_rows, prune=True)
    assert holdings(stocked)["jam"] == [digest(designs[-1])] and replaced(stocked, "jam") == set(
        map(digest, designs[1:-1])
    )
    assert best(stocked, 5) == "jam" and len(dump(stocked)["images"]) == 5 + PAST_PHOTOS
    with pytest.raises(NotFoundError):
        stocked.image(digest(5))
    stocked.edit("jam", make_public=[digest(5)], remove_photos=[digest(6)])
    reimport(stocked, *shop_rows, prune=True)
    assert stocked.image(digest(5)) and replaced(stocked, "jam") == set(map(digest, designs[3:-1]))


def test_swapped_photos_that_are_corrected_leave_no_trace_in_searches(local, reimport, shop_rows, tmp_path):
    (tmp_path / "2.jpg").write_bytes(picture(3))
    (tmp_path / "3.jpg").write_bytes(picture(2))
    reimport(local, *shop_rows)
    assert (replaced(local, "milk"), replaced(local, "jam"), best(local, 2)) == (set(), set(), "jam")
    local.undo()
    assert (holdings(local)["milk"], replaced(local, "milk"), best(local, 2)) == ([digest(2)], set(), "milk")


@pytest.mark.parametrize("decision", ["make_private", "remove_photos"])
def test_a_decision_outlasts_other_bytes_a_new_token_and_a_run_without_the_photo(local, reimport, decision):
    with ImageHost() as host:

        def run(path=None, number=None):
            back = [f"oil,{host.serve(path, picture(number))}"] if path else []
            reimport(local, "id,image", f"oil,{host.serve('/front', picture(0))}", *back, name="web", prune=True)
            return holdings(local)["oil"]

        run("/back?t=1", 1)
        local.edit("oil", **{decision: [digest(1)]})
        for step in (("/back?t=1", 2), (), ("/back?t=1", 2), (), ("/back?t=2", 3), ("/moved", 3), ("/moved", 1)):
            assert run(*step) == [digest(0)]
        assert (digest(1) in repr(local.product("oil", private=True).photos)) == (decision == "make_private")
        local.edit("oil", **({"make_public": [digest(1)]} if decision == "make_private" else {"hand_back": ["photos"]}))
        assert run("/moved", 4) == [digest(0), digest(4)]
