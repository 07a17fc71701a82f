import dataclasses

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

from packlens.encoder.arrays import unit
from packlens.encoder.describer import Describer
from packlens.encoder.features import Title
from packlens.errors import InvalidError
from packlens.records import quiet
from packlens.trainer.experiment.scores import retrieval
from packlens.trainer.folds import fold_numbers, validation_folds
from packlens.trainer.fusion.closed_form import Start
from packlens.trainer.fusion.export import export
from packlens.trainer.fusion.loop import rate_share
from packlens.trainer.fusion.run import train
from packlens.trainer.fusion.trust import Rivalry
from packlens.trainer.fusion.word_vectors import make_word_vectors
from packlens.trainer.recipe import Recipe, preset
from packlens.trainer.views import wanted_views

FROZEN_PAPER = preset("paper", tuned_blocks=0, steps=150)


def trained(examples, recipe=None):
    return train(examples, make_word_vectors(examples, None), recipe or Recipe(), quiet)


def visual(examples):
    return unit(np.stack([example.features.visual for example in examples]))


def products(examples):
    return np.array([example.product for example in examples])


def described(run, examples, queries=True):
    return run.fitted.descriptors(examples, queries=queries)


def top1(run, catalog, queries):
    return retrieval(described(run, queries), described(run, catalog, False), products(queries), products(catalog))[1]


def test_words_tell_apart_products_that_look_the_same(invent):
    catalog, queries = invent(apart=0), invent(apart=0, seed=1)
    run = trained(catalog)
    assert run.settings.gates["product"] >= 1
    assert top1(run, catalog, queries) >= 88  # A tenth of the queries have no words.
    assert top1(run, catalog, [query.with_features(words=()) for query in queries]) < 35


def test_attention_learns_which_word_names_the_product(invent):
    catalog = invent(apart=0)
    words = Describer(export(trained(catalog).fitted)).describe(catalog[1].features).words
    assert sum(word.weight for word in words) == pytest.approx(1)
    assert words[1].text == "mango"
    assert words[1].weight > words[0].weight


def test_eighty_classes_are_found_better_than_by_a_logistic_regression(invent):
    catalog, queries = (invent(80, 5, apart=0.6, worded=False, categories=7, width=128, seed=seed) for seed in (0, 1))
    rival = LogisticRegression(C=100, max_iter=500).fit(visual(catalog), products(catalog))
    assert top1(trained(catalog), catalog, queries) > 100 * rival.score(visual(queries), products(queries))


def test_products_added_after_training_are_found(invent):
    catalog, queries = (invent(12, worded=False, seed=seed) for seed in (0, 1))
    late = queries[160:]
    untrained = retrieval(visual(late), visual(catalog), products(late), products(catalog))[1]
    assert top1(trained(catalog[:160]), catalog, late) >= max(untrained, 85)


@pytest.mark.parametrize(("products", "photos"), [(3, 1), (200, 1), (6, 20)])
def test_every_product_is_a_class_whatever_photos_the_others_have(invent, products, photos):
    catalog = invent(products, photos, worded=False)
    for examples in (catalog, catalog + invent(1, 1, seed=1)):
        assert Start(examples).classes["product"].max() + 1 == products


@pytest.mark.parametrize(
    ("products", "photos", "views"), [(10, 1, {16}), (96, 1, {8}), (400, 1, set()), (10, 2, set())]
)
def test_single_photos_get_equally_many_views_within_a_budget(invent, products, photos, views):
    wanted = wanted_views(invent(products, photos, worded=False))
    assert (set(wanted.values()), len(wanted)) == (views, products * len(views))


def test_titles_are_trusted_as_far_as_they_pick_their_own_photos(invent):
    catalog = invent(40, 1, worded=False)
    meanings = visual(catalog)
    fitting, shuffled = (
        Rivalry([dataclasses.replace(e, title=Title("x", m)) for e, m in zip(catalog, each, strict=True)])
        for each in (meanings, np.roll(meanings, 1, 0))
    )
    assert fitting.titles > 0.9 and shuffled.titles < 0.2 and Rivalry(catalog).titles == 0
    assert shuffled.blend().title < 0.05 * fitting.blend().title


