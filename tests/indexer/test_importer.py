import csv
import io
import json
import re
import shutil
from decimal import Decimal

import pytest
from image_host import ImageHost, Reply
from PIL import Image
from stockroom import BACKBONE, best, counts, digest, dump, holdings, picture, write_table

from packlens.errors import InvalidError
from packlens.indexer.sources.locations import without_login

MIXED = (
    "id,title,category,price,image,size",
    "tea,Green Tea,Drinks,4.50,0.jpg,small",
    "tea,,,,1.jpg,",
    "milk,Whole Milk,Drinks,1.35,2.jpg,large",
    "jelly,Plum Jelly,Spreads,3.00,3.jpg,",
    "honey,Wild Honey,Spreads,7.00,4.jpg,small",
    "oil,Olive Oil,Oils,9.00,5.jpg,",
    "salt,Sea Salt,Spices,2.00,gone.jpg,",
    "rice,Rice,Grains,cheap,6.jpg,",
    "oats,Oats,Grains,1.00,shop.csv,",
)


def test_a_run_reports_every_row(stocked, reimport):
    report = reimport(stocked, *MIXED, prune=True)
    assert counts(report) == {"added": 2, "changed": 1, "unchanged": 2, "removed": 1, "failed": 3, "extracted": 1}
    report.write_csv(table := io.StringIO())
    rows = list(csv.reader(table.getvalue().splitlines()))[1:]
    assert [" ".join(row[:3]) for row in rows] == [
        *("2 tea unchanged", "4 milk changed", "5 jelly added", "6 honey unchanged", "7 oil added"),
        *("8 salt failed", "9 rice failed", "10 oats failed", " jam removed"),
    ]
    assert rows[5][3].endswith("gone.jpg: no such file") and "cheap" in rows[6][3] and "not an image" in rows[7][3]
    assert set(holdings(stocked)) == {"tea", "milk", "jelly", "honey", "oil"}
    assert stocked.product("milk").product.price == Decimal("1.35")
    assert (best(stocked, 3), best(stocked, 5)) == ("jelly", "oil")


@pytest.mark.parametrize(("prune", "shared"), [(True, ()), (False, (("jam", "jelly"),))])
def test_a_dry_run_writes_nothing_and_predicts_the_real_run(stocked, reimport, prune, shared):
    before = dump(stocked)
    dry = reimport(stocked, *MIXED, prune=prune, dry_run=True)
    assert dump(stocked) == before
    assert vars(dry) == vars(reimport(stocked, *MIXED, prune=prune)) | {"dry_run": True}
    assert dry.shared_images == shared


def test_a_dry_run_creates_no_catalog(location, opened, reimport, shop_rows):
    catalog = opened(location)
    assert counts(reimport(catalog, *shop_rows, dry_run=True)) == {"added": 4, "extracted": 5}
    assert not catalog._store.exists() and not catalog.folder.exists()


def test_bad_photos_fail_alone_and_odd_ones_import(local, tmp_path):
    folder = tmp_path / "photos"
    folder.mkdir()
    bad = {"empty": b"", "half": picture(5)[:2000], "page": b"<html>404</html>", "page again": b"<html>404</html>"}
    for name, data in bad.items():
        (folder / f"{name}.jpg").write_bytes(data)
    Image.new("RGB", (1, 1)).save(folder / "dot.png")
    Image.effect_noise((2, 3000), 60).save(folder / "strip.png")
    report = local.index(folder)
    assert counts(report) == {"added": 2, "failed": 4, "extracted": 2}
    causes = {problem.product: problem.cause for problem in report.problems}
    for name, cause in {"empty": "empty file", "half": "incomplete", "page": "web page", "page again": "web"}.items():
        assert cause in causes[f"{name}.jpg"]
    assert len(dump(local)["images"]) == 7


