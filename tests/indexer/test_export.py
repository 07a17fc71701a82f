import csv
import io
from decimal import Decimal

import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

from packlens.errors import InvalidError
from packlens.indexer.export import write_rows, write_table
from packlens.indexer.sources import read_source
from packlens.records import Product

AWKWARD = [
    *"'=+-@ \t\r\n\",;|#\\",
    "e\u0301",
    "007",
    "price",
    "SKU",
    "image 2",
    "attribute:",
    "Handle",
    "Total",
]
texts = st.lists(st.sampled_from(AWKWARD) | st.characters(codec="utf-8"), max_size=4).map("".join)
products = st.builds(
    Product,
    id=texts.filter(bool),
    price=st.none() | st.integers(0, 4).flatmap(lambda places: st.decimals(0, 10**7, places=places)),
    attributes=st.dictionaries(texts, texts.filter(bool), max_size=3),
    **dict.fromkeys(("title", "brand", "category", "currency", "barcode", "url", "description"), texts),
)


@settings(max_examples=200, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
@given(listed=st.lists(products, min_size=1, max_size=3, unique_by=lambda product: product.id))
@example(listed=[Product("a", price=Decimal("1.234"), attributes={"Handle": "x", "Image Src": "y"})])
def test_an_export_imports_to_equal_products(tmp_path, listed):
    locations = ["/photos/cafe\u0301 1.jpg", "https://shop.example/a,b.jpg"]
    assert write_table(tmp_path / "out.csv", ((product, locations) for product in listed)) == len(listed)
    listing = read_source(tmp_path / "out.csv")
    assert listing.problems == ()
    assert [entry.product for entry in listing.entries] == listed
    assert all([photo.location for photo in entry.photos] == locations for entry in listing.entries)
    with (tmp_path / "out.csv").open(encoding="utf-8-sig", newline="") as file:
        assert not any(cell.startswith(tuple("=+-@\t\r ")) for row in csv.reader(file) for cell in row)


def test_text_is_defused_and_numbers_stay_numbers():
    stream = io.StringIO()
    write_rows(stream, ["=a", "b"], [["@SUM(A1)", -1.5], [None, "it's"]])
    assert stream.getvalue() == "'=a,b\r\n'@SUM(A1),-1.5\r\n,it's\r\n"


def test_an_interrupted_write_leaves_the_old_file_alone(tmp_path):
    def rows():
        yield ["new"]
        raise KeyboardInterrupt

    (tmp_path / "out.csv").write_text("old")
    with pytest.raises(KeyboardInterrupt):
        write_rows(tmp_path / "out.csv", ["a"], rows())
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("out.csv", "old")]


def test_a_missing_folder_is_named(tmp_path):
    with pytest.raises(InvalidError, match=r"out\.csv: cannot be written"):
        write_table(tmp_path / "missing" / "out.csv", [])
