import sys
from pathlib import Path

import easyocr
import easyocr_en_models
import numpy as np
import pytest

from packlens.demo import BRANDS, draw_bottle
from packlens.encoder.words.easy_reader import EasyReader
from packlens.errors import ModelError, PacklensError


@pytest.fixture(autouse=True)
def english_models_and_no_network(tmp_path, monkeypatch):
    def offline(*_, **__):
        raise OSError("no network")

    (tmp_path / "model").symlink_to(Path(easyocr_en_models.__file__).parent / "models")
    monkeypatch.setattr(easyocr.easyocr, "MODULE_PATH", str(tmp_path))
    monkeypatch.setattr(easyocr.easyocr, "download_and_unzip", offline)


def test_a_label_is_read_with_each_word_in_its_own_box():
    label = np.asarray(draw_bottle(BRANDS[5], "OAT DRINK").crop((120, 275, 360, 555)))
    boxes = {word.text: word.box for word in EasyReader(["en"]).read(label).words}
    assert {"MEADOWS", "OAT", "DRINK"} <= set(boxes)
    assert boxes["MEADOWS"][1] < 50 < boxes["MEADOWS"][3] < boxes["OAT"][1]
    assert boxes["OAT"][2] <= boxes["DRINK"][0]


def test_an_unknown_language_is_named():
    with pytest.raises(ModelError, match="cannot read klingon"):
        EasyReader(["klingon"])


def test_a_language_whose_model_is_missing_says_where_to_put_it():
    with pytest.raises(ModelError, match="EASYOCR_MODULE_PATH"):
        EasyReader(["ru", "en"])


def test_the_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "easyocr", None)
    with pytest.raises(PacklensError, match="'easyocr' extra"):
        EasyReader(["en"])
