import os
import subprocess
import sys

import numpy as np
import pytest

from packlens import photos
from packlens.demo import BRANDS, draw_bottle, photograph
from packlens.encoder.arrays import unit
from packlens.encoder.extractor import Extractor
from packlens.encoder.features import Extraction
from packlens.encoder.views import VIEWS, cut_out, product_mask, shelf_views
from packlens.encoder.words.label import label_window

PACKSHOT = draw_bottle(BRANDS[2], "STOUT")


@pytest.fixture(scope="module")
def extractor():
    return Extractor(Extraction())


def test_a_packshot_is_read_where_its_words_lie_and_alone_gets_views(extractor):
    packshot, scene = extractor.catalog_features([np.asarray(PACKSHOT), np.asarray(photograph(PACKSHOT, 0))])
    assert (packshot.packshot, scene.packshot, len(packshot.views), len(scene.views), scene.label.shape) == (
        True,
        False,
        2,
        0,
        (768,),
    )
    left, top, right, bottom = {word.text: word.box for word in packshot.words}["STOUT"]
    assert ((left + right) / 2, (top + bottom) / 2) == pytest.approx((240, 462), abs=10)


def test_the_label_is_the_central_block_of_print_and_lies_in_the_photo():
    rows, columns = label_window([(400, 500, 600, 560), (420, 570, 580, 600), (0, 0, 120, 30)], (1000, 1000))
    assert (rows.start, columns.start, rows.stop, columns.stop) == (425, 375, 675, 625)
    rng = np.random.default_rng(0)
    for size in rng.integers(1, 900, (200, 2)).tolist():
        boxes = np.sort(rng.uniform(0, size, (rng.integers(4), 2, 2)), axis=1).reshape(-1, 4).tolist()
        assert np.zeros(size[::-1])[label_window(boxes, size)].size


def test_a_packshot_is_trimmed_to_its_product():
    assert cut_out(np.asarray(PACKSHOT)).shape == pytest.approx((583, 241, 4), abs=2)


def test_padding_beside_a_scene_is_no_backdrop():
    scene = np.asarray(photograph(PACKSHOT, 0, 200))
    assert product_mask(np.pad(scene, [(0, 0), (30, 30), (0, 0)], constant_values=128)) is None


@pytest.mark.parametrize("shape", [(16, 16), (16, 900), (900, 16)])
def test_views_are_repeatable_for_a_product_of_any_shape(shape):
    product = np.random.default_rng(0).integers(0, 256, (*shape, 4), np.uint8)
    first, second = np.stack(shelf_views(product)), np.stack(shelf_views(product))
    assert first.shape == (VIEWS, 224, 224, 3)
    assert np.array_equal(first, second)


def test_an_fp32_index_answers_an_int8_query(extractor, shop):
    """The torch path is the one that a GPU takes, here on the CPU."""
    images = [photos.decode(path).pixels for path in shop.photos[:8]]
    exact, quick = unit(extractor.visual(images, "cpu")), unit(extractor.visual(images))
    assert (quick @ exact.T).argmax(1).tolist() == list(range(8))
    assert (quick * exact).sum(1).min() > 0.99


def test_usage_reports_are_switched_off_outside_ci():
    code = (
        "import packlens.encoder.runtime, openvino_telemetry, huggingface_hub.constants as hub;"
        "print(openvino_telemetry.Telemetry.opted_out_by_env(), hub.HF_HUB_DISABLE_TELEMETRY)"
    )
    environment = {name: value for name, value in os.environ.items() if name != "CI" and "TELEMETRY" not in name}
    assert subprocess.check_output([sys.executable, "-c", code], env=environment, text=True) == "True True\n"
