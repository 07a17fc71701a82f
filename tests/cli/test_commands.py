import json
import os
import socket

import pytest

MODEL_LIBRARIES = {"torch", "transformers", "openvino", "faiss", "cv2", "fasttext"}


def imported(cli, *arguments):
    done = cli(*arguments, env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
    assert done.returncode == 0, done.stderr
    return {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}


def test_help_and_status_load_no_model_library(cli, trained_folder):
    assert not imported(cli, "--help") & (MODEL_LIBRARIES | {"numpy", "sqlalchemy"})
    assert not imported(cli, "status", "--catalog", trained_folder) & MODEL_LIBRARIES


def test_search_does_not_import_torch(cli, trained_folder, shop):
    libraries = imported(cli, "search", shop.photos[0], "--catalog", trained_folder) & MODEL_LIBRARIES
    assert libraries == MODEL_LIBRARIES - {"torch", "transformers"}


def test_search_prints_a_line_per_photo_and_goes_on_past_a_bad_one(cli, trained, trained_folder, shop, tmp_path):
    (tmp_path / "notes.jpg").write_text("milk, eggs")
    asked = [shop.photos[0], tmp_path / "notes.jpg", shop.photos[2]]
    done = cli("search", *asked, "--top", 2, "--json", "--catalog", trained_folder)
    first, bad, last = map(json.loads, done.stdout.splitlines())
    assert done.returncode == 1
    assert first == trained.search(shop.photos[0], top=2).to_json(str(shop.photos[0]))
    assert set(bad) == {"photo", "error"}
    assert "notes.jpg is not an image" in bad["error"]
    assert last["results"][0]["id"] == "sunvale-mango"


def test_search_explains_in_words(cli, trained_folder, shop):
    printed = cli("search", shop.photos[2], "--explain", "--match-from", 1, "--catalog", trained_folder).stdout
    assert ": choose: Sunvale Mango" in printed and "Evidence for Sunvale Mango:" in printed
    assert any(line.split()[:1] == ["Stray"] and "mango" in line for line in printed.splitlines())


def test_search_options_reach_the_library(cli, trained_folder):
    options = ["--like", "kestrel-stout", "--brand", "sunvale", "--min-price", "1,60", "--max-price", "1.70"]
    done = cli("search", *options, "--catalog", trained_folder)
    assert [line.split()[1] for line in done.stdout.splitlines() if "EUR" in line] == ["sunvale-mango"]


def test_evaluate_and_status_print_json_alone(cli, trained_folder, shop):
    status = json.loads(cli("status", "--json", "--catalog", trained_folder).stdout)
    assert (status["products"], status["photos"], status["trained"]) == (11, 11, True)
    evaluation = json.loads(cli("evaluate", shop.queries, "--json", "--catalog", trained_folder).stdout)
    assert evaluation["queries"] == 22
    right = {each["match_from"]: each["right"]["count"] for each in evaluation["thresholds"]}
    assert right[0.6] >= right[0.8] == evaluation["answers"]["right_match"]["count"] >= right[0.95]
    assert evaluation["product"] == evaluation["category"] == {"top1": 100, "top5": 100, "mrr": 100, "map": 100}


@pytest.mark.parametrize("command", [["search", "x.jpg"], ["train"], ["evaluate", "q.csv"]])
def test_a_missing_catalog_gets_one_line_and_is_not_created(cli, tmp_path, command):
    done = cli(*command, "--catalog", tmp_path / "none")
    assert done.returncode == 1
    assert done.stderr.count("\n") == 1
    assert "packlens index" in done.stderr
    assert not (tmp_path / "none").exists()


@pytest.mark.parametrize(
    "arguments", [["search"], ["search", "a.jpg", "--top", "0"], ["search", "a.jpg", "--crop", "1,2"], ["index"]]
)
def test_wrong_usage_exits_with_two(cli, arguments):
    assert cli(*arguments).returncode == 2


def test_without_a_network_it_says_what_is_missing(cli, shop, tmp_path):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        offline = {"HF_ENDPOINT": f"http://127.0.0.1:{closed.getsockname()[1]}"}
        caches = {"HF_HUB_CACHE": str(tmp_path / "hub"), "PACKLENS_CACHE": str(tmp_path / "cache")}
        done = cli("index", shop.products, "--catalog", tmp_path / "catalog", env=os.environ | offline | caches)
    assert done.returncode == 1
    assert done.stderr.count("\n") == 1
    assert "google/siglip2-base-patch16-224 is not on this machine" in done.stderr
    assert "--backbone FOLDER" in done.stderr


def test_an_import_says_how_it_read_the_file_and_what_would_change(cli, trained_folder, tmp_path):
    (tmp_path / "till.csv").write_bytes("SKU;Unit price;Полка\nkestrel-stout;9,90;Верхняя".encode("cp1251"))
    printed = cli("index", tmp_path / "till.csv", "--dry-run", "--catalog", trained_folder).stdout
    for part in ("as table, in Windows-1251", "SKU → id, Unit price → price", "Attributes: Полка", " → 9.90"):
        assert part in printed
