import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

from packlens.demo import BRANDS, draw_bottle, photograph
from packlens.encoder.towers.detector import Detector
from packlens.encoder.views import cut_out
from packlens.errors import InvalidError, ModelError

STOUT, MANGO, PLUM, WATER = (BRANDS[2], "STOUT"), (BRANDS[0], "MANGO"), (BRANDS[1], "PLUM"), (BRANDS[3], "AMBER")


def shelf(*bottles):
    """Bottles 300 pixels apart."""
    image = Image.new("RGB", (300 * len(bottles), 700), (170, 160, 150))
    for place, bottle in enumerate(bottles):
        cut = Image.fromarray(cut_out(np.asarray(draw_bottle(*bottle))))
        image.paste(cut, (30 + 300 * place, 60), cut)
    return image


def test_every_stocked_product_of_a_shelf_is_matched_in_its_place_without_torch(trained, tmp_path):
    shelf(MANGO, STOUT, WATER, PLUM).save(tmp_path / "shelf.jpg")
    script = (
        "import sys, packlens; answer = packlens.Catalog.open(sys.argv[1]).search(sys.argv[2], all=True);"
        "matches = [r for r in answer.regions if r.verdict == 'match'];"
        "print(sorted({((r.box[0] + r.box[2]) // 600, r.results[0].id) for r in matches}), 'torch' in sys.modules)"
    )
    printed = subprocess.check_output([sys.executable, "-c", script, trained.folder, tmp_path / "shelf.jpg"], text=True)
    assert printed == "[(0, 'sunvale-mango'), (1, 'kestrel-stout'), (3, 'groveton-plum')] False\n"


def test_a_plain_search_answers_for_the_middle_product_stocked_or_not(trained):
    result = trained.search(shelf(MANGO, STOUT, PLUM))
    assert (result.verdict, result.results[0].id, result.regions) == ("match", "kestrel-stout", None)
    assert trained.search(shelf(MANGO, WATER, PLUM)).verdict == "none"


def test_one_unstocked_product_does_not_pay_for_the_detector(trained, monkeypatch):
    monkeypatch.delattr(Detector, "__call__")
    assert trained.search(photograph(draw_bottle(*WATER), 101)).verdict == "none"


def test_a_missing_detector_is_reported(trained, monkeypatch, caplog):
    def missing(*_):
        raise ModelError("It could not be downloaded.")

    monkeypatch.setattr(Detector, "__call__", missing)
    grain = np.random.default_rng(0).integers(-12, 13, (700, 900, 1))  # On a flat colour it would be a screenshot.
    assert trained.search(Image.fromarray((shelf(MANGO, WATER, PLUM) + grain).clip(0, 255).astype("u1"))).results
    assert "the detector is missing" in caplog.text


def test_only_a_photo_has_regions(trained):
    with pytest.raises(InvalidError, match="Only a photo"):
        trained.search(text="stout", all=True)
