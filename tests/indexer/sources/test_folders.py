import os

import pytest

from packlens.errors import SourceError
from packlens.indexer.sources import read_queries, read_source
from packlens.records import Product


@pytest.mark.parametrize(
    ("name", "folders", "kind", "product", "label"),
    [
        ("tea/a.b.JPG", None, "category/photo", Product("tea/a.b.JPG", "a.b", category="tea"), ""),
        (
            "茶/the\u0301/1.heic",
            None,
            "category/product/photo",
            Product("茶/thé", "thé", category="茶"),
            "茶/thé",
        ),
        ("a/b/c/1.png", None, "category/product/photo", Product("a/b/c", "c", category="a/b"), "a/b/c"),
        ("green/1.jpg", "product", "product/photo", Product("green", "green"), "green"),
    ],
)
def test_folders_name_products_and_queries_alike(tmp_path, write, name, folders, kind, product, label):
    path = write("", name)
    listing = read_source(tmp_path, folders=folders)
    [entry] = listing.entries
    assert (listing.kind, entry.product, entry.photos[0].location) == (
        f"folder of {kind}",
        product,
        str(path),
    )
    [query] = read_queries(tmp_path, folders=folders)
    assert (query.link, query.product, query.category) == (entry.photos[0], label, product.category)


def test_a_flat_folder_has_no_categories_and_no_labels(tmp_path, write):
    for name in ("b.jpg", "a.jpg", "._a.jpg", ".DS_Store", "Thumbs.db", "__MACOSX/c.jpg", ".cache/d.jpg"):
        write("", name)
    listing = read_source(tmp_path)
    assert listing.kind == "flat folder"
    assert [entry.product for entry in listing.entries] == [Product("a.jpg", "a"), Product("b.jpg", "b")]
    with pytest.raises(SourceError, match=r"a\.jpg: has no label"):
        read_queries(tmp_path)


def test_links_are_followed_but_not_in_circles(tmp_path, write):
    write("", "shop/tea/a.jpg")
    write("", "elsewhere/a.jpg")
    (tmp_path / "shop/milk").symlink_to(tmp_path / "elsewhere")
    (tmp_path / "shop/tea/up").symlink_to(tmp_path)
    (tmp_path / "shop/tea/self").symlink_to(".")
    assert [entry.product.id for entry in read_source(tmp_path / "shop").entries] == [
        "milk/a.jpg",
        "tea/a.jpg",
    ]
    confined = read_source(tmp_path / "shop", confine=tmp_path / "shop")
    assert [entry.product.id for entry in confined.entries] == ["tea/a.jpg"]


def test_a_lost_link_or_a_garbled_name_is_a_problem_without_an_id(tmp_path, write):
    write("", "tea/a.jpg")
    write("", os.fsdecode(b"tea/\xff.jpg"))
    (tmp_path / "milk").symlink_to(tmp_path / "unmounted")
    problems = read_source(tmp_path).problems
    assert [(p.product, p.cause.split(".")[0]) for p in problems] == [
        ("", "the link leads nowhere"),
        ("", "the name is not UTF-8"),
    ]


def test_an_unreadable_subfolder_is_a_problem(tmp_path, write, monkeypatch):
    write("", "tea/a.jpg")
    write("", "milk/a.jpg")
    scandir = os.scandir

    def refusing(path):  # Permissions do not stop root, who often runs the tests.
        if path.endswith("milk"):
            raise PermissionError(13, "Permission denied")
        return scandir(path)

    with monkeypatch.context() as patch:
        patch.setattr(os, "scandir", refusing)
        listing = read_source(tmp_path)
    assert [str(p) for p in listing.problems] == [f"{tmp_path}/milk: the folder cannot be read: Permission denied"]
    assert len(listing.entries) == 1


@pytest.mark.parametrize(("name", "cause"), [("", "holds no photos"), ("gone", "no such file or folder")])
def test_an_empty_or_missing_folder_is_refused(tmp_path, name, cause):
    with pytest.raises(SourceError, match=cause):
        read_source(tmp_path / name)
