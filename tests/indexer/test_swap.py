import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from stockroom import BACKBONE, best, digest, dump, essence, picture

from packlens import Product
from packlens.encoder.features import DEFAULT_BACKBONE
from packlens.errors import ModelError, NotFoundError
from packlens.indexer.index.lookup import Lookup
from packlens.indexer.ingest import editor
from packlens.indexer.store import changes, models


def backbones(catalog):
    return {state: model.backbone for state, model in catalog.status().models.items()}


def test_a_rollback_keeps_the_edits_made_since_the_reindex(stocked, location, opened):
    server = opened(location)
    before = server.search(picture(0), top=1)
    stocked.reindex(backbone=DEFAULT_BACKBONE)
    assert backbones(server) == {"live": DEFAULT_BACKBONE, "previous": BACKBONE}
    assert {len(row.vector) for row in essence(server)["descriptors"]} == {2 * 768}
    stocked.add(Product("oil"), [picture(5)])
    stocked.remove("jam")
    stocked.edit("milk", title="Kefir", add_photos=[picture(6)], remove_photos=[digest(2)])
    assert best(server, 5) == "oil"
    stocked.use_model("previous")
    assert backbones(server) == {"live": BACKBONE, "previous": DEFAULT_BACKBONE}
    assert server.search(picture(0), top=1).results == before.results
    assert (best(server, 5), best(server, 6)) == ("oil", "milk")
    assert {hit.id for hit in server.search(picture(3)).results} == {"tea", "milk", "honey", "oil"}
    assert [listed.product.id for listed in server.products(text="kefir").products] == ["milk"]


def test_repeating_a_reindex_keeps_the_model_to_roll_back_to(local):
    local.reindex(backbone=DEFAULT_BACKBONE)
    local.reindex(backbone=DEFAULT_BACKBONE)
    local.reindex()
    assert backbones(local) == {"live": DEFAULT_BACKBONE, "previous": BACKBONE}


def test_a_model_has_its_index_on_disk_before_it_goes_live(local, opened, monkeypatch):
    make_live, found = models.make_live, []

    def watched(connection, model, **options):
        found.append(Lookup(local.folder, model)._load())
        make_live(connection, model, **options)

    monkeypatch.setattr(models, "make_live", watched)
    local.reindex()
    assert list(map(len, found)) == [5]
    assert local.check().repairs == ()


def test_readers_and_rollbacks_catch_up_beyond_the_trimmed_log(stocked, location, opened, monkeypatch):
    monkeypatch.setattr(changes, "KEPT", 2)
    stocked.reindex(backbone=DEFAULT_BACKBONE)
    server = opened(location)
    assert best(server, 0) == "tea"
    stocked.add(Product("oil"), [picture(5)])
    for price in range(4):
        stocked.edit("tea", price=price)
    assert len(dump(stocked)["changes"]) == 2
    assert best(server, 5) == "oil"
    stocked.use_model("previous")
    assert best(server, 5) == "oil"


def test_a_photo_is_extracted_while_others_may_write_and_again_if_the_model_changed(local, opened, monkeypatch):
    extract, widths = editor.extract_batch, []

    def meanwhile(extractor, originals):
        if not widths:
            opened(local.folder).reindex(backbone=DEFAULT_BACKBONE)
        widths.append(extractor.backbone.width)
        return extract(extractor, originals)

    monkeypatch.setattr(editor, "extract_batch", meanwhile)
    local.add(Product("oil"), [picture(5)])
    assert (widths, best(local, 5)) == ([512, 768], "oil")


def test_a_discarded_candidate_leaves_no_trace(local):
    before = dump(local)
    local.reindex(backbone=DEFAULT_BACKBONE, keep=False)
    assert backbones(local) == {"live": BACKBONE, "candidate": DEFAULT_BACKBONE}
    local.discard_candidate()
    assert dump(local) == before


def test_a_reindex_or_rollback_that_cannot_work_changes_nothing(local):
    before = dump(local)
    with pytest.raises(ModelError, match="no reader"):
        local.reindex(reader="nonsense")
    with pytest.raises(NotFoundError, match="no previous model"):
        local.use_model("previous")
    assert dump(local) == before


def test_searches_during_writes_and_swaps_never_fail_or_mix_models(stocked, location, opened):
    """The two backbones differ in width and in scores, so a mixture raises or matches neither answer."""
    server, stop = opened(location), threading.Event()

    def answer():
        results = server.search(picture(0), top=20).results
        return results[0].id, frozenset(
            (hit.id, hit.score) for hit in server.search(like="tea").results if hit.id != "x"
        )

    answers = {answer()}
    stocked.reindex(backbone=DEFAULT_BACKBONE)
    answers.add(answer())

    def shop():
        seen = {answer()}
        while not stop.is_set():
            seen.add(answer())
        return seen

    with ThreadPoolExecutor(2) as pool:
        shoppers = [pool.submit(shop) for _ in range(2)]
        try:
            for _ in range(4):
                stocked.use_model("previous")
                for _ in range(6):
                    stocked.add(Product("x"), [picture(3)])
                    stocked.remove("x")
        finally:
            stop.set()
    assert len(answers) == 2 and all(shopper.result() <= answers for shopper in shoppers)
