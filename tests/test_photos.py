import io
import struct
import zlib

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageCms

from packlens import photos
from packlens.demo import BRANDS, draw_bottle
from packlens.errors import InvalidError, PhotoError

PICTURE = draw_bottle(BRANDS[0], "ORANGE").resize((240, 320))


def saved(image, kind, **options):
    buffer = io.BytesIO()
    image.save(buffer, kind, **options)
    return buffer.getvalue()


def difference(source, expected=PICTURE):
    pixels = photos.decode(source).pixels
    assert pixels.shape == (expected.height, expected.width, 3)
    return np.abs(pixels.astype(int) - np.asarray(expected.convert("RGB"))).mean()


def on_transparent_black():
    pixels = np.array(PICTURE.convert("RGBA"))
    pixels[(pixels == 255).all(2)] = 0
    return Image.fromarray(pixels)


JPEG = saved(PICTURE, "JPEG", quality=95)
KINDS = {
    **{kind: lambda kind=kind: saved(PICTURE, kind) for kind in ("PNG", "WEBP", "GIF", "TIFF", "BMP", "AVIF", "HEIF")},
    "progressive": lambda: saved(PICTURE, "JPEG", progressive=True),
    "MPO": lambda: saved(PICTURE, "MPO", save_all=True, append_images=[PICTURE.rotate(180)]),
    "motion photo": lambda: JPEG + b"\0\0\0\x18ftypmp42" + bytes(5000),
    "no end marker": lambda: JPEG[:-2],
    "progressive, no end marker": lambda: saved(PICTURE, "JPEG", progressive=True)[:-2],
    "transparent": lambda: saved(on_transparent_black(), "PNG"),
    "transparent palette": lambda: saved(on_transparent_black().quantize(), "PNG"),
    "CMYK": lambda: saved(PICTURE.convert("CMYK"), "JPEG", quality=95),
    "broken profile": lambda: saved(PICTURE, "JPEG", icc_profile=b"not a profile"),
    "PIL image": lambda: PICTURE,
}


@pytest.mark.parametrize("kind", KINDS)
def test_every_ordinary_kind_decodes_to_the_same_picture(kind):
    assert difference(KINDS[kind]()) < 4


@pytest.mark.parametrize("kind", ["PNG", "TIFF"])
def test_sixteen_bit_grey_is_scaled_not_clipped(kind):
    grey = PICTURE.convert("L")
    assert difference(saved(Image.fromarray(np.asarray(grey).astype(np.uint16) * 257), kind), grey) == 0


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "TIFF", "HEIF", "AVIF"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_exif_orientation_is_applied(kind, orientation):
    turn = Image.Transpose
    undo = [None, turn.FLIP_LEFT_RIGHT, turn.ROTATE_180, turn.FLIP_TOP_BOTTOM]
    undo += [turn.TRANSPOSE, turn.ROTATE_90, turn.TRANSVERSE, turn.ROTATE_270]
    lopsided = PICTURE.crop((0, 0, 160, 240))
    exif = Image.Exif()
    exif[0x0112] = orientation
    data = saved(lopsided.transpose(undo[orientation - 1]) if orientation > 1 else lopsided, kind, exif=exif.tobytes())
    assert difference(data, lopsided) < 4
    assert photos.decode(data).size == (160, 240)


def test_an_embedded_profile_is_converted_to_srgb():
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    # The same profile with its red and blue primaries exchanged, and no longer called sRGB.
    swapped = srgb.replace(b"rXYZ", b"?XYZ").replace(b"bXYZ", b"rXYZ").replace(b"?XYZ", b"bXYZ")
    swapped = swapped.replace("sRGB".encode("utf-16-be"), "sBGR".encode("utf-16-be"))
    assert difference(saved(Image.merge("RGB", PICTURE.split()[::-1]), "PNG", icc_profile=swapped)) < 1


