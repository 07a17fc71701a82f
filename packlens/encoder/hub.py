"""Finds a pretrained model's files: in a folder, in the Hugging Face cache, or by downloading them."""

import os
import sys
from pathlib import Path

from packlens.errors import ModelError

_FILES = ["config.json", "preprocessor_config.json", "model.safetensors", "tokenizer.json"]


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
    import huggingface_hub as hub

    try:
        cached = [hub.try_to_load_from_cache(name, file) for file in ("config.json", "model.safetensors")]
        if all(isinstance(path, str) for path in cached):
            return Path(str(cached[0])).parent
        size = hub.get_hf_file_metadata(hub.hf_hub_url(name, "model.safetensors")).size or 0
        print(f"Downloading {name} ({size / 1e6:,.0f} MB) from huggingface.co, once.", file=sys.stderr)
        return Path(hub.snapshot_download(name, allow_patterns=_FILES))
    except Exception as error:  # The hub's client raises its HTTP library's errors as well as its own.
        raise ModelError(
            f"The model {name} is not on this machine and could not be downloaded ({type(error).__name__}). "
            f"Check the name, or copy {', '.join(_FILES)} from its page on huggingface.co into a folder and "
            f"give --backbone FOLDER, or put them in $PACKLENS_MODELS/{name}."
        ) from error
