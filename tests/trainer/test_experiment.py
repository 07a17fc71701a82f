import json
import shutil

import numpy as np
import pytest
from sklearn.metrics import average_precision_score

from packlens.demo import BRANDS, draw_bottle, photograph
from packlens.encoder.extractor import Extractor
from packlens.errors import InvalidError, SourceError
from packlens.trainer.experiment import features
from packlens.trainer.experiment.datasets import read_dataset
from packlens.trainer.experiment.runs import run_experiment
from packlens.trainer.experiment.scores import classification
from packlens.trainer.recipe import preset

KINDS = ("ORANGE", "MANGO", "PEACH")
SMALL = "timm/resnet18.a1_in1k"


@pytest.fixture(scope="module")
def classes(tmp_path_factory):
    """Class folders of six photos each, of bottles that differ only in one word."""
    root = tmp_path_factory.mktemp("classes")
    for kind in KINDS:
        (root / kind).mkdir()
        for number in range(6):
            photograph(draw_bottle(BRANDS[0], kind), 10 * KINDS.index(kind) + number).save(
                root / kind / f"{number}.jpg"
            )
    return root


@pytest.fixture(scope="module", autouse=True)
def own_feature_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        folder = tmp_path_factory.mktemp("features")
        patch.setattr(features, "cache_folder", lambda: folder)
        yield


@pytest.fixture
def drink_bottle(classes, tmp_path):
    (tmp_path / "classes.txt").write_text("\n".join(KINDS))
    for number, kind in enumerate(KINDS, 1):
        shutil.copytree(classes / kind, tmp_path / "images" / str(number))
    for split in range(3):
        (tmp_path / f"split{split + 1}").mkdir()
        for side in ("train", "test"):
            photos = [k for k in range(6) if (k % 3 == split) == (side == "test")]
            rows = [f"images/{n}/{k}.jpg {n}\n" for n in (1, 2, 3) for k in photos]
            (tmp_path / f"split{split + 1}" / f"{side}.txt").write_text("".join(rows))
    return tmp_path


def test_every_variant_runs_on_three_folds_and_photos_are_extracted_once(classes, monkeypatch):
    extracted, extract = [], Extractor.catalog_features
    monkeypatch.setattr(Extractor, "catalog_features", lambda *given: extracted.extend(given[1]) or extract(*given))
    recipe = preset(backbone=SMALL, steps=3)
    results = run_experiment(read_dataset(classes), recipe, seeds=2)
    rows = {(row.variant, row.with_words): row.figures for row in results.rows}
    starred = {variant for variant, with_words in rows if with_words}
    assert starred == {
        *("visual", "textual", "average-pooling", "single-supervision"),
        *("concatenation", "gated-unit", "confidence-weighted", "full"),
    }
    assert {variant for variant, with_words in rows if not with_words} == starred - {"textual"}
    assert rows["textual", True]["accuracy"].mean > 80 > rows["visual", True]["accuracy"].mean
    again = run_experiment(read_dataset(classes), recipe, names=("full",), seeds=2, subsets=[False])
    assert again.rows[0].figures == rows["full", False]
    assert (results.splits, results.left_out, len(extracted)) == (3, 0, 18)


def test_the_paper_preset_fine_tunes_on_given_splits(drink_bottle):
    for split in ("split2", "split3"):
        shutil.rmtree(drink_bottle / split)
    with (drink_bottle / "split1/test.txt").open("a") as file:
        file.write("images/1/1.jpg 1\n")
    recipe = preset("paper", backbone=SMALL, steps=2, batch=4, ten_crop=False)
    results = run_experiment(read_dataset(drink_bottle), recipe, names=("full",), seeds=1, subsets=[False])
    [row] = results.rows
    assert (row.level, results.splits, results.left_out) == ("category", 1, 1)
    assert round(row.figures["accuracy"].mean * 6 / 100, 2).is_integer()


def test_the_command_prints_the_papers_table(classes, cli):
    done = cli("experiment", classes, "--backbone", SMALL, "--variant", "textual", "--seeds", 1, "--steps", 2)
    *_, header, row = done.stdout.splitlines()
    assert header.split()[:5] == ["By", "category", "classif.", "mAP", "accuracy"]
    assert (row.split()[0], row.count("± 0.0")) == ("textual*", 4)


def test_drink_bottle_is_read_with_its_three_splits(drink_bottle):
    dataset = read_dataset(drink_bottle)
    assert [(len(train), len(test)) for train, test in dataset.splits] == [(12, 6)] * 3
    last = dataset.splits[1][1][-1]
    assert (last.link.location, last.category) == (str(drink_bottle / "images/3/4.jpg"), "peach")


def test_con_text_is_read_with_either_kind_of_path_and_without_unlabelled_photos(classes, tmp_path):
    (tmp_path / "classes.txt").write_text("bakery\ncafe\n")
    shutil.copytree(classes / "MANGO", tmp_path / "data/JPEGImages")
    split = {"train": {"0.jpg": "1", "JPEGImages/1.jpg": "2", "2.jpg": "x"}, "test": {"3.jpg": "2"}, "classes": []}
    (tmp_path / "data/split_0.json").write_text(json.dumps(split))
    [(train, test)] = read_dataset(tmp_path).splits
    assert [item.category for item in (*train, *test)] == ["bakery", "cafe", "cafe"]


def test_two_tables_are_one_split_at_the_levels_that_the_queries_have(shop):
    dataset = read_dataset(shop.products, shop.queries)
    assert [(len(train), len(test)) for train, test in dataset.splits] == [(11, 22)]
    assert dataset.levels == ("product", "category")


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("images/1/gone.jpg 1", "the photo images/1/gone.jpg is not in"),
        ("images/1/1.jpg 4", "the class '4' of images/1/1.jpg is not a number from 1 to 3"),
        ("images/1/1.jpg", "is not a path and a class"),
    ],
)
def test_a_bad_row_of_a_split_is_named(drink_bottle, row, cause):
    with (drink_bottle / "split2/test.txt").open("a") as file:
        file.write(row)
    with pytest.raises(SourceError, match=f"split2/test.txt, row 7: {cause}"):
        read_dataset(drink_bottle)


def test_a_listed_file_that_is_no_image_is_named(drink_bottle):
    (drink_bottle / "images/1/1.jpg").write_text("not a photo")
    with pytest.raises(SourceError, match=r"txt, row \d+: .*1/1.jpg is not an image"):
        run_experiment(read_dataset(drink_bottle), preset(backbone=SMALL))


def test_a_class_too_small_for_the_folds_is_named(classes, tmp_path):
    root = shutil.copytree(classes, tmp_path / "classes")
    for number in range(4):
        (root / "PEACH" / f"{number}.jpg").unlink()
    with pytest.raises(SourceError, match="3 photos of each category, but peach has 2"):
        read_dataset(root)


def test_an_unknown_variant_lists_the_known(classes):
    with pytest.raises(InvalidError, match=r"no variant 'best'\. Use visual, textual"):
        run_experiment(read_dataset(classes), preset(), names=("best",))


def test_classification_map_matches_scikit_learn():
    rng, names = np.random.default_rng(0), np.array(["a", "b", "c"])
    truth = rng.integers(3, size=60)
    chances = rng.random((60, 3)) + 0.4 * np.eye(3)[truth]
    expected = average_precision_score(np.eye(3)[truth], chances), np.mean(chances.argmax(1) == truth)
    assert classification(chances, names, names[truth]) == pytest.approx(100 * np.array(expected))