def test_a_shared_image_is_extracted_once_and_outlives_one_of_its_products(stocked, reimport):
    report = reimport(stocked, "id,image", "a,5.jpg", "b,5.jpg", "c,2.jpg", name="other")
    assert counts(report) == {"added": 3, "extracted": 1}
    assert report.shared_images == (("a", "b"), ("c", "milk"))
    stocked.remove("a")
    assert best(stocked, 5) == "b" and stocked.image(digest(5))


def test_only_new_content_is_extracted(stocked, reimport, shop_rows, tmp_path):
    assert counts(reimport(stocked, *shop_rows)) == {"unchanged": 4}
    (tmp_path / "2.jpg").rename(tmp_path / "renamed.jpg")
    shop_rows[3] = shop_rows[3].replace("2.jpg", "renamed.jpg")
    shop_rows[4] = shop_rows[4].replace("3.00", "3.10")
    assert counts(reimport(stocked, *shop_rows)) == {"unchanged": 3, "changed": 1}
    assert best(stocked, 0, min_price=3.05, max_price=3.2) == "jam"
    (tmp_path / "1.jpg").write_bytes(picture(5))
    assert counts(reimport(stocked, *shop_rows)) == {"unchanged": 3, "changed": 1, "extracted": 1}
    assert holdings(stocked)["tea"] == [digest(0), digest(5)]


def test_urls_are_asked_conditionally_and_a_dead_host_removes_nothing(stocked, reimport):
    with ImageHost() as host:
        rows = ["id,price,image"]
        rows += [f"p{n},1,{host.serve(f'/{n}', Reply(picture(n), headers={'ETag': 'a'}))}" for n in (5, 6)]
        assert counts(reimport(stocked, *rows, name="web")) == {"added": 2, "extracted": 2}
        host.requests.clear()
        host.serve("/6", Reply(picture(7), headers={"ETag": "b"}))
        assert counts(reimport(stocked, *rows, name="web")) == {"unchanged": 1, "changed": 1, "extracted": 1}
        assert sorted(host.requests) == [("/5", 304), ("/6", 200)]
    before = holdings(stocked)
    rows[1] = rows[1].replace(",1,", ",2,") + "-moved"
    assert counts(reimport(stocked, *rows, name="web", prune=True)) == {"changed": 1, "unchanged": 1, "failed": 2}
    assert holdings(stocked) == before and before["p6"] == [digest(7)]
    assert stocked.product("p5").product.price == 2


def test_an_image_hosts_password_is_in_no_report_and_no_id(local, reimport):
    with ImageHost() as host:
        urls = [url.replace("//", "//shop:hunter2@") for url in (host.serve("/a", picture(5)), host.url("/b"))]
        report = reimport(local, "title,image", *(f"Oil,{url}" for url in urls), name="web")
    assert [row.status for row in report.rows] == ["added", "failed"]
    assert "hunter2" not in repr(vars(report))


def test_no_path_or_token_becomes_an_id_or_a_sources_name(local, tmp_path):
    folder = tmp_path / "hidden"
    write_table(folder / "shop.csv", "image", "0.jpg", "1.jpg", "2.jpg")
    with ImageHost() as host:
        for token in ("hidden1", "hidden2"):
            paths = [f"/a?token={token}", f"/hidden/b?v={token}", "/c?key=1", "/c?key=2"]
            cells = [
                "0.jpg",
                folder / "1.jpg",
                (folder / "2.jpg").as_uri(),
                *(host.serve(path, picture(3)) for path in paths),
            ]
            table = write_table(folder / "shop.csv", "title,image", *(f"Oil,{cell}" for cell in cells))
            report = local.index(table, link="https://shop.example/{id}", prune=True)
            assert counts(report) == {"added" if token == "hidden1" else "unchanged": 7}
    ids = [row.product for row in report.rows]
    assert ids[0] == "0.jpg" and all(re.fullmatch("photo-[0-9a-f]{16}", name) for name in ids[1:])
    assert re.fullmatch(r"shop\.csv#[0-9a-f]{8}", report.source)
    assert "hidden" not in repr([local.products(), local.status()])
    assert local.index(write_table(tmp_path / "next.csv", "image", "0.jpg"), name=str(table)).source == report.source


