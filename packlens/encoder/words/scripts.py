"""PP-OCR's recognisers for the scripts that the default one lacks, and which a catalog's text calls for."""

import hashlib
import http.client
import importlib.util
import os
import sys
import urllib.request
from collections.abc import Iterable
from pathlib import Path

import regex
import yaml

from packlens.encoder.cache import cache_folder, replacing
from packlens.encoder.features import DEFAULT_READER
from packlens.errors import ModelError

SCRIPTS = {
    "cyrillic": "cyrillic",
    "hangul": "korean",
    "thai": "th",
    "greek": "el",
    "arabic": "arabic",
    "devanagari": "devanagari",
    "tamil": "ta",
    "telugu": "te",
}
"""Unicode's name of each script, and PP-OCR's of its recogniser. Each of those also reads Latin letters and digits."""

_MAINLY = 0.3  # Of a catalog's letters. Brands and units are Latin in most shops.


def reader_for(texts: Iterable[str]) -> str:
    """The reader for a catalog with these titles and brands."""
    letters = "".join(regex.findall(r"\p{L}", " ".join(texts)))
    counts = {script: len(regex.findall(rf"\p{{{script}}}", letters)) for script in SCRIPTS}
    script = max(counts, key=counts.__getitem__)
    return f"{DEFAULT_READER}:{script}" if counts[script] > _MAINLY * len(letters) else DEFAULT_READER


def rapidocr_folder() -> Path:
    """Importing rapidocr would load its whole pipeline; only its files are needed."""
    spec = importlib.util.find_spec("rapidocr")
    return Path(str(spec and spec.origin)).parent


def recogniser(script: str) -> Path:
    """Its file under $PACKLENS_MODELS or in the cache, which RapidOCR's hub or $PACKLENS_READER_HUB fills."""
    name = f"{SCRIPTS[script]}_PP-OCRv5_rec_mobile"
    own, cached = (Path(folder, f"{name}.onnx") for folder in (os.environ.get("PACKLENS_MODELS", "."), cache_folder()))
    if own.is_file() or cached.is_file():
        return own if own.is_file() else cached
    published = yaml.safe_load((rapidocr_folder() / "default_models.yaml").read_bytes())
    entry = published["onnxruntime"]["PP-OCRv5"]["rec"][name]
    url = f"{hub}/{cached.name}" if (hub := os.environ.get("PACKLENS_READER_HUB")) else entry["model_dir"]
    print(f"Downloading the reader for {script.capitalize()} script, once.", file=sys.stderr)
    try:
        with urllib.request.urlopen(url, timeout=10) as response, replacing(cached) as draft:
            data = response.read()
            if hashlib.sha256(data).hexdigest() != entry["SHA256"]:
                raise OSError("its checksum is not the published one")
            draft.write_bytes(data)
    except (OSError, http.client.HTTPException) as error:
        raise ModelError(
            f"The reader for {script.capitalize()} script could not be downloaded ({error}). "
            f"Copy {entry['model_dir']} into the folder $PACKLENS_MODELS."
        ) from error
    return cached
