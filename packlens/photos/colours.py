"""Any pixel format and colour space, as 8-bit sRGB on white."""

import functools
import io

import numpy as np
import pillow_heif
from PIL import Image, ImageCms

Coding = tuple[int, int]  # Colour primaries and transfer function, by their numbers in ITU-T H.273.

_PQ, _HLG = 16, 18
_WHITE_NITS = 203  # White paper in an HDR picture, by ITU-R BT.2408.
_KNEE = 0.6  # Light below this share of white stays as it is; what is above makes room for the highlights.
_TO_SRGB = {  # For linear light.
    9: ((1.6605, -0.5876, -0.0728), (-0.1246, 1.1329, -0.0083), (-0.0182, -0.1006, 1.1187)),  # BT.2020
    12: ((1.2249, -0.2249, 0), (-0.0421, 1.0421, 0), (-0.0196, -0.0786, 1.0983)),  # Display P3
}


def declared(image: Image.Image, source: bytes | Image.Image) -> Coding | bytes | None:
    """The colour space that a file declares, as a coding or an ICC profile. None is sRGB."""
    profile = image.info.get("icc_profile")
    profile = profile if isinstance(profile, bytes) else b""
    info = image.info
    if isinstance(source, bytes) and image.format == "AVIF":
        info = pillow_heif.open_heif(source).info  # Pillow's own plugin keeps the coding to itself.
    coding: Coding = (1, 1)
    if nclx := info.get("nclx_profile"):
        coding = nclx["color_primaries"], nclx["transfer_characteristics"]
    elif tag := profile.partition(b"cicp\0\0\0\0")[2][:2]:
        coding = tag[0], tag[-1]
    if coding[1] in (_PQ, _HLG) or (coding[0] in _TO_SRGB and not profile):
        return coding
    return profile or None


def eight_bit(image: Image.Image) -> Image.Image:
    """An image in a mode that resamples well: L, RGB, RGBA or CMYK."""
    if image.mode.startswith(("I", "F")):
        values = np.nan_to_num(np.array(image, np.float32), copy=False, posinf=0, neginf=0)
        peak = values.max()
        values *= 255 / (65535 if peak > 255 or "16" in image.mode else 1 if image.mode == "F" and peak <= 1 else 255)
        values += 0.5
        return Image.fromarray(values.clip(0, 255, out=values).astype(np.uint8))
    mode = "RGBA" if image.has_transparency_data else image.mode if image.mode in ("L", "CMYK") else "RGB"
    return image if mode == image.mode else image.convert(mode)


def srgb_on_white(image: Image.Image, space: Coding | bytes | None) -> Image.Image:
    alpha = image.getchannel("A") if image.mode == "RGBA" else None
    if alpha:
        image = image.convert("RGB")
    transform = _to_srgb(space, image.mode) if isinstance(space, bytes) else None
    image = transform.apply(image) if transform else image.convert("RGB")
    if isinstance(space, tuple):
        image = Image.fromarray(_from_coding(np.asarray(image), *space))
    return Image.composite(image, Image.new("RGB", image.size, "white"), alpha) if alpha else image


@functools.lru_cache(maxsize=8)
def _to_srgb(profile: bytes, mode: str) -> ImageCms.ImageCmsTransform | None:
    """None where the profile is sRGB already, or is broken: viewers ignore those too."""
    try:
        embedded = ImageCms.ImageCmsProfile(io.BytesIO(profile))
        if (embedded.profile.profile_description or "").startswith("sRGB"):
            return None
        srgb = ImageCms.createProfile("sRGB")
        return ImageCms.buildTransform(embedded, srgb, mode, "RGB", flags=ImageCms.Flags.NOCACHE)
    except (OSError, ImageCms.PyCMSError):
        return None


def _from_coding(pixels: np.ndarray, primaries: int, transfer: int) -> np.ndarray:
    light = _light(transfer)[pixels]
    if transfer == _HLG:  # BT.2100's system gamma, for a display of 1,000 nits.
        light *= (light @ np.array([[0.2627], [0.6780], [0.0593]], np.float32)) ** 0.2 * (1000 / _WHITE_NITS)
    light = (light @ np.array(_TO_SRGB.get(primaries, np.eye(3)), np.float32).T).clip(0)
    if transfer in (_PQ, _HLG):
        light = _within_white(light)
    encoded = np.where(light <= 0.0031308, 12.92 * light, 1.055 * light ** (1 / 2.4) - 0.055)
    return (encoded.clip(0, 1) * 255 + 0.5).astype(np.uint8)


def _light(transfer: int) -> np.ndarray:
    """(256,) the linear light of each 8-bit value."""
    signal = np.linspace(0, 1, 256, dtype=np.float32)
    if transfer == _PQ:  # SMPTE ST 2084
        root = signal ** (32 / 2523)
        return ((root - 107 / 128).clip(0) / (2413 / 128 - 2392 / 128 * root)) ** (8192 / 1305) * (10_000 / _WHITE_NITS)
    if transfer == _HLG:  # ITU-R BT.2100
        return np.where(signal <= 0.5, signal**2 / 3, (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12)
    return np.where(signal <= 0.04045, signal / 12.92, ((signal + 0.055) / 1.055) ** 2.4)


def _within_white(light: np.ndarray) -> np.ndarray:
    """Reinhard's extended curve above the knee, so that print on a brightly lit label is not clipped away."""
    brightness = light.mean(2, keepdims=True).clip(_KNEE)
    over = (brightness - _KNEE) / (1 - _KNEE)
    peak = max(1.0, float(np.percentile(over, 99)))
    return light * (_KNEE + (1 - _KNEE) * over * (1 + over / peak**2) / (1 + over)) / brightness