@pytest.mark.parametrize(
    ("url", "shown"),
    [
        ("https://u:p@ss@host/a.jpg", "https://host/a.jpg"),
        ("https://u:p/q#r@host/a.jpg", "https://host/a.jpg"),
        ("https://host:8080/a@2x.jpg", "https://host:8080/a@2x.jpg"),
        ("https://host/a:b@2x.jpg", "https://host/a:b@2x.jpg"),
    ],
)
def test_only_a_login_is_cut_from_a_url(url, shown):
    assert without_login(url) == shown


def test_stored_copies_are_upright_and_carry_no_exif(local, tmp_path, reimport):
    exif = Image.Exif()
    exif.update({0x0112: 6, 0x013B: "Private Person"})
    Image.open(io.BytesIO(picture(5))).crop((0, 0, 192, 128)).save(tmp_path / "p.jpg", exif=exif, comment="Private")
    reimport(local, "id,image", "a,p.jpg", name="phone")
    stored = local.image(holdings(local)["a"][0])
    copy = Image.open(io.BytesIO(stored))
    assert copy.size == (128, 192) and not copy.getexif() and b"Private" not in stored


def test_text_that_no_database_takes_fails_its_row(stocked, reimport):
    report = reimport(stocked, "id,image", f"{'x' * 601},0.jpg", "fine,0.jpg", name="caf\udce9")
    assert [(p.row, p.cause) for p in report.problems] == [(2, "the id is longer than 600 characters")]
    assert stocked.product("fine").source == "caf\\udce9"


def test_a_filled_catalog_keeps_its_backbone(local, reimport, shop_rows):
    with pytest.raises(InvalidError, match="packlens reindex"):
        reimport(local, *shop_rows, backbone="facebook/dinov2-small")


def test_a_moved_catalog_needs_no_source(opened, tmp_path):
    catalog = opened(tmp_path / "catalog")
    catalog.index(write_table(tmp_path / "source" / "shop.csv", "id,image", "a,0.jpg", "b,1.jpg"), backbone=BACKBONE)
    catalog.close()
    shutil.rmtree(tmp_path / "source")
    assert best(opened((tmp_path / "catalog").rename(tmp_path / "moved")), 1) == "b"


def test_the_command_prints_json_alone_and_fails_in_part(local, cli, tmp_path):
    table = write_table(tmp_path / "shop.csv", "id,image", "a,0.jpg", "b,gone.jpg")
    done = cli("index", table, "--catalog", local.folder, "--json", "--report", tmp_path / "report.csv")
    assert (done.returncode, json.loads(done.stdout)["added"]) == (1, 1)
    assert f"{table}, row 3: {tmp_path / 'gone.jpg'}: no such file" in done.stderr
    assert "3,b,failed" in (tmp_path / "report.csv").read_text()


def test_the_whisky_table_imports_with_two_columns_named(data, opened, tmp_path):
    catalog, columns = opened(tmp_path / "catalog"), {"category": "spirit_type", "price": "shelf_price"}
    report = catalog.index(data / "whisky" / "bottles.csv", columns=columns, backbone=BACKBONE)
    assert (report.added, report.shared_images) == (96, (("1587", "651"), ("4762", "5131")))
    assert [(p.row, p.cause.endswith("no such file")) for p in report.problems] == [(55, True), (71, True), (77, True)]
    hit = catalog.search(data / "whisky" / "images" / "164.jpg").results[0]
    assert (hit.title, hit.category, hit.price) == ("Blanton's Original Single Barrel", "Bourbon", Decimal("139.86"))
    assert counts(catalog.index(data / "whisky" / "bottles.csv", columns=columns)) == {"unchanged": 96, "failed": 3}
