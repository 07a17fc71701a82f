"""The default recogniser stands in for another script's, whose hub tests do not reach."""

import shutil

import pytest
from stockroom import BACKBONE, best, write_table

from packlens import Catalog
from packlens.encoder.words import scripts
from packlens.errors import ModelError

FILE = "cyrillic_PP-OCRv5_rec_mobile.onnx"
RUSSIAN = ("id,title,image", "a,Молоко Alpro 1 л,0.jpg", "b,Кефир,1.jpg")


@pytest.mark.parametrize(
    ("titles", "reader"),
    [
        (["Молоко Alpro"], "ppocr:cyrillic"),
        (["우유 1L"], "ppocr:hangul"),
        (["Stolichnaya водка", "Gin"], "ppocr"),
        ([], "ppocr"),
    ],
)
def test_the_reader_follows_the_script_of_the_titles(titles, reader):
    assert scripts.reader_for(titles) == reader


def test_a_download_with_another_checksum_is_not_kept(tmp_path, monkeypatch):
    (tmp_path / FILE).write_bytes(b"something else")
    monkeypatch.setenv("PACKLENS_READER_HUB", tmp_path.as_uri())
    monkeypatch.setenv("PACKLENS_CACHE", str(tmp_path / "cache"))
    for script in scripts.SCRIPTS:
        with pytest.raises(ModelError, match="checksum" if script == "cyrillic" else r"Copy https://\S+onnx into"):
            scripts.recogniser(script)
    assert not list((tmp_path / "cache").iterdir())


def test_the_first_import_and_a_reindex_choose_and_a_later_import_advises(tmp_path, monkeypatch):
    table = write_table(tmp_path / "shop.csv", *RUSSIAN)
    with Catalog.open(tmp_path / "offline") as offline, Catalog.open(tmp_path / "first") as first:
        assert "could not be downloaded" in offline.index(table, backbone=BACKBONE).notes[-1]
        shutil.copy(scripts.rapidocr_folder() / "models/PP-OCRv6_rec_small.onnx", tmp_path / FILE)
        monkeypatch.setenv("PACKLENS_MODELS", str(tmp_path))
        assert offline.index(table).notes[-1].endswith("reindex --reader ppocr:cyrillic")
        assert offline.status().models["live"].reader == "ppocr"
        offline.reindex()
        assert not first.index(table, backbone=BACKBONE).notes
        assert {each.status().models["live"].reader for each in (offline, first)} == {"ppocr:cyrillic"}
        assert best(first, 1) == "b"
        first.reindex(reader="ppocr")
        first.reindex()
        assert first.status().models["live"].reader == "ppocr"
    with Catalog.open(tmp_path / "chosen") as chosen:
        chosen.index(table, backbone=BACKBONE, reader="ppocr")
        chosen.reindex()
        assert chosen.status().models["live"].reader == "ppocr"
