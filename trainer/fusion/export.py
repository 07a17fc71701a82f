"""Exports a trained network as the files that the describer runs without torch."""

import dataclasses
import json
import tempfile
import warnings
from pathlib import Path

import numpy as np
import openvino as ov
import torch

from packlens.encoder.describer import BLEND, GRAPH, RULE, TEXT_MAP, WEIGHTS
from packlens.trainer.fusion.closed_form import Fitted


def export(fitted: Fitted) -> dict[str, bytes]:
    network, limit = fitted.network.cpu().eval(), fitted.rule.limit
    shapes = [[len(network.mean)], [limit, fitted.vectors.width], [limit]]
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"), torch.no_grad():
        example = tuple(torch.ones(2, *shape) for shape in shapes)
        model = ov.convert_model(network, example_input=example, input=[[-1, *shape] for shape in shapes])
        ov.save_model(model, Path(folder, GRAPH), compress_to_fp16=False)
        files = {name: Path(folder, name).read_bytes() for name in (GRAPH, WEIGHTS)}
    files[RULE] = json.dumps(dataclasses.asdict(fitted.rule)).encode()
    files[BLEND] = fitted.blend.to_bytes()
    if network.architecture.heads == "cosine" and network.architecture.branches != "textual":
        weighting = network.level("product").visual.weight.detach().numpy().T
        files[TEXT_MAP] = np.linalg.inv(weighting).astype("<f4").tobytes()
    return files | fitted.vectors.files
