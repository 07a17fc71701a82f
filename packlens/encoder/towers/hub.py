"""Finds a pretrained model's files: in a folder, in the Hugging Face cache, or by downloading them."""

import json
import os
import sys
from pathlib import Path

from packlens.errors import ModelError

_FILES = ["config.json", "preprocessor_config.json", "model.safetensors", "tokenizer.json"]
_SPLIT_TOKENIZER = ["vocab.json", "merges.txt", "tokenizer_config.json"]  # The detector's.
# A new upload under one of these names would change the fingerprint of every catalog that uses it.
_REVISIONS = {
    "facebook/dinov2-small": "ed25f3a31f01632728cabb09d1542f84ab7b0056",
    "google/owlvit-base-patch32": "cbc355fb364588351c5d51c7f74465e8e7ec6f72",
    "google/siglip2-base-patch16-224": "75de2d55ec2d0b4efc50b3e9ad70dba96a7b2fa2",
    "google/siglip2-base-patch16-384": "f775b65a79762255128c981547af89addcfe0f88",
    "timm/resnet18.a1_in1k": "491b427b45c94c7fb0e78b5474cc919aff584bbf",
    "timm/resnet50.a1_in1k": "767268603ca0cb0bfe326fa87277f19c419566ef",
}


def local_folder(name: str) -> Path | None:
    """The folder that `name` is, or that holds it under $PACKLENS_MODELS."""
    roots = (".", os.environ.get("PACKLENS_MODELS", "."))
    return next((Path(root, name).resolve() for root in roots if Path(root, name).is_dir()), None)


def model_folder(name: str) -> Path:
    """A folder with the model's configuration and safetensors weights. A download is announced first."""
    folder = local_folder(name) or _from_hub(name)
    for needed in ("config.json", "model.safetensors"):
        if not (folder / needed).is_file():
            raise ModelError(f"The model {name} has no {needed}. Pickled weights are never loaded.")
    return folder


def _from_hub(name: str) -> Path:
    """`name` may end in @REVISION."""
    import huggingface_hub as hub

    repository, _, revision = name.partition("@")
    revision = revision or _REVISIONS.get(repository, "main")
    try:
        config = hub.try_to_load_from_cache(repository, "config.json", revision=revision)
        if isinstance(config, str) and _is_whole(Path(config).parent):
            return Path(config).parent
        size = hub.get_hf_file_metadata(hub.hf_hub_url(repository, "model.safetensors", revision=revision)).size or 0
        print(f"Downloading {name} ({size / 1e6:,.0f} MB) from huggingface.co, once.", file=sys.stderr)
        return Path(hub.snapshot_download(repository, revision=revision, allow_patterns=_FILES + _SPLIT_TOKENIZER))
    except Exception as error:  # The hub's client raises its HTTP library's errors as well as its own.
        raise ModelError(
            f"The model {name} is not on this machine and could not be downloaded ({type(error).__name__}). "
            f"Check the name, or copy {', '.join(_FILES)} from its page on huggingface.co into a folder and "
            f"give --backbone FOLDER, or put them in $PACKLENS_MODELS/{name}."
        ) from error


def _is_whole(folder: Path) -> bool:
    """An interrupted download leaves some of the files. Which ones a model has depends on its kind."""
    config = json.loads((folder / "config.json").read_bytes())
    lacks = {
        "preprocessor_config.json": "architecture" in config,  # timm
        "tokenizer.json": config.get("model_type") != "siglip",
    }
    needed = _FILES + _SPLIT_TOKENIZER * (config.get("model_type") == "owlvit")
    return all(lacks.get(file) or (folder / file).is_file() for file in needed)
