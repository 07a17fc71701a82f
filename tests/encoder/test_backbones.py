import json
import shutil

import numpy as np
import pytest
import torch

from packlens.demo import BRANDS, draw_bottle
from packlens.encoder.arrays import unit
from packlens.encoder.backbone import Backbone
from packlens.encoder.hub import model_folder
from packlens.encoder.pretrained import has_text_tower, image_tower
from packlens.errors import ModelError

RESNET = "timm/resnet18.a1_in1k"


@pytest.mark.parametrize(("name", "width"), [(RESNET, 512), ("facebook/dinov2-small", 384)])
def test_a_converted_backbone_agrees_with_torch_and_sees_likeness(name, width):
    bottles = [(BRANDS[0], "MANGO"), (BRANDS[0], "PEACH"), (BRANDS[2], "STOUT")]
    images, backbone = [np.asarray(draw_bottle(*bottle)) for bottle in bottles], Backbone(name)
    fast, plain = unit(backbone.features(images)), unit(backbone.features(images, "cpu"))
    assert fast.shape == (3, width)
    assert (fast * plain).sum(1).min() > 0.98
    assert fast[0] @ fast[1] > fast[0] @ fast[2]
    assert not has_text_tower(name)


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
