"""Training as a catalog does it."""

import dataclasses
import io
import json
import shutil

import numpy as np
import pytest
import safetensors.torch
import torch
import torchvision
from PIL import ImageFilter

from packlens import Catalog, Product
from packlens.demo import BRANDS, draw_bottle, photograph
from packlens.encoder.calibration import SHIPPED, Calibration
from packlens.errors import InvalidError, ModelError
from packlens.indexer.store import models
from packlens.trainer import examples, train
from packlens.trainer.experiment import checkpoint
from packlens.trainer.experiment.research import CHECKPOINT
from packlens.trainer.fusion import selection
from packlens.trainer.recipe import Recipe, preset


def live(catalog):
    with catalog._store.read() as connection:
        model = models.find(connection)
        return model, models.training_record(connection, model)


def test_train_shows_progress_and_saves_its_curve(catalog):
    stages = {}
    report = catalog.train(Recipe(steps=7), progress=lambda stage, done, total: stages.update({stage: (done, total)}))
    assert (report.photos, report.trained, stages["Training"], stages["Validating"]) == (11, True, (7, 7), (21, 21))
    assert len(live(catalog)[1]["losses"]) == 7
    assert report.validation["trained"]["product"] >= report.validation["untrained"]["product"]


def test_a_product_added_after_training_is_found(catalog):
    packshot = draw_bottle(BRANDS[4], "LEMON")
    catalog.add(Product("late", "Fjella Lemon", category="Water"), [packshot])
    assert catalog.search(photograph(packshot, 1)).results[0].id == "late"


def test_a_photo_of_another_label_teaches_it_at_once(catalog):
    redesigned = draw_bottle(dataclasses.replace(BRANDS[4], name="KESTREL"), "STOUT")
    catalog.edit("kestrel-stout", add_photos=[photograph(redesigned, 1)], private=True)
    result = catalog.search(photograph(redesigned, 3))
    assert (result.verdict, result.results[0].id) == ("match", "kestrel-stout")


def test_a_model_that_does_worse_on_the_test_photos_waits(catalog, shop, monkeypatch):
    for name, kind in (("sunvale-orange", "ORANGE"), ("sunvale-mango", "MANGO")):
        unreadable = draw_bottle(BRANDS[0], kind).filter(ImageFilter.GaussianBlur(9))
        catalog.feedback.accept(catalog.feedback.send(name, photo=photograph(unreadable, 7)).id, "test", confirmed=True)
    for seed, kind in enumerate(BRANDS[2].kinds):
        note = catalog.feedback.send(f"kestrel-{kind.lower()}", photo=photograph(draw_bottle(BRANDS[2], kind), seed))
        catalog.feedback.accept(note.id, "test", confirmed=True)
    report, good = catalog.train(), live(catalog)[0]
    assert (report.tests["new"], report.worse) == (report.tests["live"], False)
    assert report.tests["new"].first >= 4
    # Weights by which the least similar product is the likeliest.
    monkeypatch.setattr(train, "Calibration", lambda trust: Calibration(trust, {**SHIPPED, "rank": {"cosine": -9}}))
    report = catalog.train()
    assert (report.worse, live(catalog)[0], "candidate" in catalog.status().models) == (True, good, True)


def test_training_that_validates_worse_leaves_the_untrained_model(catalog, shop, monkeypatch):
    monkeypatch.setattr(selection.Settings, "apply", lambda _, network: network.mean.fill_(1000))
    assert not catalog.train(Recipe(steps=0)).trained
    assert not live(catalog)[0].files
    assert catalog.search(shop.photos[0]).results


def test_a_large_catalog_is_sampled_by_whole_products(trained, monkeypatch):
    model = live(trained)[0]
    with trained._store.read() as connection:
        monkeypatch.setattr(examples, "MAX_VISUALS", 3 * 18)
        samples = [[e.product for e in examples.load_examples(connection, model.fingerprint, s)] for s in (0, 0, 1)]
    assert len(samples[0]) == 3
    assert samples[0] == samples[1] != samples[2]


