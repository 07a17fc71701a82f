import json
import shutil

import numpy as np
import pytest
import torch

from packlens.demo import BRANDS, draw_bottle
from packlens.encoder.arrays import unit
from packlens.encoder.towers.backbone import Backbone
from packlens.encoder.towers.hub import model_folder
from packlens.encoder.towers.pretrained import has_text_tower, image_tower
from packlens.errors import ModelError

RESNET, DINO = "timm/resnet18.a1_in1k", "facebook/dinov2-small"
IMAGES = [np.asarray(draw_bottle(BRANDS[brand], kind)) for brand, kind in ((0, "MANGO"), (0, "PEACH"), (2, "STOUT"))]


@pytest.mark.parametrize(("name", "width"), [(RESNET, 512), (DINO, 384)])
def test_a_backbone_sees_which_bottles_are_alike(name, width):
    features = unit(Backbone(name).features(IMAGES))
    assert features.shape == (3, width)
    assert features[0] @ features[1] > features[0] @ features[2]
    assert not has_text_tower(name)


@pytest.mark.parametrize("name", [RESNET, DINO])
def test_a_converted_backbone_agrees_with_torch(name):
    backbone = Backbone(name)
    assert (unit(backbone.features(IMAGES)) * unit(backbone.features(IMAGES, "cpu"))).sum(1).min() > 0.98


def test_a_folder_holds_the_same_backbone_as_its_name(tmp_path):
    folder = shutil.copytree(model_folder(RESNET), tmp_path / "model")
    assert image_tower(str(folder)).fingerprint() == image_tower(RESNET).fingerprint()


def test_pickled_weights_are_refused(tmp_path):
    shutil.copy(model_folder(RESNET) / "config.json", tmp_path)
    torch.save({}, tmp_path / "pytorch_model.bin")
    with pytest.raises(ModelError, match="Pickled weights are never loaded"):
        image_tower(str(tmp_path))


def test_a_model_of_another_kind_is_named(tmp_path):
    (tmp_path / "config.json").write_text(json.dumps({"model_type": "bert"}))
    (tmp_path / "model.safetensors").touch()
    with pytest.raises(ModelError, match="is a 'bert' model"):
        image_tower(str(tmp_path))


def test_an_unknown_torchvision_model_is_named():
    with pytest.raises(ModelError, match="no image model 'resnet51'"):
        image_tower("torchvision/resnet51")


def test_torchvision_weights_that_cannot_be_downloaded_say_where_to_put_them(tmp_path, monkeypatch):
    def offline(*_, **__):
        raise OSError("no network")

    monkeypatch.setenv("TORCH_HOME", str(tmp_path))
    monkeypatch.setattr(torch.hub, "download_url_to_file", offline)
    with pytest.raises(ModelError, match=f"Copy .*googlenet.* into {tmp_path}"):
        image_tower("torchvision/googlenet")
