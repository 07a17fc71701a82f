"""Pretrained backbones as torch modules, for conversion, fine-tuning and the GPU."""

import hashlib
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
from torch import Tensor, nn

from packlens.encoder.towers.hub import model_folder
from packlens.errors import ModelError

TORCHVISION = "torchvision/"
_IMAGENET_MEAN, _IMAGENET_STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


class ImageTower(nn.Module):
    """Maps RGB pixels (batch, side, side, 3), from 0 to 255, to visual features (batch, width)."""

    mean: Tensor
    std: Tensor

    def __init__(self, body: nn.Module, side: int, mean: Any, std: Any) -> None:
        super().__init__()
        self.body, self.side = body, side
        self.register_buffer("mean", 255 * torch.tensor(mean).view(1, 3, 1, 1))
        self.register_buffer("std", 255 * torch.tensor(std).view(1, 3, 1, 1))

    def forward(self, pixels: Tensor) -> Tensor:
        output = self.body((pixels.permute(0, 3, 1, 2).float() - self.mean) / self.std)
        return output if isinstance(output, Tensor) else output.pooler_output.flatten(1)

    def fingerprint(self) -> str:
        """A digest of the weights and the preprocessing, the same on every machine and runtime."""
        digest = hashlib.sha256(str(self.side).encode())
        # Sorted by content, because a library may rename its parameters between releases.
        for part in sorted(
            hashlib.sha256(tensor.detach().cpu().contiguous().numpy().tobytes()).digest()
            for tensor in self.state_dict().values()
            if tensor.is_floating_point()
        ):
            digest.update(part)
        return digest.hexdigest()[:16]


class TextTower(nn.Module):
    """Maps SigLIP token ids (batch, 64) into the space of its visual features."""

    def __init__(self, name: str) -> None:
        super().__init__()
        self.body = _transformers().SiglipTextModel.from_pretrained(model_folder(name), use_safetensors=True)

    def forward(self, tokens: Tensor) -> Tensor:
        return self.body(input_ids=tokens).pooler_output


class DetectionTower(nn.Module):
    """Maps RGB pixels (1, side, side, 3) to OWL-ViT's boxes (1, n, 4), as centres and sizes, and their best scores
    (1, n) for any of the `goods`."""

    def __init__(self, name: str, goods: Sequence[str]) -> None:
        super().__init__()
        folder, transformers = model_folder(name), _transformers()
        self.body = transformers.OwlViTForObjectDetection.from_pretrained(folder, use_safetensors=True).eval()
        inputs = _json(folder / "preprocessor_config.json")
        self.mean, self.std = (255 * torch.tensor(inputs[key]) for key in ("image_mean", "image_std"))
        tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
        tokens = tokenizer([f"a photo of a {kind}" for kind in goods], padding=True, return_tensors="pt")
        text = self.body.owlvit
        self.queries = text.text_projection(text.text_model(**tokens).pooler_output)[None]

    def forward(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        grid = self.body.image_embedder(((pixels.float() - self.mean) / self.std).permute(0, 3, 1, 2))[0]
        patches = grid.flatten(1, 2)
        logits = self.body.class_predictor(patches, self.queries)[0]
        return self.body.box_predictor(patches, grid), logits.amax(2).sigmoid()


def image_tower(name: str, tuned: Path | None = None) -> ImageTower:
    """A SigLIP, DINOv2, timm or torchvision backbone. `tuned` is a safetensors file of its own weights."""
    tower = _torchvision(name, pretrained=not tuned) if name.startswith(TORCHVISION) else _from_folder(name)
    if tuned:
        tower.load_state_dict(safetensors.torch.load_file(tuned))
    return tower.eval()


def has_text_tower(name: str) -> bool:
    if name.startswith(TORCHVISION):
        return False
    folder = model_folder(name)
    return _json(folder / "config.json").get("model_type") == "siglip" and (folder / "tokenizer.json").exists()


def _json(path: Path) -> dict[str, Any]:
    try:
        return json.loads(path.read_bytes())
    except (OSError, ValueError) as error:
        raise ModelError(f"{path} cannot be read: {error}") from error


def _transformers() -> Any:
    import transformers

    # Loading one tower of two lists every weight of the other as unexpected.
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    return transformers


def _from_folder(name: str) -> ImageTower:
    folder = model_folder(name)
    config = _json(folder / "config.json")
    if "architecture" in config:
        import timm

        body = timm.create_model(f"local-dir:{folder}", pretrained=True, num_classes=0)
        inputs = timm.data.resolve_model_data_config(body)
        return ImageTower(body, inputs["input_size"][-1], inputs["mean"], inputs["std"])
    kind = config.get("model_type", "")
    loaders = {
        "siglip": "SiglipVisionModel",
        "siglip_vision_model": "SiglipVisionModel",
        "dinov2": "AutoModel",
    }
    if kind not in loaders:
        raise ModelError(f"{name} is a '{kind}' model. Use a SigLIP, DINOv2, timm or torchvision backbone.")
    loader = getattr(_transformers(), loaders[kind])
    inputs = _json(folder / "preprocessor_config.json")
    side = (inputs.get("crop_size") or inputs["size"])["height"]
    body = loader.from_pretrained(folder, use_safetensors=True, dtype=torch.float32)
    return ImageTower(body, side, inputs["image_mean"], inputs["image_std"])


def _torchvision(name: str, *, pretrained: bool) -> ImageTower:
    from torchvision import models

    architecture = name.removeprefix(TORCHVISION)
    if architecture not in models.list_models(module=models):
        raise ModelError(f"torchvision has no image model '{architecture}'.")
    # The published GoogLeNet weights expect their own input scaling.
    options = {"transform_input": True, "aux_logits": False, "init_weights": False}
    body = models.get_model(architecture, **(options if architecture == "googlenet" else {}))
    weights = models.get_model_weights(architecture)["DEFAULT"]
    if pretrained:
        try:
            state = torch.hub.load_state_dict_from_url(weights.url, check_hash=True, weights_only=True)
        except OSError as error:
            raise ModelError(
                f"The weights of {name} could not be downloaded ({error}). "
                f"Copy {weights.url} into {Path(torch.hub.get_dir(), 'checkpoints')}."
            ) from error
        body.load_state_dict({key: value for key, value in state.items() if not key.startswith("aux")})
    classifiers = [path for path, module in body.named_modules() if isinstance(module, nn.Linear)]
    if classifiers:
        body.set_submodule(classifiers[-1], nn.Identity())
    return ImageTower(body, weights.transforms().crop_size[0], _IMAGENET_MEAN, _IMAGENET_STD)
