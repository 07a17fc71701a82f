import numpy as np
import pytest
import timm
import torch
import torchvision

from packlens.encoder.towers.pretrained import ImageTower, image_tower
from packlens.errors import ModelError
from packlens.records import quiet
from packlens.trainer.experiment import checkpoint
from packlens.trainer.experiment.checkpoint import Checkpoint
from packlens.trainer.experiment.finetune import Tuning
from packlens.trainer.fusion.run import train
from packlens.trainer.fusion.word_vectors import make_word_vectors
from packlens.trainer.recipe import WHOLE, preset

PHOTOS = np.random.default_rng(0).integers(256, size=(12, 40, 50, 3), dtype=np.uint8)


def tower(body):
    return ImageTower(body, 32, (0.5,) * 3, (0.5,) * 3).eval()


def small_resnet():
    torch.manual_seed(0)
    return tower(timm.models.ResNet(timm.models.resnet.BasicBlock, [2] * 4, num_classes=0, channels=(8, 8, 8, 48)))


def tuned(examples, recipe, progress=quiet, saved=None):
    tuning = Tuning(small_resnet(), PHOTOS.__getitem__, recipe)
    return tuning, train(examples, make_word_vectors(examples, None), recipe, progress, tuning, saved)


def learning(backbone, blocks):
    Tuning(backbone, PHOTOS.__getitem__, preset(tuned_blocks=blocks)).freeze()
    return [name for name, parameter in backbone.body.named_parameters() if parameter.requires_grad]


def test_the_last_blocks_are_found_in_each_kind_of_backbone():
    assert learning(small_resnet(), 1)[0].startswith("layer4.1.")
    assert learning(small_resnet(), 3)[0].startswith("layer3.1.")
    assert learning(small_resnet(), WHOLE)[0] == "conv1.weight"
    googlenet = torchvision.models.googlenet(aux_logits=False, init_weights=False)
    assert learning(tower(googlenet), 2)[0].startswith("inception5a.")
    siglip = learning(image_tower("google/siglip2-base-patch16-224"), 2)
    assert "layers.10." in siglip[0]
    assert "head." in siglip[-1]


@pytest.mark.parametrize("name", ["default", "paper"])
def test_only_the_chosen_blocks_change(invent, name):
    tuning, _ = tuned(invent(3, 4), preset(name, tuned_blocks=1, steps=3, batch=6))
    after = tuning.tower.state_dict()
    changed = [key for key, start in small_resnet().state_dict().items() if not torch.equal(start, after[key])]
    assert "body.layer4.1.conv1.weight" in changed
    assert all(key.startswith("body.layer4.1.") for key in changed)


@pytest.mark.parametrize("name", ["default", "paper"])
def test_a_resumed_run_ends_exactly_as_an_unbroken_one(invent, name, tmp_path, monkeypatch):
    monkeypatch.setattr(checkpoint, "SAVE_EVERY", 0)
    examples, recipe, file = invent(3, 4), preset(name, tuned_blocks=WHOLE, steps=6, batch=6), tmp_path / "saved"

    def interrupt(stage, done, total):
        if done == 3:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        tuned(examples, recipe, interrupt, Checkpoint(file, {}, resume=False))
    resumed, unbroken = tuned(examples, recipe, saved=Checkpoint(file, {}, resume=True)), tuned(examples, recipe)
    assert resumed[1].losses == unbroken[1].losses
    assert resumed[0].weights() == unbroken[0].weights()


def test_a_pickle_is_not_taken_for_a_checkpoint(tmp_path):
    torch.save({"step": 3}, tmp_path / "saved")
    with pytest.raises(ModelError, match="is no checkpoint"):
        Checkpoint(tmp_path / "saved", {}, resume=True)


@pytest.mark.parametrize(("name", "mirrors"), [("default", False), ("paper", True)])
def test_only_the_papers_augmentation_mirrors_labels(name, mirrors):
    ramp = np.broadcast_to(np.arange(200, dtype=np.uint8)[:, None], (200, 200, 3)).copy()
    torch.manual_seed(0)
    crops = Tuning(small_resnet(), lambda _: ramp, preset(name, tuned_blocks=1)).pixels(torch.arange(20))
    assert crops.shape == (20, 32, 32, 3)
    assert bool((crops[:, 0, 0, 0] > crops[:, 0, -1, 0]).any()) == mirrors
