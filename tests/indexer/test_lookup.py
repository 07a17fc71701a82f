import random
from decimal import Decimal

import numpy as np
import pytest
from stockroom import holdings, picture, plant

from packlens import Product
from packlens.encoder.arrays import unit
from packlens.indexer.index import vectors
from packlens.indexer.index.lookup import INDEX_FILE, Lookup
from packlens.indexer.store import models, products
from packlens.records import Filters

FILTERS = (
    (Filters(), lambda product: True),
    (Filters(category="A"), lambda product: product.category == "a"),
    (Filters(brand="b", min_price=2, max_price=5), lambda p: p.brand == "b" and 2 <= (p.price or 0) <= 5),
    (Filters(attributes={"Size": "C"}), lambda product: product.attributes.get("size") == "c"),
    (Filters(category="none"), lambda product: False),
)


def lookup_of(catalog):
    with catalog._store.read() as connection:
        return Lookup(catalog.folder, models.require(connection, "live"))


def nearest(catalog, lookup, vector, count, filters):
    """The best cosine of each of the nearest products."""
    with catalog._store.read() as connection:
        found = lookup.nearest(connection, vector, count, filters)
        stored = products.by_keys(connection, found.products)
    ranked = {}
    for key, cosine in zip(found.products, found.cosines, strict=True):
        ranked.setdefault(stored[key].product.id, cosine)
    return dict(list(ranked.items())[:count])


@pytest.mark.parametrize(("exact_limit", "tolerance"), [(20_000, 0.001), (0, 0.05)], ids=["exact", "approximate"])
def test_adds_edits_removals_and_reopenings_agree_with_brute_force(
    exact_limit, tolerance, stocked, location, opened, monkeypatch
):
    monkeypatch.setattr(vectors, "EXACT_LIMIT", exact_limit)
    rng, numbers, truth = random.Random(exact_limit), np.random.default_rng(0), {}
    for name in holdings(stocked):
        stocked.remove(name)

    def fields():
        price = rng.choice([None, *map(Decimal, range(1, 8))])
        attributes = rng.choice([{}, {"size": "c"}, {"size": "d"}])
        return {"category": rng.choice("abc"), "brand": rng.choice("ab"), "price": price, "attributes": attributes}

    def new_photos(count):
        contents, found = [rng.randbytes(9) for _ in range(count)], unit(numbers.choice([-1, 1], (count, 16)))
        plant(stocked, contents, found)
        return contents, list(found)

    lookup = lookup_of(reader := opened(location))
    for step in range(110):
        action = "add" if step < 40 else rng.choice(["add", "edit", "swap", "remove", "reopen", "save"])
        name = f"p{step}" if action == "add" else rng.choice(sorted(truth))
        if action == "add":
            contents, found = new_photos(rng.randint(1, 5))
            truth[name] = Product(name, **fields()), found
            stocked.add(truth[name][0], contents)
        elif action == "edit":
            stocked.edit(name, **(changes := fields()))
            truth[name] = Product(name, **changes), truth[name][1]
        elif action == "swap":
            contents, found = new_photos(2)
            stocked.edit(name, add_photos=contents, remove_photos=[p.image for p in stocked.product(name).photos])
            truth[name] = truth[name][0], found
        elif action == "remove":
            stocked.remove(name)
            del truth[name]
        elif action == "reopen":
            reader.close()
            lookup = lookup_of(reader)
        else:
            with reader._store.read() as connection:
                lookup.refresh(connection, save=True)
        query = unit(numbers.normal(size=16))
        for filters, passes in rng.sample(FILTERS, rng.choice([0, 3])):
            brute = {name: max(np.dot(found, query)) for name, (product, found) in truth.items() if passes(product)}
            ours = nearest(reader, lookup, query, 8, filters)
            assert ours == pytest.approx({name: brute[name] for name in ours}, abs=tolerance)
            assert list(ours.values()) == pytest.approx(sorted(brute.values())[::-1][:8], abs=tolerance)
    with reader._store.read() as connection:
        assert bool(lookup.refresh(connection).lists) == (exact_limit == 0)


def test_a_search_that_began_before_a_change_does_not_hide_it_from_later_ones(local):
    lookup, query, wanted = lookup_of(local), unit(np.ones(512)), Filters(attributes={"size": "huge"})
    with local._store.read() as earlier:
        lookup.refresh(earlier)
        local.add(Product("oil", attributes={"size": "huge"}), [picture(0)])
        nearest(local, lookup, query, 5, None)
        lookup.nearest(earlier, query, 5, wanted)
    assert list(nearest(local, lookup, query, 5, wanted)) == ["oil"]


def test_no_flipped_bit_of_the_columns_file_is_believed(local):
    local.check()
    path = local.folder / INDEX_FILE
    with local._store.read() as connection:
        token = models.require(connection, "live").token
    sound, data = vectors.VectorIndex.load(path, token), path.with_suffix(".npz").read_bytes()
    for place in range(len(data)):
        path.with_suffix(".npz").write_bytes(data[:place] + bytes([data[place] ^ 1 << place % 8]) + data[place + 1 :])
        if loaded := vectors.VectorIndex.load(path, token):
            assert loaded.revision == sound.revision
            np.testing.assert_equal(loaded.columns, sound.columns)
