import os
import subprocess
import sys

import numpy as np
import pytest

from packlens import photos
from packlens.demo import BRANDS, draw_bottle, photograph
from packlens.encoder.arrays import unit
from packlens.encoder.calibration import Calibration
from packlens.encoder.extractor import Extractor
from packlens.encoder.features import Extraction
from packlens.encoder.views import VIEWS, cut_out, shelf_views

PACKSHOT = draw_bottle(BRANDS[2], "STOUT")


@pytest.fixture(scope="module")
def extractor():
    return Extractor(Extraction())


def test_the_verdict_is_calibrated_for_the_default_backbone(extractor):
    assert extractor.backbone.fingerprint == Calibration.from_json(None).backbone


def test_only_a_packshot_gets_views(extractor):
    packshot, scene = extractor.catalog_features([np.asarray(PACKSHOT), np.asarray(photograph(PACKSHOT, 0))])
    assert (packshot.views.shape, scene.views.shape) == ((VIEWS, 768), (0, 768))
    assert {"KESTREL", "STOUT"} <= {word.text for word in packshot.words}


def test_a_packshot_is_trimmed_to_its_product():
    assert cut_out(np.asarray(PACKSHOT)).shape == pytest.approx((583, 241, 4), abs=2)


def test_padding_beside_a_scene_is_no_backdrop():
    scene = np.asarray(photograph(PACKSHOT, 0, 200))
    assert cut_out(np.pad(scene, [(0, 0), (30, 30), (0, 0)], constant_values=128)) is None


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