def test_a_seed_repeats_its_run_and_another_does_not(invent):
    first, again, other = (trained(invent(), Recipe(steps=5, seed=seed)) for seed in (1, 1, 2))
    assert np.array_equal(described(first, invent()), described(again, invent()))
    assert first.losses == again.losses != other.losses


@pytest.mark.parametrize(
    "shape",
    [
        {"products": 1, "photos": 1},
        {"products": 1, "photos": 9},
        {"products": 2, "photos": 1, "categories": 0},
        {"products": 9, "photos": 1},
        {"products": 2, "photos": 2},
        {"worded": False},
        {"categories": 0},
    ],
    ids=str,
)
def test_every_photo_finds_itself_after_training_on_a_sparse_catalog(invent, shape):
    catalog = invent(**shape)
    describer = Describer(export(trained(catalog, Recipe(steps=5)).fitted))
    descriptors = np.stack([describer.describe(example.features).descriptor for example in catalog])
    assert np.linalg.norm(descriptors, axis=1) == pytest.approx(1, abs=1e-4)
    assert (descriptors @ descriptors.T).argmax(1).tolist() == list(range(len(catalog)))


def test_one_photo_under_several_products_trains(invent):
    [photo] = invent(1, 1)
    run = trained([dataclasses.replace(photo, product=name, category=name[0]) for name in ("a1", "a2", "b1", "b2")])
    assert np.isfinite(described(run, [photo])).all()


@pytest.mark.parametrize("recipe", [Recipe(steps=5), FROZEN_PAPER], ids=["default", "paper"])
def test_the_exported_network_describes_as_the_trained_one(invent, recipe):
    catalog = invent(apart=0.3)
    run = trained(catalog, recipe)
    describer = Describer(export(run.fitted))
    exported = [describer.describe(example.features).descriptor for example in catalog[:12]]
    np.testing.assert_allclose(exported, described(run, catalog[:12]), atol=1e-4)


def test_the_papers_head_learns_from_words_of_four_letters(invent):
    catalog, queries = invent(apart=0), invent(apart=0, seed=1)
    run = trained(catalog, FROZEN_PAPER)
    assert (run.fitted.rule.min_letters, run.fitted.rule.limit) == (4, 2)
    assert described(run, queries).shape[1] == 2 * (512 + 300)
    assert top1(run, catalog, queries) > 70


def test_the_papers_schedule_drops_at_7000_steps_and_every_10000():
    paper = preset("paper")
    rates = [paper.rate * rate_share(step, paper) for step in (0, 6999, 7000, 16999, 17000, 27000)]
    assert rates == pytest.approx([1e-2, 1e-2, 1e-3, 1e-3, 1e-4, 1e-5])


def test_the_papers_head_refuses_photos_without_labels_to_learn(invent):
    with pytest.raises(InvalidError, match="needs labels"):
        trained(invent(3, 1, categories=0), FROZEN_PAPER)


def test_a_rate_that_diverges_is_named(invent):
    with pytest.raises(InvalidError, match="diverged"):
        trained(invent(), dataclasses.replace(FROZEN_PAPER, rate=1e9))


def test_near_duplicates_stay_in_one_fold_whatever_their_product(invent):
    originals = invent(worded=False)
    copies = [dataclasses.replace(example, product="another") for example in originals[::3]]
    copies = [copy.with_features(visual=copy.features.visual + 0.01) for copy in copies]
    numbers = fold_numbers(originals + copies)
    assert numbers[len(originals) :].tolist() == numbers[: len(originals) : 3].tolist()
    assert set(numbers) == {0, 1, 2}


def test_every_fold_keeps_a_photo_of_each_product_that_it_asks_for(invent):
    for fold in validation_folds(invent(8, 2)):
        assert set(products(fold.queries)) <= set(products(fold.catalog))
        assert not {example.hash for example in fold.queries} & {example.hash for example in fold.catalog}
