from decimal import Decimal

import pytest

from packlens.errors import SourceError
from packlens.indexer.sources import limits, read_source
from packlens.records import Entry, PhotoLink, Product

CLEAN = "id,title,price,image\n007,Thé,4.50,a.jpg\n7,Milk,2,b.jpg\n"


def test_rows_of_one_id_are_one_product(read, tmp_path):
    listing = read("SKU,Name,Size,Image URL,Image 2\n1,,1 l,a.jpg,sub\\b.jpg\n1,Tea,,http://a.example/c,\n")
    links = [(str(tmp_path / "a.jpg"), 2), (str(tmp_path / "sub/b.jpg"), 2), ("http://a.example/c", 3)]
    product = Product("1", "Tea", attributes={"Size": "1 l"})
    assert listing.entries == (Entry(product, tuple(PhotoLink(*link) for link in links), 2),)


@pytest.mark.parametrize(
    "content",
    [
        *(CLEAN.encode(encoding) for encoding in ("utf-8-sig", "utf-16", "cp1252")),
        *(CLEAN.replace(",", separator) for separator in ("\t", "|", " , ")),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("é", "e\u0301"),
        "sep=;\n" + CLEAN.replace(",", ";").replace("4.50", "4,50"),
        "Photos\nMarch, all shops\n\n" + CLEAN + ",,,\n# checked\nTotal,,6.50,\n",
        CLEAN.replace("Milk", '"Milk" ') + "id,title,price,image",
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(read, content):
    listing = read(content)
    assert [entry.product for entry in listing.entries] == [
        Product("007", "Thé", price=Decimal("4.50")),
        Product("7", "Milk", price=Decimal(2)),
    ]
    assert listing.problems == ()


@pytest.mark.parametrize(
    ("title", "encoding"),
    [
        ("磕凑镭举", "utf-8"),
        ("Jalapeño", "cp1252"),
        ("农夫山泉饮用天然水", "gbk"),
        *((title, "cp1252") for title in ("Thé", "Crème brûlée", "Rågbröd", "à la carte", "2 × 3", "Øl", "€4")),
        *((title, "cp1251") for title in ("Чай", "Молоко цельное")),
        *((title, "cp1250") for title in ("Masło", "Mléko plnotučné")),
        ("Süt tam yağlı", "cp1254"),
        ("Γάλα πλήρες", "cp1253"),
        ("Молоко цельное", "koi8-r"),
        ("全脂牛奶", "big5"),
        ("お茶ペットボトル", "cp932"),
    ],
)
def test_titles_survive_their_encoding(read, title, encoding):
    assert read(f"title,image\n{title},a.jpg\n".encode(encoding)).entries[0].product.title == title


def test_a_row_without_an_id_is_named_by_its_image(read):
    assert read("image\nsub/a.jpg\n").entries[0].product.id == "sub/a.jpg"


@pytest.mark.parametrize(
    ("row", "product", "cause"),
    [
        (",Oil,3,", "", "has no id and no image"),
        ("8,Oil,ask,c.jpg", "8", "the price 'ask' is not an amount"),
        ("8,Oil, mild,3,c.jpg", "8", "more cells than the header"),
        ("7.31087E+12,Oil,3,c.jpg", "", "a spreadsheet has rounded the id"),
        ("8,Oil,3,ftp://a.example/c.jpg", "8", "'ftp:' images cannot be fetched"),
        ("7,MILK,3,c.jpg", "7", "the price '3' differs from '2'"),
    ],
)
def test_a_bad_row_is_a_problem_and_spares_the_others(read, row, product, cause):
    listing = read(CLEAN + row)
    [problem] = listing.problems
    assert (problem.row, problem.product, len(listing.entries)) == (4, product, 2)
    assert cause in problem.cause


@pytest.mark.parametrize(
    ("content", "columns", "cause"),
    [
        ("", {}, "is empty"),
        ("id,image\n", {}, "lists no live products"),
        ("id,bild\n1,a.jpg", {}, "no image column.*id, bild"),
        (CLEAN, {"category": "kind"}, "no column 'kind'"),
        (CLEAN, {"colour": "title"}, "'colour' is not a field"),
        ("Price (EUR),Price (USD),image\n1,2,a.jpg", {}, "could be the price"),
        (CLEAN.replace("Thé", '"Thé'), {}, "row 2: a quote is not closed"),
        (b"\xd0\xcf\x11\xe0", {}, "old or password-protected"),
    ],
)
def test_an_unusable_table_is_refused_with_its_cause(read, content, columns, cause):
    with pytest.raises(SourceError, match=cause):
        read(content, columns=columns)


@pytest.mark.parametrize(("limit", "unit"), [("MAX_ROWS", "rows"), ("MAX_TABLE_BYTES", "bytes")])
def test_a_table_over_a_limit_is_refused(read, monkeypatch, limit, unit):
    monkeypatch.setattr(limits, limit, 2)
    with pytest.raises(SourceError, match=f"more than 2 {unit}"):
        read(CLEAN)


def test_a_confined_table_reaches_nothing_outside_and_reveals_nothing(write, tmp_path):
    secret = write("", "secret.jpg")
    images = [
        "a.jpg",
        secret,
        "../secret.jpg",
        "../gone.jpg",
        "..\\secret.jpg",
        secret.as_uri(),
        "up/secret.jpg",
    ]
    table = write("\n".join(map(str, ["image", *images])), "upload/table.csv")
    (table.parent / "up").symlink_to(tmp_path)
    listing = read_source(table, confine=table.parent)
    assert [entry.product.id for entry in listing.entries] == ["a.jpg"]
    assert [problem.row for problem in listing.problems] == [3, 4, 5, 6, 7, 8]
    assert len({problem.cause for problem in listing.problems}) == 1


def test_a_real_shop_table_needs_only_two_columns_named(data):
    listing = read_source(data / "whisky/bottles.csv", columns={"category": "spirit_type", "price": "shelf_price"})
    first = listing.entries[0].product
    assert (len(listing.entries), listing.problems) == (99, ())
    assert (first.id, first.category, first.price, first.brand) == ("164", "Bourbon", Decimal("139.86"), "")
