import io
import json

import pytest
import sqlalchemy as sa
from PIL import Image

from packlens import Catalog, Product
from packlens.errors import InvalidError
from packlens.indexer.sources import read_queries
from packlens.indexer.store import models, schema
from packlens.records import quiet
from packlens.trainer import train
from packlens.trainer.holdout import hold_out


def hashes(store):
    with store.read() as connection:
        return set(connection.scalars(sa.select(schema.photos.c.hash)))


def dump(store):
    with store.read() as connection:
        return [connection.execute(table.select()).all() for table in schema.metadata.sorted_tables]


def test_held_out_photos_are_neither_searched_nor_trained_on(catalog, shop, monkeypatch):
    for query in read_queries(shop.queries)[:4]:
        resaved = io.BytesIO()
        Image.open(query.link.location).save(resaved, "PNG")
        catalog.edit(query.product, add_photos=[query.link.location, resaved.getvalue()])
    learnt, run = set(), train.train

    def watched(examples, *more, **options):
        learnt.update(example.hash for example in examples)
        return run(examples, *more, **options)

    monkeypatch.setattr(train, "train", watched)
    with hold_out(catalog._loader, "live", quiet) as held:
        searched = hashes(held.loader.store)
        assert learnt == searched
        assert len(hashes(catalog._store) - searched) == held.split.held_out == len(held.queries.queries) > 0
        assert 0 < held.split.by_product < held.split.queries
        stored = {Image.open(io.BytesIO(catalog.image(digest))).tobytes() for digest in searched}
        for query in held.queries.queries:
            assert Image.open(io.BytesIO(held.queries.fetcher.fetch(query.link.location).data)).tobytes() not in stored
        with held.loader.store.read() as connection:
            assert models.find(connection).files


def test_a_holdout_says_what_it_split_and_changes_nothing(untrained_folder, cli, tmp_path):
    with Catalog.open(untrained_folder) as catalog:
        before = dump(catalog._store)
        done = cli("evaluate", "--holdout", "--json", "--report", tmp_path, "--catalog", untrained_folder)
        assert dump(catalog._store) == before
    result = json.loads(done.stdout)
    split = result["split"]
    assert (split["searched"] + split["held_out"], split["by_product"], split["retrained"]) == (11, 0, False)
    assert (result["queries"], result["product"]) == (split["held_out"], None)
    assert f"Held out {split['held_out']} of the catalog" in (tmp_path / "index.html").read_text()


def test_a_holdout_measures_a_waiting_candidate_against_the_live_model(catalog):
    catalog.use_model("previous")
    with catalog._store.write() as connection:
        live = models.find(connection)
        candidate = models.add_candidate(connection, live.extraction, live.fingerprint)
    evaluation = catalog.evaluate(holdout=True)
    assert (evaluation.model.id, evaluation.comparison.model.id) == (candidate.token, live.token)
    assert {each.gain.value for each in evaluation.comparison.differences} == {0}


def test_a_catalog_with_nothing_to_hold_out_says_so(shop, tmp_path):
    with Catalog.open(tmp_path) as catalog:
        catalog.add(Product("only"), [read_queries(shop.queries)[0].link.location])
        with pytest.raises(InvalidError, match="No photo can be held out"):
            catalog.evaluate(holdout=True)


def test_queries_and_a_holdout_exclude_each_other(trained, shop, cli):
    with pytest.raises(InvalidError, match="either"):
        trained.evaluate(shop.queries, holdout=True)
    assert cli("evaluate").returncode == 2
