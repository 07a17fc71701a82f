import io
import struct
import subprocess
import sys
import zlib

import numpy as np
import pillow_heif
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageCms

from packlens import photos
from packlens.demo import BRANDS, draw_bottle
from packlens.errors import InvalidError, PhotoError
from packlens.photos import memory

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
@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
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


def exif_with(*entries):
    """Orientation 6, and entries of tag, type, count and four bytes."""
    entries = sorted([(0x0112, 3, 1, b"\6\0\0\0"), *entries])
    table = b"".join(struct.pack("<HHI4s", *entry) for entry in entries)
    return b"Exif\0\0II*\0\x08\0\0\0" + struct.pack("<H", len(entries)) + table + bytes(4)


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP"])
@pytest.mark.parametrize("tag", [0x010F, 0x011A, 0x0128, 0x0213, 0x8769, 0x8825])
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_mistyped_exif_tag_costs_the_photo_nothing(kind, tag):
    lying = PICTURE.resize((60, 80)).transpose(Image.Transpose.ROTATE_90)
    expected = photos.decode(saved(lying, kind, exif=exif_with())).pixels
    assert expected.shape == (80, 60, 3)
    for wrong_type in range(1, 14):
        for count in (1, 2):
            data = saved(lying, kind, exif=exif_with((tag, wrong_type, count, b"\x08\0\0\0")))
            assert np.array_equal(photos.decode(data).pixels, expected)


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP"])
def test_a_block_that_is_no_exif_is_ignored(kind):
    assert difference(saved(PICTURE, kind, exif=b"Exif\0\0no such thing")) < 4


def in_hdr(light, transfer):
    """A 10-bit BT.2020 HEIC of linear sRGB light, where 1 is white paper at 203 nits."""
    to_2020 = np.array([[0.6274, 0.3293, 0.0433], [0.0691, 0.9195, 0.0114], [0.0164, 0.0880, 0.8956]])
    nits = (203 * light @ to_2020.T).clip(1e-6)
    if transfer == 16:
        power = (nits / 10_000) ** 0.1593017578125
        signal = ((0.8359375 + 18.8515625 * power) / (1 + 18.6875 * power)) ** 78.84375
    else:
        scene = nits / 1000 * (nits @ [[0.2627], [0.6780], [0.0593]] / 1000) ** (-1 / 6)
        log = 0.17883277 * np.log((12 * scene - 0.28466892).clip(1e-6)) + 0.55991073
        signal = np.where(scene <= 1 / 12, np.sqrt(3 * scene), log)
    buffer = io.BytesIO()
    heif = pillow_heif.from_bytes("RGB;16", light.shape[1::-1], (signal * 65535).astype("<u2").tobytes())
    coding = {"color_primaries": 9, "transfer_characteristics": transfer, "matrix_coefficients": 9}
    heif.save(buffer, quality=90, full_range_flag=1, **coding)
    return buffer.getvalue()


def light_of(image):
    values = np.asarray(image) / 255
    return np.where(values <= 0.04045, values / 12.92, ((values + 0.055) / 1.055) ** 2.4)


@pytest.mark.parametrize("transfer", [16, 18])
def test_an_hdr_photo_has_the_colours_of_the_scene(transfer):
    assert difference(in_hdr(light_of(PICTURE), transfer)) < 4


def test_print_brighter_than_white_stays_visible():
    light = np.full((64, 64, 3), 4.0)
    light[:, 32:] = 1.2
    pixels = photos.decode(in_hdr(light, 16)).pixels.astype(int)
    assert pixels[:, :24].mean() - pixels[:, 40:].mean() > 12


def test_an_avif_in_hdr_is_converted_too():
    plain = saved(Image.new("RGB", (64, 64), (148, 148, 148)), "AVIF")  # 58% is white in PQ.
    assert photos.decode(plain.replace(b"nclx\0\1\0\x0d", b"nclx\0\x09\0\x10")).pixels.min() > 250


@pytest.mark.parametrize("kind", ["PNG", "WEBP", "GIF", "TIFF", "BMP", "AVIF", "JPEG", "HEIF", "tiled"])
def test_a_file_cut_anywhere_is_refused(kind):
    whole = saved(PICTURE, "HEIF", tile_size=128) if kind == "tiled" else saved(PICTURE, kind)
    assert difference(whole + b"a phone's trailer") < 4
    for tenths in range(1, 10):
        with pytest.raises(PhotoError, match="incomplete"):
            photos.decode(whole[: len(whole) * tenths // 10])


def claiming(kind, width, height, **options):
    """A small file whose header gives another size."""
    data = saved(Image.new("RGB", (66, 68)), kind, **options)
    layout = {"JPEG": ">HH", "WEBP": "<HH", "BMP": "<II", "GIF": "<HH"}.get(kind, ">II")
    old, new = (struct.pack(layout, *size[:: -1 if kind == "JPEG" else 1]) for size in ((66, 68), (width, height)))
    assert old in data
    return data.replace(old, new)


@pytest.mark.parametrize(
    "make",
    [
        *(lambda kind=kind: claiming(kind, 16383, 15800) for kind in ("WEBP", "GIF", "BMP", "AVIF", "HEIF")),
        lambda: claiming("JPEG", 16383, 15800, progressive=True),
        lambda: claiming("JPEG", 16383, 15800).replace(b"\xff\xda\0\x0c\3\1\0\2\x11\3\x11", b"\xff\xda\0\x08\1\1\0"),
        lambda: png_claiming(16383, 15800),
        lambda: png_claiming(1, 40_000_000),
        lambda: saved(Image.new("1", (9000, 9000)), "TIFF", compression="group4"),
    ],
)
def test_a_small_file_that_would_fill_the_memory_is_refused_by_its_header(make):
    with pytest.raises(PhotoError, match="too many to decode"):
        photos.decode(make())


MANY_AT_ONCE = """
import re, sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from packlens import photos
def peak():
    return 1024 * int(re.search(r"VmHWM:\\s*(\\d+)", Path("/proc/self/status").read_text())[1])
before = peak()
with ThreadPoolExecutor(8) as threads:
    sizes = list(threads.map(lambda path: photos.decode(path, (0.5, 0.5, 0.55, 0.55)).size, sys.argv[1:]))
try:
    photos.decode(Path(sys.argv[1]).with_name("bomb").read_bytes())
except Exception:
    print(peak() - before, max(sizes)[0])
"""


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_large_photos_at_once_stay_within_the_budget_and_print_no_warning(tmp_path):
    Image.new("RGB", (6300, 4700), "red").save(tmp_path / "a.webp", method=0)
    Image.new("RGB", (16320, 12240), "red").save(tmp_path / "b.jpg")
    (tmp_path / "bomb").write_bytes(png_claiming(20_000, 20_000))
    paths = [tmp_path / "a.webp", tmp_path / "b.jpg"] * 2
    done = subprocess.run([sys.executable, "-c", MANY_AT_ONCE, *paths], capture_output=True, text=True, check=True)
    grown, widest = map(int, done.stdout.split())
    assert (widest, done.stderr) == (16320, "")
    assert grown < 1.1 * memory.BUDGET