def test_a_catalog_keeps_what_it_needs_of_a_vector_file(catalog, shop, cli, tmp_path):
    rng, file = np.random.default_rng(0), tmp_path / "glove.txt"
    names = [name.lower() for brand in BRANDS for name in (brand.name, *brand.kinds) if " " not in name]
    file.write_text("".join(f"{name} {' '.join(map(str, rng.normal(size=20)))}\n" for name in names))
    done = cli("train", "--vectors", file, "--steps", 5, "--json", "--catalog", catalog.folder)
    assert json.loads(done.stdout)["trained"]
    file.unlink()
    words = catalog.search(draw_bottle(BRANDS[0], "MANGO")).words
    assert {word.text for word in words if word.weight} == {"SUNVALE", "MANGO"}
    model, record = live(catalog)
    with catalog._store.read() as connection:
        train.train_like(catalog._loader, catalog._loader.load(connection), record, model.extraction, lambda *_: None)
    catalog.use_model("candidate")
    assert live(catalog)[0].files["word-table.safetensors"] == model.files["word-table.safetensors"]
    assert len(live(catalog)[1]["losses"]) == len(record["losses"]) == 5
    catalog.train(Recipe(steps=1))
    assert live(catalog)[0].files["word-table.safetensors"] == model.files["word-table.safetensors"]
    catalog.train(Recipe(steps=1), reset=True)
    assert "word-table.safetensors" not in live(catalog)[0].files


def test_the_paper_preset_tunes_googlenet_resumes_and_is_served(catalog, shop, tmp_path, monkeypatch):
    """With untrained weights in the place of torchvision's download."""
    monkeypatch.setenv("TORCH_HOME", str(tmp_path / "torch"))
    monkeypatch.setenv("PACKLENS_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(checkpoint, "SAVE_EVERY", 0)
    file = tmp_path / "torch/hub/checkpoints" / torchvision.models.GoogLeNet_Weights.DEFAULT.url.rpartition("/")[2]
    file.parent.mkdir(parents=True)
    torch.manual_seed(0)
    start = torchvision.models.googlenet(aux_logits=False, init_weights=True).state_dict()
    torch.save(start, file)
    recipe, before, steps = preset("paper", steps=3, batch=4), live(catalog)[0], []

    def interrupt(stage, done, total):
        if (stage, done) == ("Training", 2):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        catalog.train(recipe, progress=interrupt)
    assert live(catalog)[0] == before
    with pytest.raises(ModelError, match="other settings: steps was 3 and is now 4"):
        catalog.train(preset("paper", steps=4, batch=4), resume=True)
    catalog.train(recipe, resume=True, progress=lambda stage, done, _: steps.append((stage, done)))
    assert [done for stage, done in steps if stage == "Training"] == [3]
    assert not (catalog.folder / CHECKPOINT).exists()
    extraction = live(catalog)[0].extraction
    assert (extraction.backbone, extraction.ten_crop) == ("torchvision/googlenet", True)
    with catalog._store.read() as connection:
        tuned = safetensors.torch.load(models.file(connection, extraction.tuned))
    assert not torch.equal(tuned["body.conv1.conv.weight"], start["conv1.conv.weight"])

    file.unlink()
    with Catalog.open(shutil.copytree(catalog.folder, tmp_path / "moved")) as moved:
        photo = io.BytesIO()
        photograph(draw_bottle(BRANDS[4], "LEMON"), 1).save(photo, "PNG")
        moved.add(Product("late"), [photo.getvalue()])
        best = moved.search(photo.getvalue()).results[0]
        assert (best.id, best.score) == ("late", pytest.approx(1, abs=0.02))
        with pytest.raises(InvalidError, match="fine-tuned on these photos"):
            moved.evaluate(holdout=True)
        moved.reindex()
        assert live(moved)[1]["recipe"]["optimiser"] == "sgd"
        moved.train(Recipe(steps=5))
        assert live(moved)[0].extraction == extraction
        assert len(moved.search(shop.photos[0]).results) == 10


def test_resuming_without_a_checkpoint_says_so(catalog):
    with pytest.raises(ModelError, match="no checkpoint"):
        catalog.train(resume=True)