def test_real_camera_files(data):
    upright = photos.decode(data / "formats/Portrait_1.jpg")
    for number in range(2, 9):
        photo = photos.decode(data / f"formats/Portrait_{number}.jpg")
        assert photo.size == upright.size
        assert np.abs(photo.pixels.astype(int) - upright.pixels).mean() < 6
    iphone = photos.decode(data / "formats/arrow.heic")
    assert iphone.size == (3024, 4032)
    assert iphone.pixels.shape == (1024, 768, 3)


@pytest.mark.parametrize("size", [(16320, 12240), (790, 36861), (1, 1)])
def test_extreme_sizes_decode_to_a_bounded_copy(size):
    photo = photos.decode(saved(Image.new("L", size, 90), "JPEG"))
    assert photo.size == size
    assert max(photo.pixels.shape[:2]) <= photos.MAX_SIDE
    assert abs(photo.pixels.mean() - 90) < 2


def test_a_crop_has_the_detail_of_the_original():
    stripes = np.zeros((3000, 4000), np.uint8)
    stripes[:, ::2] = 255
    whole = photos.decode(saved(Image.fromarray(stripes), "JPEG", quality=95))
    part = whole.part((1000, 750, 1400, 1050))
    assert whole.pixels.std() < 10 < 100 < part.pixels.std()
    assert part.pixels.shape == (300, 400, 3)
    assert part.frame == pytest.approx((1000, 750, 1400, 1050))


@pytest.mark.parametrize("crop", [(0.5, 0, 0.5, 1), (0, 0, 200, 300), (float("nan"), 0, 1, 1)])
def test_a_senseless_crop_is_refused(crop):
    with pytest.raises(InvalidError, match="fractions"):
        photos.decode(JPEG, crop)


def png_claiming(width, height):
    header = b"IHDR" + struct.pack(">IIBBBBB", width, height, 8, 0, 0, 0, 0)
    return saved(PICTURE, "PNG")[:12] + header + struct.pack(">I", zlib.crc32(header)) + saved(PICTURE, "PNG")[33:]


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "empty file"),
        (b"\n<!DOCTYPE html><title>404</title>", "web page"),
        (b"id,title\n1,Milk\n", "not an image"),
        (JPEG[: len(JPEG) // 2], "half downloaded"),
        (saved(PICTURE, "JPEG", progressive=True)[:4000], "half downloaded"),
        (saved(PICTURE, "PNG")[:3000], "half downloaded"),
        (saved(PICTURE, "PPM"), "not an image"),
        (png_claiming(20_000, 20_000), "260,000,000"),
        (png_claiming(90_000, 90_000), "260,000,000"),
    ],
    ids=range(9),
)
def test_a_bad_file_is_named_with_its_cause(tmp_path, data, cause):
    path = tmp_path / "photo.jpg"
    path.write_bytes(data)
    with pytest.raises(PhotoError, match=f"photo.jpg .*{cause}"), photos.named_in_errors(path):
        photos.decode(path)


def test_the_stored_copy_has_no_metadata():
    exif = Image.Exif()
    exif[0x010F] = "a camera"
    copy = photos.to_jpeg(photos.decode(saved(PICTURE, "JPEG", exif=exif, comment=b"a secret")).pixels)
    assert b"a camera" not in copy
    assert b"a secret" not in copy
    assert difference(copy) < 4


SMALL = [
    saved(PICTURE.resize((30, 40)), kind) for kind in ("JPEG", "PNG", "WEBP", "GIF", "TIFF", "BMP", "AVIF", "HEIF")
]


@pytest.mark.filterwarnings("ignore")
@settings(max_examples=600, deadline=None, derandomize=True)
@given(st.sampled_from(SMALL), st.lists(st.tuples(st.integers(0, 400), st.integers(0, 255)), min_size=1, max_size=3))
def test_a_damaged_file_decodes_or_is_refused_but_never_crashes(data, damage):
    damaged = bytearray(data)
    for place, value in damage:
        damaged[place % len(damaged)] = value
    try:
        pixels = photos.decode(bytes(damaged)).pixels
    except PhotoError as error:
        assert "\n" not in str(error)
    else:
        assert pixels.dtype == np.uint8
        assert pixels.shape[2] == 3
