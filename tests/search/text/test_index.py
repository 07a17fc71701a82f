import shutil
import tempfile

import pytest
from stockroom import picture

from packlens import Catalog, Product
from packlens.search.text import fields, index


@pytest.fixture
def catalog(stocked, monkeypatch):
    """With a stored index that is up to date."""
    catalog = stocked(Product("tea", "Green tea"), Product("jam", "Plum jam"))
    (catalog.folder / index.WORDS_FILE).unlink(missing_ok=True)
    assert found(catalog, "plum") == ["jam"]
    return catalog


def found(catalog, text):
    return [hit.id for hit in catalog.search(text=text).results]


def anew(location, text):
    with Catalog.open(location) as other:
        return found(other, text)


def follows_edits(reader, writer):
    assert found(reader, "plum") == ["jam"]
    writer.edit("jam", title="Quince jelly")
    assert (found(reader, "plum"), found(reader, "quince")) == ([], ["jam"])
    writer.add(Product("paste", "Quince paste"), [picture(0)])
    writer.remove("jam")
    assert found(reader, "quince") == ["paste"]


def test_a_new_process_indexes_only_what_changed_since_the_file(catalog, monkeypatch):
    catalog.edit("jam", title="Quince jelly")
    indexed, document = [], fields.document
    monkeypatch.setattr(fields, "document", lambda *given: indexed.append(given[0].product.id) or document(*given))
    assert (anew(catalog.folder, "quince"), indexed) == (["jam"], ["jam"])


@pytest.mark.parametrize("damage", [lambda data: data[:-200], lambda data: data[:60] + bytes(2000) + data[2060:]])
def test_a_damaged_file_is_built_anew(catalog, damage):
    file = catalog.folder / index.WORDS_FILE
    file.write_bytes(damaged := damage(file.read_bytes()))
    assert anew(catalog.folder, "plum") == ["jam"]
    assert file.read_bytes() != damaged


def test_the_file_of_another_history_is_not_used(catalog, stocked):
    other = stocked(Product("tea", "Black coffee"), Product("jam", "Lemon curd"))
    shutil.copy(catalog.folder / index.WORDS_FILE, other.folder)
    assert (anew(other.folder, "plum"), anew(other.folder, "lemon")) == ([], ["jam"])


def test_it_works_where_nothing_can_be_written(catalog, monkeypatch, tmp_path):
    (catalog.folder / index.WORDS_FILE).unlink()
    (catalog.folder / index.WORDS_FILE).mkdir()  # Permissions would not stop root.
    assert anew(catalog.folder, "plum") == ["jam"]
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "absent"))
    with Catalog.open(catalog.folder) as reader:
        follows_edits(reader, catalog)


def test_it_survives_a_cleaner_of_temporary_files(catalog, monkeypatch, tmp_path):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    with Catalog.open(catalog.folder) as reader:
        assert found(reader, "tea") == ["tea"]
        [copy] = tmp_path.glob("*-packlens")
        shutil.rmtree(copy)
        follows_edits(reader, catalog)


def test_a_restore_takes_the_words_back(catalog, tmp_path):
    catalog.backup(tmp_path / "backup")
    with Catalog.open(catalog.folder) as reader:
        follows_edits(reader, catalog)
        catalog.restore(tmp_path / "backup", confirmed=True)
        assert (found(reader, "quince"), found(reader, "plum")) == ([], ["jam"])
