import io

import pytest
from PIL import Image
from stockroom import best, dump, holdings, picture

from packlens import Product
from packlens.errors import InvalidError, LimitError, NotFoundError, PhotoError
from packlens.indexer import feedback
from packlens.indexer.store import schema
from packlens.records import timestamp


def test_a_photo_is_learnt_from_in_private_and_can_be_taken_back(stocked):
    before, note = holdings(stocked), stocked.feedback.send("tea", shown="milk", verdict="choose", photo=picture(5))
    assert stocked.feedback.notes() == [note] and note.has_photo
    stocked.feedback.accept(note.id, "learn", product="jam", confirmed=True)
    assert best(stocked, 5) == "jam" and holdings(stocked) == before
    assert (stocked.feedback.counts(), stocked.feedback.tests()) == ({"learnt": 1}, [])
    assert stocked.feedback.photo(note.id)
    stocked.feedback.delete(note.id)
    assert len(dump(stocked)["images"]) == 5 and not dump(stocked)["feedback"]


@pytest.mark.parametrize(("first", "second"), [("learn", "test"), ("test", "learn")])
def test_no_photo_has_both_uses(local, first, second):
    one, twin = (local.feedback.send("jam", photo=picture(5)).id for _ in range(2))
    local.feedback.accept(one, first, confirmed=True)
    before = dump(local)
    for note, cause in ((one, "already accepted"), (twin, "the other use")):
        with pytest.raises(InvalidError, match=cause):
            local.feedback.accept(note, second)
    assert dump(local) == before
    assert [(kept.product, kept.category) for kept in local.feedback.tests()] == [("jam", "Spreads")] * (
        first == "test"
    )


def test_a_shoppers_photo_never_becomes_public(local):
    note = local.feedback.send("jam", photo=picture(5))
    sent = local.feedback.photo(note.id)
    local.feedback.accept(note.id, confirmed=True)
    learnt, before = local.product("jam", private=True).photos[-1], dump(local)
    for publish in (
        lambda: local.edit("jam", make_public=[learnt.image]),
        lambda: local.edit("tea", add_photos=[sent]),
        lambda: local.add(Product("oil"), [sent]),
    ):
        with pytest.raises(InvalidError, match="A shopper sent this photo"):
            publish()
    assert learnt.from_shopper and dump(local) == before


def test_a_photo_keeps_no_metadata_and_leaves_no_trace_once_deleted(local):
    exif, sent = Image.Exif(), io.BytesIO()
    exif[0x013B] = "Secret Name"
    Image.open(io.BytesIO(picture(5))).save(sent, "JPEG", exif=exif, comment=b"Secret Place")
    note = local.feedback.send("", photo=sent.getvalue())
    kept, database = local.feedback.photo(note.id), local.folder / "catalog.sqlite"
    assert b"Secret" not in database.read_bytes() and kept[-100:] in database.read_bytes()
    local.feedback.delete(note.id)
    assert not any(kept[-100:] in file.read_bytes() for file in local.folder.iterdir())


def test_feedback_is_bounded_and_expires_unless_accepted(local, monkeypatch):
    def age(days):
        with local._store.write() as connection:
            connection.execute(schema.feedback.update().values(created=timestamp(-days)))

    monkeypatch.setattr(feedback, "MAX_AN_HOUR", 2)
    monkeypatch.setattr(feedback, "MAX_WAITING", 3)
    for allowed in (2, 1):
        for _ in range(allowed):
            note = local.feedback.send("tea")
        with pytest.raises(LimitError):
            local.feedback.send("tea")
        age(29)
    local.feedback.accept(note.id)
    assert local.feedback.counts() == {"waiting": 2, "accepted": 1}
    age(31)
    assert local.feedback.counts() == {"accepted": 1}


def test_bad_feedback_is_refused(local):
    with pytest.raises(NotFoundError):
        local.feedback.send("no such product")
    with pytest.raises(PhotoError):
        local.feedback.send("tea", photo=b"text")
    with pytest.raises(InvalidError, match="which product"):
        local.feedback.accept(local.feedback.send("", photo=picture(0)).id, "learn")


def test_searches_are_counted_by_day_and_verdict_while_another_writes(stocked):
    today = timestamp()[:10]
    with stocked._store.writer():
        stocked.tallies.add({(today, "match"): 2, ("2020-01-01", "none"): 1})
        stocked.tallies.add({(today, "match"): 1, (today, "none"): 1})
    assert stocked.tallies.by_day() == {today: {"match": 3, "none": 1}}
