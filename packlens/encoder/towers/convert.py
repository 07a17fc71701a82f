"""Converts one pretrained tower for OpenVINO: `python -m packlens.encoder.towers.convert TOWER NAME FOLDER [TUNED]`.

It is a process of its own so that a searching process never holds torch and the fp32 weights.
"""

import json
import logging
import shutil
import sys
import warnings
from pathlib import Path

import nncf
import openvino as ov
import torch

from packlens.encoder.towers import detector, pretrained
from packlens.encoder.towers.backbone import TEXT_TOKENS
from packlens.encoder.towers.hub import model_folder
from packlens.errors import ModelError


def convert_image_tower(name: str, folder: Path, tuned: Path | None) -> None:
    tower = pretrained.image_tower(name, tuned)
    example = torch.zeros(1, tower.side, tower.side, 3, dtype=torch.uint8)
    # SigLIP bears int8. DINOv2's activations do not, and convolutions gain nothing by it.
    int8 = type(tower.body).__name__.startswith("Siglip")
    facts = {
        "fingerprint": tower.fingerprint(),
        "side": tower.side,
        "width": tower(example).shape[1],
        # Tuning the image tower alone moves it away from the text tower.
        "reads_text": not tuned and pretrained.has_text_tower(name),
    }
    _save(tower, example, folder, int8=int8)
    (folder / "facts.json").write_text(json.dumps(facts))


def convert_text_tower(name: str, folder: Path) -> None:
    _save(pretrained.TextTower(name).eval(), torch.zeros(1, TEXT_TOKENS, dtype=torch.int64), folder, int8=True)
    shutil.copyfile(model_folder(name) / "tokenizer.json", folder / "tokenizer.json")


def convert_detector(name: str, folder: Path) -> None:
    example = torch.zeros(1, detector.SIDE, detector.SIDE, 3, dtype=torch.uint8)
    _save(pretrained.DetectionTower(name, detector.GOODS), example, folder, int8=True)


def _save(tower: torch.nn.Module, example: torch.Tensor, folder: Path, *, int8: bool) -> None:
    model = ov.convert_model(tower, example_input=example, input=list(example.shape))
    if int8:
        patches = nncf.IgnoredScope(types=["Convolution"], validate=False)
        model = nncf.compress_weights(model, mode=nncf.CompressWeightsMode.INT8_ASYM, ignored_scope=patches)
    ov.save_model(model, folder / "model.xml", compress_to_fp16=False)


def main(tower: str, name: str, folder: str, tuned: str = "") -> None:
    warnings.simplefilter("ignore")
    nncf.set_log_level(logging.ERROR)
    try:
        with torch.no_grad():
            if tower == "text":
                convert_text_tower(name, Path(folder))
            elif tower == "detection":
                convert_detector(name, Path(folder))
            else:
                convert_image_tower(name, Path(folder), Path(tuned) if tuned else None)
    except ModelError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main(*sys.argv[1:])
